package regions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// fileRun is one run of a plan.
type fileRun struct {
	session *Session
	*lane
	plan  *Plan
	scope *expr.Scope
	history
	standIns []*standIn
	brokers  *brokers
	sockets  sockets
	scripting
	// statuses holds how each region that has run last ended.
	statuses map[*Region]event.Status
	// disabled is the @disabled that has turned off the rest of the file, if one has.
	disabled diag.Span
	// amend, if set, lets the present region's scripts change its HTTP request just before it is sent.
	amend func(*expr.Request) error
	// quiet leaves out of the report the stand-ins that check nothing and have not failed.
	quiet bool
	// For a load test: the rig that this run sets up, or a worker's meter and who hears of the regions that it runs.
	rig      *Rig
	meter    *meter
	listener func(*event.Result)
	// witness is set in an editor.
	witness *witness
	// turn is the index of the region whose turn it is.
	turn int
	// cutShort is whether regions were skipped.
	cutShort bool

	// The region under way, for the signs of life.
	mu      sync.Mutex
	current *event.Region
	since   time.Time
	doing   string
}

func (s *Session) newFileRun(plan *Plan) *fileRun {
	return &fileRun{session: s, lane: s.lane, plan: plan, scope: expr.NewScope(plan.variables, s.Secrets), history: newHistory(), brokers: &brokers{}, sockets: sockets{}, statuses: map[*Region]event.Status{}}
}

func (f *fileRun) run(ctx context.Context) {
	defer f.showLife()()
	f.scope.Ask = f.plan.asker()
	f.scope.Globals, f.scope.Token = &f.globals, f.session.tokenService(ctx, f.scope)
	if f.equip(ctx, f.scope); !f.isOver(ctx) && len(f.plan.Regions) > 0 {
		f.begin(f.plan.Regions[0])
		f.wakeApplications(ctx)
		f.markAhead(ctx, f.plan.start)
	}
	for _, region := range f.plan.steps {
		if f.turn = region.index; f.rig != nil && region.IsScenario() {
			f.rig.prepare(ctx, region)
		} else {
			f.runRegion(ctx, region, nil)
		}
	}
}

func (f *fileRun) isOver(ctx context.Context) bool {
	f.cutShort = f.cutShort || ctx.Err() != nil || f.session.Bail && f.session.failed.Load()
	return f.cutShort
}

func (r *Region) newResult() *event.Result {
	return &event.Result{Region: r.Region, Status: event.Passed, Unlogged: r.unlogged}
}

// runRegion runs and reports a region, in its turn or for another, with the variables that are given for it alone.
func (f *fileRun) runRegion(ctx context.Context, region *Region, given map[string]any) event.Status {
	if status, started := f.statuses[region]; started && region.StandIn {
		return status
	}
	if f.witness != nil {
		defer f.witness.follow(region, len(given) > 0)()
	}
	defer f.scope.Nest()()
	f.scope.Enter(region.index)
	if len(region.Load.Shape) > 0 {
		f.scope.Set(expr.IndexName, value.Int(0), expr.ForRegion)
	}
	for name, v := range given {
		f.scope.Set(name, v, expr.ForRegion)
	}
	result, began := region.newResult(), f.begin(region)
	switch off := cmp.Or(region.disabled, f.disabled); {
	case f.isOver(ctx):
		result.Status = event.Skipped
	case !off.IsZero():
		result.Skip(disabled(off))
	case len(region.lacks) > 0:
		for _, finding := range region.lacks {
			result.Abort(finding)
		}
	case !f.take(ctx, region, region.once, result):
	default:
		if l := f.loopOf(region); l != nil {
			f.statuses[region] = f.runLoop(ctx, region, l, result)
			return f.statuses[region]
		}
		f.runPass(ctx, region, result, true)
		f.statuses[region] = result.Status
		return result.Status
	}
	f.statuses[region] = result.Status
	f.remember(region, nil)
	f.conclude(region, result, began)
	return result.Status
}

