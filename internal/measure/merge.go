package measure

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Merge makes one result of all the shards of a test, and judges it.
func Merge(shards []*Result) (*Result, error) {
	shards = slices.Clone(shards)
	slices.SortFunc(shards, func(a, b *Result) int { return a.Shard.Index - b.Shard.Index })
	first := shards[0]
	for i, shard := range shards {
		switch {
		case len(shard.Scenarios) == 0:
			return nil, fmt.Errorf("shard %d of %d made no load", shard.Shard.Index, shard.Shard.Count)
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
		whole.Scenarios[i] = Scenario{Name: s.Name, Line: s.Line, Method: s.Method, Shape: s.Shape, Reads: s.Reads, Expects: s.Expects}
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
	for _, s := range whole.Scenarios {
		if f := s.Unmet(); f != nil {
			note := NoteOf(f)
			note.File, note.Line = whole.File, s.Line
			whole.Findings = append(whole.Findings, note)
		}
	}
	whole.Judge()
	return &whole, nil
}

func (r *Result) isSameTest(other *Result) bool {
	return slices.EqualFunc(r.Scenarios, other.Scenarios, func(a, b Scenario) bool { return a.Name == b.Name && a.Shape == b.Shape }) &&
		slices.EqualFunc(r.Thresholds, other.Thresholds, func(a, b Verdict) bool { return a.Text == b.Text && a.Scenario == b.Scenario })
}
