package measure

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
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

func (r *Result) check() error {
	sound := r.Shard == nil || 1 <= r.Shard.Index && r.Shard.Index <= r.Shard.Count
	fits := func(t Timeline) bool {
		return 0 <= t.StepSeconds && t.StepSeconds < 1<<20 && len(t.Points) <= maxPoints
	}
	for _, v := range r.Thresholds {
		_, err := ParseThreshold(v.Text)
		sound = sound && err == nil && 0 <= v.Scenario && v.Scenario < len(r.Scenarios)
	}
	for _, s := range r.Scenarios {
		sound = sound && fits(s.Timeline) && (s.Failed == 0 || len(s.Failures) > 0)
	}
	if !sound || slices.ContainsFunc(r.Lag, func(l Lag) bool { return !fits(l.Timeline) }) {
		return errors.New("its shard, thresholds, failures or timelines do not fit together")
	}
	return nil
}

// Merge makes one result of all the shards of a test, and judges it.
func Merge(shards []*Result) (*Result, error) {
	shards = slices.Clone(shards)
	slices.SortFunc(shards, func(a, b *Result) int { return a.Shard.Index - b.Shard.Index })
	first := shards[0]
	for i, shard := range shards {
		switch {
		case shard.Shard.Count != first.Shard.Count || !shard.isSameTest(first):
			return nil, errors.New("the shards are of different tests")
		case shard.Shard.Index <= i:
			return nil, fmt.Errorf("shard %d of %d is given twice", shard.Shard.Index, shard.Shard.Count)
		case shard.Shard.Index > i+1:
			return nil, fmt.Errorf("shard %d of %d is missing", i+1, shard.Shard.Count)
		case shard.Started.Sub(first.Started).Abs().Seconds() > min(shard.Seconds, first.Seconds):
			return nil, fmt.Errorf("shards 1 and %d did not run at the same time, so their rates do not add up", i+1)
		}
	}
	if len(shards) < first.Shard.Count {
		return nil, fmt.Errorf("shard %d of %d is missing", len(shards)+1, first.Shard.Count)
	}

	whole := *first // which is the one that watched the lag
	whole.Shard, whole.Findings, whole.Generator, whole.Scenarios = nil, []Note{}, Generator{}, slices.Clone(first.Scenarios)
	for i, s := range whole.Scenarios {
		whole.Scenarios[i] = Scenario{Name: s.Name, Line: s.Line, Method: s.Method, Shape: s.Shape, Reads: s.Reads}
	}
	whole.Started = slices.MinFunc(shards, func(a, b *Result) int { return a.Started.Compare(b.Started) }).Started
	for _, shard := range shards {
		later := shard.Started.Sub(whole.Started).Round(time.Millisecond).Seconds()
		for i, s := range shard.Scenarios {
			s.Seconds += later
			whole.Scenarios[i] = whole.Scenarios[i].plus(s, int(math.Round(later)))
		}
		for _, note := range shard.Findings {
			note.Message = fmt.Sprintf("shard %d: %s", shard.Shard.Index, note.Message)
			whole.Findings = append(whole.Findings, note)
		}
		whole.Seconds = max(whole.Seconds, later+shard.Seconds)
		whole.Generator = Generator{whole.Generator.CPUSeconds + shard.Generator.CPUSeconds, whole.Generator.Limited || shard.Generator.Limited}
	}
	whole.Judge()
	return &whole, nil
}

func (r *Result) isSameTest(other *Result) bool {
	return slices.EqualFunc(r.Scenarios, other.Scenarios, func(a, b Scenario) bool { return a.Name == b.Name && a.Shape == b.Shape }) &&
		slices.EqualFunc(r.Thresholds, other.Thresholds, func(a, b Verdict) bool { return a.Text == b.Text && a.Scenario == b.Scenario })
}
