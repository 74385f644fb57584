package main

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/kafka"
	"apigenie/regions"
	"apigenie/reporter"
)

type mockFlags struct {
	projectFlags
	connectionFlags
	consoleFlags
	broker string
	every  string
}

func (p *process) mockCommand() *cobra.Command {
	var f mockFlags
	command := &cobra.Command{
		Use:     "mock FILE...",
		Short:   "Play files of @respond regions, or the applications of AsyncAPI documents, until interrupted",
		Example: "  apigenie mock asyncapi.yaml --broker kafka://localhost:9092",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(command *cobra.Command, paths []string) error { return p.mock(command.Context(), &f, paths) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.broker, "broker", "kafka://localhost:9092", "the `URL` of the cluster on which a document's application plays")
	flags.StringVar(&f.every, "every", "1s", "send the messages of a document's send operations at this interval `T`; 0 for never")
	f.projectFlags.register(flags)
	f.consoleFlags.register(command)
	f.connectionFlags.register(flags)
	return command
}

func (p *process) mock(ctx context.Context, f *mockFlags, paths []string) error {
	project, err := p.newProject(f.projectFlags)
	if err != nil {
		return err
	}
	tlsConfig, err := project.tlsConfig(f.connectionFlags, paths)
	if err != nil {
		return err
	}
	interval, err := regions.ParseDuration(f.every)
	if err != nil {
		return usage("--every: %v", err)
	}
	address, err := kafka.ParseAddress(f.broker)
	if err != nil {
		return err
	}
	var findings diag.List
	project.askOn(nil)
	project.loadSpecs(f.specs)
	for _, path := range paths { // a document is not compiled, yet its project file must be sound
		if isDocument(path) {
			project.findings.Add(project.projectFiles.Find(filepath.Dir(path)).Findings...)
		}
	}
	mocks := project.compileMocks(paths, &findings)
	project.checkEnvironment()
	findings = slices.Concat(project.findings, findings)
	for _, document := range mocks.applications {
		findings.Add(regions.Unplayable(document)...)
	}
	if p.console(p.stderr).Findings(findings); findings.HasErrors() {
		return exitUnusable
	}

	for _, path := range paths { // a document uses no variables, but its clients' records may carry the environment's secrets
		project.settingsFor(path).environments.Load(filepath.Dir(path))
	}

	ctx = interruptible(ctx)
	console := f.console(p, false)
	console.Live = true
	report := reporter.New(p.secrets, console, nil, nil)
	session := regions.NewSession(regions.Options{Sink: report, Secrets: p.secrets, TLS: tlsConfig, ConnectTimeout: time.Duration(f.connectTimeout), Live: true})
	defer session.Close()
	played, stop, ok := mocks.startMocks(ctx, session)
	serving, cancel := context.WithCancel(ctx)
	var playing sync.WaitGroup
	for _, application := range played {
		serve, err := application.Join(ctx, address, p.getenv)
		if err != nil {
			report.Note(diag.List{diag.From(err, "connect.failed")}, "")
			ok = false
			break
		}
		playing.Go(func() { serve(serving, interval) })
	}
	if ok {
		report.Note(nil, "ready; Ctrl-C stops the mock")
		select {
		case <-ctx.Done():
		case <-session.Lost():
		}
	}
	cancel()
	playing.Wait()
	if stop(); ctx.Err() != nil {
		return exitInterrupted
	}
	return exitFailed
}
