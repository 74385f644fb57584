package replay

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// output is a record that the service wrote, then or now.
type output struct {
	*wire.Message
	line    int // in the recording
	group   group
	content [sha256.Size]byte
	pair    *output
}

// group is the records that may be paired: those of one topic of the target's with one id.
type group struct{ topic, id string }

func (r *Replay) identify(o *output, topic string) {
	record := r.Codecs.Record(o.Message)
	o.group = group{topic, r.Compare.Match.id(record)}
	o.content = sha256.Sum256([]byte(r.Compare.leaves(record).String()))
}

func (r *Replay) outputTopics() []string {
	topics := map[string]bool{}
	for _, o := range r.expected {
		topics[r.target(o.Topic)] = true
	}
	for _, topic := range r.Outputs {
		topics[r.target(topic)] = true
	}
	return slices.Sorted(maps.Keys(topics))
}

// checkLoops refuses a topic on which the replay's own records would be taken for the service's.
func (r *Replay) checkLoops() (refusals diag.List) {
	for _, topic := range r.outputTopics() {
		if r.inputs[topic] != nil {
			refusals.Add(diag.Errorf("usage", "%s is both input and output", topic).WithHint("choose the input with --topic, and the output with --output-topic"))
		}
	}
	return refusals
}

func (r *Replay) sendAndCompare(ctx context.Context, conn wire.Conn) error {
	owed := map[group]int{}
	for _, o := range r.expected {
		r.identify(o, r.target(o.Topic))
		owed[o.group]++
	}
	asking, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	marks, err := conn.Mark(asking, r.outputTopics(), wire.From{})
	if err != nil {
		return err
	}
	if err := r.send(ctx, conn); err != nil {
		return err
	}
	reader := conn.NewReader(r.Read)
	defer reader.Close()
	reader.Watch(marks...)
	actual, err := r.readOutput(ctx, reader, owed)
	if err == nil {
		r.pairAll(actual)
	}
	return err
}

// readOutput reads until no record that is owed has come for a while, and then to the end.
func (r *Replay) readOutput(ctx context.Context, reader wire.Reader, owed map[group]int) (actual []*output, _ error) {
	bytes, sealed, deadline := 0, false, time.Now().Add(r.Compare.Timeout)
	for {
		waiting, cancel := context.WithDeadline(ctx, deadline)
		messages, err := reader.Next(waiting)
		switch cancel(); {
		case errors.Is(err, io.EOF):
			return actual, nil
		case errors.Is(err, context.DeadlineExceeded) && sealed:
			return nil, diag.Errorf("read.failed", "the output could not be read to its end").WithHint("the service may have left a transaction open")
		case errors.Is(err, context.DeadlineExceeded):
			sealed, deadline = true, time.Now().Add(r.Patience)
			sealing, cancel := context.WithDeadline(ctx, deadline)
			err = reader.Seal(sealing)
			cancel()
		}
		if err != nil {
			return nil, err
		}
		progress := sealed
		for _, m := range messages {
			o := &output{Message: m.Detach()}
			r.identify(o, m.Topic)
			if actual, bytes = append(actual, o), bytes+weight(m); owed[o.group] > 0 {
				if owed[o.group], progress = owed[o.group]-1, true; owed[o.group] == 0 {
					delete(owed, o.group)
				}
			}
		}
		switch {
		case sealed:
			deadline = time.Now().Add(r.Patience)
		case progress && len(owed) == 0:
			deadline = time.Now().Add(r.Compare.Settle)
		case progress:
			deadline = time.Now().Add(r.Compare.Timeout)
		}
		if err := checkWeight(bytes, "the service's output"); err != nil {
			return nil, err
		}
	}
}

// pairBy pairs, in order, the records that are still single and agree in a key.
func pairBy[K comparable](expected, actual []*output, key func(*output) K) {
	waiting := map[K][]*output{}
	for _, o := range actual {
		if o.pair == nil {
			waiting[key(o)] = append(waiting[key(o)], o)
		}
	}
	for _, o := range expected {
		if queue := waiting[key(o)]; o.pair == nil && len(queue) > 0 {
			o.pair, queue[0].pair, waiting[key(o)] = queue[0], o, queue[1:]
		}
	}
}

// pairAll pairs the records that are the same first, so that one that is missing does not make the next look changed.
func (r *Replay) pairAll(actual []*output) {
	type same struct {
		group
		content [sha256.Size]byte
	}
	pairBy(r.expected, actual, func(o *output) same { return same{o.group, o.content} })
	r.Diff = &Diff{}
	pairBy(r.expected, actual, func(o *output) group { return o.group })
	for _, o := range r.expected {
		if o.pair != nil && o.pair.content == o.content {
			r.Diff.Same++
			continue
		}
		before := r.Codecs.Record(o.Message)
		if o.pair == nil {
			r.Diff.Missing++
			missing := diag.Errorf("compare.missing", "%s did not come", r.describe(o))
			missing.Details = []string{"was " + value.JSON(r.Secrets.MaskValue("", before.DecodedValue().Value))}
			r.report(missing, before)
			continue
		}
		after := r.Codecs.Record(o.pair.Message)
		changed := diag.Errorf("compare.changed", "%s has changed, at %s", r.describe(o), after.Where())
		if changed.Details = r.Compare.leaves(before).differences(r.Compare.leaves(after), r.Secrets); len(changed.Details) == 0 {
			o.pair.content = o.content // as 1.0 is with 1
			r.Diff.Same++
			continue
		} else if more := len(changed.Details) - maxFindings; more > 0 {
			changed.Details = append(changed.Details[:maxFindings], fmt.Sprintf("and %d more", more))
		}
		r.Diff.Changed++
		r.report(changed, before, after)
	}
	r.checkOrder()
	r.Diff.Same -= r.Diff.Reordered
	for _, o := range actual {
		if o.pair == nil {
			r.Diff.Extra++
			record := r.Codecs.Record(o.Message)
			extra := diag.Errorf("compare.extra", "%s is not in the recording", r.describe(o))
			extra.Details = []string{"is " + value.JSON(r.Secrets.MaskValue("", record.DecodedValue().Value))}
			r.report(extra, record)
		}
	}
}

// checkOrder holds the records of one key to their order, where both runs kept them in one partition.
func (r *Replay) checkOrder() {
	type lane struct {
		topic, key string
		was, is    int32
	}
	latest := map[lane]int64{}
	for _, o := range r.expected {
		if o.pair == nil || o.pair.content != o.content || o.Key == nil {
			continue
		}
		l := lane{o.Topic, string(o.Key), o.Partition, o.pair.Partition}
		if o.pair.Offset < latest[l] {
			r.Diff.Reordered++
			r.report(diag.Errorf("compare.reordered", "%s now comes before an earlier record of its key", r.describe(o)), r.Codecs.Record(o.Message))
		}
		latest[l] = o.pair.Offset
	}
}

func (r *Replay) describe(o *output) string {
	text := r.Codecs.Record(o.Message).Where()
	if o.line > 0 {
		text = fmt.Sprintf("%s:%d: the record of %s", r.File, o.line, o.group.topic)
	}
	if o.group.id != "" && r.Compare.Match.text != "value" {
		text += " with " + r.Compare.Match.text + " " + o.group.id
	}
	return text
}
