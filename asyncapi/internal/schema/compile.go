// Package schema compiles a document's JSON Schemas and checks values against them.
//
// jsonschema/v5 does the validating. Its schemas are built here from the document's nodes rather than by its
// compiler, which has other rules for $ref and $id, refuses schemas that loop or stray from the meta-schema as real
// documents do, and forgets where each keyword was written.
package schema

import (
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// maxExpansion bounds how many schemas may apply to one value, which nested allOf lists can multiply.
const maxExpansion = 100_000

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	// Node is where the schema is written, after references.
	Node *tree.Node

	root *jsonschema.Schema
	memo *memo // only if the schema is recursive
	// parts holds each subschema and nodes its node, by the number in its Location.
	parts []*jsonschema.Schema
	nodes []*tree.Node
}

// Compiler compiles the schemas of one document. It is not safe for concurrent use.
type Compiler struct {
	resolver   *tree.Resolver
	components *tree.Node
	families   map[*tree.Node]family
}

// NewCompiler takes the document's named schemas, among which a discriminator chooses.
func NewCompiler(resolver *tree.Resolver, components *tree.Node) *Compiler {
	return &Compiler{resolver: resolver, components: components, families: map[*tree.Node]family{}}
}

// compilation is the work on one schema.
type compilation struct {
	*Compiler
	parts    []*jsonschema.Schema
	nodes    []*tree.Node
	shared   map[*tree.Node]*jsonschema.Schema
	shapes   map[*tree.Node]*shape
	unrolled int
	// building holds the shared schemas that are under way. Meeting one again makes the whole recursive.
	building  map[*tree.Node]bool
	recursive bool
	// annotated is whether a keyword depends on what other schemas have evaluated, which a memo does not keep.
	annotated bool
	memo      *memo
	err       error
}

// shape is what a schema comes to on one value, without going into that value's members.
type shape struct {
	size        int
	loops, open bool
}

// Compile compiles a schema with all that it refers to. The error is a *diag.Finding.
func (compiler *Compiler) Compile(n *tree.Node) (*Schema, error) {
	c := &compilation{Compiler: compiler, shared: map[*tree.Node]*jsonschema.Schema{}, shapes: map[*tree.Node]*shape{}, building: map[*tree.Node]bool{}}
	root := c.schema(n, nil)
	if c.recursive && c.err == nil {
		c.memo, c.shared, c.unrolled = &memo{}, map[*tree.Node]*jsonschema.Schema{}, 0
		c.memo.root = c.schema(n, nil)
	}
	if c.err != nil {
		return nil, c.err
	}
	return &Schema{Node: c.resolve(n), root: root, memo: c.memo, parts: c.parts, nodes: c.nodes}, nil
}

func (c *compilation) fail(at *tree.Node, format string, args ...any) {
	if c.err == nil {
		c.err = diag.Errorf("spec.schema", format, args...).At(at.Span())
	}
}

func (c *compilation) resolve(n *tree.Node) *tree.Node {
	target, err := c.resolver.Resolve(n)
	if err != nil && c.err == nil {
		c.err = err
	}
	return target
}

// sameValue lists the subschemas that apply to the same value as n.
func sameValue(n *tree.Node) []*tree.Node {
	if inner := Wrapped(n); inner != nil {
		return []*tree.Node{inner}
	}
	var subschemas []*tree.Node
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
		subschemas = append(subschemas, n.Get(keyword).List()...)
	}
	return slices.Concat(subschemas, n.Get("dependencies").Members(), n.Get("dependentSchemas").Members())
}

func (c *compilation) shapeOf(n *tree.Node) *shape {
	if known, ok := c.shapes[n]; ok {
		return known
	}
	s := &shape{size: 1, open: true}
	c.shapes[n] = s
	for _, sub := range sameValue(n) {
		inner := c.shapeOf(c.resolve(sub))
		s.loops, s.size = s.loops || inner.loops || inner.open, min(s.size+inner.size, maxExpansion+1)
	}
	s.open = false
	return s
}

// schema compiles n. Entered is the schemas that already apply to the same value: coming back to one of them is
// satisfied, so a schema that loops is unrolled for each way into it.
func (c *compilation) schema(n *tree.Node, entered []*tree.Node) *jsonschema.Schema {
	n = c.resolve(n)
	return c.withHeirs(c.own(n, entered), n, entered)
}

func (c *compilation) own(n *tree.Node, entered []*tree.Node) *jsonschema.Schema {
	if c.err != nil || slices.Contains(entered, n) {
		return c.blank(n)
	}
	shape := c.shapeOf(n)
	share := len(entered) == 0 || !shape.loops
	if s, ok := c.shared[n]; ok && share {
		if c.recursive = c.recursive || c.building[n]; c.memo == nil || !c.building[n] || c.annotated && len(entered) > 0 {
			return s
		}
		back := c.blank(n)
		extend(back, "$ref", remembered{c.memo, s})
		return back
	}
	s := c.blank(n)
	if share {
		c.shared[n], c.building[n], entered = s, true, nil
		defer delete(c.building, n)
	} else {
		c.unrolled++
	}
	allowed, isBool := n.Scalar().(bool)
	switch {
	case shape.size > maxExpansion || c.unrolled > maxExpansion:
		c.fail(n, "more than %d schemas apply to one value", maxExpansion)
	case isBool:
		s.Always = &allowed
	case n.IsNull():
	case !n.IsObject():
		c.fail(n, "a schema must be an object, not %s", value.JSON(n.Value()))
	case Wrapped(n) != nil:
		if format := n.Get("schemaFormat"); KindOf(format.Text()) != JSON {
			c.fail(format, "a schema of the format %s inside a JSON Schema", format.Text())
		}
		s.AllOf = []*jsonschema.Schema{c.schema(Wrapped(n), append(slices.Clip(entered), n))}
	case n.Get("schemaFormat") != nil && isShapeless(n): // as a schema, it would allow anything
		c.fail(n.Get("schemaFormat"), "schemaFormat needs a schema beside it")
	default:
		rules := s
		if n.Get("nullable").Scalar() == true {
			s.If, s.Else = c.blank(n), c.blank(n)
			s.If.Types, rules = []string{"null"}, s.Else
		}
		entered = append(slices.Clip(entered), n)
		c.anyType(rules, n, entered)
		c.objects(rules, n, entered)
		c.arrays(rules, n)
		c.scalars(rules, n)
	}
	return s
}

func (c *compilation) blank(n *tree.Node) *jsonschema.Schema {
	s := unwritten("#" + strconv.Itoa(len(c.nodes)))
	c.parts, c.nodes = append(c.parts, s), append(c.nodes, n)
	return s
}

// unwritten is a schema with no keywords.
func unwritten(location string) *jsonschema.Schema {
	return &jsonschema.Schema{
		Location:      location,
		MinProperties: -1, MaxProperties: -1, MinItems: -1, MaxItems: -1, MinContains: 1, MaxContains: -1, MinLength: -1, MaxLength: -1,
	}
}

func (c *compilation) optional(n *tree.Node, entered []*tree.Node) *jsonschema.Schema {
	if n.IsNull() {
		return nil
	}
	return c.schema(n, entered)
}

func (c *compilation) list(n *tree.Node, entered []*tree.Node) []*jsonschema.Schema {
	var schemas []*jsonschema.Schema
	for _, item := range n.List() {
		schemas = append(schemas, c.schema(item, entered))
	}
	return schemas
}
