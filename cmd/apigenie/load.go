package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/load"
	"apigenie/internal/measure"
	"apigenie/regions"
	"apigenie/reporter"
)

type loadFlags struct {
	runFlags
	shapeFlags
	prometheusFlags
	share      shard
	startAt    moment
	inFlight   uint32
	breakpoint bool
}

func (p *process) loadCommand() *cobra.Command {
	var f loadFlags
	command := &cobra.Command{
		Use:   "load FILE",
		Short: "Repeat a file's @load regions, and hold them to their thresholds",
		Example: "  apigenie load orders.http --report html=load.html\n" +
			"  apigenie load orders.http --rate 2000 --duration 30s --breakpoint",
		Args: cobra.ExactArgs(1),
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.shapeFlags.register(command)
	flags.BoolVar(&f.breakpoint, "breakpoint", false, "search for the highest rate that holds the thresholds, in steps of --duration")
	flags.BoolVar(&f.bail, "bail", false, "stop as soon as a threshold is broken, or an iteration fails that none allows")
	flags.Uint32Var(&f.inFlight, "max-in-flight", 0, "let `N` iterations of a scenario be under way (default 1,000 requests, or 50,000 records that await a reply)")
	flags.Var(&f.share, "shard", "make only this share of the load, such as 2/4; report merges the results")
	flags.Var(&f.startAt, "start-at", "begin the load at this time, in ISO 8601 or epoch seconds")
	f.projectFlags.register(flags)
	f.selection.register(flags)
	f.registerSession(flags)
	f.prometheusFlags.register(command)
	f.consoleFlags.register(command)
	f.connectionFlags.register(flags)
	command.MarkFlagsMutuallyExclusive("breakpoint", "shard")
	command.RunE = func(command *cobra.Command, paths []string) error { return p.load(command.Context(), &f, paths) }
	return command
}

func (p *process) load(ctx context.Context, f *loadFlags, paths []string) error {
	f.only, f.retainBytes = f.chooser(&f.selection), 32<<20
	terminal := p.terminal(paths)
	suite, options, findings := p.prepare(&f.runFlags, paths, terminal)
	reports, err := p.openReports(f.reports, slices.Concat(paths, f.specs, f.mocks))
	if err != nil {
		return err
	}
	if !findings.HasErrors() || findings[len(findings)-1].Code == "run.empty" {
		findings = append(slices.DeleteFunc(findings, func(f *diag.Finding) bool { return f.Code == "run.empty" }), f.check(suite)...)
	}
	exposition := &load.Exposition{}
	stopServing, err := f.serve(exposition)
	defer stopServing()
	if err != nil {
		findings.Add(diag.From(err, "usage"))
	}
	p.console(p.stderr).Findings(findings)

	result, code := &measure.Result{Version: measure.Version, File: paths[0], Started: time.Now().UTC()}, error(exitUnusable)
	for _, finding := range findings {
		result.Findings = append(result.Findings, measure.NoteOf(finding))
	}
	if !findings.HasErrors() {
		console := f.console(p, reports.onStdout)
		sink := &setUpSink{Reporter: reporter.New(p.secrets, console, nil, nil)}
		ctx, options.Sink, options.Bail = interruptible(ctx), sink, true
		terminal.attend(ctx, sink.Reporter)
		if err := suite.withSession(ctx, options, &f.runFlags, func(session *regions.Session) {
			result = f.drive(ctx, p, session, suite.plans[0], sink, console, exposition)
		}); err != nil {
			return err
		}
		f.addQueries(context.WithoutCancel(ctx), p, options.TLS, result)
		result.Findings = append(sink.notes, result.Findings...)
		result.Judge()
		console.LoadResult(result)
		code = verdict(ctx, result)
	}
	if f.share.count > 1 { // also if it made no load
		result.Shard = &measure.Shard{Index: f.share.index, Count: f.share.count}
	}
	return p.writeLoad(reports, result, code)
}

// check reports what keeps a suite from being a load test.
func (f *loadFlags) check(suite *suite) (findings diag.List) {
	if len(suite.plans) != 1 {
		return diag.List{usage("load takes one file")}
	}
	if plan := suite.plans[0]; len(plan.Unsupported) > 0 && sends(plan) { // otherwise they have been reported
		return plan.Unsupported
	}
	scenarios := slices.DeleteFunc(slices.Clone(suite.plans[0].Regions), func(r *regions.Region) bool { return !r.IsScenario() })
	for _, region := range scenarios {
		findings.Add(region.CheckScenario(f.share.count)...)
	}
	switch {
	case len(scenarios) == 0:
		findings.Add(diag.Errorf("run.empty", "no region says how it is to be repeated").
			WithHint("add a line such as # @load 100/s for 30s, or pick one region with --name and pass --rate"))
	case f.breakpoint && !slices.ContainsFunc(scenarios, func(r *regions.Region) bool { return f.shapeOf(r).Peak(measure.Arrivals) > 0 }):
		findings.Add(usage("--breakpoint needs a rate to start from").WithHint("pass --rate 100"))
	}
	return append(findings, f.unjudged...)
}

func (f *loadFlags) drive(ctx context.Context, p *process, session *regions.Session, plan *regions.Plan, sink *setUpSink, console *reporter.Console, exposition *load.Exposition) *measure.Result {
	rig := session.SetUp(ctx, plan)
	defer rig.TearDown(ctx)
	test := &load.Test{
		File: plan.File.Source.Name, Rig: rig, Shard: measure.Shard{Index: max(f.share.index, 1), Count: max(f.share.count, 1)},
		StartAt: time.Time(f.startAt), InFlight: int64(f.inFlight), Bail: f.bail,
	}
	if sink.hasFailed() || len(rig.Scenarios) == 0 {
		stopped := diag.Errorf("run.empty", "no load was made, since its regions were disabled or their set-up did not pass")
		return &measure.Result{Version: measure.Version, File: test.File, Started: time.Now().UTC(), Findings: []measure.Note{measure.NoteOf(stopped)}}
	}
	for _, region := range rig.Scenarios {
		test.Shapes = append(test.Shapes, f.shapeOf(region))
	}
	test.Progress = func(result *measure.Result) {
		exposition.Store(reporter.Redactor{Secrets: p.secrets}.Load(result))
		console.LoadProgress(result, slices.MaxFunc(test.Shapes, func(a, b measure.Shape) int { return cmp.Compare(a.Length(), b.Length()) }).Length())
	}
	test.Waiting = func(until time.Time) {
		console.Note("ready, and waiting %s for --start-at", time.Until(until).Round(time.Second))
	}
	defer collectLazily(56)()
	if f.breakpoint {
		return test.FindBreakpoint(ctx, cmp.Or(f.length, measure.DefaultLength), console.LoadStep)
	}
	return test.Run(ctx)
}

// setUpSink shows the regions that run around a load test, and keeps their errors for its result.
type setUpSink struct {
	*reporter.Reporter
	mu    sync.Mutex
	notes []measure.Note
}

func (s *setUpSink) Finished(result *event.Result) {
	s.Reporter.Finished(result)
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(result.Findings, func(f *diag.Finding) bool { return f.Severity == diag.Error }); i >= 0 {
		note := measure.NoteOf(result.Findings[i])
		note.Example = result
		s.notes = append(s.notes, note)
	}
}

func (s *setUpSink) hasFailed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.notes) > 0
}

func verdict(ctx context.Context, result *measure.Result) error {
	if result.Passed {
		return outcome(ctx, reporter.Summary{})
	}
	return outcome(ctx, reporter.Summary{Failed: 1})
}

// writeLoad returns code, unless a report cannot be written.
func (p *process) writeLoad(reports *reports, result *measure.Result, code error) error {
	masked := reporter.Redactor{Secrets: p.secrets}.Load(result)
	return p.unlessUnwritten(errors.Join(reporter.WriteLoad(reports.outputs, masked), reports.close()), code)
}
