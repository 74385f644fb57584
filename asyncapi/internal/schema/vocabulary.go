package schema

import (
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/value"
)

// typeNames maps what documents write to JSON Schema's types. Key schemas often use Avro's words.
var typeNames = map[string]string{
	"null": "null", "": "null", "boolean": "boolean", "object": "object", "array": "array", "string": "string",
	"number": "number", "float": "number", "double": "number", "integer": "integer", "int": "integer", "long": "integer",
}

func (c *compilation) anyType(s *jsonschema.Schema, n *tree.Node, entered []*tree.Node) {
	for _, name := range n.Get("type").List() {
		known, ok := typeNames[name.Text()]
		if !ok || name.IsObject() {
			c.fail(name, "%s is not a type of JSON Schema", value.JSON(name.Value()))
		}
		s.Types = append(s.Types, known)
	}
	if written := n.Get("type"); written != nil && written.IsNull() { // YAML's null, where the word is wanted
		s.Types = []string{"null"}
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
	demand(s, "format", formatCheck(c.resolve(n.Get("format")).Text()))
	c.annotated = c.annotated || n.Get("unevaluatedProperties") != nil || n.Get("unevaluatedItems") != nil
	for _, keyword := range []string{"$dynamicRef", "$recursiveRef"} {
		if n.Get(keyword) != nil {
			c.fail(n.Get(keyword), "%s is not supported", keyword)
		}
	}
}

func (c *compilation) data(n *tree.Node) any {
	v, err := plain(n.Value())
	if err != nil {
		c.fail(n, "%v", err)
	}
	return v
}

func (c *compilation) objects(s *jsonschema.Schema, n *tree.Node, entered []*tree.Node) {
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
func (c *compilation) arrays(s *jsonschema.Schema, n *tree.Node) {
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
	s.Contains, s.ContainsEval = c.optional(n.Get("contains"), nil), true
	if s.Items2020 == nil {
		s.UnevaluatedItems = c.optional(n.Get("unevaluatedItems"), nil)
	}
}

func (c *compilation) scalars(s *jsonschema.Schema, n *tree.Node) {
	c.count(&s.MinLength, n.Get("minLength"))
	c.count(&s.MaxLength, n.Get("maxLength"))
	if source := c.resolve(n.Get("pattern")); source.IsObject() || source.IsArray() {
		c.fail(source, "a pattern must be text: put it in quotes")
	} else if !source.IsNull() {
		demand(s, "pattern", ofText(c.pattern(source, source.Text())))
	}
	if strings.EqualFold(n.Get("contentEncoding").Text(), "base64") {
		demand(s, "contentEncoding", ofText(isBase64))
	}
	s.Minimum, s.ExclusiveMinimum = c.bound(n.Get("minimum"), n.Get("exclusiveMinimum"))
	s.Maximum, s.ExclusiveMaximum = c.bound(n.Get("maximum"), n.Get("exclusiveMaximum"))
	if s.MultipleOf = c.number(n.Get("multipleOf")); s.MultipleOf != nil && s.MultipleOf.Sign() <= 0 {
		c.fail(n.Get("multipleOf"), "multipleOf must be above 0")
	}
}

// bound reads both forms of an exclusive limit: a number of its own, or OpenAPI 3.0's flag.
func (c *compilation) bound(limit, exclusive *tree.Node) (inclusive, strict *big.Rat) {
	switch exclusive.Scalar() {
	case true:
		return nil, c.number(limit)
	case false:
		return c.number(limit), nil
	default:
		return c.number(limit), c.number(exclusive)
	}
}

func (c *compilation) number(n *tree.Node) *big.Rat {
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

func (c *compilation) count(target *int, n *tree.Node) {
	if number := c.number(n); number != nil {
		if !number.IsInt() || number.Sign() < 0 {
			c.fail(n, "%s must be a whole number, 0 or more", n.Key)
		}
		rounded, _ := number.Float64()
		*target = int(min(rounded, 1<<31-1))
	}
}
