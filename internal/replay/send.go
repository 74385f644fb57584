package replay

import (
	"context"
	"maps"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
	"apigenie/internal/recording"
	"apigenie/internal/wire"
)

// Run sends the input, and compares the output if that is asked for. It stops at the first record that is refused, since
// one that followed it would be out of order.
func (r *Replay) Run(ctx context.Context, conn wire.Conn) {
	var err error
	if r.Compare == nil {
		err = r.send(ctx, conn)
	} else {
		err = r.sendAndCompare(ctx, conn)
	}
	if err != nil && ctx.Err() != nil {
		err = diag.Errorf("interrupted", "the replay was interrupted")
	}
	if err != nil {
		r.Findings.Add(diag.From(err, "send.refused"))
	}
}

// sender sends what is due, a batch at a time.
type sender struct {
	*Replay
	conn      wire.Conn
	taken     int
	began     time.Time
	first     time.Time     // the first record's timestamp
	latest    time.Duration // when the last record was due
	batch     []*wire.Message
	dues      []time.Duration // of the batch, since began
	recorders map[string]*measure.Recorder
}

func (r *Replay) send(ctx context.Context, conn wire.Conn) error {
	s := &sender{Replay: r, conn: conn, began: time.Now(), recorders: map[string]*measure.Recorder{}}
	for name := range r.inputs {
		s.recorders[name] = measure.NewRecorder(measure.Scenario{})
	}
	_, err := r.each(ctx, false, func(records []recording.Record) error { return s.take(ctx, records) })
	elapsed := time.Since(s.began)
	if err == nil && s.taken != r.Selected {
		err = s.changed()
	}
	r.Seconds = elapsed.Seconds()
	for _, name := range slices.Sorted(maps.Keys(r.inputs)) {
		ack := s.recorders[name].Snapshot(0, elapsed).Metrics[measure.Timings[measure.Ack]]
		r.Topics = append(r.Topics, &Topic{Name: name, Sent: ack.Count, Failed: r.inputs[name].count - ack.Count, Rate: float64(ack.Count) / r.Seconds, Ack: ack})
	}
	return err
}

func (s *sender) take(ctx context.Context, records []recording.Record) error {
	var recorded, target string
	now := time.Since(s.began)
	for i := range records {
		m := &records[i].Message
		if s.isSkipped(records[i].Line) {
			continue
		}
		due := now
		if s.Speed > 0 {
			if due = s.due(m); due > now {
				if err := s.waitUntil(ctx, due); err != nil {
					return err
				}
				now = time.Since(s.began)
			}
		}
		if m.Topic != recorded {
			if recorded, target = m.Topic, s.target(m.Topic); s.inputs[target] == nil {
				return s.changed()
			}
		}
		if m.Topic = target; s.Repartition {
			m.Partition = wire.Unset
		}
		if s.Restamp {
			m.Time = s.began.Add(now)
		}
		s.batch, s.dues, s.taken = append(s.batch, m), append(s.dues, due), s.taken+1
	}
	return s.flush(ctx)
}

func (s *sender) changed() error {
	return diag.Errorf("recording.invalid", "%s was changed while it was being replayed", s.File)
}

// due keeps the file's order: a record with an earlier timestamp than the one before it goes straight after that one.
func (s *sender) due(m *wire.Message) time.Duration {
	if s.first.IsZero() {
		s.first = m.Time
	}
	const longest = 1 << 62
	s.latest = time.Duration(min(max(float64(m.Time.Sub(s.first))/s.Speed, float64(s.latest)), longest))
	return s.latest
}

// waitUntil sends what is waiting first, unless the time has come already.
func (s *sender) waitUntil(ctx context.Context, due time.Duration) error {
	if time.Since(s.began) >= due {
		return nil
	}
	if err := s.flush(ctx); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-time.After(due - time.Since(s.began)):
	}
	return ctx.Err()
}

func (s *sender) flush(ctx context.Context) error {
	if len(s.batch) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.Patience+30*time.Second)
	defer cancel()
	if s.Repartition {
		if err := s.conn.Route(ctx, s.batch...); err != nil {
			return err
		}
	}
	acknowledged, err := s.conn.Send(ctx, s.batch, s.Acks)
	end := time.Since(s.began)
	// What was acknowledged is in the batch's order, and is noted a run of one topic at a time.
	for from := 0; len(acknowledged) > 0; {
		from += slices.Index(s.batch[from:], acknowledged[0])
		topic, n := acknowledged[0].Topic, 1
		for n < len(acknowledged) && acknowledged[n] == s.batch[from+n] && acknowledged[n].Topic == topic {
			n++
		}
		s.recorders[topic].Add(func(t *measure.Tally) { t.Samples(measure.Ack, s.dues[from:from+n], end) })
		acknowledged, from = acknowledged[n:], from+n
	}
	s.batch, s.dues = s.batch[:0], s.dues[:0]
	return err
}
