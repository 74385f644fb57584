package regions

import (
	"cmp"
	"context"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/parser"
)

// flow says whether and how often a region runs, and what is done around its request.
type flow struct {
	disabled   diag.Span // a @disabled without a condition
	referenced bool      // it may run out of its turn
	repeats    bool
	unlogged   bool
	loop       *loop
	polling    *polling
	// Steps are taken in the order in which they are written: once, before each pass of the loop, and after each response.
	once, each, after []step
}

// step is a directive, variable or script that has an effect at its place in a region.
type step struct {
	at diag.Span
	// leads is whether it comes before all others, wherever it is written.
	leads bool
	// setsUp is whether a load test takes it once, and not in each iteration.
	setsUp, runsRegion bool
	do                 func(ctx context.Context, f *fileRun, result *event.Result) error
}

func (c *compilation) compileFlow(u *unit, written directives) {
	region, request := c.region, u.tree.Request
	region.unlogged, c.local = len(written["no-log"]) > 0, map[string]bool{}
	var steps []step
	for _, r := range u.refs {
		s := c.compileRef(r)
		if r.required {
			s.at = c.aboveRequest(s.at)
		}
		for _, o := range r.overrides {
			if given, _ := expr.Compile(expr.Plain, "", o.text); c.isReceived(given) {
				c.noteDerivations(o.name) // it may be a credential, which its response has shown by then
			}
		}
		steps = append(steps, s)
	}
	for _, d := range written["prompt"] {
		steps = append(steps, c.compilePrompt(d))
	}
	for i, script := range u.tree.Scripts {
		if !script.After {
			steps = append(steps, step{at: script.Span, do: func(_ context.Context, f *fileRun, result *event.Result) error {
				return f.runScript(region, i, result)
			}})
		}
	}
	c.supplyScripts(u.tree.Scripts)
	for _, d := range u.definitions {
		steps = append(steps, step{at: d.Template.Span, setsUp: true, do: func(_ context.Context, f *fileRun, _ *event.Result) error {
			return f.scope.Pin(d)
		}})
	}
	region.loop = c.compileLoop(written)
	for _, d := range written["sleep"] {
		steps = append(steps, c.compileSleep(d.Value))
	}
	for _, d := range written["note"] {
		steps = append(steps, c.compileNote(d))
	}
	for _, d := range written["disabled"] {
		steps = append(steps, c.compileCondition(d, u))
	}
	for _, name := range []string{"ref", "forceRef", "run", "import", "disabled", "loop", "data"} {
		if all := written[name]; len(all) > len(u.written(name)) {
			c.report(diag.Errorf("directive.misplaced", "@%s means nothing in a body", name).At(all[len(all)-1].Span).WithHint("move it above the request line"))
		}
	}
	region.polling = c.compilePoll(u.tree, written.value("poll"))

	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.place(), b.place()) })
	for _, s := range steps {
		switch {
		case request != nil && s.place() > request.Line.Start:
			region.after = append(region.after, s)
		case region.loop != nil && s.place() > region.loop.at.Start:
			region.each = append(region.each, s)
		default:
			region.once = append(region.once, s)
		}
	}
}

func (s step) place() int {
	if s.leads {
		return -1
	}
	return s.at.Start
}

// take stops at a step that keeps the region from being sent, and reports whether none did.
func (f *fileRun) take(ctx context.Context, region *Region, steps []step, result *event.Result) bool {
	for _, s := range steps {
		if err := s.do(ctx, f, result); err != nil {
			abort(ctx, result, diag.From(err, "region.failed").At(s.at), region)
		}
		if result.Status == event.Skipped || result.Status == event.Errored {
			return false
		}
	}
	return true
}

func (c *compilation) operand(text diag.Span) *expr.Template {
	t, findings := expr.CompileOperand(text)
	c.report(findings...)
	c.check(t, false)
	return t
}

// compileCondition is @disabled with an expression. Above all regions, it is about the whole file.
func (c *compilation) compileCondition(d parser.Directive, u *unit) step {
	condition := c.operand(d.Value)
	wholeFile := u.isSetup() && u.file == c.plan.File && u.tree == u.file.Regions[0]
	return step{at: c.aboveRequest(d.Span), setsUp: c.region.loop == nil, do: func(_ context.Context, f *fileRun, result *event.Result) error {
		v, err := condition.Value(f.scope)
		if err == nil && expr.IsTrue(v) {
			if result.Skip(disabled(d.Span)); wholeFile {
				f.disabled = d.Span
			}
		}
		return err
	}}
}

// aboveRequest is the place of a directive that is of no use once the request has been sent.
func (c *compilation) aboveRequest(at diag.Span) diag.Span {
	if c.region.Method != "" && at.Start > c.region.span.Start {
		return c.region.span
	}
	return at
}

func disabled(at diag.Span) *diag.Finding {
	return diag.Errorf("region.disabled", "it is disabled").At(at)
}

func (c *compilation) compileSleep(text diag.Span) step {
	length := expr.Constant(text.Text(), text)
	if _, err := ParseDuration(text.Text()); err != nil {
		length = c.operand(text)
	}
	return step{at: text, do: func(ctx context.Context, f *fileRun, _ *event.Result) error {
		v, err := length.Value(f.scope)
		if err != nil {
			return err
		}
		d, err := ParseDuration(value.Text(v))
		if err != nil {
			return err
		}
		f.status("sleeping for " + formatDuration(d))
		return sleep(ctx, d)
	}}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
