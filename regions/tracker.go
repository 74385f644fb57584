package regions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/measure"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

const (
	expiryCheck = 10 * time.Millisecond
	// choreInterval is how often a reader commits, and makes sure of the end of its topics.
	choreInterval = 250 * time.Millisecond
)

// tracker pairs what a scenario's one reader gets with the flights that wait for it. One goroutine owns all of it, and
// is sent what to do. Each time is taken before that, so that a queue here is no part of a latency.
type tracker struct {
	*Scenario
	judge *turn
	inbox chan func()
	// mustSeeAll is set once a flight can pass only on topics that were read to their end.
	mustSeeAll atomic.Bool

	flights  []*flight // in the order of their deadlines, nearly
	pairings []*pairing
	byID     map[pairedID][]*flight
	over     []*flight
	// awaited counts the flights that are not over.
	awaited int
	// seenAll is a time by which all that had come has been read.
	seenAll time.Duration
	strays  int
	failure error

	// Where the region reads its own topic, a record is held until the sends that could have stored it are resolved.
	own        map[wire.Place]bool
	unresolved []*flight // the first of each send
	held       []arrival
}

type pairedID struct{ pairing, id string }

type arrival struct {
	messages []*wire.Message
	at       time.Duration
	after    []*flight
}

func newTracker(s *Scenario) *tracker {
	t := &tracker{Scenario: s, inbox: make(chan func(), 2*senderCount), byID: map[pairedID][]*flight{}}
	if subscribes(s.first.subscriptions, s.first.topic) {
		t.own = map[wire.Place]bool{}
	}
	return t
}

// start returns a function for when all has been sent, which waits until each flight is over.
func (t *tracker) start(ctx context.Context) (finish func()) {
	var err error
	if t.judge, err = t.newTurn(ctx); err != nil {
		t.giveUp(err)
		return func() {}
	}
	reading, stopReading := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() { t.read(reading) })
	allSent := false
	tasks.Go(func() {
		defer stopReading()
		for ticks := time.Tick(expiryCheck); !allSent || len(t.flights) > 0; {
			select {
			case task := <-t.inbox:
				task()
			case <-ticks:
			}
			if len(t.inbox) == 0 { // a reply that came in time may still be in it
				t.expire(ctx)
			}
			t.land(t.over)
			t.over = t.over[:0]
		}
	})
	return func() {
		t.inbox <- func() { allSent = true }
		tasks.Wait()
		t.first.result = t.newResult()
		if err := t.first.wrapUp(ctx); err != nil && ctx.Err() == nil {
			t.report(diag.From(err, "read.failed"))
		}
		t.report(t.first.result.Findings...)
	}
}

// wrapUp commits, and reports the topics that never came to exist.
func (c *conversation) wrapUp(ctx context.Context) error {
	if err := c.commit(ctx); err != nil {
		return err
	}
	c.expect.set = c.expect.exactly
	return c.finish(ctx)
}

func (t *tracker) read(ctx context.Context) {
	c := t.first
	post := func(task func()) {
		select {
		case t.inbox <- task:
		case <-ctx.Done():
		}
	}
	take := func(_ context.Context, messages []*wire.Message) error {
		a := arrival{messages: messages, at: t.Pacer.Now()}
		for i := 0; i < len(messages) && c.member != nil; i++ {
			c.member.Done(messages[i])
		}
		post(func() { t.arrive(a) })
		return nil
	}
	for ctx.Err() == nil {
		if err := c.readFor(ctx, choreInterval, take); err != nil {
			post(func() { t.failure = err })
			t.giveUp(err)
			return
		}
		// If the broker is away, the flights wait for the next try, and in the end fail.
		if began := t.Pacer.Now(); t.mustSeeAll.Load() && c.catchUp(ctx, take) == nil {
			post(func() { t.held = append(t.held, arrival{at: began}); t.release() })
		}
	}
}

