package regions

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
)

// fileRun is one run of a plan.
type fileRun struct {
	session *Session
	plan    *Plan
	scope   *expr.Scope
	history
	standIns []*standIn
	// amend, if set, lets the present region's scripts change its HTTP request just before it is sent.
	amend func(*expr.Request) error
	// quiet leaves out of the report the stand-ins that check nothing and have not failed.
	quiet bool
	// cutShort is whether regions were skipped.
	cutShort bool

	// The region under way, for the signs of life.
	mu      sync.Mutex
	current *event.Region
	since   time.Time
	doing   string
}

func (s *Session) newFileRun(plan *Plan) *fileRun {
	return &fileRun{session: s, plan: plan, scope: expr.NewScope(plan.variables, s.Secrets), history: newHistory()}
}

func (f *fileRun) run(ctx context.Context) {
	defer f.showLife()()
	f.scope.Token = f.session.tokenService(ctx, f.scope)
	f.wakeApplications(ctx)
	for _, region := range f.plan.Regions {
		result := &event.Result{Region: region.Region, Status: event.Passed}
		if ctx.Err() != nil || f.session.Bail && f.session.failed.Load() {
			result.Status, f.cutShort = event.Skipped, true
			f.session.Sink.Finished(result)
			continue
		}
		began := f.begin(region)
		f.markAhead(ctx, region)
		f.scope.Enter(region.index)
		var outcome *expr.Response
		var err error
		switch {
		case region.StandIn:
			var started *standIn
			if started, err = f.startStandIn(ctx, region, result); err == nil {
				f.standIns = append(f.standIns, started)
				continue
			}
		case region.exchange != nil:
			outcome, err = f.runExchange(ctx, region, result)
		default:
			outcome, err = f.runHTTP(ctx, region, result)
		}
		if outcome != nil && err == nil {
			err = f.saveOutputs(region, outcome)
		}
		f.judge(ctx, region, f.scope, result, outcome, err)
		f.remember(region, outcome, err)
		f.report(result, began)
	}
}

// wakeApplications has the mocks of documents listen on the file's first cluster before anything can cause a record
// there. A failure shows when a region uses that cluster.
func (f *fileRun) wakeApplications(ctx context.Context) {
	i := slices.IndexFunc(f.plan.Regions, func(r *Region) bool { return r.exchange != nil })
	if i < 0 || len(f.session.applications) == 0 || f.session.Live {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, f.session.ConnectTimeout)
	defer cancel()
	f.scope.Enter(f.plan.Regions[i].index)
	if e, err := f.plan.Regions[i].exchange.kafka.open(f.session, f.scope); err == nil {
		for _, a := range f.session.applications {
			_, _ = a.attend(ctx, e, wire.From{})
		}
	}
}

// judge runs a region's assertions, or records why it could not finish.
func (f *fileRun) judge(ctx context.Context, region *Region, scope *expr.Scope, result *event.Result, outcome *expr.Response, err error) {
	switch {
	case errors.Is(err, errRefused):
		return
	case err != nil && ctx.Err() != nil:
		result.Abort(diag.Errorf("run.interrupted", "the run was interrupted").At(region.span))
		return
	case err != nil:
		result.Abort(diag.From(err, "region.failed").At(region.span))
		return
	case outcome == nil:
		return
	}
	// After a timeout, that each look at the records finds nothing is not news.
	nothingCame := region.exchange != nil && len(result.Records) == 0 && result.Status == event.Failed
	result.Assertions = len(region.assertions)
	for _, a := range region.assertions {
		bound, err := a.Bind(scope)
		if err != nil {
			result.Abort(diag.From(err, "assert.syntax"))
		} else if failure := bound.Check(outcome); failure != nil && (!nothingCame || !looksAtRecords(a)) {
			result.Fail(failure)
		}
	}
}

// remember keeps a named region's response, and learns the secrets that later regions will take from it.
func (f *fileRun) remember(region *Region, outcome *expr.Response, err error) {
	if region.Name == "" {
		return
	}
	if f.scope.SetResponse(region.Name, nil); outcome != nil && err == nil {
		f.scope.SetResponse(region.Name, outcome)
	}
	for _, use := range f.plan.secretsIn[region.Name] {
		if text, ok := f.scope.Peek(use.reference, use.region); ok {
			f.session.Secrets.Add(text)
		}
	}
}

func (f *fileRun) report(result *event.Result, began time.Time) {
	f.mu.Lock()
	f.current = nil
	f.mu.Unlock()
	if result.Duration = time.Since(began); result.Status != event.Passed {
		f.session.failed.Store(true)
	}
	f.session.Sink.Finished(result)
}

func (f *fileRun) begin(region *Region) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.current, f.since, f.doing = &region.Region, time.Now(), "connecting"
	return f.since
}

// status says what the region under way is waiting for.
func (f *fileRun) status(doing string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.doing = doing
}

// showLife tells the sink each second about a region that takes its time, until stop is called.
func (f *fileRun) showLife() (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var timer *time.Timer
	stopped := false
	timer = time.AfterFunc(time.Second, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if stopped {
			return
		}
		if elapsed := time.Since(f.since); f.current != nil && elapsed > time.Second/2 {
			f.session.Sink.Waiting(*f.current, elapsed, f.doing)
		}
		timer.Reset(time.Second)
	})
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		stopped = true
		timer.Stop()
	}
}
