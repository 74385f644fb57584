package main

import (
	"errors"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"apigenie/internal/diag"
	"apigenie/reporter"
)

// reports are the destinations of --report.
type reports struct {
	outputs []reporter.Output
	files   []*os.File
	// onStdout is whether one of them takes standard output, which sends all else to standard error.
	onStdout bool
}

// openReports creates the files before the run, so that one that cannot be written stops it from starting. It
// refuses the named inputs, and any file that the process is known to have read.
func (p *process) openReports(arguments, inputs []string) (*reports, error) {
	r := &reports{}
	paths := make([]string, len(arguments))
	for i, argument := range arguments {
		format, path, named := strings.Cut(argument, "=")
		if path != "" && path != stdinPath {
			paths[i] = absolute(path)
		}
		switch {
		case reporter.Formats[format] == nil:
			return nil, usage("%q is not a report format", format).WithHint("there are %s", strings.Join(slices.Sorted(maps.Keys(reporter.Formats)), ", "))
		case named && path == "" || slices.Contains(paths[:i], paths[i]):
			return nil, usage("each report needs a place of its own").WithHint("write --report %s=FILE", format)
		case paths[i] != "" && (looksLikeInput(path) || p.inputs.has(path) || slices.ContainsFunc(inputs, func(input string) bool { return absolute(input) == paths[i] })):
			return nil, usage("the report would overwrite %s, which may be an input", path)
		}
		r.outputs = append(r.outputs, reporter.Output{Format: format, Writer: p.stdout})
	}
	for i, path := range paths {
		if path == "" {
			r.onStdout = true
			continue
		}
		file, err := createWithFolders(path)
		if err != nil {
			return nil, errors.Join(diag.Errorf("file.unwritable", "cannot write the report: %v", err), r.close())
		}
		r.files, r.outputs[i].Writer = append(r.files, file), file
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or "| head" would end the run before the file is written
	}
	return r, nil
}

func looksLikeInput(path string) bool {
	return isRequestFile(path) || strings.HasPrefix(filepath.Base(path), "http-client.") || isDocument(path) && !strings.EqualFold(filepath.Ext(path), ".json")
}

func createWithFolders(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.Create(path)
}

func (r *reports) close() error {
	var errs []error
	for _, file := range r.files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}
