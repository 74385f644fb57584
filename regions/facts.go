package regions

import (
	"maps"
	"slices"
	"sort"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/value"
	"apigenie/parser"
)

// Borrow takes over the documents that another compiler has loaded.
func (c *Compiler) Borrow(other *Compiler) { c.documents = slices.Clip(other.documents) }

// Sound returns the plan without the regions that have errors. It can be linted, but not run.
func (p *Plan) Sound() *Plan {
	faulty, elsewhere := map[*Region]bool{}, false
	for _, f := range p.Findings {
		if u := p.unitAt(f.Span); f.Severity == diag.Error && u != nil {
			faulty[u.region] = true
		} else if f.Severity == diag.Error {
			elsewhere = true
		}
	}
	isImported := func(r *Region) bool { return r.File != p.File.Source.Name }
	sound := slices.DeleteFunc(slices.Clone(p.Regions), func(r *Region) bool { return faulty[r] || elsewhere && isImported(r) })
	return &Plan{File: p.File, Regions: sound, start: p.start, units: p.units, variables: p.variables}
}

// unitAt is nil for a place outside the file itself, whose regions come after those that it imports.
func (p *Plan) unitAt(at diag.Span) *unit {
	own := p.units[len(p.units)-len(p.File.Regions):]
	after := sort.Search(len(own), func(i int) bool { return own[i].tree.Span.Start > at.Start })
	if after == 0 || at.Source != p.File.Source {
		return nil
	}
	return own[after-1]
}

// Facts tell an editor what holds in one region of a plan, which may have errors. Finding them runs no script and
// connects to nothing.
type Facts struct {
	Tree *parser.Region
	// Contract is nil if the region has none.
	Contract *asyncapi.Contract
	// Place is what kind of region it is.
	Place Applies

	plan   *Plan
	region *Region
}

// FactsAt is about the region that holds a place.
func (p *Plan) FactsAt(at diag.Span) Facts {
	u := p.unitAt(at)
	if u == nil {
		u = &unit{tree: &parser.Region{Span: at}, region: p.start}
	}
	return p.factsOf(u)
}

func (p *Plan) factsOf(u *unit) Facts {
	return Facts{Tree: u.tree, Contract: u.region.Contract, Place: placeOf(u.tree, u.region), plan: p, region: u.region}
}

// Named lists the regions that have a name, imported ones too.
func (f Facts) Named() (named []Facts) {
	for _, u := range f.plan.units {
		if u.region.Name != "" && !u.isSetup() {
			named = append(named, f.plan.factsOf(u))
		}
	}
	return named
}

// ResponseNames lists what the region's response is called.
func (f Facts) ResponseNames() []string {
	if f.region.Method == "" || f.region.StandIn {
		return nil
	}
	return f.region.responseNames()
}

// Find returns the region that a name or title means here, as after @ref or in a {{response}}.
func (f Facts) Find(name string) (Facts, bool) {
	base, isResponse := expr.ResponseOf(name)
	best := nearestUnit(slices.DeleteFunc(slices.Clone(f.plan.units), func(u *unit) bool {
		names := append(u.region.responseNames(), u.region.Name, u.tree.Title.Text())
		return name == "" || u.isSetup() || !slices.Contains(names, name) && (!isResponse || base == "" || !slices.Contains(names, base))
	}), &unit{file: f.plan.File, region: f.region})
	if best == nil {
		return Facts{}, false
	}
	return f.plan.factsOf(best), true
}

// VariableNames lists the variables of the file, its imports, its environment and the command line.
func (f Facts) VariableNames() []string {
	v := f.plan.variables
	names := slices.Concat(slices.Collect(maps.Keys(v.File)), slices.Collect(maps.Keys(v.Environment)), slices.Collect(maps.Keys(v.Overrides)))
	slices.Sort(names)
	return slices.Compact(names)
}

// Variable is what is known of a variable before the run. Nothing in it is masked.
type Variable struct {
	// Span is its name in a request file. One of an environment has the Origin of its file instead.
	Span   diag.Span
	Origin string
	// Value is there if it is Known.
	Value any
	Known bool
}

// Variable finds the definition that holds in the region. The secrets that it is made of are added to secrets.
func (f Facts) Variable(name string, secrets *secret.Set) (v Variable, defined bool) {
	d := f.plan.variables.Lookup(name, f.region.index, nil)
	if _, given := f.plan.variables.Overrides[name]; !given && d == nil {
		return v, false
	} else if !given {
		v.Origin = d.Origin
		for i := 0; d != f.plan.variables.Environment[name] && i < len(f.plan.units[d.Region].tree.Variables); i++ {
			if written := f.plan.units[d.Region].tree.Variables[i]; written.Value == d.Template.Span {
				v.Span = written.Name
			}
		}
	}
	// A value that is drawn differs between two scopes.
	var values [2]any
	for i := range values {
		scope := expr.NewScope(f.plan.variables, secrets)
		scope.Enter(f.region.index)
		var err error
		if values[i], _, err = scope.Value(name); err != nil {
			return v, true
		}
	}
	v.Value, v.Known = values[0], value.Text(values[0]) == value.Text(values[1])
	return v, true
}

// Traffic lists the contract's messages that the region may send, and those that it may read.
func (f Facts) Traffic() (sends, reads []asyncapi.Use) {
	if f.Contract == nil || f.region.exchange == nil {
		return nil, nil
	}
	scope := expr.NewScope(f.plan.variables, &secret.Set{})
	scope.Enter(f.region.index)
	c := &conversation{region: f.region, plan: f.region.exchange, scope: scope, produces: asyncapi.Receive, endpoint: &endpoint{}}
	if c.resolveTopics(&resolver{scope: scope}); f.region.StandIn {
		c.settleRole()
	}
	sends, _ = f.Contract.Candidates(c.topic, c.query(c.topic, c.produces))
	for _, s := range c.subscriptions {
		uses, _ := f.Contract.Candidates(s.topic, c.query(s.topic, c.produces.Opposite()))
		reads = append(reads, uses...)
	}
	switch {
	case f.region.StandIn && len(sends) == 0:
		sends = asyncapi.Replies(reads)
	case !f.region.StandIn && (len(reads) == 0 || c.plan.subscribe == nil && c.plan.parts > 0):
		reads = append(asyncapi.Replies(sends), reads...)
	}
	return c.preferred(sends), c.preferred(reads)
}

// preferred narrows messages to the one that @message names, if it is among them.
func (c *conversation) preferred(uses []asyncapi.Use) []asyncapi.Use {
	if i := slices.IndexFunc(uses, func(use asyncapi.Use) bool { return use.Message.Name == c.plan.message.Text() }); i >= 0 {
		return uses[i : i+1]
	}
	return uses
}

// FindHeader looks a header up as the compiler does.
func FindHeader(table []Header, name string) (Header, bool) { return findHeader(table, name) }

// ResolvePath finds a path that a file in dir names.
func ResolvePath(dir, written string) string { return resolvePath(dir, written) }
