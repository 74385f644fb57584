package measure

import (
	"slices"
	"time"

	"apigenie/internal/diag"
)

// Verdict is how a threshold came out. Actual is nil if there were no samples, which fails it.
type Verdict struct {
	Text     string   `json:"text"`
	Actual   *float64 `json:"actual"`
	Passed   bool     `json:"passed"`
	Scenario int      `json:"scenario"`
	Line     int      `json:"line"`
	// Deferred is whether it waits for all the shards.
	Deferred bool `json:"deferred,omitempty"`
}

// Unit is that of Actual.
func (v Verdict) Unit() string {
	switch t, _ := ParseThreshold(v.Text); {
	case t.Percent:
		return "%"
	case t.Metric == "rate":
		return "/s"
	case slices.Contains(Timings[:], t.Metric) && t.Statistic != "count":
		return " ms"
	}
	return ""
}

// Outcome is Actual, for a person.
func (v Verdict) Outcome() string {
	switch {
	case v.Deferred:
		return "left for apigenie report"
	case v.Actual == nil:
		return "no samples"
	}
	return Figure(*v.Actual) + v.Unit()
}

// Judge gives each threshold its verdict, and the result its own.
func (r *Result) Judge() {
	r.Thresholds = slices.Clone(r.Thresholds)
	r.Passed = len(r.Scenarios) > 0 && !slices.ContainsFunc(r.Findings, Note.IsError)
	for i := range r.Thresholds {
		v := &r.Thresholds[i]
		t, err := ParseThreshold(v.Text)
		v.Actual, v.Passed, v.Deferred = nil, false, t.needsAllShards(r, v.Scenario)
		if actual, ok := t.actual(r, v.Scenario); ok && err == nil && !v.Deferred {
			v.Actual, v.Passed = &actual, t.holds(actual)
		}
		r.Passed = r.Passed && (v.Passed || v.Deferred)
	}
	for i := range r.Scenarios {
		r.Passed = r.Passed && r.Unallowed(i) == 0
	}
}

// Unmet says what is wrong with the totals of a whole scenario, or is nil. No threshold allows it.
func (s Scenario) Unmet() *diag.Finding {
	switch e := s.Expects; {
	case e != nil && s.Received < e.Count:
		return diag.Errorf("expect.timeout", "%s expected %s in all, and got %d", s.Name, diag.Count(int(e.Count), "record"), s.Received)
	case e != nil && e.Exactly && s.Received-s.Failed > e.Count: // each shard fails only what it alone has too many
		return diag.Errorf("expect.unexpected", "%s expected exactly %s in all, and got %d", s.Name, diag.Count(int(e.Count), "record"), s.Received)
	case s.Iterations > 0 || e != nil && e.Exactly:
		return nil
	case s.Reads:
		return diag.Errorf("load.empty", "%s read nothing", s.Name).WithHint("it starts at the end of its topics, unless it says # @from earliest")
	}
	return diag.Errorf("load.empty", "%s had no iterations", s.Name)
}

// IsError reports whether the note fails the run.
func (n Note) IsError() bool { return n.Severity == diag.Error.String() }

// Unallowed counts a scenario's failures that no threshold is about.
func (r *Result) Unallowed(scenario int) int64 {
	count := r.Scenarios[scenario].Failed
	for _, v := range r.Thresholds {
		switch t, _ := ParseThreshold(v.Text); {
		case v.Scenario != scenario:
		case t.Metric == "failed":
			return 0
		case t.Metric == "dropped":
			count = r.Scenarios[scenario].Failed - r.Scenarios[scenario].Dropped
		}
	}
	return count
}

// Breach says what is wrong with a result that has been judged, or is "".
func (r *Result) Breach() string {
	return r.breach(func(Verdict) bool { return true }, true)
}

// EarlyBreach says what stops a run that is under way, or is "". With bail, whatever can be known to be broken does.
func (r *Result) EarlyBreach(elapsed time.Duration, bail bool) string {
	return r.breach(func(v Verdict) bool {
		t, _ := ParseThreshold(v.Text)
		return v.Actual != nil && t.isEarly() && (t.Aborts || bail) && elapsed >= t.After
	}, bail)
}

func (r *Result) breach(counts func(Verdict) bool, withFailures bool) string {
	for _, v := range r.Thresholds {
		if !v.Passed && !v.Deferred && counts(v) {
			return v.Text + ": " + v.Outcome()
		}
	}
	for i, s := range r.Scenarios {
		if withFailures && r.Unallowed(i) > 0 {
			return diag.Count(int(r.Unallowed(i)), "failure") + ", such as " + s.Failures[0].Code
		}
	}
	return ""
}
