package regions

import (
	"context"
	"slices"
)

// Rig is a file that is ready for load: its stand-ins are listening, and all that its scenarios refer to has run.
type Rig struct {
	file *fileRun
	// Scenarios are the regions to repeat, but for those that were disabled.
	Scenarios []*Region
}

// SetUp runs what comes before a load test, and tells the sink of it. A session has only one rig.
func (s *Session) SetUp(ctx context.Context, plan *Plan) *Rig {
	s.coverage.forgetPlaces()
	rig := &Rig{file: s.newFileRun(plan)}
	rig.file.quiet, rig.file.rig = true, rig
	if rig.file.run(ctx); len(s.standIns)+len(s.applications) == 0 {
		s.invalid = nil // nobody will ask
	}
	return rig
}

// prepare takes the steps of a scenario that are not repeated.
func (r *Rig) prepare(ctx context.Context, region *Region) {
	f, result, began := r.file, region.newResult(), r.file.begin(region)
	f.scope.Enter(region.index)
	steps := slices.DeleteFunc(slices.Concat(region.once, region.each), func(s step) bool { return !s.setsUp })
	if !f.disabled.IsZero() || !region.disabled.IsZero() {
		return
	}
	if f.isOver(ctx) {
		return
	}
	if !f.take(ctx, region, steps, result) {
		f.report(result, began)
		return
	}
	for _, row := range region.Load.Rows {
		f.session.Secrets.LearnValue("", row)
	}
	r.Scenarios = append(r.Scenarios, region)
}

// TearDown ends the stand-ins.
func (r *Rig) TearDown(ctx context.Context) { r.file.endStandIns(ctx) }
