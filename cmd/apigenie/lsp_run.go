package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/lsp"
	"apigenie/internal/secret"
	"apigenie/kafka/kafkatest"
	"apigenie/parser"
	"apigenie/regions"
)

// editorRetainBytes bounds each partition of an embedded broker that may run for days.
const editorRetainBytes = 32 << 20

// sitting is what one project's runs in an editor share, for as long as they go to the same places.
type sitting struct {
	// identity stands for the environment, the broker and the certificates.
	identity string
	secrets  *secret.Set
	memories map[string]*regions.Memory // by file
	session  *regions.Session           // nil until something has run

	cluster      *kafkatest.Cluster
	topics       map[string]kafkatest.Topic
	stopRegistry func()
}

func (s *sitting) close() {
	if s.session != nil {
		s.session.Close()
	}
	if s.cluster != nil {
		s.cluster.Close()
		s.stopRegistry()
	}
}

// sittingFor starts anew when the environment changes, so that no token or cookie goes from one to another.
func (e *editor) sittingFor(job lsp.Job) *sitting {
	project, f := e.open(job.Choice, &secret.Set{}, e.files)
	settings := project.settingsFor(job.File.Source.Name)
	connection, _ := project.connection(f.connectionFlags, []string{job.File.Source.Name}) // one file has no conflict
	identity := fmt.Sprintf("%q %v", settings.environments.Names, f.embedded)
	for _, path := range connection.files() {
		content, _ := project.read(path)
		identity += fmt.Sprintf(" %x", sha256.Sum256(content))
	}
	s := e.sittings[settings.file.Path]
	if s != nil && s.identity == identity {
		return s
	} else if s != nil {
		s.close()
	}
	if e.sittings == nil {
		e.sittings = map[string]*sitting{}
	}
	s = &sitting{identity: identity, secrets: &secret.Set{}, memories: map[string]*regions.Memory{}, topics: map[string]kafkatest.Topic{}}
	e.sittings[settings.file.Path] = s
	return s
}

func (e *editor) Run(ctx context.Context, job lsp.Job) {
	s := e.sittingFor(job)
	report, sink := job.Report(s.secrets)
	defer report.Conclude(nil)
	memory := s.memories[job.File.Source.Name]
	if memory == nil {
		memory = &regions.Memory{}
		s.memories[job.File.Source.Name] = memory
	}
	inputs := regions.NewInputs(e.files)
	project, f := e.open(job.Choice, s.secrets, inputs.Read)
	if project.compiler.Prompt, project.compiler.Unattended = job.Prompt, job.Prompt == nil; s.session != nil {
		project.compiler.Globals = s.session.GlobalNames()
	}
	suite, whole, findings := project.compileJob(&f, job, memory, inputs)
	if !findings.HasErrors() {
		if err := s.prepare(project, &f, suite, whole); err != nil {
			findings.Add(diag.From(err, "usage"))
		}
	}
	if report.Note(findings, ""); findings.HasErrors() {
		report.Refused(findings)
		return
	}
	s.session.Renew(sink)
	report.Hold() // until all the secrets are known
	_, stopMocks, ok := suite.startMocks(ctx, s.session)
	if s.session.Bail = !ok; job.Region == nil {
		s.session.RunRemembering(ctx, whole, memory)
	} else {
		s.session.Resume(ctx, suite.plans[0], whole, memory)
	}
	stopMocks()
	report.Release()
	refuseIfAllSkipped(ctx, report)
	if names, known := s.session.GlobalNames(), e.globals.Load(); known == nil && len(names) > 0 || known != nil && !slices.Equal(names, *known) {
		e.globals.Store(&names)
	}
}

// compileJob returns a suite of one plan, and the plan of the whole file, whose mistakes matter only if it is that one.
func (p *project) compileJob(f *runFlags, job lsp.Job, memory *regions.Memory, inputs *regions.Inputs) (_ *suite, whole *regions.Plan, findings diag.List) {
	path := job.File.Source.Name
	p.loadSpecs(f.specs)
	s := p.compileMocks(p.mocksFor(f, []string{path}, []string{path}), &findings)
	p.compiler.Inputs = inputs // not for the mocks, whose regions are not the file's
	// The whole file comes last, so that nothing in it counts as having run before the region.
	if job.Region != nil {
		p.compiler.Memory = memory
		p.compiler.Select = func(region *parser.Region) bool { return region == job.Region }
		s.plans = append(s.plans, p.compileTree(job.File, path))
		p.compiler.Memory, p.compiler.Select = nil, nil
	}
	whole = p.compileTree(job.File, path)
	s.plans = append(s.plans, whole)[:1]
	s.contracts = p.specs()
	if p.checkEnvironment(); p.findings.HasErrors() {
		return s, whole, p.findings
	}
	if findings = slices.Concat(p.findings, findings, s.withoutUnsupported(slices.Clone(s.plans[0].Findings))); !findings.HasErrors() && !sends(s.plans[0]) {
		findings.Add(nothingToRun(s.plans[0].HasDisabled()))
	}
	return s, whole, findings
}

// prepare makes the session if there is none, and gives an embedded broker the topics that it lacks.
func (s *sitting) prepare(p *project, f *runFlags, suite *suite, whole *regions.Plan) error {
	if s.session == nil {
		tlsConfig, err := p.tlsConfig(f.connectionFlags, []string{whole.File.Source.Name})
		if err != nil {
			return err
		}
		options := regions.Options{Secrets: s.secrets, TLS: tlsConfig, ConnectTimeout: time.Duration(f.connectTimeout)}
		if f.embedded {
			if s.cluster, err = kafkatest.Start(kafkatest.Options{RetainBytes: editorRetainBytes}); err != nil {
				return err
			}
			options.Broker = s.cluster.Addr()
			options.Registry, s.stopRegistry = embeddedRegistry()
		}
		s.session = regions.NewSession(options)
	}
	if s.cluster == nil {
		return nil
	}
	for _, topic := range suite.embeddedTopics(whole.Sound()) {
		if made, known := s.topics[topic.Name]; known && made.Partitions >= topic.Partitions && maps.Equal(made.Config, topic.Config) {
			continue
		}
		// A topic that was made on first use is already all that one without settings has to be.
		if err := s.cluster.CreateTopic(topic); err != nil && (topic.Partitions > 1 || topic.Config != nil) {
			return diag.Errorf("topic.changed", "the embedded broker already has %s, with other partitions or settings", topic.Name).
				WithHint("start it anew with the command Forget responses and connections")
		}
		s.topics[topic.Name] = topic
	}
	return nil
}
