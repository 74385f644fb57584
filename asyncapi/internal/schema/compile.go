// Package schema compiles a document's JSON Schemas and checks values against them.
//
// jsonschema/v5 does the validating. Its schemas are built here from the document's nodes rather than by its
// compiler, which has other rules for $ref and $id, refuses schemas that loop or stray from the meta-schema as real
// documents do, and forgets where each keyword was written.
package schema

import (
	"math/big"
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

type compiler struct {
	resolver *tree.Resolver
	parts    []*jsonschema.Schema
	nodes    []*tree.Node
	shared   map[*tree.Node]*jsonschema.Schema
	shapes   map[*tree.Node]*shape
	unrolled int
	// building holds the shared schemas that are under way. Meeting one again makes the whole recursive.
	building  map[*tree.Node]bool
	recursive bool
	memo      *memo
	err       error
}

// shape is what a schema comes to on one value, without going into that value's members.
type shape struct {
	size        int
	loops, open bool
}

// Compile compiles a schema with all that it refers to. The error is a *diag.Finding.
func Compile(resolver *tree.Resolver, n *tree.Node) (*Schema, error) {
	c := &compiler{resolver: resolver, shared: map[*tree.Node]*jsonschema.Schema{}, shapes: map[*tree.Node]*shape{}, building: map[*tree.Node]bool{}}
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

func (c *compiler) fail(at *tree.Node, format string, args ...any) {
	if c.err == nil {
		c.err = diag.Errorf("spec.schema", format, args...).At(at.Span())
	}
}

func (c *compiler) resolve(n *tree.Node) *tree.Node {
	target, err := c.resolver.Resolve(n)
	if err != nil && c.err == nil {
		c.err = err
	}
	return target
}

// isWrapper reports whether n is {schemaFormat, schema}.
func isWrapper(n *tree.Node) bool {
	return n.Get("schemaFormat").Text() != "" && n.Get("schema") != nil
}

// sameValue lists the subschemas that apply to the same value as n.
func sameValue(n *tree.Node) []*tree.Node {
	if isWrapper(n) {
		return []*tree.Node{n.Get("schema")}
	}
	var subschemas []*tree.Node
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
		subschemas = append(subschemas, n.Get(keyword).List()...)
	}
	return slices.Concat(subschemas, n.Get("dependencies").Members(), n.Get("dependentSchemas").Members())
}

func (c *compiler) shapeOf(n *tree.Node) *shape {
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
func (c *compiler) schema(n *tree.Node, entered []*tree.Node) *jsonschema.Schema {
	if n = c.resolve(n); c.err != nil || slices.Contains(entered, n) {
		return c.blank(n)
	}
	shape := c.shapeOf(n)
	share := len(entered) == 0 || !shape.loops
	if s, ok := c.shared[n]; ok && share {
		if c.recursive = c.recursive || c.building[n]; c.memo == nil || !c.building[n] {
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
	case isWrapper(n):
		if format := n.Get("schemaFormat"); KindOf(format.Text()) != JSON {
			c.fail(format, "a schema of the format %s inside a JSON Schema", format.Text())
		}
		s.AllOf = []*jsonschema.Schema{c.schema(n.Get("schema"), append(slices.Clip(entered), n))}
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

func (c *compiler) blank(n *tree.Node) *jsonschema.Schema {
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

func (c *compiler) optional(n *tree.Node, entered []*tree.Node) *jsonschema.Schema {
	if n.IsNull() {
		return nil
	}
	return c.schema(n, entered)
}

func (c *compiler) list(n *tree.Node, entered []*tree.Node) []*jsonschema.Schema {
	var schemas []*jsonschema.Schema
	for _, item := range n.List() {
		schemas = append(schemas, c.schema(item, entered))
	}
	return schemas
}

// typeNames maps what documents write to JSON Schema's types. Key schemas often use Avro's words.
var typeNames = map[string]string{
	"null": "null", "": "null", "boolean": "boolean", "object": "object", "array": "array", "string": "string",
	"number": "number", "float": "number", "double": "number", "integer": "integer", "int": "integer", "long": "integer",
}

func (c *compiler) anyType(s *jsonschema.Schema, n *tree.Node, entered []*tree.Node) {
	for _, name := range n.Get("type").List() {
		known, ok := typeNames[name.Text()]
		if !ok || name.IsObject() {
			c.fail(name, "%s is not a type of JSON Schema", value.JSON(name.Value()))
		}
		s.Types = append(s.Types, known)
	}
	if constant := n.Get("const"); constant != nil {
		s.Constant = []any{c.data(constant)}
	}
	for _, item := range c.resolve(n.Get("enum")).List() {
		s.Enum = append(s.Enum, c.data(item))
	}
	if choices := c.resolve(n.Get("enum")); choices.IsArray() && len(s.Enum) == 0 {
		s.Always = new(false)
	}
	s.Not, s.If = c.optional(n.Get("not"), entered), c.optional(n.Get("if"), entered)
	s.Then, s.Else = c.optional(n.Get("then"), entered), c.optional(n.Get("else"), entered)
	s.AllOf, s.AnyOf, s.OneOf = c.list(n.Get("allOf"), entered), c.list(n.Get("anyOf"), entered), c.list(n.Get("oneOf"), entered)
	c.discriminator(s, n)
	if check := formatCheck(n.Get("format").Text()); check != nil {
		extend(s, "format", check)
	}
	for _, keyword := range []string{"$dynamicRef", "$recursiveRef"} {
		if n.Get(keyword) != nil {
			c.fail(n.Get(keyword), "%s is not supported", keyword)
		}
	}
}

func (c *compiler) data(n *tree.Node) any {
	v, err := plain(n.Value())
	if err != nil {
		c.fail(n, "%v", err)
	}
	return v
}

func (c *compiler) objects(s *jsonschema.Schema, n *tree.Node, entered []*tree.Node) {
	c.count(&s.MinProperties, n.Get("minProperties"))
	c.count(&s.MaxProperties, n.Get("maxProperties"))
	if _, isFlag := n.Get("required").Scalar().(bool); !isFlag {
		s.Required = texts(n.Get("required").List())
	}
	properties := c.resolve(n.Get("properties"))
	if !properties.IsNull() && !properties.IsObject() {
		c.fail(properties, "properties must map names to schemas")
	}
	for _, property := range properties.Members() {
		if s.Properties == nil {
			s.Properties = map[string]*jsonschema.Schema{}
		}
		s.Properties[property.Key] = c.schema(property, nil)
		if property.Get("required").Scalar() == true && !slices.Contains(s.Required, property.Key) { // as in draft 3
			s.Required = append(s.Required, property.Key)
		}
	}
	s.PropertyNames = c.optional(n.Get("propertyNames"), nil)
	s.UnevaluatedProperties = c.optional(n.Get("unevaluatedProperties"), nil)
	if others := c.optional(n.Get("additionalProperties"), nil); others != nil {
		s.AdditionalProperties = others
	}
	c.patternProperties(s, n)
	for _, dependency := range n.Get("dependencies").Members() {
		if s.Dependencies == nil {
			s.Dependencies = map[string]any{}
		}
		if s.Dependencies[dependency.Key] = texts(dependency.Items()); !dependency.IsArray() {
			s.Dependencies[dependency.Key] = c.schema(dependency, entered)
		}
	}
	s.DependentRequired, s.DependentSchemas = map[string][]string{}, map[string]*jsonschema.Schema{}
	for _, dependency := range n.Get("dependentRequired").Members() {
		s.DependentRequired[dependency.Key] = texts(dependency.Items())
	}
	for _, dependency := range n.Get("dependentSchemas").Members() {
		s.DependentSchemas[dependency.Key] = c.schema(dependency, entered)
	}
}

func texts(nodes []*tree.Node) []string {
	list := make([]string, len(nodes))
	for i, n := range nodes {
		list[i] = n.Text()
	}
	return list
}

// arrays keeps a tuple in PrefixItems and the schema of the rest in Items2020, whichever draft wrote them.
func (c *compiler) arrays(s *jsonschema.Schema, n *tree.Node) {
	c.count(&s.MinItems, n.Get("minItems"))
	c.count(&s.MaxItems, n.Get("maxItems"))
	c.count(&s.MinContains, n.Get("minContains"))
	c.count(&s.MaxContains, n.Get("maxContains"))
	s.UniqueItems = n.Get("uniqueItems").Scalar() == true
	tuple, rest := n.Get("prefixItems"), n.Get("items")
	if rest.IsArray() {
		tuple, rest = rest, n.Get("additionalItems")
	}
	s.PrefixItems, s.Items2020 = c.list(tuple, nil), c.optional(rest, nil)
	s.Contains = c.optional(n.Get("contains"), nil)
	if s.Items2020 == nil {
		s.UnevaluatedItems = c.optional(n.Get("unevaluatedItems"), nil)
	}
}

func (c *compiler) scalars(s *jsonschema.Schema, n *tree.Node) {
	c.count(&s.MinLength, n.Get("minLength"))
	c.count(&s.MaxLength, n.Get("maxLength"))
	if source := n.Get("pattern"); !source.IsNull() {
		extend(s, "pattern", patternKeyword{c.pattern(source, source.Text())})
	}
	s.Minimum, s.ExclusiveMinimum = c.bound(n.Get("minimum"), n.Get("exclusiveMinimum"))
	s.Maximum, s.ExclusiveMaximum = c.bound(n.Get("maximum"), n.Get("exclusiveMaximum"))
	if s.MultipleOf = c.number(n.Get("multipleOf")); s.MultipleOf != nil && s.MultipleOf.Sign() <= 0 {
		c.fail(n.Get("multipleOf"), "multipleOf must be above 0")
	}
}

// bound reads both forms of an exclusive limit: a number of its own, or OpenAPI 3.0's flag.
func (c *compiler) bound(limit, exclusive *tree.Node) (inclusive, strict *big.Rat) {
	switch exclusive.Scalar() {
	case true:
		return nil, c.number(limit)
	case false:
		return c.number(limit), nil
	default:
		return c.number(limit), c.number(exclusive)
	}
}

func (c *compiler) number(n *tree.Node) *big.Rat {
	if n.IsNull() {
		return nil
	}
	number, ok := value.ParseNumber(n.Text())
	if !ok || isHuge(number) {
		c.fail(n, "%s must be a number of at most %d digits", n.Key, maxDigits)
		return nil
	}
	exact, _ := new(big.Rat).SetString(string(number))
	return exact
}

func (c *compiler) count(target *int, n *tree.Node) {
	if number := c.number(n); number != nil {
		if !number.IsInt() || number.Sign() < 0 {
			c.fail(n, "%s must be a whole number, 0 or more", n.Key)
		}
		rounded, _ := number.Float64()
		*target = int(min(rounded, 1<<31-1))
	}
}
