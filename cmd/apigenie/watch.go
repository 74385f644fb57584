package main

import (
	"context"
	"errors"
	"slices"
)

// watch runs the files again after each change, until it is interrupted.
func (p *process) watch(ctx context.Context, f *runFlags, arguments []string) error {
	if slices.Contains(arguments, stdinPath) {
		return usage("--watch needs files, and cannot read standard input again")
	}
	ctx, console := interruptible(ctx), p.console(p.stderr)
	for {
		p.inputs = newInputs()
		p.inputs.states = p.inputs.now(arguments)
		once, end := context.WithCancel(ctx)
		flags := *f // the selection keeps what it has seen
		err := p.run(once, &flags, arguments)
		if end(); ctx.Err() != nil {
			return exitInterrupted
		}
		if _, reported := errors.AsType[exit](err); err != nil && !reported {
			return err
		}
		console.Note("watching for changes; Ctrl-C stops")
		path := p.inputs.await(ctx, arguments)
		if path == "" {
			return exitInterrupted
		}
		console.Note("")
		console.Note("%s has changed", path)
	}
}
