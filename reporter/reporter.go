// Package reporter turns a run's events into console, JSON, JUnit and HTML output. All of it goes through one redactor.
package reporter

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/secret"
)

// Formats writes a finished report, by the name that --report takes.
var Formats = map[string]func(io.Writer, *Report) error{"json": writeJSON, "junit": writeJUnit, "html": writeHTML}

// Output is a report to write when the run ends.
type Output struct {
	Format string
	Writer io.Writer
}

// Reporter is the event.Sink of a run.
type Reporter struct {
	// Annotations, if set, are written along with the reports.
	Annotations *Annotations
	// Keep holds the results for Report even if there is nothing to write.
	Keep bool

	redactor Redactor
	console  *Console
	outputs  []Output
	began    time.Time

	mu       sync.Mutex
	summary  Summary
	ran      bool
	coverage *event.Coverage
	// results are kept unmasked until the end, so that a secret that is learned late is masked everywhere.
	results []*event.Result
	files   map[string]int // the order in which the files are reported
	// held are the results that wait for Release.
	held    []*event.Result
	holding bool
}

// New starts a run's reports. Files lists the run's files in order.
func New(secrets *secret.Set, console *Console, outputs []Output, files []string) *Reporter {
	r := &Reporter{redactor: Redactor{secrets}, console: console, outputs: outputs, began: time.Now(), files: map[string]int{}}
	for i, file := range files {
		r.files[file] = i - len(files) // so that a result of any other file comes last
	}
	return r
}

// Waiting implements event.Sink.
func (r *Reporter) Waiting(region event.Region, elapsed time.Duration, status string) {
	r.waiting(region, elapsed, status, false)
}

// waiting drops a sign of life while the console is busy, so that an open question holds up no other region.
func (r *Reporter) waiting(region event.Region, elapsed time.Duration, status string, amongOthers bool) {
	if r.mu.TryLock() {
		defer r.mu.Unlock()
		r.console.waiting(region, elapsed, status, amongOthers || r.holding)
	}
}

// Finished implements event.Sink.
func (r *Reporter) Finished(result *event.Result) {
	r.redactor.learn(result)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.add(result); r.holding {
		r.held = append(r.held, result)
	} else {
		r.console.result(result)
	}
}

// Hold keeps results from the console until Release, so that they are masked with the secrets that are known by then.
func (r *Reporter) Hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holding = true
}

// Release prints the results that were held.
func (r *Reporter) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, result := range r.held {
		r.console.result(result)
	}
	r.held, r.holding = nil, false
}

// Batch is the sink of one file among several that run at the same time. It keeps the file's output together.
type Batch struct {
	reporter *Reporter
	results  []*event.Result
}

// NewBatch starts a file's output, which Flush prints.
func (r *Reporter) NewBatch() *Batch { return &Batch{reporter: r} }

// Waiting implements event.Sink.
func (b *Batch) Waiting(region event.Region, elapsed time.Duration, status string) {
	b.reporter.waiting(region, elapsed, status, true)
}

// Finished implements event.Sink.
func (b *Batch) Finished(result *event.Result) {
	b.reporter.redactor.learn(result)
	b.reporter.mu.Lock()
	defer b.reporter.mu.Unlock()
	b.results = append(b.results, result)
}

// Flush hands over the results, once the file has ended.
func (b *Batch) Flush() {
	b.reporter.mu.Lock()
	defer b.reporter.mu.Unlock()
	for _, result := range b.results {
		b.reporter.add(result)
		b.reporter.console.result(result)
	}
}

// Pause clears the sign of life, and prints nothing until resume is called, so that the terminal is free for a question.
func (r *Reporter) Pause() (resume func()) {
	r.mu.Lock()
	r.console.print(r.console.newPage())
	return r.mu.Unlock
}

// Note prints findings that belong to no region, and a line if it is not empty, between the results.
func (r *Reporter) Note(findings diag.List, line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.console.Findings(findings); line != "" {
		r.console.Note("%s", line)
	}
}

// Aside prints a line, unless it is empty or the console is quiet.
func (r *Reporter) Aside(line string) {
	if r.console.Detail != Quiet {
		r.Note(nil, line)
	}
}

// Refused reports mistakes that keep the run from starting. A report that an earlier run left must not stand for this one.
func (r *Reporter) Refused(findings diag.List) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range findings {
		if f.Severity == diag.Error {
			region := event.Region{File: f.Span.File(), Line: f.Span.Line(), Name: f.Code}
			r.add(&event.Result{Region: region, Status: event.Errored, Findings: diag.List{f}})
		}
	}
}

func (r *Reporter) add(result *event.Result) {
	r.ran = r.ran || result.Status != event.Skipped && (result.Method != "" && !result.StandIn || result.Assertions > 0)
	if r.summary.count(result.Status); r.Keep || len(r.outputs) > 0 || r.Annotations != nil && result.Findings.HasErrors() {
		r.results = append(r.results, result)
	}
}

// Ran reports whether any region has sent a request or checked something.
func (r *Reporter) Ran() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ran
}

// Summary counts the regions so far.
func (r *Reporter) Summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary
}

// Conclude prints the counts on the console. Coverage is nil for a run without a contract.
func (r *Reporter) Conclude(coverage *event.Coverage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.coverage = coverage
	r.console.summary(r.summary, coverage, time.Since(r.began))
}

// Report is the run so far, masked.
func (r *Reporter) Report() *Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.SortStableFunc(r.results, func(a, b *event.Result) int {
		return cmp.Or(cmp.Compare(r.files[a.File], r.files[b.File]), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	report := &Report{Version: 1, Summary: r.summary, Coverage: r.coverage, Regions: make([]Region, len(r.results)), began: r.began, duration: time.Since(r.began)}
	for i, result := range r.results {
		report.Regions[i] = r.redactor.region(result, everyRecord)
	}
	return report
}

// Close writes the reports.
func (r *Reporter) Close() error {
	report := r.Report()
	for _, region := range report.Regions {
		r.Annotations.write(region, slices.DeleteFunc(slices.Clone(region.Findings), func(f Finding) bool { return f.Severity != "error" }))
	}
	return writeAll(r.outputs, Formats, report)
}

func writeAll[T any](outputs []Output, formats map[string]func(io.Writer, T) error, result T) error {
	var errs []error
	for _, output := range outputs {
		if err := formats[output.Format](output.Writer, result); err != nil {
			errs = append(errs, fmt.Errorf("cannot write the %s report: %w", output.Format, err))
		}
	}
	return errors.Join(errs...)
}
