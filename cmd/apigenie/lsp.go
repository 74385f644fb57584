package main

import (
	"maps"
	"os"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/lsp"
	"apigenie/internal/secret"
	"apigenie/parser"
	"apigenie/regions"
)

func (p *process) lspCommand() *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "lsp",
		Short: "Be an editor's language server, on standard input and output",
		Args:  cobra.NoArgs,
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.projectFlags.register(flags)
	flags.StringArrayVar(&f.mocks, "mock", nil, "play a `FILE` of @respond regions, or an AsyncAPI document's application, during each run (repeatable)")
	f.connectionFlags.register(flags)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if _, err := p.newProject(f.projectFlags); err != nil {
			return err
		}
		defer collectLazily(16)() // each keystroke discards a plan
		err := lsp.Serve(interruptible(command.Context()), p.stdin, p.stdout, p.stderr, func(read diag.ReadFunc) lsp.Backend {
			e := &editor{process: *p, flags: f}
			e.files = read
			e.forgetFiles()
			return e
		})
		if err != nil {
			return exitFailed
		}
		return nil
	}
	return command
}

// editor is the language server's backend. It compiles and runs as check and run do.
type editor struct {
	process
	flags runFlags

	// documents is a compiler that has loaded the contracts, which stand until one of the analyses' inputs changes.
	documents *regions.Compiler
	analyzed  *inputs
	// globals names what the scripts of runs have set, and known is what the analyses so far were told of that.
	globals atomic.Pointer[[]string]
	known   *[]string

	// sittings holds one for each project file.
	sittings map[string]*sitting
}

func (e *editor) forgetFiles() {
	e.documents, e.analyzed, e.known = nil, &inputs{states: map[string]os.FileInfo{}}, e.globals.Load()
}

// open makes a project that tells its secrets to a set.
func (e *editor) open(choice lsp.Choice, secrets *secret.Set, read diag.ReadFunc) (*project, runFlags) {
	p, f := e.process, e.flags
	if f.embedded = choice.Embedded; choice.Environment != "" {
		f.environments = []string{choice.Environment}
	}
	p.secrets, p.files = secrets, read
	project, _ := p.newProject(f.projectFlags) // the flags were checked at the start
	return project, f
}

// Analyze starts from no secrets, or each beginning of a password that is being typed would be one for good.
func (e *editor) Analyze(file *parser.File, choice lsp.Choice, only *parser.Region) *lsp.Analysis {
	project, f := e.open(choice, &secret.Set{}, e.files)
	project.inputs = e.analyzed
	if e.documents != nil {
		project.compiler.Borrow(e.documents)
	}
	if e.documents = project.compiler; e.known != nil {
		project.compiler.Globals = *e.known
	}
	if project.compiler.Skim = only != nil; project.compiler.Skim {
		project.compiler.Select = func(region *parser.Region) bool { return region == only }
	}
	project.loadSpecs(f.specs)
	plan := project.compileTree(file, file.Source.Name)
	project.checkEnvironment()
	environments := project.settingsFor(file.Source.Name).environments
	return &lsp.Analysis{
		Plan: plan, Secrets: project.secrets, Findings: slices.Concat(project.findings, plan.Findings, plan.Sound().Lint(project.secrets)),
		Environments: environments.Names, Available: environments.Available,
	}
}

func (e *editor) Changed() bool {
	if changed(e.analyzed.states, e.analyzed.now(nil)) == "" && e.globals.Load() == e.known {
		return false
	}
	e.forgetFiles()
	return true
}

func (e *editor) Reset() {
	for s := range maps.Values(e.sittings) {
		s.close()
	}
	e.sittings = nil
	e.globals.Store(nil)
}
