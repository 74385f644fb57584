package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/regions"
	"apigenie/reporter"
)

type runFlags struct {
	projectFlags
	connectionFlags
	selection
	mocks, reports              []string
	embedded, bail              bool
	verbose, quiet, showSecrets bool
	timeout                     duration
}

func (p *process) runCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "run PATH...",
		Short: "Run request files, folders of them, globs, or - for standard input",
		Example: "  apigenie run orders.http --spec asyncapi.yaml\n" +
			"  apigenie run tests --embedded --mock services.http --report junit=report.xml",
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.projectFlags.register(flags)
	f.selection.register(flags)
	flags.BoolVar(&f.embedded, "embedded", false, "send every KAFKA region to a broker inside this process")
	flags.StringArrayVar(&f.mocks, "mock", nil, "keep the @respond regions of `FILE` up for the whole run (repeatable)")
	flags.BoolVar(&f.bail, "bail", false, "skip the rest after a region that does not pass")
	flags.Var(&f.timeout, "timeout", "for regions without a @timeout (default 10s; HTTP 30s)")
	flags.StringArrayVar(&f.reports, "report", nil, "write a report, as `FORMAT[=FILE]`: json or junit (repeatable)")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show each request, and every record whole")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show only what does not pass")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "do not mask secrets on the console; reports stay masked")
	f.connectionFlags.register(flags)
	command.MarkFlagsMutuallyExclusive("verbose", "quiet")
	unbuilt := []string{"wait", "parallel", "shard", "min-coverage"}
	for _, name := range unbuilt {
		flags.String(name, "", "")
		flags.Lookup(name).Hidden = true
	}
	command.RunE = func(command *cobra.Command, paths []string) error {
		if i := slices.IndexFunc(unbuilt, flags.Changed); i >= 0 {
			return diag.Unsupported("--" + unbuilt[i])
		}
		if len(paths) == 0 {
			return usage("run needs a file or folder")
		}
		return p.run(command.Context(), &f, paths)
	}
	return command
}

// suite is what a run executes.
type suite struct {
	mocks, plans []*regions.Plan
}

func (s suite) all() []*regions.Plan { return slices.Concat(s.mocks, s.plans) }

func (p *process) run(ctx context.Context, f *runFlags, paths []string) error {
	project, err := p.newProject(f.projectFlags)
	if err != nil {
		return err
	}
	tlsConfig, err := f.tlsConfig()
	if err != nil {
		return err
	}
	reports, err := p.openReports(f.reports)
	if err != nil {
		return err
	}
	suite, findings := project.compileSuite(f, paths)
	var files []string
	for _, plan := range suite.all() {
		files = append(files, plan.File.Source.Name)
	}
	report := reporter.New(p.secrets, f.console(p, reports.onStdout), reports.outputs, files)
	p.console(p.stderr).Findings(findings)

	var outcome error = exitUnusable
	if findings.HasErrors() {
		report.Refused(findings)
	} else {
		options := regions.Options{
			Sink: report, Secrets: p.secrets, TLS: tlsConfig, Bail: f.bail,
			Timeout: time.Duration(f.timeout), ConnectTimeout: time.Duration(f.connectTimeout),
		}
		outcome = suite.run(ctx, options, f.embedded, report)
	}
	if err := errors.Join(report.Close(), reports.close()); err != nil {
		p.console(p.stderr).Findings(diag.List{diag.From(err, "file.unwritable")})
		return exitFailed
	}
	return outcome
}

func (f *runFlags) console(p *process, stdoutIsTaken bool) *reporter.Console {
	console := p.console(p.stdout)
	if stdoutIsTaken {
		console = p.console(p.stderr)
	}
	if f.showSecrets {
		console.Secrets = nil
	}
	if f.verbose {
		console.Detail = reporter.Verbose
	} else if f.quiet {
		console.Detail = reporter.Quiet
	}
	return console
}

// compileSuite compiles every file before any is run, so that a mistake in one sends nothing.
func (p *project) compileSuite(f *runFlags, arguments []string) (suite, diag.List) {
	var s suite
	paths, findings := expandPaths(arguments, f.mocks)
	if p.loadSpecs(f.specs); p.findings.HasErrors() { // without its contract, a file would show mistakes that it does not have
		return s, slices.Concat(findings, p.findings)
	}
	compile := func(paths []string) (plans []*regions.Plan) {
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
	s.mocks = compile(f.mocks)
	for _, mock := range s.mocks {
		findings.Add(mock.CheckMock()...)
	}
	p.compiler.Select = f.picks
	s.plans = compile(paths)
	if p.checkEnvironment(); p.findings.HasErrors() { // and so would one without its variables
		return s, p.findings
	}
	if len(s.plans) > 0 {
		findings.Add(f.misses()...)
	}
	runs := func(plan *regions.Plan) bool {
		return slices.ContainsFunc(plan.Regions, func(r *regions.Region) bool { return !r.StandIn })
	}
	if !findings.HasErrors() && !slices.ContainsFunc(s.plans, runs) {
		findings.Add(diag.Errorf("run.empty", "there is nothing to run").
			WithHint("a region needs a request line, such as KAFKA kafka://localhost:9092; a file of @respond regions goes with --mock"))
	}
	return s, findings
}

func (s suite) run(ctx context.Context, options regions.Options, embedded bool, report *reporter.Reporter) error {
	if embedded {
		cluster, err := startEmbedded(s.all())
		if err != nil {
			return err
		}
		defer cluster.Close()
		options.Broker = cluster.Addr()
	}
	session := regions.NewSession(options)
	defer session.Close()
	var stops []func()
	for _, mock := range s.mocks {
		stop, ok := session.Serve(ctx, mock)
		if stops = append(stops, stop); !ok {
			session.Bail = true // without its mock, each region would only wait out its timeout
		}
	}
	for _, plan := range s.plans {
		session.Run(ctx, plan)
	}
	for _, stop := range stops {
		stop()
	}
	report.Conclude()
	switch summary := report.Summary(); {
	case ctx.Err() != nil:
		return exitInterrupted
	case summary.Failed+summary.Errors > 0:
		return exitFailed
	default:
		return nil
	}
}
