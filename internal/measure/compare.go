package measure

import "slices"

// Comparison sets a run's figures beside an earlier one's.
type Comparison struct {
	Baseline string   `json:"baseline"`
	Changes  []Change `json:"changes"`
	// Before is the earlier run.
	Before *Result `json:"-"`
}

// Change is one figure of both runs. It is nil in a run that does not have it.
type Change struct {
	Of     string   `json:"of"`
	Figure string   `json:"figure"`
	Before *float64 `json:"before"`
	After  *float64 `json:"after"`
}

// Compare pairs scenarios by name, and lag by group.
func Compare(baseline string, before, after *Result) *Comparison {
	c := &Comparison{Baseline: baseline, Before: before}
	for _, r := range []*Result{after, before} {
		note := func(of, figure string, n float64) {
			side := func(change *Change) **float64 {
				if r == after {
					return &change.After
				}
				return &change.Before
			}
			i := slices.IndexFunc(c.Changes, func(other Change) bool { return other.Of == of && other.Figure == figure && *side(&other) == nil })
			if i < 0 {
				i, c.Changes = len(c.Changes), append(c.Changes, Change{Of: of, Figure: figure})
			}
			*side(&c.Changes[i]) = &n
		}
		for _, s := range r.Scenarios {
			note(s.Name, "rate", s.Rate)
			note(s.Name, "failed", float64(s.Failed))
			for _, name := range Timings {
				if m, ok := s.Metrics[name]; ok {
					note(s.Name, name+" p50", m.P50)
					note(s.Name, name+" p99", m.P99)
					note(s.Name, name+" max", m.Max)
				}
			}
		}
		for _, l := range r.Lag {
			if l.Max != nil && l.Final != nil {
				note(l.Group, "lag max", float64(*l.Max))
				note(l.Group, "lag final", float64(*l.Final))
			}
		}
	}
	return c
}
