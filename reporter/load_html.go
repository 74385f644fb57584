package reporter

import (
	"io"
	"maps"
	"slices"

	"apigenie/internal/measure"
)

// writeLoadHTML writes one page that needs no script and fetches nothing.
func writeLoadHTML(w io.Writer, r *measure.Result) error {
	m, outcome := newDocument("apigenie load: "+verdictLine(r)), map[bool]string{true: "passed", false: "failed"}
	m.put(`<h1>%s</h1><p class="counts %s">%s</p>`, r.File, outcome[r.Passed], verdictLine(r))
	m.put(`<p class="dim">%s, for %s. The generator used %s s of processor time.</p>`,
		r.Started.UTC().Format("2006-01-02 15:04:05 UTC"), formatDuration(seconds64(r.Seconds)), grouped(r.Generator.CPUSeconds))
	for _, n := range r.Findings {
		m.note(n, "")
	}
	if b := r.Breakpoint; b != nil {
		var rows [][]string
		for _, step := range b.Steps {
			rows = append(rows, []string{grouped(step.Rate) + "/s", outcome[step.Passed], step.Reason})
		}
		m.put(`<h2>Breakpoint</h2><p>In these steps, %s.</p>`, breakpointLine(b))
		m.figures([]string{"rate", "outcome", "why"}, rows)
	}
	if c := r.Comparison; c != nil {
		m.put(`<h2>Comparison</h2>`)
		m.figures([]string{"", c.Baseline, "this run", "change"}, changeRows(c))
	}
	span := r.Seconds
	drawn := r.Scenarios
	if c := r.Comparison; c != nil && c.Before != nil {
		drawn = slices.Concat(drawn, c.Before.Scenarios)
	}
	for _, s := range drawn {
		span = max(span, float64((len(s.Timeline.Points)-1)*s.Timeline.StepSeconds)+0.5)
	}
	for i, s := range r.Scenarios {
		m.put(`<h2>%s <span class="dim">%s</span></h2><p>%s</p>`, s.Name, s.Shape, totals(s))
		for _, v := range r.Thresholds {
			if class := outcome[v.Passed]; v.Scenario == i {
				if v.Deferred {
					class = "skipped"
				}
				m.put(`<p><span class="tag %s">%[1]s</span> <code>%s</code> <span class="dim">(%s)</span></p>`, class, v.Text, v.Outcome())
			}
		}
		for _, f := range s.Failures {
			m.note(f.Note, grouped(f.Count)+" × ")
		}
		m.latencies(s)
		m.scenarioCharts(s, r.Comparison, span)
	}
	for _, l := range r.Lag {
		m.lag(l, span)
	}
	if len(r.Queries) > 0 {
		m.put(`<h2>From Prometheus</h2>`)
	}
	for _, q := range r.Queries {
		m.chart(q.Text, q.Series, span, r.QueryStep())
	}
	_, err := m.WriteTo(w)
	return err
}

func (m *markup) note(n measure.Note, count string) {
	m.put(`<div class="finding %s"><span class="tag">%s%s</span><p>%s%s</p></div>`, n.Severity, count, n.Code, placeOf(n), n.Message)
}

func (m *markup) figures(head []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	m.put(`<div class="figures"><table><tr>`)
	for _, cell := range head {
		m.put(`<th>%s</th>`, cell)
	}
	for _, row := range rows {
		m.put(`<tr>`)
		for _, cell := range row {
			m.put(`<td>%s</td>`, cell)
		}
	}
	m.put(`</table></div>`)
}

// latencies has a column for each metric, so that a phone has room for the highest percentiles.
func (m *markup) latencies(s measure.Scenario) {
	metrics, table := metricRows(s), [][]string{}
	for i, name := range append([]string{"ms"}, metricColumns...) {
		table = append(table, []string{name})
		for _, figures := range metrics {
			table[i] = append(table[i], figures[i])
		}
	}
	if len(metrics) > 0 {
		m.figures(table[0], table[1:])
	}
}

func (m *markup) scenarioCharts(s measure.Scenario, comparison *measure.Comparison, span float64) {
	var before measure.Scenario
	for i := 0; comparison != nil && comparison.Before != nil && i < len(comparison.Before.Scenarios); i++ {
		if comparison.Before.Scenarios[i].Name == s.Name {
			before = comparison.Before.Scenarios[i]
		}
	}
	step := max(s.Timeline.StepSeconds, before.Timeline.StepSeconds)
	rate := func(name string, of measure.Scenario, count func(measure.Counts) int64) measure.Series {
		return seriesOf(name, of.Timeline, of.Seconds, func(p measure.Point, seconds float64) (float64, bool) {
			return float64(count(p.Counts)) / seconds, count(of.Counts) > 0
		})
	}
	m.chart("Per second", []measure.Series{
		rate("sent", s, func(c measure.Counts) int64 { return c.Sent }), rate("received", s, func(c measure.Counts) int64 { return c.Received }),
		rate("failed", s, func(c measure.Counts) int64 { return c.Failed }), rate("before", before, before.Flow),
	}, span, step)
	for _, timing := range measure.Timings {
		percentile := func(name string, of measure.Scenario, p float64) measure.Series {
			return seriesOf(name, of.Timeline, of.Seconds, func(point measure.Point, _ float64) (float64, bool) {
				return min(point.Latencies[timing].Percentile(p), of.Metrics[timing].Max), len(point.Latencies[timing]) > 0
			})
		}
		m.chart(timing+", in ms", []measure.Series{percentile("p50", s, 50), percentile("p95", s, 95), percentile("p99", s, 99), percentile("p99 before", before, 99)}, span, step)
	}
	for _, topic := range slices.Sorted(maps.Keys(s.Partitions)) {
		if line, _ := spread(topic, s.Partitions[topic]); line != "" {
			m.bars(line, s.Partitions[topic])
		}
	}
}

func (m *markup) lag(l measure.Lag, span float64) {
	m.put(`<h2>%s</h2><p>%s</p>`, l.Group, lagLine(l))
	m.chart("Lag, in records", []measure.Series{seriesOf("lag", l.Timeline, span, func(p measure.Point, _ float64) (float64, bool) {
		if p.Lag == nil {
			return 0, false
		}
		return float64(*p.Lag), true
	})}, span, l.Timeline.StepSeconds)
	var rows [][]string
	for _, p := range l.Partitions {
		rows = append(rows, []string{p.Topic + "[" + grouped(int64(p.Partition)) + "]", grouped(p.Max), grouped(p.Final)})
	}
	m.figures([]string{"partition", "max", "final"}, rows)
}

// seriesOf puts each point in the middle of its step, of which the last may have been cut short by the end.
func seriesOf(name string, t measure.Timeline, end float64, value func(p measure.Point, seconds float64) (float64, bool)) measure.Series {
	series := measure.Series{Name: name}
	for i, point := range t.Points {
		start, seconds := float64(i*t.StepSeconds), float64(t.StepSeconds)
		if i == len(t.Points)-1 && end-start > seconds/20 {
			seconds = min(seconds, end-start)
		}
		if v, ok := value(point, seconds); ok {
			series.Points = append(series.Points, [2]float64{start + seconds/2, v})
		}
	}
	return series
}
