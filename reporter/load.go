package reporter

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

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
func WriteLoad(outputs []Output, r *measure.Result) error {
	var errs []error
	for _, output := range outputs {
		if err := loadFormats[output.Format](output.Writer, r); err != nil {
			errs = append(errs, fmt.Errorf("cannot write the %s report: %w", output.Format, err))
		}
	}
	return errors.Join(errs...)
}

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

// grouped writes a number with commas between its thousands.
func grouped[T int64 | float64](n T) string {
	whole, fraction, hasFraction := strings.Cut(measure.Figure(float64(n)), ".")
	for at := len(whole) - 3; at > 0 && whole[at-1] != '-'; at -= 3 {
		whole = whole[:at] + "," + whole[at:]
	}
	if hasFraction {
		return whole + "." + fraction
	}
	return whole
}

func byteRate(perSecond float64) string {
	unit := 0
	for ; perSecond >= 1000 && unit < 3; unit++ {
		perSecond /= 1000
	}
	return measure.Figure(perSecond) + [...]string{" B/s", " kB/s", " MB/s", " GB/s"}[unit]
}

// totals is a scenario's counts, in a line.
func totals(s measure.Scenario) string {
	verb := map[bool]string{true: "read", false: "sent"}[s.Reads]
	line := fmt.Sprintf("%s %s at %s/s (%s)", grouped(s.Flow(s.Counts)), verb, grouped(s.Rate), byteRate(s.BytesPerSecond))
	if !s.Reads && s.Received > 0 {
		line += ", " + grouped(s.Received) + " back"
	}
	if line += ", " + grouped(s.Failed) + " failed"; s.Dropped > 0 {
		line += " of which " + grouped(s.Dropped) + " dropped"
	}
	return line
}

var metricColumns = []string{"count", "mean", "p50", "p90", "p95", "p99", "max"}

// metricRows is a scenario's latencies as a table without its head.
func metricRows(s measure.Scenario) (rows [][]string) {
	for _, name := range measure.Timings {
		if m, ok := s.Metrics[name]; ok {
			rows = append(rows, []string{name, grouped(m.Count), grouped(m.Mean), grouped(m.P50), grouped(m.P90), grouped(m.P95), grouped(m.P99), grouped(m.Max)})
		}
	}
	return rows
}

// spread tells how evenly records fell on a topic's partitions. Hot is whether one took far more than its share.
func spread(topic string, counts []int64) (line string, hot bool) {
	var total int64
	for _, count := range counts {
		total += count
	}
	if len(counts) < 2 || total == 0 {
		return "", false
	}
	most := slices.Max(counts)
	share := float64(most) / float64(total)
	line = fmt.Sprintf("%s: partition %d of %d has the most records, %.0f%%", topic, slices.Index(counts, most), len(counts), 100*share)
	if empty := len(counts) - len(slices.DeleteFunc(slices.Clone(counts), func(n int64) bool { return n == 0 })); empty > 0 {
		line += fmt.Sprintf("; %d got none", empty)
	}
	return line, total >= 20*int64(len(counts)) && share > min(2/float64(len(counts)), 0.8)
}

func lagLine(l measure.Lag) string {
	if l.Max == nil || l.Final == nil {
		return "lag of " + l.Group + ": unknown"
	}
	line := fmt.Sprintf("lag of %s: at most %s, in the end %s", l.Group, grouped(*l.Max), grouped(*l.Final))
	if len(l.Partitions) > 1 && *l.Final > 0 {
		worst := slices.MaxFunc(l.Partitions, func(a, b measure.PartitionLag) int { return int(a.Final - b.Final) })
		line += fmt.Sprintf(", of which %s on %s[%d]", grouped(worst.Final), worst.Topic, worst.Partition)
	}
	return line
}

func breakpointLine(b *measure.Breakpoint) string {
	if b.Rate == 0 {
		return "no rate held the thresholds"
	}
	return "the highest rate that held the thresholds is " + grouped(b.Rate) + "/s"
}

// changeRows is a comparison as a table without its head.
func changeRows(c *measure.Comparison) (rows [][]string) {
	figure := func(n *float64) string {
		if n == nil {
			return "none"
		}
		return grouped(*n)
	}
	for _, change := range c.Changes {
		row := []string{change.Of + ": " + change.Figure, figure(change.Before), figure(change.After), ""}
		if change.Before != nil && change.After != nil && *change.Before != 0 {
			row[3] = fmt.Sprintf("%+.0f%%", 100*(*change.After / *change.Before - 1))
		}
		rows = append(rows, row)
	}
	return rows
}

func placeOf(n measure.Note) string {
	if n.Line == 0 {
		return ""
	}
	return n.File + ":" + strconv.Itoa(n.Line) + ": "
}

func verdictLine(r *measure.Result) string {
	line := map[bool]string{true: "passed", false: "failed"}[r.Passed]
	if r.Shard != nil {
		line = fmt.Sprintf("shard %d of %d %s", r.Shard.Index, r.Shard.Count, line)
	}
	if i := slices.IndexFunc(r.Findings, measure.Note.IsError); i >= 0 { // it may be why a threshold is broken
		line += " (" + r.Findings[i].Code + ")"
	} else if breach := r.Breach(); breach != "" {
		line += " (" + breach + ")"
	}
	return line
}
