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

// needsKey holds the region too, since what is defined depends on where a variable is used.
type needsKey struct {
	definition *expr.Definition
	region     int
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
	for _, p := range t.Placeholders() {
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
	c.report(t.Missing(&c.plan.variables.Project)...)
	c.checkQuestions(t, region, within)
	for _, name := range t.Functions() {
		switch name {
		case "$uuid":
			n.uuid = true
		case "$null", "$hex", "$int32", "$int64", "$double":
		default:
			n.dynamic = true
		}
	}
	for _, code := range t.Expressions() {
		c.compileExpression(code)
		n.assigned = true
	}
	for _, r := range t.References() {
		n.add(c.needsOfReference(r, region, within))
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
	undefined := diag.Errorf("variable.undefined", "%s is not defined", r.Root).At(r.Span)
	switch ring := expr.Circular(r.Root, within); {
	case source != nil && source == c.supplied[expr.LastName] && r.Root == "response" && len(within) > 0:
		return needs{responses: []*Region{c.units[region].region}} // a variable below a request takes that one's
	case source != nil:
		return needs{responses: []*Region{source}}
	case r.Root == expr.RecordName:
		return needs{record: r.Span}
	case c.mentioned[r.Root] || len(others) == 0 && ring == nil && (c.scripted || c.setsGlobals):
		return needs{assigned: true}
	case len(others) > 0 && others[0].region.StandIn:
		undefined.Message, undefined.Hint = r.Root+" is a stand-in, which has no response until the file ends", "read its records with a region of their own"
	case len(others) > 0:
		undefined.Message = r.Root + " has no response yet"
		undefined.WithHint("the region on line %d has to run before this one, as it does with # @ref %s", others[0].region.Line, r.Root)
		if other := others[0]; !other.inTurn && other.file == c.plan.File && other.region.index < c.region.index {
			undefined.Hint += ", or with --name " + r.Root
		}
	case ring != nil:
		undefined = ring.At(r.Span)
	case len(variables.DefinedIn[r.Root]) > 0:
		undefined.WithHint("pass --env with an environment that defines it: %s", strings.Join(variables.DefinedIn[r.Root], ", "))
	default:
		if undefined.WithHint("write @%s = … above, or pass --var %[1]s=…", r.Root); len(c.plan.Findings) < maxSuggestions {
			undefined.Suggesting(r.Root, slices.Concat(sortedKeys(variables.File), sortedKeys(variables.Overrides), sortedKeys(variables.Environment), sortedKeys(c.earlier)))
		}
	}
	c.report(undefined)
	return needs{dynamic: true}
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func (c *compilation) needsOfDefinition(d *expr.Definition, region int, within []*expr.Definition) needs {
	key := needsKey{d, c.region.index}
	if known, ok := c.needs[key]; ok {
		return known
	}
	if !d.Lazy {
		region = d.Region
	}
	n := c.needsOf(d.Template, region, append(within, d))
	if c.needs[key] = n; c.region.StandIn && !d.Lazy {
		c.plan.shared = append(c.plan.shared, d)
	}
	if secret.IsName(d.Name) {
		for _, r := range d.Template.References() {
			c.awaitSecret(secretUse{r, region}, n)
		}
	}
	return n
}
