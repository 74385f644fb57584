package main

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// openReports creates the files before the run, so that one that cannot be written stops it from starting.
func (p *process) openReports(arguments []string) (*reports, error) {
	r := &reports{}
	paths := make([]string, len(arguments))
	for i, argument := range arguments {
		format, path, named := strings.Cut(argument, "=")
		switch paths[i] = path; {
		case reporter.Formats[format] == nil:
			return nil, usage("%q is not a report format", format).WithHint("there are %s", strings.Join(slices.Sorted(maps.Keys(reporter.Formats)), ", "))
		case named && path == "" || slices.Contains(paths[:i], path):
			return nil, usage("each report needs a place of its own").WithHint("write --report %s=FILE", format)
		case isRequestFile(path):
			return nil, usage("the report would overwrite the request file %s", path)
		}
		r.outputs = append(r.outputs, reporter.Output{Format: format, Writer: p.stdout})
	}
	for i, path := range paths {
		if path == "" || path == stdinPath {
			r.onStdout = true
			continue
		}
		file, err := create(path)
		if err != nil {
			return nil, errors.Join(diag.Errorf("file.unwritable", "cannot write the report: %v", err), r.close())
		}
		r.files, r.outputs[i].Writer = append(r.files, file), file
	}
	return r, nil
}

func create(path string) (*os.File, error) {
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
