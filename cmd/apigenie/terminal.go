package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"apigenie/internal/diag"
	"apigenie/reporter"
)

// terminal asks the user for values while a run is under way.
type terminal struct {
	*process
	input  *os.File
	run    context.Context
	report *reporter.Reporter
}

// terminal is nil if nobody can answer. Some CI servers give their jobs a terminal, on which a question would hang.
func (p *process) terminal(paths []string) *terminal {
	input, ok := p.stdin.(*os.File)
	if ci, _ := p.getenv("CI"); !ok || ci != "" && ci != "false" || slices.Contains(paths, stdinPath) || !term.IsTerminal(int(input.Fd())) {
		return nil
	}
	return &terminal{process: p, input: input}
}

// askOn makes a question a mistake, which is found before anything is sent, if there is no terminal.
func (p *project) askOn(t *terminal) {
	if p.compiler.Unattended = t == nil; t != nil {
		p.compiler.Prompt = t.ask
	}
}

// attend names the run whose output waits for an answer, and whose end gives up on one.
func (t *terminal) attend(ctx context.Context, report *reporter.Reporter) {
	if t != nil {
		t.run, t.report = ctx, report
	}
}

func (t *terminal) ask(name, description string, hidden bool) (string, error) {
	defer t.report.Pause()()
	fd := int(t.input.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	t.console(t.stderr).Ask(cmp.Or(description, name))
	var answer []byte
	read := make(chan error, 1)
	go func() { // a read cannot be cancelled, so after Ctrl-C it ends with the process
		var err error
		if hidden {
			answer, err = term.ReadPassword(fd)
		} else {
			answer, err = readLine(t.input)
		}
		read <- err
	}()
	select {
	case err = <-read:
	case <-t.run.Done():
		err = cmp.Or(term.Restore(fd, state), t.run.Err())
	}
	if hidden || err != nil {
		_, _ = io.WriteString(t.stderr, "\n")
	}
	if err != nil {
		return "", diag.Errorf("prompt.unanswered", "there was no answer for %s", name)
	}
	if hidden {
		t.secrets.Declare(string(answer))
	}
	return string(answer), nil
}

// readLine reads no further than the line's end, since the next answer may be read in another way.
func readLine(r io.Reader) (line []byte, err error) {
	for next := make([]byte, 1); ; {
		if _, err := io.ReadFull(r, next); err != nil || next[0] == '\n' {
			return line, err
		}
		if next[0] != '\r' {
			line = append(line, next[0])
		}
	}
}
