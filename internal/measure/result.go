package measure

import (
	"maps"
	"math"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
)

// Version is that of the saved result.
const Version = 1

// Result is a load test's outcome, and its JSON report. Until a redactor has copied it, nothing in it is masked.
type Result struct {
	Version int       `json:"version"`
	Passed  bool      `json:"passed"`
	File    string    `json:"file"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Shard is nil for a whole test.
	Shard      *Shard      `json:"shard,omitempty"`
	Scenarios  []Scenario  `json:"scenarios"`
	Lag        []Lag       `json:"lag"`
	Thresholds []Verdict   `json:"thresholds"`
	Findings   []Note      `json:"findings"`
	Generator  Generator   `json:"generator"`
	Breakpoint *Breakpoint `json:"breakpoint,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
	Queries    []Query     `json:"queries,omitempty"`
}

// Counts are a scenario's totals. An iteration counts once it has ended, or was dropped.
type Counts struct {
	Iterations int64 `json:"iterations"`
	// Sent is the records that were acknowledged, or the requests that were answered. Received is the records that counted.
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
	Bytes    int64 `json:"bytes"`
	Failed   int64 `json:"failed"`
	Dropped  int64 `json:"dropped"`
}

// Scenario is what one region did.
type Scenario struct {
	Name   string `json:"name"`
	Line   int    `json:"line"`
	Method string `json:"method"`
	Shape  string `json:"shape"`
	// Reads is whether it only reads, so that its rates are of the records that it received.
	Reads bool `json:"reads,omitempty"`
	// Expects is the @expect of one that only reads.
	Expects *Expectation `json:"expects,omitempty"`
	Counts
	Seconds        float64            `json:"seconds"`
	Rate           float64            `json:"rate"`
	BytesPerSecond float64            `json:"bytesPerSecond"`
	Metrics        map[string]Metric  `json:"metrics"`
	Failures       []Failure          `json:"failures"`
	Partitions     map[string][]int64 `json:"partitions,omitempty"`
	Timeline       Timeline           `json:"timeline"`
}

// Expectation is how many records a scenario has to read, in all its shards together.
type Expectation struct {
	Count   int64 `json:"count"`
	Exactly bool  `json:"exactly"`
}

// Note is a finding, on one line. A redactor writes its message from the example.
type Note struct {
	Severity string        `json:"severity"`
	Code     string        `json:"code"`
	Message  string        `json:"message"`
	File     string        `json:"file,omitempty"`
	Line     int           `json:"line,omitempty"`
	Example  *event.Result `json:"-"`
}

// NoteOf makes a note of a finding.
func NoteOf(f *diag.Finding) Note {
	return Note{Severity: f.Severity.String(), Code: f.Code, File: f.Span.File(), Line: f.Span.Line(), Example: &event.Result{Findings: diag.List{f}}}
}

// Failure is the iterations that failed in one way, with the first of them as the example.
type Failure struct {
	Note
	Count int64 `json:"count"`
}

// Lag is how far a group was behind. Max and Final are nil if it could not be seen.
type Lag struct {
	Group      string         `json:"group"`
	Max        *int64         `json:"max"`
	Final      *int64         `json:"final"`
	Scenarios  []int          `json:"scenarios"` // those that watch it
	Partitions []PartitionLag `json:"partitions"`
	Timeline   Timeline       `json:"timeline"`
}

// PartitionLag is a group's lag in one partition.
type PartitionLag struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Max       int64  `json:"max"`
	Final     int64  `json:"final"`
}

// Observe takes a look at all of the group's partitions, in which only Final is set.
func (l Lag) Observe(at time.Duration, partitions []PartitionLag) Lag {
	var total int64
	peaks := map[PartitionLag]int64{}
	for _, p := range l.Partitions {
		peaks[PartitionLag{Topic: p.Topic, Partition: p.Partition}] = p.Max
	}
	l.Partitions = slices.Clone(partitions)
	for i, p := range partitions {
		l.Partitions[i].Max, total = max(p.Final, peaks[PartitionLag{Topic: p.Topic, Partition: p.Partition}]), total+p.Final
	}
	if l.Final = &total; l.Max == nil || total > *l.Max {
		l.Max = &total
	}
	l.Timeline = l.Timeline.with(at, Point{Lag: &total})
	return l
}

// Generator is the strain on the process that made the load.
type Generator struct {
	CPUSeconds float64 `json:"cpuSeconds"`
	// Limited is whether the figures show its limit, and not the system's.
	Limited bool `json:"limited"`
}

// Breakpoint is a search for the highest rate that holds the thresholds. Rate is 0 if none did.
type Breakpoint struct {
	Rate  float64 `json:"rate"`
	Steps []Step  `json:"steps"`
}

// Step is one rate that was tried.
type Step struct {
	Rate   float64 `json:"rate"`
	Passed bool    `json:"passed"`
	Reason string  `json:"reason,omitempty"`
}

// Query is the answer to a PromQL query, over the time of the run.
type Query struct {
	Text   string   `json:"text"`
	Series []Series `json:"series"`
}

// QueryStep is the seconds between the points of a query.
func (r *Result) QueryStep() int { return int(math.Ceil(max(r.Seconds, 1) / maxPoints)) }

// Series is a line of a chart: values by seconds since the start.
type Series struct {
	Name   string       `json:"name"`
	Points [][2]float64 `json:"points"`
}

// Flow is the count that a scenario's rate is of.
func (s Scenario) Flow(c Counts) int64 {
	if s.Reads {
		return c.Received
	}
	return c.Sent
}

func (c Counts) plus(other Counts) Counts {
	return Counts{c.Iterations + other.Iterations, c.Sent + other.Sent, c.Received + other.Received, c.Bytes + other.Bytes, c.Failed + other.Failed, c.Dropped + other.Dropped}
}

// plus adds another part of the same scenario, whose timeline starts so many seconds later.
func (s Scenario) plus(other Scenario, later int) Scenario {
	s.Counts, s.Seconds, s.Timeline = s.Counts.plus(other.Counts), max(s.Seconds, other.Seconds), s.Timeline.plus(other.Timeline, later)
	perSecond := func(n int64) float64 { return math.Round(float64(n)/max(s.Seconds, 0.001)*10) / 10 }
	s.Rate, s.BytesPerSecond = perSecond(s.Flow(s.Counts)), perSecond(s.Bytes)
	s.Metrics = combine(s.Metrics, other.Metrics, Metric.Plus)
	s.Partitions = combine(s.Partitions, other.Partitions, addCounts)
	s.Failures = append([]Failure{}, s.Failures...)
	for _, failure := range other.Failures {
		s.Failures = addFailure(s.Failures, failure)
	}
	return s
}

func combine[T any](a, b map[string]T, add func(a, b T) T) map[string]T {
	sum := map[string]T{}
	maps.Copy(sum, a)
	for name, v := range b {
		sum[name] = add(sum[name], v)
	}
	return sum
}

func addCounts(a, b []int64) []int64 {
	sum := make([]int64, max(len(a), len(b)))
	copy(sum, a)
	for i, count := range b {
		sum[i] += count
	}
	return sum
}

func (f Failure) isLike(other Failure) bool {
	return f.Code == other.Code && f.File == other.File && f.Line == other.Line
}

func addFailure(failures []Failure, more Failure) []Failure {
	if i := slices.IndexFunc(failures, more.isLike); i >= 0 {
		failures[i].Count += more.Count
		return failures
	}
	return append(failures, more)
}
