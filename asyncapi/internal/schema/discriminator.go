package schema

import (
	"cmp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
)

// discriminated is a property whose value names the schema that the object must fit.
type discriminated struct {
	property string
	branches []*jsonschema.Schema
	// names holds a value that picks each branch, or "".
	names []string
	named map[string]*jsonschema.Schema
	// fallback is what an object must fit if it names no branch. It is nil for a base, which it then fits itself.
	fallback *jsonschema.Schema
}

func (d *discriminated) Validate(ctx jsonschema.ValidationContext, v any) error {
	object, _ := v.(map[string]any)
	name, _ := object[d.property].(string)
	if branch := cmp.Or(d.named[name], d.fallback); branch != nil {
		return ctx.Validate(branch, "oneOf", v, "")
	}
	return nil
}

// discriminatorOf reads both forms: AsyncAPI's name of a property, and OpenAPI's object.
func discriminatorOf(n *tree.Node) string {
	return cmp.Or(n.Get("discriminator").Text(), n.Get("discriminator").Get("propertyName").Text())
}

// discriminator takes the place of a schema's oneOf or anyOf. If it names no branch, any may fit.
func (c *compilation) discriminator(s *jsonschema.Schema, n *tree.Node) {
	keyword, branches := "oneOf", &s.OneOf
	if len(s.OneOf) == 0 {
		keyword, branches = "anyOf", &s.AnyOf
	}
	if discriminatorOf(n) != "" && len(*branches) > 0 {
		d := c.discriminate(n, n.Get(keyword).List(), *branches)
		d.fallback = c.blank(n)
		d.fallback.AnyOf, *branches = *branches, nil
		extend(s, "discriminator", d)
	}
}

// withHeirs adds to a base that lists no branches the schemas that extend it, unless it was entered from one of them.
func (c *compilation) withHeirs(own *jsonschema.Schema, base *tree.Node, entered []*tree.Node) *jsonschema.Schema {
	if c.err != nil || discriminatorOf(base) == "" || base.Get("oneOf") != nil || base.Get("anyOf") != nil {
		return own
	}
	heirs := c.heirsOf(base)
	if len(heirs.written) == 0 || slices.ContainsFunc(entered, func(n *tree.Node) bool { return n == base || heirs.has[n] }) {
		return own
	}
	var branches []*jsonschema.Schema
	for _, heir := range heirs.written {
		heir = c.resolve(heir)
		branches = append(branches, c.withHeirs(c.own(heir, nil), heir, append(slices.Clip(entered), base)))
	}
	s := c.blank(base)
	s.AllOf = []*jsonschema.Schema{own}
	extend(s, "discriminator", c.discriminate(base, heirs.written, branches))
	return s
}

// family is the schemas that a base's discriminator can name.
type family struct {
	written []*tree.Node
	// has holds them and their parts, after references. Coming to the base from one of these must not choose again.
	has map[*tree.Node]bool
}

// heirsOf finds the components that have a base in their allOf, and the schemas in its mapping.
func (c *compilation) heirsOf(base *tree.Node) family {
	heirs, known := c.families[base]
	if known {
		return heirs
	}
	for _, component := range c.components.Members() {
		if c.target(component) != base && c.extends(component, base, map[*tree.Node]bool{}) {
			heirs.written = append(heirs.written, component)
		}
	}
	for _, mapped := range base.Get("discriminator").Get("mapping").Members() {
		heir := c.mappedBy(mapped)
		if c.target(heir) != base && !slices.ContainsFunc(heirs.written, func(n *tree.Node) bool { return c.target(n) == c.target(heir) }) {
			heirs.written = append(heirs.written, heir)
		}
	}
	heirs.has = map[*tree.Node]bool{}
	for parts := slices.Clone(heirs.written); len(parts) > 0; parts = parts[1:] {
		if part := c.target(parts[0]); part != base && !heirs.has[part] {
			heirs.has[part], parts = true, append(parts, sameValue(part)...)
		}
	}
	c.families[base] = heirs
	return heirs
}

// target is nil for a broken reference, which is reported where it is compiled.
func (c *Compiler) target(n *tree.Node) *tree.Node {
	n, _ = c.resolver.Resolve(n)
	return n
}

func (c *Compiler) extends(n, base *tree.Node, seen map[*tree.Node]bool) bool {
	if n = c.target(n); n == base || seen[n] {
		return n == base
	}
	seen[n] = true
	return c.extends(Wrapped(n), base, seen) || slices.ContainsFunc(n.Get("allOf").List(), func(part *tree.Node) bool { return c.extends(part, base, seen) })
}

// mappedBy reads a mapping's value, which is a component's name or else a reference.
func (c *Compiler) mappedBy(mapped *tree.Node) *tree.Node {
	return cmp.Or(c.components.Get(mapped.Text()), mapped.AsReference())
}

// discriminate names each branch. A value picks those that it names most directly, and one of these must fit.
func (c *compilation) discriminate(n *tree.Node, written []*tree.Node, branches []*jsonschema.Schema) *discriminated {
	d := &discriminated{property: discriminatorOf(n), branches: branches, names: make([]string, len(branches)), named: map[string]*jsonschema.Schema{}}
	for _, namesOf := range []func(branch *tree.Node) []string{
		func(branch *tree.Node) []string { return c.mappedNames(n, branch) },
		func(branch *tree.Node) []string { return c.constants(branch, d.property) },
		func(branch *tree.Node) []string { return []string{cmp.Or(branch.Key, c.resolve(branch).Key)} },
		func(branch *tree.Node) []string { return []string{c.resolve(branch).Get("title").Text()} },
	} {
		fresh := map[string]bool{}
		for i := 0; i < len(written) && c.err == nil; i++ {
			for _, name := range namesOf(written[i]) {
				if name != "" && d.named[name] == nil {
					d.named[name], fresh[name] = c.blank(n), true
				}
				if fresh[name] {
					d.named[name].AnyOf, d.names[i] = append(d.named[name].AnyOf, branches[i]), cmp.Or(d.names[i], name)
				}
			}
		}
	}
	return d
}

func (c *compilation) mappedNames(n, branch *tree.Node) (names []string) {
	own := c.resolve(branch)
	for _, mapped := range n.Get("discriminator").Get("mapping").Members() {
		if c.target(c.mappedBy(mapped)) == own || mapped.Text() == own.Key {
			names = append(names, mapped.Key)
		}
	}
	return names
}

// constants lists the values to which a branch itself pins a property.
func (c *compilation) constants(branch *tree.Node, property string) (names []string) {
	own := c.resolve(branch)
	for _, part := range slices.Concat([]*tree.Node{own}, own.Get("allOf").List()) {
		rules := c.resolve(part.Get("properties").Get(property))
		if listed := slices.Concat(rules.Get("const").List(), rules.Get("enum").Items()); len(listed) == 1 {
			names = append(names, listed[0].Text())
		}
	}
	return names
}
