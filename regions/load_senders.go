package regions

import (
	"context"
	"slices"
	"time"

	"apigenie/internal/measure"
	"apigenie/internal/wire"
)

const (
	// senderCount is how many sends a scenario has under way. What falls due meanwhile goes in the next batch.
	senderCount = 4
	// A batch is small enough to stay in the processor's cache, and smaller if each record has to be checked.
	batchBytes   = 192 << 10
	checkedBatch = 250
)

// senders drives a scenario that sends its records in batches. Any replies come through one shared reader.
type senders struct {
	*Scenario
	batch   int
	tracker *tracker // nil if the region does not read
	// isPlain is whether the bytes go as they are written, and nothing looks at them again.
	isPlain bool
	// takeReader ends what looks after the reader until the start.
	takeReader func()
}

func newSenders(ctx context.Context, s *Scenario, sample []*outgoing) *senders {
	c, size := s.first, 0
	for _, out := range sample {
		size += len(out.record.Key) + len(out.record.Value) + 32
	}
	d := &senders{Scenario: s, batch: max(batchBytes/size, 1), takeReader: c.stayInGroup(ctx)}
	d.isPlain = !c.reads && s.Contract == nil && len(s.assertions) == 0 && c.schemas.key.isOpen() && c.schemas.value.isOpen()
	if s.Pacer.Limit, s.Pacer.Window = unlimited, unlimited; !d.isPlain {
		d.batch = min(d.batch, checkedBatch)
	}
	if c.reads {
		d.tracker = newTracker(s)
		s.Pacer.Limit, s.Pacer.Window = int64(min(50_000, 100<<20/size+1)), int64(2*senderCount*d.batch)
	}
	return d
}

func (d *senders) close() { d.takeReader() }

func (d *senders) run(ctx context.Context) {
	if d.takeReader(); d.tracker != nil {
		defer d.tracker.start(ctx)()
	}
	d.employ(senderCount, senderCount, d.batch, func() (worker, error) {
		t, err := d.newTurn(ctx)
		l := &sender{senders: d, turn: t}
		send := l.sendChecked
		if d.isPlain {
			l.slab, send = make([]wire.Message, d.batch*d.exchange.parts), l.sendPlain
		}
		return func(first int64, dues []time.Duration) {
			send(ctx, first, dues)
			d.pastSend.Add(int64(len(dues)))
		}, err
	})
}

// newTurn is a copy of the first conversation for another goroutine, without its reader.
func (s *Scenario) newTurn(ctx context.Context) (*turn, error) {
	f := s.fork(ctx)
	s.renew(f, 0)
	c, err := f.newConversation(ctx, s.Region, f.scope, s.newResult())
	if err != nil {
		return nil, err
	}
	c.subscriptions, c.promises, c.meter = s.first.subscriptions, s.first.promises, &meter{}
	return &turn{conversation: c, file: f, reads: s.first.reads}, nil
}

// sender sends one batch at a time.
type sender struct {
	senders  *senders
	turn     *turn
	slab     []wire.Message
	messages []*wire.Message
	dues     []time.Duration // of each message
}

// sendPlain allocates nothing for a record.
func (l *sender) sendPlain(ctx context.Context, first int64, dues []time.Duration) {
	d, t := l.senders, l.turn
	t.scope.Recycle()
	t.scope.Secrets().Clear()
	l.messages, l.dues = l.messages[:0], l.dues[:0]
	for i, due := range dues {
		d.renew(t.file, first+int64(i))
		r, start := resolver{scope: t.scope}, len(l.messages)
		topic := resolve(&r, t.plan.topic, "")
		for _, p := range t.plan.stages[0] {
			if m := &l.slab[len(l.messages)]; r.err == nil {
				_, r.err = p.render(m, t.scope, nil)
				m.Topic, m.Compression = topic, t.compression
				l.messages, l.dues = append(l.messages, m), append(l.dues, due)
			}
		}
		if r.err != nil {
			l.messages, l.dues = l.messages[:start], l.dues[:start]
			l.fail(ctx, 1, r.err)
		}
	}
	sending, cancel := l.patience(ctx, dues)
	defer cancel()
	if t.conn.Route(sending, l.messages...) != nil {
		l.routeEach(ctx, sending)
	}
	failed := 0
	_, err := l.send(sending)
	for i := 0; err != nil && i < len(l.messages); i += t.parts {
		if !areStored(l.messages[i : i+t.parts]) {
			failed++
		}
	}
	l.fail(ctx, failed, err)
	d.Recorder.Add(func(tally *measure.Tally) { tally.Iterations += int64(len(l.messages)/t.parts - failed) })
	d.Pacer.Done(len(dues))
}

