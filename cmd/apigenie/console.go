package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"apigenie/reporter"
)

// console writes to a stream, in colour only if that is a terminal.
func (p *process) console(out io.Writer) *reporter.Console {
	console := &reporter.Console{Out: out, Secrets: p.secrets}
	kind, _ := p.getenv("TERM")
	if file, ok := out.(*os.File); ok && kind != "dumb" && term.IsTerminal(int(file.Fd())) {
		noColor, _ := p.getenv("NO_COLOR")
		console.Color = noColor == ""
		console.Width, _, _ = term.GetSize(int(file.Fd()))
	}
	return console
}

// annotations is nil outside GitHub Actions.
func (p *process) annotations(stdoutIsTaken bool) *reporter.Annotations {
	if actions, _ := p.getenv("GITHUB_ACTIONS"); actions != "true" {
		return nil
	}
	workspace, _ := p.getenv("GITHUB_WORKSPACE")
	return &reporter.Annotations{Out: p.forPeople(stdoutIsTaken), Workspace: workspace}
}

func (p *process) forPeople(stdoutIsTaken bool) io.Writer {
	if stdoutIsTaken {
		return p.stderr
	}
	return p.stdout
}

// consoleFlags say how much a person is shown.
type consoleFlags struct {
	verbose, quiet, showSecrets bool
}

func (f *consoleFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show each request, and every record whole")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "show only what does not pass")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "do not mask secrets on the console; reports stay masked")
	command.MarkFlagsMutuallyExclusive("verbose", "quiet")
}

func (f *consoleFlags) console(p *process, stdoutIsTaken bool) *reporter.Console {
	console := p.console(p.forPeople(stdoutIsTaken))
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
