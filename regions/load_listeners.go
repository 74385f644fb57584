package regions

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/measure"
	"apigenie/internal/wire"
)

// maxListeners bounds a scenario's readers, each of which has connections and buffers.
const maxListeners = 500

// listeners drives a scenario that only reads. Each record that counts is an iteration, and each user a reader: in a
// group they share the partitions, and otherwise each reads all.
type listeners struct {
	*Scenario
	steps    []step // before each record
	marks    []wire.Mark
	joined   []*listener // before the start
	received atomic.Int64
}

type listener struct {
	*listeners
	turn *turn
	// isPlain is whether nothing looks into the records.
	isPlain   bool
	permits   []time.Duration
	committed time.Time
	// Reading ends with listening, and work on a record that was read with working.
	listening, working context.Context
	// takeReader ends what looks after a reader that has joined before the start.
	takeReader func()
}

func (s *Scenario) openListeners(ctx context.Context, steps []step) (err error) {
	d, c := &listeners{Scenario: s, steps: steps}, s.first
	s.driver, s.Pacer.Limit, s.Pacer.Window, s.Pacer.Patience = d, unlimited, unlimited, choreInterval
	if users := s.Pacer.Users(s.Pacer.Shape.Peak(measure.Users)); users > maxListeners {
		return diag.Errorf("limit.exceeded", "%d readers are more than the limit of %d", users, maxListeners)
	}
	connecting, cancel := c.patience(ctx)
	defer cancel()
	if c.plan.socket != nil { // each reader has a connection of its own
		return d.joinAll(ctx)
	}
	if from := c.plan.from; from != nil && from.before != nil {
		d.marks, err = s.rig.file.marks(connecting, c.conversation, topicsOf(c.subscriptions))
	} else {
		d.marks, err = c.conn.Mark(connecting, topicsOf(c.subscriptions), from.position())
	}
	if err != nil {
		return err
	}
	return d.joinAll(ctx)
}

