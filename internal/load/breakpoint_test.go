package load

import (
	"math"
	"testing"

	"apigenie/internal/measure"
)

func TestOneFailureIsNotTheLimit(t *testing.T) {
	steps := []measure.Step{{Rate: 200}, {Rate: 100, Passed: true}, {Rate: 194, Passed: true}}
	if isSettled(steps) || !isSettled(append(steps, measure.Step{Rate: 200})) {
		t.Error("the search must end once 200 has failed twice, and not before")
	}
	if held, failed, _ := bounds(append(steps, measure.Step{Rate: 200, Passed: true})); held != 200 || !math.IsInf(failed, 1) {
		t.Errorf("after 200 has held, the bounds are %g and %g", held, failed)
	}
}
