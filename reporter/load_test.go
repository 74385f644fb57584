package reporter

import (
	"strings"
	"testing"
	"time"

	"apigenie/internal/measure"
)

func TestFailuresShowOnANarrowTerminal(t *testing.T) {
	var out strings.Builder
	s := measure.Scenario{
		Name: strings.Repeat("long", 30), Failed: 7, Failures: []measure.Failure{{Code: "http.status"}},
		Timeline: measure.Timeline{StepSeconds: 1, Points: make([]measure.Point, 1)},
	}
	(&Console{Out: &out, Width: 60}).LoadProgress(&measure.Result{Started: time.Now(), Scenarios: []measure.Scenario{s}}, time.Hour)
	if !strings.Contains(out.String(), "7 failed (http.status)") {
		t.Errorf("%q", out.String())
	}
}
