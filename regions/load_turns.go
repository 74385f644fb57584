package regions

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/measure"
	"apigenie/internal/wire"
)

// turns drives a scenario by running each iteration just as run does, on a worker of its own.
type turns struct {
	*Scenario
	steps  []step
	claims claims

	idleMu sync.Mutex
	// idle is the users that are between iterations, so that there are never more than have been under way at once.
	idle []*fileRun
}

func newTurns(s *Scenario, steps []step) *turns {
	if s.Pacer.Limit, s.Pacer.Window = 1000, 64; s.exchange != nil { // each has connections of its own
		s.Pacer.Limit, s.Pacer.Window = 200, 16
	}
	s.Pacer.Patience = s.rig.file.session.timeout(10 * time.Second)
	return &turns{Scenario: s, steps: steps}
}

func (t *turns) close() {}

func (t *turns) run(ctx context.Context) {
	t.employ(1, unlimited, 1, func() (worker, error) {
		return func(n int64, dues []time.Duration) {
			f := t.idleUser(ctx)
			t.iterate(ctx, f, n, dues[0])
			t.idleMu.Lock()
			t.idle = append(t.idle, f)
			t.idleMu.Unlock()
			t.Pacer.Done(1)
		}, nil
	})
}

func (t *turns) idleUser(ctx context.Context) (f *fileRun) {
	t.idleMu.Lock()
	if len(t.idle) > 0 {
		f, t.idle = t.idle[0], t.idle[1:]
	}
	if t.idleMu.Unlock(); f == nil {
		f = t.fork(ctx)
	}
	return f
}

// Connect makes the HTTP connections that a scenario's first iterations need. One that is made later is wanted
// because the server is slow, or has closed another, and is therefore part of a latency.
func (s *Scenario) Connect(ctx context.Context) {
	model, level, _ := s.Pacer.Shape.At(0)
	if s.http == nil {
		return
	}
	f := s.fork(ctx)
	s.renew(f, 0)
	call, err := f.session.renderHTTP(ctx, s.Region, f.scope, nil, nil)
	if err != nil { // it needs its steps, or else each iteration will say what is wrong
		return
	}
	f.session.web.Connect(ctx, call.Request, func(handshake time.Duration) int {
		switch model {
		case measure.Users:
			return int(s.Pacer.Users(level))
		case measure.Max:
			return int(s.Pacer.Window)
		}
		return int(min(s.Pacer.Users(level*handshake.Seconds())+1, s.Pacer.Limit))
	})
}

// iterate times the region's own request from when it was due, less the time of the steps that come before it.
func (t *turns) iterate(ctx context.Context, f *fileRun, n int64, due time.Duration) {
	started, m := time.Now(), &meter{}
	late, result := started.Sub(t.Pacer.Origin)-due, t.newResult()
	pastSend := sync.OnceFunc(func() { t.pastSend.Add(1) })
	defer pastSend()
	if t.exchange != nil && t.exchange.waits == 0 {
		m.onStored = pastSend
	}
	f.scope.Secrets().Clear()
	t.renew(f, n)
	defer f.scope.Nest()()
	defer f.sockets.close()
	f.listener = func(other *event.Result) {
		if other.Findings.HasErrors() && !result.Findings.HasErrors() {
			result.Fail(other.Findings...)
			result.Unlogged = result.Unlogged || other.Unlogged
		}
	}
	t.markStart(ctx, f)
	var response *expr.Response
	if f.take(ctx, t.Region, t.steps, result) && !result.Findings.HasErrors() && f.pickItem(t.Region, n, result) {
		if t.stamps != nil {
			m.stamp = func(message *wire.Message) { t.stamps.put(message, m.began.Sub(t.Pacer.Origin)-late) }
		}
		began := time.Now()
		if f.meter = m; t.polling == nil {
			response = f.attempt(ctx, t.Region, result)
		} else if response = f.poll(ctx, t.Region, result); response != nil {
			response.Duration = time.Since(began)
		}
		f.meter = nil
	}
	if response != nil && response.Status >= http.StatusBadRequest && !t.Load.judgesStatus {
		result.Fail(diag.Errorf("http.status", "the server answered %d %s", response.Status, http.StatusText(response.Status)).At(t.span).
			WithHint("if that is right, say so with ?? status"))
	}
	if t.exchange != nil && !t.claims.take(result, t.Pacer.Patience) {
		result.Fail(diag.Errorf("reply.shared", "a record counted for two iterations, so one of them had none of its own").At(t.span).
			WithHint("give each a fresh id, such as {{$uuid}}, and pair by it with @match or @where"))
	}
	if result.Status == event.Skipped && !result.Findings.HasErrors() {
		return
	}
	t.Recorder.Add(func(tally *measure.Tally) {
		if t.conclude(tally, result, f.scope.Secrets()); t.exchange == nil && response != nil {
			tally.Sent, tally.Bytes = tally.Sent+int64(max(result.Attempts, 1)), tally.Bytes+int64(len(result.Body)+len(response.Raw))
			tally.Sample(measure.Duration, late+response.Duration)
		}
		countRecords(tally, m.conn, m.sent)
		if tally.Sent, tally.Received = tally.Sent+int64(len(m.sent)), tally.Received+int64(len(m.arrivals)); !m.acked.IsZero() {
			tally.Sample(measure.Ack, late+m.acked.Sub(m.began))
		}
		for _, arrival := range m.arrivals { // what a region only reads was caused by its steps
			tally.Sample(measure.Reply, late+arrival.Sub(cmp.Or(m.began, started)))
		}
	})
}

// markStart makes an iteration the start of its file, for the regions that only read.
func (t *turns) markStart(ctx context.Context, f *fileRun) {
	if t.exchange == nil && len(t.steps) == 0 {
		return
	}
	f.history = newHistory()
	readers := slices.DeleteFunc(slices.Clone(f.plan.readers[f.plan.start]), func(r *Region) bool { return r != t.Region && !r.referenced })
	f.markAheadFor(ctx, f.plan.start, readers)
	f.scope.Enter(t.index)
}

// claims holds the records that recent iterations sent or took. Each has a reader of its own, and so they could
// otherwise all pass on one reply, or on one another's requests.
type claims struct {
	mu           sync.Mutex
	recent, past map[wire.Place]bool
	since        time.Time
}

// take reports whether none of a result's records was another's. They are remembered for longer than the timeout.
func (c *claims) take(result *event.Result, timeout time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.since) > 2*timeout+grace {
		c.recent, c.past, c.since = map[wire.Place]bool{}, c.recent, time.Now()
	}
	own := true
	for _, record := range slices.Concat(result.Sent, result.Records) {
		if place := record.Place(); record.Offset != wire.Unset {
			own, c.recent[place] = own && !c.recent[place] && !c.past[place], true
		}
	}
	return own
}
