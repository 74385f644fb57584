// Package load runs a file's scenarios together: it starts them, watches their lag and its own strain, and judges them.
package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
	"apigenie/regions"
)

// afterStop is how long the iterations under way may go on once a test is stopped early.
const afterStop = time.Second

// lead is how long before --start-at the connections are made that a server would not keep open for long.
const lead = time.Second

const codeInterrupted = "run.interrupted"

// Test is a load test that is ready to start.
type Test struct {
	File string
	Rig  *regions.Rig
	// Shapes holds the shape of each of the rig's scenarios.
	Shapes []measure.Shape
	Shard  measure.Shard
	// StartAt, if set, is when the load begins.
	StartAt  time.Time
	InFlight int64
	// Bail stops at the first threshold that is broken, or failure that none allows.
	Bail bool
	// Progress is given the result so far, each second.
	Progress func(*measure.Result)
	// Waiting is told if all is ready well before StartAt.
	Waiting func(until time.Time)

	// answers is where the last run's replies and commits came, to tell when the system is at rest again.
	answers []regions.Watch
}

// run is one go at a test.
type run struct {
	*Test
	scenarios []*regions.Scenario
	watchers  []*lagWatcher
	strain    strain
	origin    time.Time
	findings  diag.List
}

// Run returns the judged result. When ctx ends, it is of what has been done.
func (t *Test) Run(ctx context.Context) *measure.Result {
	pacing, stop := context.WithCancel(ctx)
	defer stop()
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	context.AfterFunc(pacing, func() { time.AfterFunc(afterStop, abandon) })

	r := &run{Test: t, origin: time.Now()}
	defer r.together((*regions.Scenario).Close)
	if r.open(pacing, working) && r.awaitStart(pacing) {
		r.drive(pacing, working, stop)
	}
	if ctx.Err() != nil {
		r.findings.Add(diag.Errorf(codeInterrupted, "the run was interrupted"))
	}
	return r.result(time.Since(r.origin), true)
}

func (r *run) open(pacing, working context.Context) bool {
	ok := true
	r.answers = nil
	for i, region := range r.Rig.Scenarios {
		s := r.Rig.Open(working, region, measure.NewPacer(pacing, r.Shapes[i], r.Shard), r.InFlight)
		s.Pacer.Origin = r.origin
		r.scenarios, ok = append(r.scenarios, s), ok && !s.Findings().HasErrors()
		for _, watch := range s.Watches {
			if r.Shard.Index == 1 {
				r.watchers = addWatch(r.watchers, watch, i)
			}
		}
		if r.answers = append(r.answers, s.Watches...); len(s.Answers.Topics) > 0 {
			r.answers = append(r.answers, s.Answers)
		}
	}
	regions.Link(r.scenarios)
	for i := 0; i < len(r.watchers) && ok; i++ {
		r.watchers[i].greet(pacing)
	}
	return ok
}

func (r *run) together(do func(*regions.Scenario)) {
	var all sync.WaitGroup
	for _, s := range r.scenarios {
		all.Go(func() { do(s) })
	}
	all.Wait()
}

func (r *run) awaitStart(ctx context.Context) bool {
	if time.Until(r.StartAt) > lead {
		r.Waiting(r.StartAt)
	}
	if pause(ctx, time.Until(r.StartAt.Add(-lead))) {
		r.together(func(s *regions.Scenario) { s.Connect(ctx) })
	}
	if late := time.Since(r.StartAt); !r.StartAt.IsZero() && late > time.Second {
		r.findings.Add(diag.Errorf("load.late", "the load started %s after --start-at", late.Round(time.Second)).WithSeverity(diag.Warning))
	}
	return pause(ctx, time.Until(r.StartAt))
}

// pause reports whether ctx outlasted the time.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

