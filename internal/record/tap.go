package record

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// quiet is how long a tap hears nothing before it asks why.
const quiet = 2 * time.Second

// Tap reads topics without joining a group.
type Tap struct {
	Conn   wire.Conn
	Topics []string
	Read   wire.ReadOptions
	From   wire.From
	// Until, if set, ends the tap once that time has come and the topics are read to their end. Later records are left
	// out, unless ToEnd is set.
	Until time.Time
	ToEnd bool
	// Duration, if set, ends the tap after so long, wherever it has got to.
	Duration time.Duration
	// Patience bounds a request.
	Patience time.Duration
	Warn     func(*diag.Finding)

	marks []wire.Mark
}

// Start fixes where reading begins, and returns each topic's number of partitions.
func (t *Tap) Start(ctx context.Context) (map[string]int, error) {
	ctx, cancel := context.WithTimeout(ctx, t.Patience)
	defer cancel()
	var err error
	if t.marks, err = t.Conn.Mark(ctx, t.Topics, t.From); err != nil {
		return nil, err
	}
	partitions := map[string]int{}
	for _, mark := range t.marks {
		if len(mark.Offsets) > 0 {
			partitions[mark.Topic] = len(mark.Offsets)
			continue
		}
		others, _ := t.Conn.Topics(ctx)
		missing := diag.Errorf("topic.missing", "the topic %s does not exist", mark.Topic)
		if t.From != (wire.From{}) {
			return nil, missing.Suggesting(mark.Topic, others)
		}
		t.Warn(missing.WithHint("it will be recorded if it appears").Suggesting(mark.Topic, others))
	}
	return partitions, nil
}

// Run reads until a limit is reached or ctx ends.
func (t *Tap) Run(ctx context.Context, sink *Sink) error {
	reader := t.Conn.NewReader(t.Read)
	defer reader.Close()
	reader.Watch(t.marks...)
	running := ctx
	if t.Duration > 0 {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(ctx, t.Duration)
		defer cancel()
	}
	for sealed := false; running.Err() == nil; {
		wait := quiet
		if !sealed && !t.Until.IsZero() {
			if wait = min(wait, time.Until(t.Until)); wait <= 0 {
				if err := t.ask(ctx, reader.Seal); err != nil {
					return err
				}
				sealed, wait = true, quiet
			}
		}
		waiting, cancel := context.WithTimeout(running, wait)
		messages, err := reader.Next(waiting)
		switch cancel(); {
		case err == nil:
			if !t.Until.IsZero() && !t.ToEnd {
				messages = slices.DeleteFunc(messages, func(m *wire.Message) bool { return !m.Time.Before(t.Until) })
			}
			err = sink.Add(messages, "")
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, waiting.Err()) && errors.Is(err, context.DeadlineExceeded) && sealed:
			if err = blocked(reader.Status()); err == nil {
				err = t.ask(ctx, t.reach)
			}
		case errors.Is(err, context.DeadlineExceeded) || running.Err() != nil:
			err = nil
		}
		if err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return t.ask(ctx, reader.Seal) // a cluster that has gone is not a quiet one
}

func (t *Tap) reach(ctx context.Context) error {
	_, err := t.Conn.Mark(ctx, t.Topics, wire.From{})
	return err
}

func (t *Tap) ask(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, t.Patience)
	defer cancel()
	return request(ctx)
}

// blocked is the error for a partition whose end lies behind an open transaction.
func blocked(statuses []wire.TopicStatus) error {
	for _, topic := range statuses {
		for _, p := range topic.Partitions {
			if p.Blocked {
				return diag.Errorf("read.blocked", "%s[%d] is recorded only up to offset %d of %d, where a transaction is still open", topic.Topic, p.Partition, p.Next, p.End).
					WithHint("record again when it has ended, or pass -H 'isolation: read_uncommitted'")
			}
		}
	}
	return nil
}
