// Command apigenie runs .http files in which a KAFKA region is as ordinary as a GET.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

// exit is an exit code, as the error of a command that has already said what went wrong.
type exit int

const (
	exitFailed      exit = 1
	exitUnusable    exit = 2
	exitInterrupted exit = 130
)

func (exit) Error() string { return "the command failed" }

// process is what a command has of the outside world.
type process struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) (string, bool)
	secrets        *secret.Set
	// inputs, if set, is told of each file that is read.
	inputs *inputs
	// files, if set, takes the place of the file system.
	files diag.ReadFunc
}

func (p *process) read(path string) ([]byte, error) {
	if p.inputs.note(path); p.files != nil {
		return p.files(path)
	}
	return diag.ReadFile(path)
}

func main() {
	collectLate()
	p := &process{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.LookupEnv, secrets: &secret.Set{}}
	os.Exit(p.execute(context.Background(), os.Args[1:]))
}

func (p *process) execute(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:          "apigenie",
		Short:        "Run .http files with KAFKA and HTTP regions, and check them against AsyncAPI contracts",
		SilenceUsage: true, SilenceErrors: true,
		DisableSuggestions: true, // cobra's are several lines within the error
	}
	root.AddCommand(p.runCommand(), p.loadCommand(), p.reportCommand(), p.versionCommand(), p.checkCommand(), p.generateCommand(), p.mockCommand(), p.initCommand())
	root.AddCommand(p.brokerCommand(), p.recordCommand(), p.replayCommand(), p.lspCommand())
	for _, command := range root.Commands() {
		p.complete(command)
	}
	if slices.Equal(args, []string{"--version"}) {
		args = []string{"version"}
	}
	root.SetHelpFunc(p.withPlainSwitches(root.HelpFunc()))
	root.SetArgs(args)
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	command, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exit](err); ok || err == nil {
		return int(code)
	}
	finding := diag.From(err, "usage")
	if root.SuggestionsMinimumDistance = 2; command == root && len(args) > 0 {
		if near := root.SuggestionsFor(args[0]); len(near) > 0 {
			finding.Hint = "did you mean " + near[0] + "?"
		}
	}
	if finding.Code == "usage" && finding.Hint == "" {
		finding.Hint = "see " + command.CommandPath() + " --help"
	}
	p.console(p.stderr).Findings(diag.List{finding})
	return int(exitUnusable)
}

// withPlainSwitches leaves out what pflag writes after the name of every switch.
func (p *process) withPlainSwitches(help func(*cobra.Command, []string)) func(*cobra.Command, []string) {
	return func(command *cobra.Command, args []string) {
		const values = "[=true|false]"
		var text strings.Builder
		command.SetOut(&text)
		help(command, args)
		_, _ = io.WriteString(p.stdout, strings.ReplaceAll(text.String(), values, strings.Repeat(" ", len(values))))
	}
}

// interruptible turns the first Ctrl-C into the end of a context. Before it is called there is nothing to report, and
// after the first, a second ends the process at once.
func interruptible(ctx context.Context) context.Context {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

func usage(format string, args ...any) *diag.Finding { return diag.Errorf("usage", format, args...) }
