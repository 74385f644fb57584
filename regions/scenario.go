package regions

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/measure"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

// Scenario repeats a region under load, once. Open it, set its pacer's Origin, and then Run it.
type Scenario struct {
	*Region
	Pacer    *measure.Pacer
	Recorder *measure.Recorder
	// Watches are its @consumer groups, and Answers the topics that its replies come on.
	Watches []Watch
	Answers Watch

	rig    *Rig
	driver driver
	// first is the conversation that was opened before the start.
	first *turn
	// stamps is set if this run both sends to and reads the scenario's topic, and feeders are then the senders.
	stamps  *stamps
	feeders []*Scenario
	// pastSend counts the iterations that will send no more.
	pastSend atomic.Int64
	// took is set when ended is closed.
	took  time.Duration
	ended chan struct{}

	mu       sync.Mutex
	findings diag.List
}

// Watch is a group to look at, and never join.
type Watch struct {
	Conn   wire.Conn
	Group  string
	Topics []string
	Span   diag.Span
}

// driver is one of the ways to repeat a region.
type driver interface {
	// run returns when the pacer has no more, and all that was started has ended. If ctx ends, so does all that.
	run(ctx context.Context)
	close()
}

// Open connects a scenario. InFlight, if not 0, replaces its limit on the iterations under way.
func (r *Rig) Open(ctx context.Context, region *Region, pacer *measure.Pacer, inFlight int64) *Scenario {
	s := &Scenario{Region: region, Pacer: pacer, rig: r, ended: make(chan struct{})}
	result := region.newResult()
	if err := s.open(ctx, result); err != nil {
		abort(ctx, result, err, region)
		s.report(result.Findings...)
	}
	_, reads := s.driver.(*listeners)
	described := measure.Scenario{Name: s.title(), Line: region.Line, Method: region.Method, Shape: pacer.Shape.String(), Reads: reads}
	if reads && s.first.expect.set {
		described.Expects = &measure.Expectation{Count: int64(s.first.expect.count), Exactly: s.first.expect.exactly}
	}
	s.Recorder = measure.NewRecorder(described)
	if pacer.Limit = cmp.Or(inFlight, pacer.Limit); inFlight > 0 {
		pacer.Window = inFlight
	}
	if !reads {
		pacer.Dropped = s.drop
	}
	return s
}

// title is the same in each shard and each run, so that their results can be matched.
func (s *Scenario) title() string {
	subject := s.URL
	if x := s.exchange; x != nil && x.topic != nil {
		subject = cmp.Or(x.topic.span().Text(), subject)
	} else if x != nil {
		subject = cmp.Or(x.subscribe.span().Text(), subject)
	}
	return cmp.Or(s.Name, s.Method+" "+subject)
}

func (s *Scenario) open(ctx context.Context, result *event.Result) error {
	f := s.fork(ctx)
	f.scope.KeepSecretsIn(f.session.Secrets)
	s.renew(f, 0)
	steps := slices.DeleteFunc(slices.Concat(s.once, s.each), func(s step) bool { return s.setsUp })
	hasSteps := len(steps) > 0 || slices.ContainsFunc(s.after, func(s step) bool { return !s.setsUp })
	s.driver = newTurns(s, steps)
	if s.exchange == nil {
		s.Pacer.Patience = resolve(&resolver{scope: f.scope}, s.timeout, f.session.timeout(30*time.Second))
		return nil
	}
	c, err := f.newConversation(ctx, s.Region, f.scope, result)
	if err != nil && hasSteps && len(s.exchange.consumers) == 0 { // they may supply what is missing
		return nil
	} else if err != nil {
		return err
	}
	c.meter, s.Pacer.Patience = &meter{}, c.timeout
	s.first = &turn{conversation: c, file: f, about: c.subscriptions}
	if err := s.findWatches(); err != nil {
		return err
	}
	switch {
	case c.plan.parts == 0 && s.polling == nil && !slices.ContainsFunc(steps, func(s step) bool { return s.runsRegion }):
		return s.openListeners(ctx, steps)
	case c.plan.socket != nil: // each iteration has a connection of its own
		return nil
	case hasSteps || s.Load.needsTurn || c.plan.waits > 0:
		return s.warm(ctx, 1)
	}
	drafts, err := s.first.prepare(ctx)
	if s.Answers = (Watch{Conn: c.conn, Topics: topicsOf(c.subscriptions)}); err != nil {
		return err
	}
	if s.first.reads && (s.Load.shiftsTopics || slices.ContainsFunc(drafts, c.hasNoID)) {
		c.close()
		return s.warm(ctx, 1)
	}
	if c.acks == wire.AcksNone && subscribes(c.subscriptions, c.topic) { // each request would pass for its own reply
		return unplaced(c.topic).At(c.plan.kafka.acks.span())
	}
	s.driver = newSenders(ctx, s, drafts)
	return s.warm(ctx, senderCount)
}

func (s *Scenario) warm(ctx context.Context, senders int) error {
	c := s.first
	ctx, cancel := c.patience(ctx)
	defer cancel()
	if c.parts == 0 || s.Load.shiftsTopics {
		return nil
	}
	if err := c.conn.Prepare(ctx, c.topic); err != nil {
		return err
	}
	return c.conn.Warm(ctx, c.topic, c.acks, senders)
}

func (s *Scenario) findWatches() error {
	c, r := s.first, &resolver{scope: s.first.scope}
	for _, consumer := range c.plan.consumers {
		watch := Watch{Conn: c.conn, Group: resolve(r, consumer, ""), Topics: topicsOf(c.about), Span: consumer.span()}
		if c.parts > 0 {
			watch.Topics = []string{c.topic}
		}
		s.Watches = append(s.Watches, watch)
	}
	return r.err
}

