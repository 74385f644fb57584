package schema

import (
	"cmp"
	"encoding/json/jsontext"
	"net/url"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/pattern"
)

func extend(s *jsonschema.Schema, keyword string, check jsonschema.ExtSchema) {
	if s.Extensions == nil {
		s.Extensions = map[string]jsonschema.ExtSchema{}
	}
	s.Extensions[keyword] = check
}

// undecided is how a keyword that cannot tell gets out through the validator, where an error could be negated or
// swallowed by an alternative.
type undecided struct{ error }

// predicate is a keyword that judges a value by itself.
type predicate struct {
	keyword string
	holds   func(v any) bool
}

// demand adds a predicate, unless holds is nil.
func demand(s *jsonschema.Schema, keyword string, holds func(v any) bool) {
	if holds != nil {
		extend(s, keyword, predicate{keyword, holds})
	}
}

func (p predicate) Validate(ctx jsonschema.ValidationContext, v any) error {
	if p.holds(v) {
		return nil
	}
	return ctx.Error(p.keyword, "")
}

// ofText is a check that all but strings pass.
func ofText(holds func(text string) bool) func(v any) bool {
	return func(v any) bool {
		text, ok := v.(string)
		return !ok || holds(text)
	}
}

// matcher is a pattern that does not return errors.
type matcher func(text string) bool

func (c *compilation) pattern(at *tree.Node, source string) matcher {
	compiled, err := pattern.Compile(source)
	if err != nil {
		c.fail(at, "the pattern is not a regular expression: %v", err)
	}
	return func(text string) bool {
		matched, err := compiled(text)
		if err != nil {
			panic(undecided{err})
		}
		return matched
	}
}

// patternedProperties is patternProperties for any pattern, with the additionalProperties that depends on it.
type patternedProperties struct {
	declared map[string]*jsonschema.Schema
	patterns []matcher
	schemas  []*jsonschema.Schema
	others   *jsonschema.Schema
}

func (c *compilation) patternProperties(s *jsonschema.Schema, n *tree.Node) {
	p := &patternedProperties{declared: s.Properties}
	for _, member := range n.Get("patternProperties").Members() {
		p.patterns, p.schemas = append(p.patterns, c.pattern(member, member.Key)), append(p.schemas, c.schema(member, nil))
	}
	if len(p.patterns) > 0 {
		p.others, _ = s.AdditionalProperties.(*jsonschema.Schema)
		s.AdditionalProperties = nil
		extend(s, "patternProperties", p)
	}
}

func (p *patternedProperties) schemasOf(name string) []*jsonschema.Schema {
	var schemas []*jsonschema.Schema
	for i, matches := range p.patterns {
		if matches(name) {
			schemas = append(schemas, p.schemas[i])
		}
	}
	if len(schemas) == 0 && p.declared[name] == nil && p.others != nil {
		schemas = append(schemas, p.others)
	}
	return schemas
}

func (p *patternedProperties) Validate(ctx jsonschema.ValidationContext, v any) error {
	object, _ := v.(map[string]any)
	var causes []error
	for name, member := range object {
		for _, s := range p.schemasOf(name) {
			ctx.EvaluatedProp(name)
			// An empty step would mean the object itself to the validator; a pointer that ends in / names the empty key.
			step := cmp.Or(url.PathEscape(stepTo(name)[len("/"):]), "/")
			if err := ctx.Validate(s, "patternProperties", member, step); err != nil {
				causes = append(causes, err)
			}
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return jsonschema.ValidationError{}.Group(ctx.Error("", ""), causes...)
}

// stepTo is the JSON pointer from an object to its member.
func stepTo(name string) string { return string(jsontext.Pointer("").AppendToken(name)) }
