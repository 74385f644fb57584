package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"apigenie/internal/diag"
	"apigenie/internal/environment"
	"apigenie/regions"
)

// projectFlags say how request files are compiled.
type projectFlags struct {
	specs, variables, secrets      []string
	environments, environmentFiles []string
}

func (f *projectFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.specs, "spec", nil, "check records against the AsyncAPI document in `FILE` (repeatable)")
	flags.StringArrayVar(&f.environments, "env", nil, "use the environment `NAME`, from http-client.env.json or .env.NAME (repeatable)")
	flags.StringArrayVar(&f.environmentFiles, "env-file", nil, "also read this .env or http-client.env.json `FILE`, wherever it is (repeatable)")
	flags.StringArrayVar(&f.variables, "var", nil, "set a variable, as `NAME=VALUE` (repeatable)")
	flags.StringArrayVar(&f.secrets, "secret", nil, "set a variable that no output shows, as `NAME=VALUE` (repeatable)")
}

// project compiles the files of one command.
type project struct {
	*process
	compiler *regions.Compiler
	// findings are the mistakes that belong to no request file.
	findings diag.List

	environments *environment.Loader
}

func (p *process) newProject(flags projectFlags) (*project, error) {
	compiler := &regions.Compiler{Read: p.read, Variables: map[string]string{}, Getenv: p.getenv, Secrets: p.secrets}
	for i, assignment := range slices.Concat(flags.secrets, flags.variables) {
		name, text, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, usage("--var and --secret take NAME=VALUE")
		}
		if compiler.Variables[name] = text; i < len(flags.secrets) {
			p.secrets.Declare(text)
		}
		p.secrets.Learn(name, text)
	}
	environments := &environment.Loader{Read: p.read, Names: flags.environments, Files: flags.environmentFiles, Secrets: p.secrets, Getenv: p.getenv}
	return &project{process: p, compiler: compiler, environments: environments}, nil
}

// loadSpecs makes documents apply to every file.
func (p *project) loadSpecs(paths []string) {
	for _, path := range paths {
		if d, err := p.compiler.LoadSpec(path); err != nil {
			p.findings.Add(diag.From(err, "file.unreadable"))
		} else {
			p.compiler.Specs = append(p.compiler.Specs, d)
		}
	}
}

func (p *project) source(path string) (*diag.Source, error) {
	if path != stdinPath {
		return p.compiler.Read.Source(path)
	}
	return diag.ReadFunc(func(name string) ([]byte, error) { return diag.ReadAll(p.stdin, name) }).Source("<stdin>")
}

// compile returns a file's plan, or else the reason that it cannot be read.
func (p *project) compile(path string) (*regions.Plan, *diag.Finding) {
	source, err := p.source(path)
	if err != nil {
		return nil, diag.From(err, "file.unreadable")
	}
	return p.compiler.Compile(source, p.environments.Load(filepath.Dir(path))), nil
}

// checkEnvironment reports what is wrong with the environments of the compiled files.
func (p *project) checkEnvironment() {
	if p.findings.Add(p.environments.Findings...); !p.findings.HasErrors() {
		p.findings.Add(p.environments.Unknown()...)
	}
}
