package regions

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/parser"
)

// maxSuggestions keeps a file that is full of mistakes from comparing every name with every other.
const maxSuggestions = 100

// needs is what a template's value depends on, through all the variables that it uses.
type needs struct {
	record    diag.Span // where {{record}} is used, if it is
	uuid      bool      // a random UUID, whose form is known
	dynamic   bool
	assigned  bool // a script, a loop or a data row may give it another value than it has now
	responses []*Region
}

// varies reports whether the value is unknown before the file runs.
func (n needs) varies() bool { return n.uuid || n.isUnknown() }

// shifts reports whether it may differ from one iteration of a load test to the next.
func (n needs) shifts() bool { return n.uuid || n.dynamic || n.assigned }

// isUnknown reports whether even its form is.
func (n needs) isUnknown() bool {
	return !n.record.IsZero() || n.dynamic || n.assigned || len(n.responses) > 0
}

func (n *needs) add(other needs) {
	n.uuid, n.assigned = n.uuid || other.uuid, n.assigned || other.assigned
	n.record, n.dynamic = cmp.Or(n.record, other.record), n.dynamic || other.dynamic
	for _, region := range other.responses {
		if !slices.Contains(n.responses, region) {
			n.responses = append(n.responses, region)
		}
	}
}

// secretUse is a value that a region uses as a credential.
type secretUse struct {
	reference *expr.Reference
	region    int
}

// define compiles a region's variables, and notes its name.
func (c *compilation) define(u *unit) {
	for _, name := range slices.Compact([]string{u.region.Name, u.tree.Title.Text()}) {
		if name != "" && !u.isSetup() {
			c.named[name] = append(c.named[name], u)
		}
	}
	for _, v := range u.tree.Variables {
		template, findings := expr.Compile(expr.Plain, "", v.Value)
		c.report(findings...)
		d := &expr.Definition{Name: v.Name.Text(), Template: template, Lazy: v.Lazy, Region: u.region.index}
		c.plan.variables.File[d.Name] = append(c.plan.variables.File[d.Name], d)
		if literal, ok := template.Literal(); ok {
			c.Secrets.Learn(d.Name, literal)
			c.Secrets.LearnText(literal)
		} else if !d.Lazy {
			u.definitions = append(u.definitions, d)
		}
	}
}

// template compiles text for the present region. HasRecord is whether {{record}} has a value there.
func (c *compilation) template(text diag.Span, hasRecord bool) *expr.Template {
	t, findings := expr.Compile(expr.Plain, "", text)
	c.report(findings...)
	c.check(t, hasRecord)
	return t
}

// check reports the names in a template that can have no value.
func (c *compilation) check(t *expr.Template, hasRecord bool) needs {
	n := c.needsOf(t, c.region.index, nil)
	for p := range t.EachPlaceholder {
		if c.placeholders = append(c.placeholders, p); p.Reference != nil && secret.IsName(labelOf(p)) {
			c.awaitSecret(secretUse{p.Reference, c.region.index}, c.needsOfReference(p.Reference, c.region.index, nil))
		}
	}
	if !n.record.IsZero() && !hasRecord {
		c.report(diag.Errorf("variable.undefined", "there is no {{record}} here").At(n.record).
			WithHint("it is the record that a @respond region answers, or that released a === wait-for-server"))
	}
	return n
}

// secret marks a template as a credential. What it takes from a response is masked from the moment that response
// arrives, before anything has shown it.
func (c *compilation) secret(t *expr.Template, region int) {
	for _, r := range t.References() {
		c.learnPresent(r, region)
		c.awaitSecret(secretUse{r, region}, c.needsOfReference(r, region, nil))
	}
	for _, r := range t.Mentions() {
		c.mayBeScripted(secretUse{r, region})
	}
	c.trial.Enter(c.region.index)
}

func (c *compilation) learnPresent(r *expr.Reference, region int) {
	c.trial.Enter(region)
	if text, ok := c.trial.Peek(r, region); ok {
		c.Secrets.Add(text)
	}
}

// learnUnsent keeps a credential secret while the region that sends it is disabled.
func (c *compilation) learnUnsent(request *parser.Request) {
	for _, header := range request.Headers {
		if secret.IsName(header.Name.Text()) && !header.Value.IsZero() {
			t, _ := expr.Compile(expr.Plain, "", header.Value)
			for _, r := range t.References() {
				c.learnPresent(r, c.region.index)
			}
		}
	}
}

// awaitSecret has a credential masked as soon as a response or a script gives it its value.
func (c *compilation) awaitSecret(use secretUse, n needs) {
	if n.assigned {
		c.mayBeScripted(use)
	}
	for _, source := range n.responses {
		c.plan.secretsIn[source] = append(c.plan.secretsIn[source], use)
	}
}

