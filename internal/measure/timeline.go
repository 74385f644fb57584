package measure

import (
	"maps"
	"slices"
	"time"
)

// maxPoints bounds a timeline, whose steps grow with the run.
const maxPoints = 300

// Timeline is a point for each step of a run, from its start. Like all the types of a result, it is never changed in
// place, so that copies are safe.
type Timeline struct {
	StepSeconds int     `json:"stepSeconds"`
	Points      []Point `json:"points"`
}

// Point is what happened in one step.
type Point struct {
	Counts
	Latencies map[string]Latencies `json:"latencies,omitempty"`
	// Lag is the highest that was seen, in a timeline of lag.
	Lag *int64 `json:"lag,omitempty"`
}

func (p Point) plus(other Point) Point {
	latencies := maps.Clone(other.Latencies)
	for name, own := range p.Latencies {
		if latencies == nil {
			latencies = map[string]Latencies{}
		}
		latencies[name] = own.plus(latencies[name])
	}
	if p.Lag == nil || other.Lag != nil && *other.Lag > *p.Lag {
		p.Lag = other.Lag
	}
	return Point{Counts: p.Counts.plus(other.Counts), Latencies: latencies, Lag: p.Lag}
}

func (t Timeline) with(at time.Duration, point Point) Timeline {
	return t.plus(Timeline{StepSeconds: 1, Points: []Point{point}}, int(max(at, 0)/time.Second))
}

// plus adds another timeline, which starts so many seconds later.
func (t Timeline) plus(other Timeline, later int) Timeline {
	sum := Timeline{StepSeconds: max(t.StepSeconds, other.StepSeconds, 1)}
	for max(len(t.Points)*t.StepSeconds, later+len(other.Points)*other.StepSeconds) > maxPoints*sum.StepSeconds {
		sum.StepSeconds *= 2
	}
	add := func(from Timeline, later int) {
		for i, point := range from.Points {
			at := (later + i*from.StepSeconds) / sum.StepSeconds
			if missing := at + 1 - len(sum.Points); missing > 0 {
				sum.Points = append(sum.Points, make([]Point, missing)...)
			}
			sum.Points[at] = sum.Points[at].plus(point)
		}
	}
	if sum.StepSeconds == t.StepSeconds {
		sum.Points = slices.Clone(t.Points)
	} else {
		add(t, 0)
	}
	add(other, later)
	return sum
}
