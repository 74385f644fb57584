package main

import (
	"path/filepath"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/regions"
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
	// A project's mocks are no tests, even where they are not played.
	if others := p.mocksFor(&runFlags{embedded: true}, paths, arguments); len(others) > 0 {
		paths, findings = expandPaths(arguments, slices.Concat(f.mocks, others))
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
