package main

import (
	"cmp"
	"crypto/tls"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/environment"
	"apigenie/internal/projectfile"
	"apigenie/parser"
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

	flags        projectFlags
	projectFiles projectfile.Finder
	// settings holds what applies under each project file that a compiled file has led to, in that order.
	settings []*settings
}

// settings are a project file's, but where a flag says otherwise.
type settings struct {
	file         *projectfile.File
	specs        []*asyncapi.Document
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
	return &project{process: p, compiler: compiler, flags: flags, projectFiles: projectfile.Finder{Read: p.read}}, nil
}

// settingsFor returns what applies to a file.
func (p *project) settingsFor(path string) *settings {
	file := p.projectFiles.Find(filepath.Dir(path))
	if i := slices.IndexFunc(p.settings, func(s *settings) bool { return s.file == file }); i >= 0 {
		return p.settings[i]
	}
	s := &settings{file: file, environments: &environment.Loader{
		Read: p.read, Secrets: p.secrets, Getenv: p.getenv,
		Names: file.Environments.Unless(p.flags.environments...), Files: file.EnvironmentFiles.Unless(p.flags.environmentFiles...),
	}}
	p.settings = append(p.settings, s)
	p.findings.Add(file.Findings...)
	for i := 0; i < len(file.Specs) && len(p.flags.specs) == 0; i++ {
		if d, err := p.compiler.LoadSpec(file.Specs[i].Text); err != nil {
			p.findings.Add(diag.From(err, "file.unreadable").At(file.Specs[i].Span))
		} else {
			s.specs = append(s.specs, d)
		}
	}
	return s
}

// specs lists the documents that apply to whole files, by a flag or a project file.
func (p *project) specs() []*asyncapi.Document {
	specs := slices.Clone(p.compiler.Specs)
	for _, s := range p.settings {
		specs = append(specs, s.specs...)
	}
	return specs
}

// mocksFor lists those of --mock, or else what the files' projects play on the embedded broker. One that is named to
// be run is not played as well.
func (p *project) mocksFor(f *runFlags, paths, named []string) (mocks []string) {
	if !f.embedded || len(f.mocks) > 0 {
		return f.mocks
	}
	for _, path := range paths {
		for _, mock := range p.projectFiles.Find(filepath.Dir(path)).EmbeddedMocks {
			if !slices.ContainsFunc(slices.Concat(mocks, named), func(other string) bool { return absolute(other) == absolute(mock.Text) }) {
				mocks = append(mocks, mock.Text)
			}
		}
	}
	return mocks
}

// connection fills in the flags that were not given from the project file of some files. A session has one set of
// certificates, so they must not go to another project's servers.
func (p *project) connection(flags connectionFlags, paths []string) (connectionFlags, error) {
	merged := flags
	for i, path := range paths {
		file, own := p.projectFiles.Find(filepath.Dir(path)), flags
		own.authorities = file.CACerts.Unless(flags.authorities...)
		if flags.cert == "" {
			own.cert, own.key = strings.Join(file.ClientCert.Unless(), ""), cmp.Or(flags.key, strings.Join(file.ClientKey.Unless(), ""))
		}
		if i > 0 && !slices.Equal(own.files(), merged.files()) {
			return flags, diag.Errorf("project.conflict", "%s and %s have different certificates by their project files", paths[0], path).
				WithHint("run each project by itself")
		}
		merged = own
	}
	return merged, nil
}

// tlsConfig is for a session that runs these files.
func (p *project) tlsConfig(flags connectionFlags, paths []string) (*tls.Config, error) {
	merged, err := p.connection(flags, paths)
	if err != nil {
		return nil, err
	}
	return merged.tlsConfig(p.process)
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
	return p.compileTree(parser.Parse(source), path), nil
}

func (p *project) compileTree(file *parser.File, path string) *regions.Plan {
	s, named := p.settingsFor(path), p.compiler.Specs
	defer func() { p.compiler.Specs = named }()
	p.compiler.Specs = slices.Concat(named, s.specs)
	return p.compiler.CompileTree(file, s.environments.Load(filepath.Dir(path)))
}

// checkEnvironment reports what is wrong with the environments of the compiled files.
func (p *project) checkEnvironment() {
	for _, s := range p.settings {
		p.findings.Add(s.environments.Findings...)
	}
	if p.findings.HasErrors() {
		return
	}
	for _, s := range p.settings {
		for _, unknown := range s.environments.Unknown() {
			if len(p.flags.environments) == 0 {
				p.findings.Add(unknown.At(s.file.Environments[0].Span))
			} else if !slices.ContainsFunc(p.findings, func(f *diag.Finding) bool { return f.Message == unknown.Message }) {
				p.findings.Add(unknown)
			}
		}
	}
}