// Run returns when the scenario is over.
func (s *Scenario) Run(ctx context.Context) {
	defer close(s.ended)
	s.driver.run(ctx)
	s.Pacer.End()
	s.took = s.Pacer.Now()
}

// Took is how long Run took, once it is over.
func (s *Scenario) Took() (length time.Duration, isOver bool) {
	if !isClosed(s.ended) {
		return 0, false
	}
	return s.took, true
}

// AwaitLastSend returns once a scenario that is being run will send no more, though it may still wait for replies.
func (s *Scenario) AwaitLastSend() {
	for total := s.Pacer.Total(); s.pastSend.Load() < total && !isClosed(s.ended); {
		time.Sleep(time.Millisecond)
	}
}

// stayInGroup has a reader take part in its group's rebalances until it begins to read. Whoever joins later, such as
// another shard, would otherwise wait for it.
func (c *conversation) stayInGroup(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var task sync.WaitGroup
	task.Go(func() {
		for c.member != nil && sleep(ctx, pollEvery) == nil {
			_ = c.member.KeepUp(ctx) // an error that stays is met again by the first read
		}
	})
	return func() {
		cancel()
		task.Wait()
	}
}

// Close releases what Open took.
func (s *Scenario) Close() {
	if s.driver.close(); s.first != nil {
		s.first.close()
	}
}

// Findings are about the scenario as a whole. No threshold allows an error among them.
func (s *Scenario) Findings() diag.List {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.findings)
}

func (s *Scenario) report(findings ...*diag.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range findings {
		if !slices.ContainsFunc(s.findings, func(other *diag.Finding) bool { return other.Code == f.Code && other.Message == f.Message }) {
			s.findings.Add(f.At(s.span))
		}
	}
}

// giveUp stops the scenario for an error that will not pass.
func (s *Scenario) giveUp(err error) {
	s.report(diag.From(err, "region.failed"))
	s.Pacer.Stop()
}

// fork makes a worker's own run of the file. Its secrets reach the session's only along with a failure that is kept,
// since a fresh token in each iteration would otherwise fill the memory.
func (s *Scenario) fork(ctx context.Context) *fileRun {
	base := s.rig.file
	f := &fileRun{session: base.session, lane: base.fork(), plan: base.plan, scope: base.scope.Fork(), statuses: maps.Clone(base.statuses), turn: s.index, history: newHistory(), brokers: base.brokers, sockets: sockets{}}
	f.scope.KeepSecretsIn(&secret.Set{})
	f.scope.Ask, f.scope.Globals, f.scope.Token = defaultAnswer, &f.globals, f.session.tokenService(ctx, f.scope)
	f.equip(ctx, f.scope)
	f.scope.Enter(s.index)
	return f
}

// renew starts the shard's nth iteration. Each shard goes round its own rows.
func (s *Scenario) renew(f *fileRun, n int64) {
	shard, rows := s.Pacer.Shard, s.Load.Rows
	if len(rows) == 0 {
		f.scope.Renew(shard.Nth(n), nil)
		return
	}
	f.scope.Renew(shard.Nth(n), rows[shard.Nth(n%shard.Share(int64(len(rows))))])
}

// conclude counts an iteration that has ended.
func (s *Scenario) conclude(t *measure.Tally, result *event.Result, secrets *secret.Set) {
	if t.Iterations++; result.Findings.HasErrors() && t.Fail(1, result) {
		s.rig.file.session.Secrets.Adopt(secrets)
	}
}

func (s *Scenario) drop(count int64) {
	result := s.newResult()
	result.Fail(diag.Errorf(measure.CodeDropped, "it could not be started within its timeout, or before the end of the run").At(s.span))
	s.Recorder.Add(func(t *measure.Tally) {
		t.Iterations += count
		t.Fail(count, result)
	})
}

// partitioned is a connection whose topics have partitions.
type partitioned interface{ Partitions(topic string) int32 }

// countRecords notes records that were sent, or that a scenario which only reads has read. The spread has all of a
// topic's partitions, so that those which get nothing show.
func countRecords(t *measure.Tally, conn wire.Conn, messages []*wire.Message) {
	var topic string
	var spread []int64
	for _, m := range messages {
		if t.Bytes += int64(len(m.Key) + len(m.Value)); m.Partition == wire.Unset {
			continue
		}
		if m.Topic != topic || int(m.Partition) >= len(spread) {
			last := m.Partition
			if p, ok := conn.(partitioned); ok {
				last = max(last, p.Partitions(m.Topic)-1)
			}
			topic, spread = m.Topic, t.Spread(m.Topic, last)
		}
		spread[m.Partition]++
	}
}

// worker takes iterations, given the number of the first and when each was due.
type worker func(first int64, dues []time.Duration)

// employ has workers take the pacer's iterations, up to a batch at a time. It starts with some, and adds one, up to the
// most, whenever none is free.
func (s *Scenario) employ(some, most int64, batch int, hire func() (worker, error)) {
	var workers sync.WaitGroup
	var hired, idle atomic.Int64
	var add func()
	add = func() {
		if hired.Add(1) > most {
			return
		}
		idle.Add(1)
		workers.Go(func() {
			work, err := hire()
			if err != nil {
				s.giveUp(err)
				return
			}
			for buffer := make([]time.Duration, batch); ; idle.Add(1) {
				first, dues := s.Pacer.Next(buffer)
				if len(dues) == 0 {
					return
				}
				if idle.Add(-1) == 0 {
					add()
				}
				work(first, dues)
			}
		})
	}
	for range some {
		add()
	}
	workers.Wait()
}

const unlimited = math.MaxInt64 / 2

// Span is the region's request line.
func (r *Region) Span() diag.Span { return r.span }