// readFor reads for a time, and then commits. The end of ctx is no error.
func (c *conversation) readFor(ctx context.Context, length time.Duration, take takeFunc) error {
	reading, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	for reading.Err() == nil {
		messages, err := c.reader.Next(reading)
		if err == nil {
			err = take(ctx, messages)
		}
		if err != nil && reading.Err() == nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	_ = c.commit(ctx) // what fails, in a rebalance say, goes with the next commit
	return nil
}

// launch comes before the flights' records are sent.
func (t *tracker) launch(flights []*flight) {
	t.inbox <- func() {
		if t.awaited += len(flights); len(t.flights) > 2*t.awaited { // or one lost reply would keep all after it, for its whole timeout
			t.flights = slices.DeleteFunc(t.flights, func(f *flight) bool { return f.isOver })
		}
		for _, f := range flights {
			if t.flights = append(t.flights, f); f.expect.exactly {
				t.mustSeeAll.Store(true)
			}
			if !t.exchange.message.IsZero() {
				f.isWanted = t.judge.isMessage
			}
			for id := range t.ids(f) {
				t.byID[id] = append(t.byID[id], f)
			}
		}
		if t.own != nil && len(flights) > 0 {
			t.unresolved = append(t.unresolved, flights[0])
		}
	}
}

// ids visits what a flight's replies may carry.
func (t *tracker) ids(f *flight) iter.Seq[pairedID] {
	return func(yield func(pairedID) bool) {
		for _, g := range f.groups {
			if !slices.ContainsFunc(t.pairings, func(p *pairing) bool { return p.name == g.pairing.name }) {
				t.pairings = append(t.pairings, g.pairing)
			}
			for id := range g.byID {
				if !yield(pairedID{g.pairing.name, id}) {
					return
				}
			}
		}
	}
}

// acknowledge comes once their send is resolved. Settle notes how.
func (t *tracker) acknowledge(flights []*flight, settle func()) {
	t.inbox <- func() {
		settle()
		for _, f := range flights {
			for i := 0; i < len(f.messages) && t.own != nil; i++ {
				t.own[f.messages[i].Place()] = true
			}
			if f.isAcknowledged = true; f.done() || f.result.Findings.HasErrors() {
				t.end(f)
			}
		}
		t.unresolved = slices.DeleteFunc(t.unresolved, func(f *flight) bool { return f.isAcknowledged })
		t.release()
	}
}

func (t *tracker) arrive(a arrival) {
	a.after = slices.Clone(t.unresolved)
	t.held = append(t.held, a)
	t.release()
}

// release takes the arrivals that wait for no send. One without messages says that all before it has been read.
func (t *tracker) release() {
	for ; len(t.held) > 0 && !slices.ContainsFunc(t.held[0].after, func(f *flight) bool { return !f.isAcknowledged }); t.held = t.held[1:] {
		a := t.held[0]
		if t.held[0] = (arrival{}); a.messages == nil {
			t.seenAll = a.at
		}
		var dues []time.Duration
		for _, m := range a.messages {
			if t.own[m.Place()] {
				delete(t.own, m.Place())
			} else if f := t.offer(m, a.at); f != nil {
				dues = append(dues, f.due)
			}
		}
		t.Recorder.Add(func(tally *measure.Tally) {
			tally.Received += int64(len(dues))
			tally.Samples(measure.Reply, dues, a.at)
		})
	}
}

// offer returns the flight that a message counts for, if any.
func (t *tracker) offer(m *wire.Message, at time.Duration) *flight {
	t.stamps.take(m) // a service may have copied it
	record := t.judge.codecs.Record(m)
	f := t.find(record, at)
	if f == nil {
		t.strays++
		return nil
	}
	counts := f.receive(record)
	if counts {
		f.ended = max(f.ended, at)
	}
	if f.isAcknowledged && f.done() {
		t.end(f)
	}
	if !counts {
		return nil
	}
	return f
}

// find prefers, among the flights with the record's id, the oldest that still needs a record.
func (t *tracker) find(record *codec.Record, at time.Duration) (found *flight) {
	for _, p := range t.pairings {
		id, hasID := p.id(record)
		for _, f := range t.byID[pairedID{p.name, id}] {
			switch {
			case !hasID || f.isOver || at < f.began:
			case !f.hasEnough() && at <= f.deadline:
				return f
			case found == nil && f.expect.exactly && f.hasEnough():
				found = f
			}
		}
	}
	return found
}

func (t *tracker) end(f *flight) {
	t.judge.scope.KeepSecretsIn(f.secrets)
	f.judge(t.judge)
	t.forget(f)
}

func (t *tracker) forget(f *flight) {
	f.isOver, t.over, t.awaited = true, append(t.over, f), t.awaited-1
	for id := range t.ids(f) {
		same := t.byID[id]
		for len(same) > 0 && same[0].isOver {
			same = same[1:]
		}
		if t.byID[id] = same; len(same) == 0 {
			delete(t.byID, id)
		}
	}
}

// expire ends the flights whose time is up.
func (t *tracker) expire(ctx context.Context) {
	for now := t.Pacer.Now(); len(t.flights) > 0; t.flights[0], t.flights = nil, t.flights[1:] {
		f := t.flights[0]
		unproven := f.expect.exactly && t.seenAll < f.deadline
		switch {
		case f.isOver:
			continue
		case !f.isAcknowledged:
			return
		case ctx.Err() != nil || t.failure != nil:
			abort(ctx, f.result, t.failure, t.Region)
		case now < f.deadline || len(t.held) > 0 && t.held[0].at < f.deadline || unproven && now < f.deadline+2*grace:
			return
		case unproven:
			f.result.Abort(diag.Errorf("read.failed", "the topics could not be read to their end, so more records may have come").At(t.span))
		default:
			t.explain(f)
		}
		t.end(f)
	}
}

func (t *tracker) explain(f *flight) {
	c := t.judge
	c.exchange = &f.exchange
	finding := c.shortfall()
	if finding == nil {
		return
	}
	for id := range t.ids(f) {
		finding.Details = []string{fmt.Sprintf("looked on %s for %s in %s", c.topicList(), value.JSON(value.OfBytes([]byte(id.id))), id.pairing)}
	}
	if f.skipped != [reasons]int{} {
		finding.Details = append(finding.Details, c.tally())
	}
	if t.strays > 0 {
		finding.Details = append(finding.Details, diag.Count(t.strays, "record")+" so far had no id that was waited for")
	}
	f.result.Fail(finding.At(t.span))
}