// runPass sends a region's request, and reports it. First is false for the later passes of a loop.
func (f *fileRun) runPass(ctx context.Context, region *Region, result *event.Result, first bool) (response *expr.Response) {
	sends := f.take(ctx, region, region.each, result) && region.Method != ""
	began := f.begin(region)
	if sends && first {
		f.markAhead(ctx, region)
		f.scope.Enter(region.index)
	}
	switch {
	case !sends:
	case region.StandIn:
		// From here on the result is the stand-in's, which reports it when the file ends.
		own := *result
		started, err := f.startStandIn(ctx, region, &own)
		if err == nil {
			f.standIns = append(f.standIns, started)
			return nil
		}
		abort(ctx, result, err, region)
	case region.polling != nil:
		response = f.poll(ctx, region, result)
	default:
		response = f.attempt(ctx, region, result)
	}
	if err := f.saveOutputs(region, response); err != nil {
		abort(ctx, result, err, region)
	}
	f.conclude(region, result, began)
	return response
}

// attempt sends a request once, and judges what comes of it. The response is nil if there is none to use.
func (f *fileRun) attempt(ctx context.Context, region *Region, result *event.Result) (response *expr.Response) {
	err := f.beforeRequest(ctx, region, result)
	switch {
	case err != nil || result.Status == event.Skipped:
	case region.exchange != nil:
		response, err = f.runExchange(ctx, region, result)
	default:
		response, err = f.runHTTP(ctx, region, result)
	}
	if f.amend = nil; err != nil {
		response = nil
	}
	if f.remember(region, response); response != nil && !f.take(ctx, region, region.after, result) {
		return response
	}
	f.judge(ctx, region, f.scope, result, response, err)
	return response
}

// wakeApplications has the mocks of documents listen on the file's first cluster before anything can cause a record
// there. A failure shows when a region uses that cluster.
func (f *fileRun) wakeApplications(ctx context.Context) {
	i := slices.IndexFunc(f.plan.Regions, func(r *Region) bool { return r.exchange != nil && r.exchange.isKafka() })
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

// abort records why a region could not finish.
func abort(ctx context.Context, result *event.Result, err error, region *Region) {
	switch {
	case errors.Is(err, errRefused):
	case ctx.Err() != nil:
		result.Abort(diag.Errorf("run.interrupted", "the run was interrupted").At(region.span))
	default:
		result.Abort(diag.From(err, "region.failed").At(region.span))
	}
}

// judge runs a region's scripts and assertions on its response, or records why there is none.
func (f *fileRun) judge(ctx context.Context, region *Region, scope *expr.Scope, result *event.Result, outcome *expr.Response, err error) {
	if err != nil {
		abort(ctx, result, err, region)
	}
	if err != nil || outcome == nil {
		return
	}
	// After a timeout, that each look at the records finds nothing is not news.
	nothingCame := region.exchange != nil && len(result.Records) == 0 && result.Status == event.Failed
	f.afterResponse(ctx, region, scope, outcome, result)
	result.Assertions += len(region.assertions)
	for _, a := range region.assertions {
		bound, err := a.Bind(scope)
		if err != nil {
			result.Abort(diag.From(err, "assert.syntax"))
		} else if failure := bound.Check(outcome); failure != nil && (!nothingCame || !looksAtRecords(a)) {
			result.Fail(failure)
		}
	}
	f.collect(scope, result) // an expression may call a function that has tests or logs
}

// remember keeps a region's response, and learns the secrets that later regions will take from it.
func (f *fileRun) remember(region *Region, response *expr.Response) {
	if region.Method == "" {
		return
	}
	for _, name := range append(region.responseNames(), expr.LastName) {
		f.scope.SetResponse(name, response)
	}
	f.learnSecrets(region)
}

func (f *fileRun) learnSecrets(region *Region) {
	for _, use := range f.plan.secretsIn[region] {
		if text, ok := f.scope.Peek(use.reference, use.region); ok {
			f.scope.Secrets().Add(text)
		}
	}
}

// conclude reports a region, unless it has no request and nothing to say.
func (f *fileRun) conclude(region *Region, result *event.Result, began time.Time) {
	hasNews := result.Status != event.Skipped && (len(result.Findings) > 0 || result.Assertions > 0)
	if region.Method != "" || hasNews {
		f.report(result, began)
	}
}

func (f *fileRun) report(result *event.Result, began time.Time) {
	if f.listener != nil {
		f.listener(result)
		return
	}
	f.mu.Lock()
	f.current = nil
	f.mu.Unlock()
	if result.Duration = time.Since(began); result.Status == event.Failed || result.Status == event.Errored {
		f.session.failed.Store(true)
	}
	f.sink.Finished(result)
}
