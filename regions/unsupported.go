package regions

import (
	"slices"

	"apigenie/internal/diag"
)

// setAside reports whether all that is wrong with the present region is that it needs what apigenie lacks. That is no
// mistake in another tool's file, so the region fails in its turn, and the others run.
func (c *compilation) setAside(u *unit) bool {
	found, within := c.plan.Findings[c.before:], u.tree.Span
	isMistake := func(f *diag.Finding) bool {
		isOwn := f.Span.Source == within.Source && within.Start <= f.Span.Start && f.Span.Start < within.End
		return f.Severity == diag.Error && (f.Code != "feature.unsupported" || !isOwn)
	}
	if u.region.Method == "KAFKA" || u.region.StandIn || !found.HasErrors() || slices.ContainsFunc(found, isMistake) {
		return false
	}
	u.region.lacks = slices.DeleteFunc(slices.Clone(found), func(f *diag.Finding) bool { return f.Severity != diag.Error })
	c.plan.Unsupported.Add(u.region.lacks...)
	return true
}
