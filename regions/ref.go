package regions

import (
	"context"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/parser"
)

// ref is a region that runs because of a @ref, a @forceRef or a run line.
type ref struct {
	line   parser.Directive
	target *unit
	// again is whether it runs even if it has run, and required whether the region that asks depends on it.
	again, required bool
	overrides       []override
}

// override is one of the variables in run #name (@a=1, @b=2).
type override struct {
	name string
	text diag.Span
}

func cutOverrides(line diag.Span) (target diag.Span, overrides []override) {
	at := strings.Index(line.Text(), "(@")
	if at < 0 || !strings.HasSuffix(line.Text(), ")") {
		return line, nil
	}
	for rest := line.Slice(at+len("(@"), len(line.Text())-len(")")); ; {
		end := strings.Index(strings.ReplaceAll(rest.Text(), ", @", ",@ ")+",@", ",@")
		name, _, _ := strings.Cut(rest.Text()[:end], "=")
		overrides = append(overrides, override{strings.TrimSpace(name), rest.Slice(min(len(name)+1, end), end).Trim()})
		if end == len(rest.Text()) {
			return line.Slice(0, at).Trim(), overrides
		}
		rest = rest.From(end + len(",")).Trim().From(len("@"))
	}
}

// link finds the regions that may run: those that have their turn, and all that they refer to.
func (c *compilation) link() {
	var path []*unit
	var visit func(u *unit)
	visit = func(u *unit) {
		if u.needed {
			return
		}
		u.needed, path = true, append(path, u)
		if u.region.disabled.IsZero() {
			c.findRefs(u)
		}
		u.refs = slices.DeleteFunc(u.refs, func(r *ref) bool {
			if start := slices.Index(path, r.target); start >= 0 {
				c.report(ring(append(slices.Clone(path[start:]), r.target)).At(r.line.Value))
				return true
			}
			r.target.region.referenced = true
			visit(r.target)
			return false
		})
		path = path[:len(path)-1]
	}
	for _, u := range c.units {
		if u.inTurn {
			visit(u)
		}
	}
}

func ring(units []*unit) *diag.Finding {
	var names []string
	for _, u := range units {
		names = append(names, u.region.label())
	}
	return diag.Errorf("ref.circular", "%s needs itself: %s", names[0], strings.Join(names, " → ")).WithHint("remove one of the references")
}

func (c *compilation) findRefs(u *unit) {
	for _, kind := range []string{"ref", "forceRef", "run"} {
		for _, d := range u.written(kind) {
			name, overrides := cutOverrides(d.Value)
			targets, isFile := u.files[d.Span]
			if !isFile && name.Text() != "" {
				targets = c.findRegion(name, u)
			}
			for _, target := range targets {
				if isFile && target.isSetup() {
					continue
				}
				u.refs = append(u.refs, &ref{line: d, target: target, again: kind != "ref", required: kind != "run", overrides: overrides})
				for _, o := range overrides {
					c.always[o.name] = true
				}
			}
		}
	}
}

// nearestUnit prefers the nearest above in the same file, then the first below, and only then another file's.
func nearestUnit(candidates []*unit, from *unit) (best *unit) {
	for _, u := range candidates {
		if best == nil || best.file != from.file || u.file == from.file && u.region.index < from.region.index {
			best = u
		}
	}
	return best
}

func (c *compilation) findRegion(written diag.Span, from *unit) []*unit {
	name := strings.TrimSpace(strings.TrimPrefix(written.Text(), "#"))
	best := nearestUnit(c.named[name], from)
	if best == nil {
		c.report(diag.Errorf("region.unknown", "no region is called %q", name).At(written).
			WithHint("a region's name is its @name, or its ### title; one in another file needs an @import").Suggesting(name, sortedKeys(c.named)))
		return nil
	}
	return []*unit{best}
}

// compileRef returns the step that runs a region for the present one.
func (c *compilation) compileRef(r *ref) step {
	c.supplyThrough(r.target)
	values := map[string]*expr.Template{}
	for _, o := range r.overrides {
		values[o.name] = c.template(o.text, false)
		if literal, ok := values[o.name].Literal(); ok {
			c.Secrets.Learn(o.name, literal)
		}
	}
	target := r.target.region
	return step{at: r.line.Span, leads: !r.again, setsUp: !r.again, runsRegion: true, do: func(ctx context.Context, f *fileRun, result *event.Result) error {
		status, hasRun := f.statuses[target]
		if !hasRun && !r.again && f.witness.recalls(r.target) {
			status, f.statuses[target] = event.Passed, event.Passed
		} else if !hasRun || r.again {
			given := map[string]any{}
			for name, template := range values {
				var err error
				if given[name], err = template.Text(f.scope); err != nil {
					return err
				}
			}
			status = f.runRegion(ctx, target, given)
		}
		if r.required && status != event.Passed {
			what := map[bool]string{true: "was skipped", false: "did not pass"}[status == event.Skipped]
			result.Skip(diag.Errorf("ref.failed", "not sent, because %s %s", target.label(), what).At(r.line.Value))
		}
		return nil
	}}
}

func (r *Region) label() string {
	if r.Name != "" {
		return r.Name
	}
	return "the region at " + r.span.String()
}