func (r *run) drive(pacing, working context.Context, stop func()) {
	r.origin = time.Now()
	watching, stopWatching := context.WithCancel(working)
	var work, watchers sync.WaitGroup
	for _, s := range r.scenarios {
		s.Pacer.Origin = r.origin
	}
	for _, s := range r.scenarios {
		work.Go(func() { s.Run(working) })
	}
	for _, w := range r.watchers {
		watchers.Go(func() { w.watch(watching, r.origin) })
		// While the run waits for its last replies, a service works off the lag that is to be measured.
		work.Go(func() {
			r.together((*regions.Scenario).AwaitLastSend)
			w.conclude(pacing, r.origin)
		})
	}
	watchers.Go(func() { r.strain.watch(watching) })
	ended := make(chan struct{})
	go func() {
		work.Wait()
		close(ended)
	}()
	for ticks, over := time.Tick(time.Second), false; !over; {
		select {
		case <-ended:
			over = true
		case <-ticks:
			elapsed := time.Since(r.origin)
			sofar := r.result(elapsed, false)
			r.Progress(sofar)
			if breach := sofar.EarlyBreach(elapsed, r.Bail); breach != "" && pacing.Err() == nil {
				r.findings.Add(diag.Errorf("load.aborted", "the run was stopped after %s, for %s", elapsed.Round(time.Second), breach))
				stop()
			}
		}
	}
	stopWatching()
	watchers.Wait()
	for _, w := range r.watchers {
		w.settle()
	}
}

func (r *run) result(elapsed time.Duration, final bool) *measure.Result {
	result := &measure.Result{Version: measure.Version, File: r.File, Started: r.origin.UTC(), Generator: r.strain.generator()}
	if r.Shard != measure.Whole {
		result.Shard = &r.Shard
	}
	findings := slices.Clone(r.findings)
	for i, s := range r.scenarios {
		// A tick holds the second before it. So does the end, if it is only just past one.
		at := elapsed - time.Second/2
		if took, isOver := s.Took(); isOver {
			at, result.Seconds = took-time.Second/20, max(result.Seconds, took.Seconds())
		}
		scenario := s.Recorder.Snapshot(at, s.Pacer.Elapsed())
		result.Scenarios, result.Seconds = append(result.Scenarios, scenario), max(result.Seconds, scenario.Seconds)
		for _, t := range s.Load.Thresholds {
			result.Thresholds = append(result.Thresholds, measure.Verdict{Text: t.Text, Scenario: i, Line: t.Span.Line()})
		}
		if findings.Add(slices.DeleteFunc(s.Findings(), func(f *diag.Finding) bool { return f.Code == codeInterrupted && r.findings.HasErrors() })...); final {
			findings.Add(r.remarks(s, scenario)...)
		}
		result.Generator.Limited = result.Generator.Limited || s.Pacer.Saturated()
	}
	for _, w := range r.watchers {
		lag, more := w.report()
		result.Lag = append(result.Lag, lag)
		findings.Add(more...)
	}
	if final {
		findings.Add(r.strain.findings()...)
	}
	for _, f := range findings {
		result.Findings = append(result.Findings, measure.NoteOf(f))
	}
	result.Judge()
	return result
}

// remarks tells of a scenario that did too little, or was held back.
func (r *run) remarks(s *regions.Scenario, outcome measure.Scenario) (findings diag.List) {
	_, hasRun := s.Took()
	if unmet := outcome.Unmet(); unmet != nil && r.Shard == measure.Whole && hasRun && !r.findings.HasErrors() && !s.Findings().HasErrors() {
		findings.Add(unmet.At(s.Span()))
	}
	if s.Pacer.Saturated() {
		findings.Add(diag.Errorf(codeGenerator, "the generator was the limit: %d iterations of %s were under way, and more had to wait", s.Pacer.Limit, outcome.Name).
			At(s.Span()).WithHint("raise --max-in-flight, if the system is meant to have so many open").WithSeverity(diag.Warning))
	}
	return findings
}
