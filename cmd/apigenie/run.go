package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"apigenie/internal/diag"
	"apigenie/parser"
	"apigenie/regions"
	"apigenie/reporter"
)

type runFlags struct {
	projectFlags
	connectionFlags
	selection
	consoleFlags
	mocks, reports []string
	embedded, bail bool
	watch          bool
	parallel       int
	shard          shard
	wait           duration
	timeout        duration
	minCoverage    percentage
	// only, if set, takes the place of the selection.
	only func(*parser.Region) bool
	// retainBytes, if set, bounds each partition of the embedded broker.
	retainBytes int
}

const reportUsage = "write a report, as `FORMAT[=FILE]`: json, junit or html (repeatable)"

// registerSession adds the flags that run and load share.
func (f *runFlags) registerSession(flags *pflag.FlagSet) {
	flags.BoolVar(&f.embedded, "embedded", false, "send every KAFKA region to a broker and registry inside this process")
	flags.StringArrayVar(&f.mocks, "mock", nil, "play a `FILE` of @respond regions, or an AsyncAPI document's application (repeatable)")
	flags.Var(&f.wait, "wait", "first wait this long for brokers, topics and @consumer groups that are still starting")
	flags.Var(&f.timeout, "timeout", "for regions without a @timeout (default 10s; HTTP 30s)")
	flags.StringArrayVar(&f.reports, "report", nil, reportUsage)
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
	f.registerSession(flags)
	flags.Var(&f.minCoverage, "min-coverage", "fail unless this share of the contract's messages was tested, not counting mocks")
	flags.BoolVar(&f.bail, "bail", false, "skip the rest after a region that does not pass")
	flags.IntVar(&f.parallel, "parallel", 1, "run up to `N` files at the same time, each with its own cookies and globals")
	flags.Var(&f.shard, "shard", "run only this share of the files, such as 2/4")
	flags.BoolVar(&f.watch, "watch", false, "run again whenever a file, or anything that it reads, changes")
	f.consoleFlags.register(command)
	f.connectionFlags.register(flags)
	command.MarkFlagsMutuallyExclusive("shard", "min-coverage") // a shard sees only its own part of the coverage
	command.RunE = func(command *cobra.Command, paths []string) error {
		switch {
		case len(paths) == 0:
			return usage("run needs a file or folder")
		case f.parallel < 1:
			return usage("--parallel must be at least 1")
		case flags.Changed("tag") && len(f.tags) == 0:
			return usage("--tag needs a tag")
		case f.watch:
			return p.watch(command.Context(), &f, paths)
		}
		return p.run(command.Context(), &f, paths)
	}
	return command
}

func (p *process) run(ctx context.Context, f *runFlags, paths []string) error {
	terminal := p.terminal(paths)
	suite, options, findings := p.prepare(f, paths, terminal)
	// Even after a mistake, so that an earlier run's reports do not stand for this one.
	reports, err := p.openReports(f.reports, slices.Concat(paths, f.specs, f.mocks))
	if err != nil {
		return err
	}
	report := reporter.New(p.secrets, f.console(p, reports.onStdout), reports.outputs, suite.files())
	report.Annotations = p.annotations(reports.onStdout)
	p.console(p.stderr).Findings(findings)

	var result error = exitUnusable
	if findings.HasErrors() {
		report.Refused(findings)
	} else {
		ctx, options.Sink = interruptible(ctx), report
		if terminal.attend(ctx, report); f.parallel == 1 {
			defer useOneProcessor()()
		}
		result = suite.run(ctx, options, f, report)
	}
	return p.unlessUnwritten(errors.Join(report.Close(), reports.close()), result)
}

// prepare compiles a suite, and makes its session's options but for the sink.
func (p *process) prepare(f *runFlags, paths []string, terminal *terminal) (*suite, regions.Options, diag.List) {
	if p.inputs == nil && len(f.reports) > 0 { // so that no report takes the place of one
		p.inputs = newInputs()
	}
	project, err := p.newProject(f.projectFlags)
	options := regions.Options{
		Secrets: p.secrets, Bail: f.bail, Saved: p.inputs.wrote,
		Timeout: time.Duration(f.timeout), ConnectTimeout: time.Duration(f.connectTimeout),
	}
	if err != nil {
		return &suite{}, options, diag.List{diag.From(err, "usage")}
	}
	project.askOn(terminal)
	suite, findings := project.compileSuite(f, paths)
	if options.TLS, err = project.tlsConfig(f.connectionFlags, suite.paths); err != nil {
		findings.Add(diag.From(err, "usage"))
	}
	return suite, options, findings
}

// unlessUnwritten returns a command's outcome if its reports could be written.
func (p *process) unlessUnwritten(err, outcome error) error {
	if err != nil {
		p.console(p.stderr).Findings(diag.List{diag.From(err, "file.unwritable")})
		return exitFailed
	}
	return outcome
}
