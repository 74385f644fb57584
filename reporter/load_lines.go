package reporter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"apigenie/internal/measure"
)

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