// joinAll lets the first readers settle who has which partition, before the clock starts.
func (d *listeners) joinAll(ctx context.Context) error {
	d.joined = make([]*listener, d.wanted(0))
	errs := make([]error, len(d.joined))
	var all sync.WaitGroup
	for i := range d.joined {
		all.Go(func() {
			if d.joined[i], errs[i] = d.join(ctx); errs[i] == nil {
				d.joined[i].takeReader = d.joined[i].turn.stayInGroup(ctx)
			}
		})
	}
	all.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func (d *listeners) join(ctx context.Context) (*listener, error) {
	t, err := d.newTurn(ctx)
	if err != nil {
		return nil, err
	}
	l, s := &listener{listeners: d, turn: t, permits: make([]time.Duration, checkedBatch), takeReader: func() {}}, t.schemas
	l.isPlain = len(t.where)+len(t.events)+len(d.assertions)+len(d.steps) == 0 && d.Contract == nil && !t.expect.exactly &&
		s.key.isOpen() && s.value.isOpen() && !s.configured
	ctx, cancel := context.WithTimeout(ctx, 3*t.session.ConnectTimeout) // a rebalance waits for members that are gone
	defer cancel()
	marks := d.marks
	if t.plan.socket != nil {
		t.release = t.file.sockets.close
		if marks, err = t.markOpening(ctx); err != nil {
			return l, err
		}
	}
	return l, t.watch(ctx, marks)
}

// wanted is how many readers this shard has at a time.
func (d *listeners) wanted(at time.Duration) int {
	if model, level, _ := d.Pacer.Shape.At(at); model == measure.Users {
		return int(d.Pacer.Users(level))
	}
	return 1
}

func (d *listeners) close() {
	for _, l := range d.joined {
		if l != nil {
			l.takeReader()
			l.turn.close()
		}
	}
}

// run starts and stops readers as the shape says.
func (d *listeners) run(ctx context.Context) {
	var all sync.WaitGroup
	var stops []func()
	shape, running := d.Pacer.Shape, d.Pacer.Running()
	for now := max(d.Pacer.Now(), 0); now < shape.Length() && running.Err() == nil; now = d.Pacer.Now() {
		for len(stops) < d.wanted(now) {
			var l *listener
			if len(d.joined) > 0 {
				l, d.joined = d.joined[0], d.joined[1:]
			}
			listening, stop := context.WithCancel(running)
			stops = append(stops, stop)
			all.Go(func() { d.listen(ctx, listening, l) })
		}
		for ; len(stops) > d.wanted(now); stops = stops[:len(stops)-1] {
			stops[len(stops)-1]()
		}
		_ = sleep(running, min(pollEvery, shape.Length()-now))
	}
	d.Pacer.End()
	all.Wait()
	for _, stop := range stops {
		stop()
	}
}

func (d *listeners) listen(ctx, listening context.Context, l *listener) {
	var err error
	if l == nil {
		l, err = d.join(listening)
	}
	if l != nil {
		l.takeReader()
		defer l.turn.close()
	}
	if err != nil && listening.Err() != nil {
		return
	}
	if err == nil {
		l.listening, l.working = listening, ctx
	}
	for err == nil && listening.Err() == nil && d.Pacer.Now() < d.Pacer.Shape.Length() {
		err = l.turn.readFor(listening, min(choreInterval, d.Pacer.Shape.Length()-d.Pacer.Now()), l.take)
	}
	if err == nil {
		err = l.finish(ctx, listening)
	}
	if err != nil && ctx.Err() == nil {
		d.giveUp(err)
	}
}

// finish reads the last records of the scenarios that end with this one, and all of the topics if more must not come.
func (l *listener) finish(ctx, listening context.Context) error {
	t, shape := l.turn, l.Pacer.Shape
	readsOn := t.expect.exactly
	for _, feeder := range l.feeders {
		if l.isSlow() || feeder.Pacer.Shape.Length() > shape.Length() {
			continue
		}
		for readsOn = true; listening.Err() == nil && !isClosed(feeder.ended); {
			if err := t.readFor(listening, pollEvery, l.take); err != nil {
				return err
			}
		}
	}
	if listening.Err() != nil {
		return t.commit(ctx)
	}
	var err error
	if readsOn {
		err = t.catchUp(listening, l.take)
	} else {
		err = t.seal(ctx) // so that a broken reader is not taken for a silent topic
	}
	// Several readers judge the end together. One that is alone must have had all of its group's partitions.
	if shape.Peak(measure.Users) > 1 || l.Pacer.Shard != measure.Whole {
		t.expect = expectation{}
	}
	if t.result = l.newResult(); err == nil || errors.Is(err, context.Canceled) {
		err = t.wrapUp(ctx)
	}
	l.report(t.result.Findings...)
	return err
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// take goes no faster than a rate allows. What is left when the shape is over stays uncommitted.
func (l *listener) take(_ context.Context, messages []*wire.Message) error {
	for len(messages) > 0 && l.listening.Err() == nil {
		count := len(messages)
		if len(l.steps) > 0 {
			count = 1
		}
		model, _, ok := l.Pacer.Shape.At(l.Pacer.Now())
		if ok && model == measure.Arrivals {
			_, dues := l.Pacer.Next(l.permits[:min(count, len(l.permits))])
			count, ok = len(dues), len(dues) > 0
			l.Pacer.Done(count)
			l.pastSend.Add(int64(count))
		}
		if !ok && l.isSlow() && !l.turn.expect.exactly {
			return nil
		}
		l.consume(l.working, messages[:count])
		if messages = messages[count:]; len(messages) > 0 && time.Since(l.committed) > choreInterval {
			_, l.committed = l.turn.commit(l.working), time.Now()
		}
	}
	return nil
}

// isSlow reports whether the scenario ends by holding back on purpose.
func (d *listeners) isSlow() bool {
	return d.Pacer.Shape[len(d.Pacer.Shape)-1].Model == measure.Arrivals || len(d.steps) > 0
}

func (l *listener) consume(ctx context.Context, messages []*wire.Message) {
	t, now, kept := l.turn, l.Pacer.Now(), 0
	var dues []time.Duration
	var failures []*event.Result
	secrets := t.file.freshSecrets()
	for i, m := range messages {
		if t.member != nil && (i+1 == len(messages) || messages[i+1].Partition != m.Partition || messages[i+1].Topic != m.Topic) {
			t.member.Done(m)
		}
		due, isStamped := l.stamps.take(m)
		if !l.isPlain {
			counts := l.check(ctx, t.codecs.Record(m))
			if t.result.Findings.HasErrors() {
				failures = append(failures, t.result)
			} else if !counts {
				continue
			}
		}
		if messages[kept], kept = m, kept+1; isStamped {
			dues = append(dues, due)
		}
	}
	l.Recorder.Add(func(tally *measure.Tally) {
		tally.Received, tally.Iterations = tally.Received+int64(kept), tally.Iterations+int64(kept-len(failures))
		countRecords(tally, t.conn, messages[:kept])
		tally.Samples(measure.EndToEnd, dues, now)
		for _, result := range failures {
			l.conclude(tally, result, secrets)
		}
	})
}

// check judges a record as the whole response of the region, and reports whether it counts.
func (l *listener) check(ctx context.Context, record *codec.Record) bool {
	t := l.turn
	t.result = l.newResult()
	_, why := t.judge(record)
	if why == counts && l.received.Add(1) > int64(t.expect.count) && t.expect.exactly {
		t.unexpected(record, "")
	}
	if t.problem != nil {
		t.result.Records = []*codec.Record{record}
		t.result.Fail(t.problem.At(t.plan.expect.span()))
		t.problem = nil
		return false
	}
	if why != counts {
		return false
	}
	t.result.Records = []*codec.Record{record}
	if t.result.Fail(t.checkRead(record, nil).Findings...); len(l.assertions)+len(l.steps) > 0 && t.file.take(ctx, l.Region, l.steps, t.result) {
		response := &expr.Response{Body: codec.Values(t.result.Records), Records: t.result.Records}
		t.file.remember(l.Region, response)
		t.file.judge(ctx, l.Region, t.scope, t.result, response, nil)
	}
	return true
}