// patience counts a batch's timeout from when its last iteration was due, so that a silent broker is not waited for twice.
func (l *sender) patience(ctx context.Context, dues []time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(dues[len(dues)-1]+l.turn.timeout-l.senders.Pacer.Now(), grace))
}

// routeEach fails the iterations that cannot be routed, and keeps the others.
func (l *sender) routeEach(ctx, sending context.Context) {
	all, dues, parts := l.messages, l.dues, l.turn.parts
	l.messages, l.dues = all[:0], dues[:0]
	for i := 0; i < len(all); i += parts {
		if err := l.turn.conn.Route(sending, all[i:i+parts]...); err != nil {
			l.fail(ctx, 1, err)
		} else {
			l.messages, l.dues = append(l.messages, all[i:i+parts]...), append(l.dues, dues[i:i+parts]...)
		}
	}
}

func areStored(messages []*wire.Message) bool {
	return !slices.ContainsFunc(messages, func(m *wire.Message) bool { return m.Log == "" })
}

func (l *sender) fail(ctx context.Context, count int, err error) {
	if count == 0 {
		return
	}
	result := l.senders.newResult()
	abort(ctx, result, err, l.senders.Region)
	l.senders.Recorder.Add(func(tally *measure.Tally) {
		if tally.Iterations += int64(count); tally.Fail(int64(count), result) {
			l.turn.session.Secrets.Adopt(l.turn.scope.Secrets())
		}
	})
}

// send stores the routed messages, and notes those that were acknowledged.
func (l *sender) send(ctx context.Context) (acked time.Duration, err error) {
	d, t, now := l.senders, l.turn, time.Now()
	for i, m := range l.messages {
		if m.Time.IsZero() {
			m.Time = now
		}
		if d.stamps != nil {
			d.stamps.put(m, l.dues[i])
		}
	}
	stored, dues := l.messages, l.dues
	if len(stored) > 0 {
		stored, err = t.conn.Send(ctx, l.messages, t.acks)
	}
	if acked = d.Pacer.Now(); err != nil {
		dues = nil
		for i, m := range l.messages {
			if m.Log != "" {
				dues = append(dues, l.dues[i])
			}
		}
	}
	d.Recorder.Add(func(tally *measure.Tally) {
		countRecords(tally, t.conn, stored)
		if tally.Sent += int64(len(stored)); t.acks != wire.AcksNone {
			tally.Samples(measure.Ack, dues, acked)
		}
	})
	return acked, err
}

// sendChecked gives each iteration an exchange of its own.
func (l *sender) sendChecked(parent context.Context, first int64, dues []time.Duration) {
	d, t := l.senders, l.turn
	ctx, cancel := l.patience(parent, dues)
	defer cancel()
	secrets := t.file.freshSecrets()
	l.messages, l.dues = l.messages[:0], l.dues[:0]
	var launched, refused []*flight
	for i, due := range dues {
		d.renew(t.file, first+int64(i))
		f := &flight{due: due, result: d.newResult(), secrets: secrets}
		if err := f.draft(ctx, t); err != nil {
			abort(parent, f.result, err, d.Region)
			refused = append(refused, f)
			continue
		}
		for _, m := range f.messages {
			l.messages, l.dues = append(l.messages, m), append(l.dues, due)
		}
		launched = append(launched, f)
	}
	d.land(refused)
	began := d.Pacer.Now()
	for _, f := range launched {
		f.began, f.deadline = began, began+t.timeout
	}
	if d.tracker != nil {
		d.tracker.launch(launched)
	}
	acked, err := l.send(ctx)
	settle := func() {
		for _, f := range launched {
			if f.ended = max(f.ended, acked); err != nil && !areStored(f.messages) {
				abort(parent, f.result, err, d.Region)
			}
		}
	}
	if d.tracker != nil {
		d.tracker.acknowledge(launched, settle)
		return
	}
	settle()
	for _, f := range launched {
		f.judge(t)
	}
	d.land(launched)
}
