package measure

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Read takes a saved result.
func Read(data []byte) (*Result, error) {
	var head struct {
		Version   int
		Scenarios json.RawMessage
	}
	r := &Result{}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return nil, err
	case head.Scenarios == nil:
		return nil, errors.New("it is not the JSON report of a load test")
	case head.Version != Version:
		return nil, fmt.Errorf("it has version %d, and this apigenie reads version %d", head.Version, Version)
	}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, err
	}
	return r, r.check()
}

// check refuses what no run writes, since a verdict on it would mean nothing.
func (r *Result) check() error {
	if r.Shard != nil && (r.Shard.Index < 1 || r.Shard.Index > r.Shard.Count) || !isTime(r.Seconds) || !areAmounts(r.Generator.CPUSeconds) {
		return errors.New("its shard or its times are out of range")
	}
	if len(r.Scenarios) == 0 && !slices.ContainsFunc(r.Findings, Note.IsError) {
		return errors.New("it has no scenarios")
	}
	for _, v := range r.Thresholds {
		if _, err := ParseThreshold(v.Text); err != nil || v.Scenario < 0 || v.Scenario >= len(r.Scenarios) {
			return fmt.Errorf("%q is not a threshold of one of its scenarios", v.Text)
		}
	}
	for _, s := range r.Scenarios {
		if !s.isSound() {
			return fmt.Errorf("the figures of %q do not fit together", s.Name)
		}
	}
	for _, l := range r.Lag {
		if !l.Timeline.isSound() || l.Final != nil && (l.Max == nil || !areAmounts(*l.Final, *l.Max-*l.Final)) {
			return fmt.Errorf("the figures of the group %q do not fit together", l.Group)
		}
	}
	return nil
}

func areAmounts[T int64 | float64](numbers ...T) bool {
	return !slices.ContainsFunc(numbers, func(n T) bool { return n < 0 || n > 1<<56 })
}

func isTime(seconds float64) bool { return 0 <= seconds && seconds < 1<<28 }

func (c Counts) isSound() bool {
	return areAmounts(c.Iterations, c.Sent, c.Received, c.Bytes, c.Dropped, c.Failed-c.Dropped, c.Iterations-c.Failed)
}

func (t Timeline) isSound() bool {
	return len(t.Points) <= maxPoints && min(len(t.Points), 1) <= t.StepSeconds && t.StepSeconds < 1<<20 &&
		!slices.ContainsFunc(t.Points, func(p Point) bool { return !p.isSound() })
}

func (s Scenario) isSound() bool {
	sound, failed := s.Counts.isSound() && s.Timeline.isSound() && isTime(s.Seconds) && areAmounts(s.Rate, s.BytesPerSecond), s.Failed
	for _, f := range s.Failures {
		sound, failed = sound && areAmounts(f.Count), failed-f.Count
	}
	for counts := range maps.Values(s.Partitions) {
		sound = sound && areAmounts(counts...)
	}
	for m := range maps.Values(s.Metrics) {
		// A percentile is cut off at the maximum, which therefore has to be in the last bucket.
		sound = sound && areAmounts(m.Sum, m.Mean, m.Max) && m.Count == m.Histogram.CountUpTo(math.MaxInt64) && m.Histogram.Percentile(100) <= m.Max*1.002+0.001
	}
	return sound && failed == 0
}