func (c *compilation) needsOf(t *expr.Template, region int, within []*expr.Definition) needs {
	var n needs
	if _, isLiteral := t.Literal(); isLiteral {
		return n
	}
	c.report(t.Missing(&c.plan.variables.Project)...)
	c.checkQuestions(t, region, within)
	for p := range t.EachPlaceholder {
		switch p.Function() {
		case "$uuid":
			n.uuid = true
		case "", "$null", "$hex", "$int32", "$int64", "$double":
		default:
			n.dynamic = true
		}
		if p.Reference != nil {
			n.add(c.needsOfReference(p.Reference, region, within))
		} else if code := p.Code(); !code.IsZero() {
			c.compileExpression(code)
			n.assigned = true
		}
	}
	return n
}

func (c *compilation) needsOfReference(r *expr.Reference, region int, within []*expr.Definition) needs {
	variables := c.plan.variables
	for _, name := range []string{r.Whole, r.Root} {
		if c.local[name] || c.always[name] {
			return needs{assigned: true}
		}
		if _, ok := variables.Overrides[name]; ok {
			return needs{}
		}
		if d := variables.Lookup(name, region, within); d != nil {
			if name != r.Whole {
				d, _ = r.Narrow(d)
			}
			if unusable := d.Unavailable(); unusable != nil || slices.Contains(within, d) {
				c.report(cmp.Or(unusable, expr.Circular(d.Name, within)).At(r.Span))
				return needs{dynamic: true}
			}
			if len(within) > 0 {
				if overgrown := within[0].Overgrown(len(within)); overgrown != nil {
					c.report(overgrown.At(within[0].Template.Span))
					return needs{dynamic: true}
				}
			}
			n := c.needsOfDefinition(d, region, within)
			n.assigned = n.assigned || c.mentioned[name]
			return n
		}
	}
	source, others := c.responseFor(r.Root), c.named[r.Root]
	switch {
	case source != nil && source == c.supplied[expr.LastName] && r.Root == "response" && len(within) > 0:
		return needs{responses: []*Region{c.units[region].region}} // a variable below a request takes that one's
	case source != nil:
		return needs{responses: []*Region{source}}
	case r.Root == expr.RecordName:
		return needs{record: r.Span}
	case c.mentioned[r.Root] || len(others) == 0 && expr.Circular(r.Root, within) == nil && (c.scripted || c.setsGlobals):
		return needs{assigned: true}
	}
	// Most templates are looked at twice in a row.
	if own := c.plan.Findings[c.before:]; len(own) == 0 || own[len(own)-1].Span != r.Span {
		c.report(c.undefined(r.Root, within).At(r.Span))
	}
	return needs{dynamic: true}
}

// undefined tells why a name has no value in the present region.
func (c *compilation) undefined(name string, within []*expr.Definition) *diag.Finding {
	const code = "variable.undefined"
	variables, others := c.plan.variables, c.named[name]
	switch ring := expr.Circular(name, within); {
	case len(others) > 0 && others[0].region.StandIn:
		return diag.Errorf(code, "%s is a stand-in, which has no response until the file ends", name).WithHint("read its records with a region of their own")
	case len(others) > 0:
		early := diag.Errorf(code, "%s has no response yet", name).
			WithHint("the region on line %d has to run before this one, as it does with # @ref %s", others[0].region.Line, name)
		if other := others[0]; !other.inTurn && other.file == c.plan.File && other.region.index < c.region.index {
			early.Hint += ", or with --name " + name
		}
		return early
	case ring != nil:
		return ring
	}
	undefined := diag.Errorf(code, "%s is not defined", name)
	if environments := variables.DefinedIn[name]; len(environments) > 0 {
		return undefined.WithHint("pass --env with an environment that defines it: %s", strings.Join(environments, ", "))
	}
	if _, known := c.meant[name]; !known && len(c.meant) < maxSuggestions {
		c.meant[name] = diag.Nearest(name, slices.Concat(sortedKeys(c.local), sortedKeys(variables.File), sortedKeys(variables.Overrides), sortedKeys(variables.Environment), sortedKeys(c.earlier), builtinFor(name)))
	}
	if meant := c.meant[name]; meant != "" {
		return undefined.Correcting(name, meant)
	}
	return undefined.WithHint("write @%s = … above, or pass --var %[1]s=…", name)
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func (c *compilation) needsOfDefinition(d *expr.Definition, region int, within []*expr.Definition) needs {
	if known, ok := c.needs[d]; ok {
		return known
	}
	if !d.Lazy {
		region = d.Region
	}
	n := c.needsOf(d.Template, region, append(within, d))
	if c.needs[d] = n; c.region.StandIn && !d.Lazy {
		c.plan.shared = append(c.plan.shared, d)
	}
	if secret.IsName(d.Name) {
		for _, r := range d.Template.References() {
			c.awaitSecret(secretUse{r, region}, n)
		}
	}
	return n
}

// builtinFor finds the dynamic variable that a name is, but for its $.
func builtinFor(name string) []string {
	if slices.ContainsFunc(expr.Functions, func(f expr.Function) bool { return slices.Contains(f.Names, "$"+name) }) {
		return []string{"$" + name}
	}
	return nil
}
