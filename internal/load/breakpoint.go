package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
	"apigenie/internal/wire"
)

const (
	// precision is how near the rate that held and the one that did not have to be.
	precision = 1.04
	maxSteps  = 32
	// A system is at rest once it has done nothing for quiet, or no group has any lag. It gets restLimit for that.
	quiet     = 1500 * time.Millisecond
	restLimit = 5 * time.Minute
)

// FindBreakpoint runs the test at constant rates for a time each, doubling the load until it fails and then halving the
// gap. Every scenario with a rate keeps its share; the first one's is the rate that is reported. The result is that of
// the highest rate that held, or else of the last that was tried.
func (t *Test) FindBreakpoint(ctx context.Context, length time.Duration, stepped func(measure.Step)) *measure.Result {
	written := t.Shapes
	first := written[slices.IndexFunc(written, func(s measure.Shape) bool { return s.Peak(measure.Arrivals) > 0 })].Peak(measure.Arrivals)
	var best, last, failing *measure.Result
	var steps []measure.Step
	held, failed := 0.0, math.Inf(1)
	for rate := first; len(steps) < maxSteps && !isSettled(steps) && (last == nil || rate*length.Seconds() >= 1); {
		if last != nil && !t.rest(ctx) {
			break
		}
		t.Shapes = scaled(written, rate/first, length)
		last, t.StartAt = t.Run(ctx), time.Time{}
		if slices.ContainsFunc(last.Findings, func(n measure.Note) bool { return n.IsError() && n.Code != "load.aborted" }) {
			best = nil // it says nothing of the rate
			break
		}
		if steps = append(steps, measure.Step{Rate: rate, Passed: last.Passed, Reason: last.Breach()}); last.Passed {
			best = last
		} else {
			failing = last
		}
		held, failed, _ = bounds(steps)
		stepped(steps[len(steps)-1])
		rate, _ = strconv.ParseFloat(measure.Figure(min(2*rate, (held+failed)/2)), 64) // the rate that is shown is the one tried
		if failed <= held*precision {
			rate = failed
		}
	}
	if best == nil {
		best = last
	}
	note := func(f *diag.Finding) { best.Findings = append(best.Findings, measure.NoteOf(f)) }
	switch {
	case held == 0 || best == last && !last.Passed:
	case !isSettled(steps):
		note(diag.Errorf("load.unsettled", "the search ended early, so the breakpoint may be higher"))
	case failing.Generator.Limited:
		note(diag.Errorf(codeGenerator, "the generator was the limit at %s/s, so the system may take more", measure.Figure(failed)).WithSeverity(diag.Warning))
	}
	if len(steps) > 0 {
		best.Breakpoint = &measure.Breakpoint{Rate: held, Steps: steps}
	}
	best.Judge()
	return best
}

// bounds returns the highest rate that held, and the lowest above it that did not, with how often that has failed.
func bounds(steps []measure.Step) (held, failed float64, times int) {
	failed = math.Inf(1)
	for _, step := range steps {
		if step.Passed {
			held = max(held, step.Rate)
		}
	}
	for _, step := range steps {
		if held < step.Rate && step.Rate < failed {
			failed, times = step.Rate, 0
		}
		if step.Rate == failed {
			times++
		}
	}
	return held, failed, times
}

// isSettled wants the limit to have failed twice, so that one hiccup is not taken for it.
func isSettled(steps []measure.Step) bool {
	held, failed, times := bounds(steps)
	return failed <= held*precision && times > 1
}

func scaled(shapes []measure.Shape, factor float64, length time.Duration) []measure.Shape {
	steps := make([]measure.Shape, len(shapes))
	for i, shape := range shapes {
		if rate := shape.Peak(measure.Arrivals) * factor; rate > 0 {
			steps[i] = measure.Shape{{From: rate, To: rate, Length: length}}
		} else {
			steps[i] = shape.Stretched(length)
		}
	}
	return steps
}

// rest waits for the system to work off the last step, which would otherwise be held against the next.
func (t *Test) rest(ctx context.Context) bool {
	before, changed := "", time.Now()
	for began := changed; time.Since(began) < restLimit; {
		now, patience, caughtUp := "", quiet, len(t.answers) > 0
		for _, watch := range t.answers {
			if watch.Group == "" {
				ends, _ := watch.Conn.Mark(ctx, watch.Topics, wire.From{})
				now, caughtUp = now+fmt.Sprint(ends), false
				continue
			}
			positions, _ := look(ctx, watch)
			if now += fmt.Sprint(positions); slices.ContainsFunc(positions, func(p position) bool { return p.Final > 0 }) {
				patience, caughtUp = commitInterval, false
			}
		}
		if now != before {
			before, changed = now, time.Now()
		}
		if caughtUp || time.Since(changed) > patience || !pause(ctx, lagInterval) {
			return ctx.Err() == nil
		}
	}
	return false
}
