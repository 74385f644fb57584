package reporter

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"apigenie/internal/measure"
)

func seconds64(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// LoadProgress shows a test that is under way: in place on a terminal, and otherwise in a plain line now and then.
func (c *Console) LoadProgress(result *measure.Result, length time.Duration) {
	const logEvery = 5 * time.Second
	elapsed := time.Since(result.Started)
	if c.Detail == Quiet || c.Width == 0 && (elapsed < logEvery-time.Second/2 || time.Since(c.lastLife) < logEvery-time.Second/2) {
		return
	}
	r, p := c.Load(result), c.newPage()
	clock := fmt.Sprintf("%s of %s", measure.Length(elapsed.Round(time.Second)), measure.Length(length))
	if elapsed > length+time.Second/2 {
		clock = measure.Length(elapsed.Round(time.Second)) + ", finishing"
	}
	var lines []string
	for _, s := range r.Scenarios {
		points := s.Timeline.Points
		latest := points[max(len(points)-min(s.Timeline.StepSeconds, 2), 0)] // a longer step is not over yet
		// What matters most comes first, since a terminal cuts the line short.
		name := s.Name
		if runes, room := []rune(name), max(c.Width/4, 2); c.Width > 0 && len(runes) > room {
			name = string(runes[:room-1]) + "…"
		}
		line := fmt.Sprintf("%s  %s  %s/s", clock, name, grouped(s.Flow(latest.Counts)/int64(s.Timeline.StepSeconds)))
		if len(s.Failures) > 0 {
			line += fmt.Sprintf("  %s failed (%s)", grouped(s.Failed), s.Failures[0].Code)
		}
		for _, name := range measure.Timings {
			if latencies, ok := latest.Latencies[name]; ok {
				line += fmt.Sprintf("  %s p99 %s ms", name, grouped(latencies.Percentile(99)))
			}
		}
		lines = append(lines, line+"  "+grouped(s.Flow(s.Counts))+" in all")
	}
	for _, l := range r.Lag {
		if l.Final != nil {
			lines = append(lines, fmt.Sprintf("%s  lag of %s  %s", clock, l.Group, grouped(*l.Final)))
		}
	}
	for i, line := range lines {
		if runes := []rune(printable(line)); c.Width > 0 {
			line = string(runes[:min(len(runes), c.Width-1)])
		}
		if p.put(dim, line); c.Width == 0 || i < len(lines)-1 {
			p.end()
		}
	}
	c.lastLife, c.waitShown, c.waitAbove = time.Now(), c.Width > 0, len(lines)-1
	c.print(p)
}

// LoadStep shows one rate of a search for the breakpoint.
func (c *Console) LoadStep(step measure.Step) {
	if p := c.newPage(); c.Detail != Quiet {
		c.print(p.check(step.Passed, "", grouped(step.Rate)+"/s", c.Secrets.Mask(step.Reason)))
	}
}

func (p *page) check(passed bool, indent, subject, remark string) *page {
	if passed {
		p.put(green, indent+"✓ ")
	} else {
		p.put(red, indent+"✗ ")
	}
	p.put(plain, subject).put(dim, strings.TrimRight("  "+remark, " ")).end()
	return p
}

// table aligns the first column to the left, and the others to the right.
func (p *page) table(indent string, head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	rows = append([][]string{head}, rows...)
	widths := make([]int, len(head))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for n, row := range rows {
		line := fmt.Sprintf("%s%-*s", indent, widths[0], row[0])
		for i, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[i+1], cell)
		}
		p.put(map[bool]style{true: dim}[n == 0], strings.TrimRight(line, " ")).end()
	}
}

// LoadResult shows a test that is over.
func (c *Console) LoadResult(result *measure.Result) {
	r, p := c.Load(result), c.newPage()
	for i, s := range r.Scenarios {
		if c.Detail == Quiet && r.Passed {
			break
		}
		p.end()
		p.put(bold, s.Name).put(dim, "  "+s.Shape).end()
		p.put(plain, "  "+totals(s)).end()
		p.table("  ", append([]string{"ms"}, metricColumns...), metricRows(s))
		for _, topic := range slices.Sorted(maps.Keys(s.Partitions)) {
			if line, hot := spread(topic, s.Partitions[topic]); line != "" {
				p.put(map[bool]style{true: yellow, false: dim}[hot], "  "+line).end()
			}
		}
		for _, f := range s.Failures {
			p.put(red, "  "+grouped(f.Count)+" × "+f.Code).put(plain, "  "+placeOf(f.Note)+clip(f.Message, c.limit())).end()
		}
		for _, l := range r.Lag {
			if slices.Contains(l.Scenarios, i) {
				p.put(plain, "  "+lagLine(l)).end()
			}
		}
		for _, v := range r.Thresholds {
			if v.Scenario == i && v.Deferred {
				p.put(dim, "  - "+v.Text+"  "+v.Outcome()).end()
			} else if v.Scenario == i {
				p.check(v.Passed, "  ", v.Text, v.Outcome())
			}
		}
	}
	if p.end(); r.Comparison != nil {
		p.table("", []string{"", r.Comparison.Baseline, "this run", "change"}, changeRows(r.Comparison))
		p.end()
	}
	for _, n := range r.Findings {
		p.put(plain, placeOf(n)).put(severityStyles[n.Severity], n.Severity+" "+n.Code).put(plain, ": "+clip(n.Message, wideLine)).end()
	}
	if r.Breakpoint != nil {
		p.put(bold, breakpointLine(r.Breakpoint)).end()
	}
	p.put(map[bool]style{true: green, false: red}[r.Passed], verdictLine(r)).put(plain, " in "+formatDuration(seconds64(r.Seconds))).end()
	c.print(p)
}
