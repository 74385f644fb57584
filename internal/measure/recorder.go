package measure

import (
	"slices"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
)

// Timing is one of the latencies.
type Timing int

// The timings.
const (
	Ack Timing = iota
	Reply
	EndToEnd
	Duration
)

// Timings holds their names.
var Timings = [...]string{Ack: "ack", Reply: "reply", EndToEnd: "e2e", Duration: "duration"}

// CodeDropped is the failure of an iteration that never started.
const CodeDropped = "load.dropped"

// Recorder collects what one scenario's workers measure. They hand it whole batches.
type Recorder struct {
	mu       sync.Mutex
	fresh    Tally
	scenario Scenario
	// first and last are when the flow that the rate is of began and ended.
	first, last time.Time
}

// Tally is what has happened since the last snapshot.
type Tally struct {
	Counts
	samplers [len(Timings)]sampler
	spread   map[string][]int64
	failures []Failure
	// known is the failures that have their example.
	known *[]Failure
}

// NewRecorder starts from a scenario that has only its description.
func NewRecorder(described Scenario) *Recorder {
	r := &Recorder{scenario: described}
	r.fresh.known = &r.scenario.Failures
	return r
}

// Add lets a worker note things.
func (r *Recorder) Add(note func(*Tally)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.scenario.Flow(r.fresh.Counts)
	if note(&r.fresh); r.scenario.Flow(r.fresh.Counts) > before {
		if r.last = time.Now(); r.first.IsZero() {
			r.first = r.last
		}
	}
}

// Sample notes a latency.
func (t *Tally) Sample(timing Timing, latency time.Duration) { t.samplers[timing].add(latency, 1) }

// Samples notes the time from each of dues until an end.
func (t *Tally) Samples(timing Timing, dues []time.Duration, end time.Duration) {
	for len(dues) > 0 {
		same := 1
		for same < len(dues) && dues[same] == dues[0] {
			same++
		}
		t.samplers[timing].add(end-dues[0], int64(same))
		dues = dues[same:]
	}
}

// Spread returns a topic's counts of records, with room for this partition.
func (t *Tally) Spread(topic string, partition int32) []int64 {
	if counts := t.spread[topic]; int(partition) < len(counts) {
		return counts
	}
	if t.spread == nil {
		t.spread = map[string][]int64{}
	}
	t.spread[topic] = addCounts(make([]int64, partition+1), t.spread[topic])
	return t.spread[topic]
}

// Fail notes iterations that failed in one way, which is the code and the line of the result's first error. It reports
// whether the result is kept, as the example of its kind.
func (t *Tally) Fail(count int64, result *event.Result) (kept bool) {
	first := result.Findings[slices.IndexFunc(result.Findings, func(f *diag.Finding) bool { return f.Severity == diag.Error })]
	failure := Failure{Severity: diag.Error.String(), Code: first.Code, File: first.Span.File(), Line: first.Span.Line(), Count: count}
	if kept = !slices.ContainsFunc(t.failures, failure.isLike) && !slices.ContainsFunc(*t.known, failure.isLike); kept {
		failure.Example = result
	}
	if t.Failed += count; first.Code == CodeDropped {
		t.Dropped += count
	}
	t.failures = addFailure(t.failures, failure)
	return kept
}

// Snapshot returns all that has been noted. The latest of it goes into the timeline at a time. The rates are over
// the time elapsed, unless the answers were spread over more, as those of a system that falls behind are.
func (r *Recorder) Snapshot(at, elapsed time.Duration) Scenario {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := &r.fresh
	latest := Scenario{Counts: t.Counts, Metrics: map[string]Metric{}, Partitions: t.spread, Failures: t.failures}
	point := Point{Counts: t.Counts, Latencies: map[string]Latencies{}}
	for timing, name := range Timings {
		if metric, ok := t.samplers[timing].drain(); ok {
			latest.Metrics[name], point.Latencies[name] = metric, metric.Histogram.coarse()
		}
	}
	t.Counts, t.spread, t.failures = Counts{}, nil, nil
	r.scenario.Seconds, r.scenario.Timeline = max(elapsed, r.last.Sub(r.first)).Seconds(), r.scenario.Timeline.with(at, point)
	r.scenario = r.scenario.plus(latest, 0)
	return r.scenario
}
