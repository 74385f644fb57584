package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/kafka/kafkatest"
	"apigenie/regions"
	"apigenie/reporter"
)

// suite is what a run executes.
type suite struct {
	// paths are the files that were asked for, and plans those of them that run.
	paths []string
	plans []*regions.Plan
	// The mocks are files of stand-ins, and documents whose applications are played.
	standIns     []*regions.Plan
	applications []*asyncapi.Document
	// contracts are the documents whose coverage is reported.
	contracts []*asyncapi.Document
}

func (s *suite) files() []string {
	var files []string
	for _, plan := range slices.Concat(s.plans, s.standIns) {
		files = append(files, plan.File.Source.Name)
	}
	return files
}

func isDocument(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func (p *project) compileAll(paths []string, findings *diag.List) (plans []*regions.Plan) {
	for _, path := range paths {
		plan, unreadable := p.compile(path)
		if unreadable != nil {
			findings.Add(unreadable)
			continue
		}
		plans = append(plans, plan)
		findings.Add(plan.Findings...)
	}
	return plans
}

func (p *project) compileMocks(paths []string, findings *diag.List) *suite {
	s := &suite{standIns: p.compileAll(slices.DeleteFunc(slices.Clone(paths), isDocument), findings)}
	for _, plan := range s.standIns {
		findings.Add(plan.CheckMock()...)
	}
	for _, path := range paths {
		if !isDocument(path) {
			continue
		}
		if d, err := p.compiler.LoadSpec(path); err != nil {
			findings.Add(diag.From(err, "file.unreadable"))
		} else if !slices.Contains(s.applications, d) {
			s.applications = append(s.applications, d)
		}
	}
	return s
}

// compileSuite compiles every file before any is run, so that a mistake in one sends nothing.
func (p *project) compileSuite(f *runFlags, arguments []string) (*suite, diag.List) {
	paths, findings := expandPaths(arguments, f.mocks)
	mocks := p.mocksFor(f, paths, arguments)
	if len(mocks) > len(f.mocks) {
		paths, findings = expandPaths(arguments, mocks)
	}
	if p.loadSpecs(f.specs); p.findings.HasErrors() { // without its contract, a file would show mistakes that it does not have
		return &suite{}, slices.Concat(findings, p.findings)
	}
	s := p.compileMocks(mocks, &findings)
	s.paths = paths
	if p.compiler.Select = f.only; f.only == nil {
		p.compiler.Select = f.picks
	}
	s.plans = p.compileAll(paths, &findings)
	runs, disabled := slices.ContainsFunc(s.plans, sends), slices.ContainsFunc(s.plans, (*regions.Plan).HasDisabled)
	findings = s.withoutUnsupported(findings)
	if p.checkEnvironment(); p.findings.HasErrors() { // and so would one without its variables
		return s, p.findings
	}
	if findings = slices.Concat(p.findings, findings); len(s.plans) > 0 {
		findings.Add(f.misses()...)
	}
	s.contracts = p.specs()
	s.plans = f.shard.take(s.plans)
	for _, plan := range s.plans {
		for _, region := range plan.Regions {
			if region.Contract != nil && region.IsExchange() {
				s.contracts = append(s.contracts, region.Contract.Documents...)
			}
		}
	}
	if contract := asyncapi.NewContract(s.contracts...); contract != nil {
		s.contracts = contract.Documents
	}
	switch {
	case findings.HasErrors():
	case !runs:
		findings.Add(nothingToRun(disabled))
	case f.minCoverage > 0 && len(s.contracts) == 0:
		findings.Add(usage("--min-coverage needs a contract").WithHint("name the document with --spec or # @spec"))
	}
	return s, findings
}

// withoutUnsupported lets a region that is not supported fail in its turn, unless there is nothing else to run.
func (s *suite) withoutUnsupported(findings diag.List) diag.List {
	runs := slices.ContainsFunc(s.plans, sends)
	for _, plan := range s.plans {
		findings = slices.DeleteFunc(findings, func(finding *diag.Finding) bool { return runs && slices.Contains(plan.Unsupported, finding) })
	}
	return findings
}

func nothingToRun(disabled bool) *diag.Finding {
	if disabled {
		return allSkipped()
	}
	return diag.Errorf("run.empty", "there is nothing to run").
		WithHint("a region needs a request line, such as KAFKA kafka://localhost:9092; a file of @respond regions goes with --mock")
}

func sends(plan *regions.Plan) bool {
	return slices.ContainsFunc(plan.Regions, func(region *regions.Region) bool { return !region.StandIn })
}

func allSkipped() *diag.Finding {
	return diag.Errorf("run.empty", "every region is disabled or skipped, so nothing was tested")
}

// startMocks returns what stops them, and whether all of them started.
func (s *suite) startMocks(ctx context.Context, session *regions.Session) (played []*regions.Application, stop func(), ok bool) {
	for _, document := range s.applications {
		played = append(played, session.Play(ctx, document))
	}
	var stops []func()
	ok = true
	for _, plan := range s.standIns {
		stop, started := session.Serve(ctx, plan)
		stops, ok = append(stops, stop), ok && started
	}
	return played, func() {
		for _, stop := range stops {
			stop()
		}
		for _, application := range played {
			application.Stop(ctx)
		}
	}, ok
}

// withSession does work in a session whose broker is ready, and whose mocks are listening.
func (s *suite) withSession(ctx context.Context, options regions.Options, f *runFlags, work func(*regions.Session)) error {
	if f.embedded {
		cluster, err := kafkatest.Start(kafkatest.Options{RetainBytes: f.retainBytes, Topics: s.embeddedTopics()})
		if err != nil {
			return err
		}
		defer cluster.Close()
		var stopRegistry func()
		options.Broker = cluster.Addr()
		options.Registry, stopRegistry = embeddedRegistry()
		defer stopRegistry()
	}
	session := regions.NewSession(options)
	defer session.Close()
	if f.wait > 0 && !session.WaitUntilReady(ctx, slices.Concat(s.standIns, s.plans), time.Duration(f.wait)) {
		session.Bail = true
	}
	_, stopMocks, ok := s.startMocks(ctx, session)
	session.Bail = session.Bail || !ok // without its mock, each region would only wait out its timeout
	work(session)
	stopMocks()
	return nil
}

func (s *suite) run(ctx context.Context, options regions.Options, f *runFlags, report *reporter.Reporter) error {
	// A spare shard may still have files with tests in their scripts or stand-ins.
	isSpare := !slices.ContainsFunc(s.plans, func(plan *regions.Plan) bool { return sends(plan) || len(plan.Unsupported) > 0 })
	if isSpare {
		report.Note(nil, "this shard has nothing to send, since there are more shards than files with requests")
	}
	if len(s.plans) == 0 {
		report.Conclude(nil)
		return nil
	}
	var ended *regions.Session
	if err := s.withSession(ctx, options, f, func(session *regions.Session) {
		if ended = session; f.parallel > 1 {
			runAtOnce(ctx, session, s.plans, min(f.parallel, len(s.plans)), report)
		} else {
			runInOrder(ctx, session, s.plans, report)
		}
	}); err != nil {
		refuse(report, diag.From(err, "broker.failed"))
		return exitUnusable
	}
	coverage := ended.Coverage(s.contracts)
	if !isSpare && refuseIfAllSkipped(ctx, report) {
		report.Conclude(coverage)
		return exitUnusable
	}
	if shortfall := f.minCoverage.shortfall(coverage); shortfall != nil {
		report.Finished(&event.Result{
			File: s.contracts[0].Path, Name: "coverage", Status: event.Failed, Findings: diag.List{shortfall},
		})
	}
	report.Conclude(coverage)
	return outcome(ctx, report.Summary())
}

// refuseIfAllSkipped keeps a run that has tested nothing from passing.
func refuseIfAllSkipped(ctx context.Context, report *reporter.Reporter) bool {
	if report.Ran() || outcome(ctx, report.Summary()) != nil {
		return false
	}
	refuse(report, allSkipped())
	return true
}

// refuse shows why a run cannot pass, on the console and in its reports.
func refuse(report *reporter.Reporter, why *diag.Finding) {
	report.Note(diag.List{why}, "")
	report.Refused(diag.List{why})
}

// runInOrder keeps results from the console for as long as a script may yet make a secret of something in them.
func runInOrder(ctx context.Context, session *regions.Session, plans []*regions.Plan, report *reporter.Reporter) {
	last := len(plans) - 1
	for last >= 0 && !plans[last].DerivesSecrets() {
		last--
	}
	for i, plan := range plans {
		if i <= last && (plan.SetsGlobals || plan.DerivesSecrets()) {
			report.Hold()
		}
		if session.Run(ctx, plan); i >= last || !plan.SetsGlobals {
			report.Release()
		}
	}
}

func outcome(ctx context.Context, summary reporter.Summary) error {
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case summary.Failed+summary.Errors > 0:
		return exitFailed
	default:
		return nil
	}
}

// percentage is --min-coverage.
type percentage float64

func (p *percentage) Set(text string) error {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if *p = percentage(n); err != nil || !(0 <= n && n <= 100) || 0 < n && n < 1 && !strings.HasSuffix(text, "%") {
		return errors.New("it must be a percentage, such as 80")
	}
	return nil
}

func (p *percentage) String() string { return "" }
func (p *percentage) Type() string   { return "PERCENT" }

func (p *percentage) shortfall(c *event.Coverage) *diag.Finding {
	if *p == 0 || c.Total > 0 && float64(100*c.Covered) >= float64(*p)*float64(c.Total) {
		return nil
	}
	finding := diag.Errorf("coverage.low", "%g%% of the contract's messages were covered, and --min-coverage asks for %g%%", c.Percent, *p)
	if finding.Hint = "apigenie generate writes a region for each message"; c.Mocked > 0 {
		finding.Hint = "what a mock or stand-in did in the application's place does not count"
	}
	return finding
}
