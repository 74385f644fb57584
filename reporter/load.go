package reporter

import (
	"fmt"
	"io"
	"slices"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/measure"
)

var loadFormats = map[string]func(io.Writer, *measure.Result) error{
	"json":  func(w io.Writer, r *measure.Result) error { return WriteJSON(w, r) },
	"junit": func(w io.Writer, r *measure.Result) error { return writeJUnit(w, casesOf(r)) },
	"html":  writeLoadHTML,
}

// WriteLoad writes the reports of a load test, whose result has been through a redactor.
func WriteLoad(outputs []Output, r *measure.Result) error { return writeAll(outputs, loadFormats, r) }

// Load copies a load test's result, and writes its notes from their examples.
func (r Redactor) Load(result *measure.Result) *measure.Result {
	masked, mask := *result, r.Secrets.Mask
	masked.Findings = mapped(result.Findings, r.note)
	masked.Scenarios = mapped(result.Scenarios, func(s measure.Scenario) measure.Scenario {
		s.Failures = mapped(s.Failures, func(f measure.Failure) measure.Failure { return measure.Failure{Note: r.note(f.Note), Count: f.Count} })
		partitions := map[string][]int64{}
		for topic, counts := range s.Partitions {
			partitions[mask(topic)] = counts
		}
		s.Name, s.Partitions = mask(s.Name), partitions
		return s
	})
	masked.Lag = mapped(result.Lag, func(l measure.Lag) measure.Lag {
		l.Group, l.Partitions = mask(l.Group), mapped(l.Partitions, func(p measure.PartitionLag) measure.PartitionLag { p.Topic = mask(p.Topic); return p })
		return l
	})
	masked.Thresholds = mapped(result.Thresholds, func(v measure.Verdict) measure.Verdict { v.Text = mask(v.Text); return v })
	if b := result.Breakpoint; b != nil {
		masked.Breakpoint = &measure.Breakpoint{Rate: b.Rate, Steps: mapped(b.Steps, func(s measure.Step) measure.Step { s.Reason = mask(s.Reason); return s })}
	}
	masked.Queries = mapped(result.Queries, func(q measure.Query) measure.Query {
		return measure.Query{Text: mask(q.Text), Series: mapped(q.Series, func(s measure.Series) measure.Series { s.Name = mask(s.Name); return s })}
	})
	return &masked
}

// mapped is never nil, so that JSON has a list.
func mapped[T any](list []T, change func(T) T) []T {
	changed := make([]T, len(list))
	for i, item := range list {
		changed[i] = change(item)
	}
	return changed
}

func (r Redactor) note(n measure.Note) measure.Note {
	if n.Example == nil {
		return n
	}
	if r.Secrets != nil {
		r.learn(n.Example)
	}
	findings := r.region(n.Example, 0).Findings
	n.Message = findings[max(slices.IndexFunc(findings, func(f Finding) bool { return f.Code == n.Code && f.Severity == n.Severity }), 0)].Message
	n.Example = nil
	return n
}

func findingOf(n measure.Note) Finding {
	return Finding{Severity: n.Severity, Code: n.Code, Message: n.Message, headline: n.Message}
}

// casesOf makes a test case of each scenario, each threshold and each error of the run.
func casesOf(r *measure.Result) *Report {
	report := &Report{began: r.Started, duration: seconds64(r.Seconds)}
	add := func(name string, line int, status event.Status, findings ...Finding) {
		report.Regions = append(report.Regions, Region{File: r.File, Line: line, Name: name, Status: status, Findings: findings})
		report.Summary.count(status)
	}
	for i, s := range r.Scenarios {
		var findings []Finding
		status := event.Passed
		for _, f := range s.Failures {
			if f.Message = fmt.Sprintf("%s: %s", diag.Count(int(f.Count), "iteration"), f.Message); r.Unallowed(i) > 0 {
				status, findings = event.Failed, append(findings, findingOf(f.Note))
			}
		}
		add(s.Name, s.Line, status, findings...)
		report.Regions[len(report.Regions)-1].DurationMs = s.Seconds * 1000
	}
	for _, v := range r.Thresholds {
		switch name := r.Scenarios[v.Scenario].Name + ": " + v.Text; {
		case v.Deferred:
			add(name, v.Line, event.Skipped)
		case v.Passed:
			add(name, v.Line, event.Passed)
		default:
			add(name, v.Line, event.Failed, findingOf(measure.Note{Severity: "error", Code: "threshold.failed", Message: v.Text + ": " + v.Outcome()}))
		}
	}
	for _, n := range r.Findings {
		if n.IsError() {
			add(n.Code, n.Line, event.Errored, findingOf(n))
		}
	}
	return report
}
