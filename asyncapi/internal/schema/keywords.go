package schema

import (
	"encoding/base64"
	"math/big"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/pattern"
	"apigenie/internal/value"
)

// Kind is the language that a schema is written in.
type Kind int

// The kinds of schema.
const (
	Unknown Kind = iota
	JSON
	Avro
	Protobuf
)

// KindOf reads a schemaFormat. None means JSON Schema.
func KindOf(schemaFormat string) Kind {
	mediaType, _, _ := strings.Cut(strings.ToLower(schemaFormat), ";")
	mediaType, _, _ = strings.Cut(strings.TrimSpace(mediaType), "+")
	switch mediaType {
	case "", "application/vnd.aai.asyncapi", "application/schema", "application/vnd.oai.openapi":
		return JSON
	case "application/vnd.apache.avro":
		return Avro
	case "application/vnd.google.protobuf":
		return Protobuf
	default:
		return Unknown
	}
}

func extend(s *jsonschema.Schema, keyword string, check jsonschema.ExtSchema) {
	if s.Extensions == nil {
		s.Extensions = map[string]jsonschema.ExtSchema{}
	}
	s.Extensions[keyword] = check
}

// undecided is how a keyword that cannot tell gets out through the validator, where an error could be negated or
// swallowed by an alternative.
type undecided struct{ error }

type formatKeyword func(v any) bool

func (f formatKeyword) Validate(ctx jsonschema.ValidationContext, v any) error {
	if f(v) {
		return nil
	}
	return ctx.Error("format", "")
}

func formatCheck(name string) formatKeyword {
	switch name {
	case "date", "date-time", "email", "uuid", "time", "ipv4", "ipv6":
		return jsonschema.Formats[name]
	case "uri": // Go's parser lets white space into a path
		return func(v any) bool {
			text, _ := v.(string)
			return jsonschema.Formats[name](v) && !strings.ContainsAny(text, " \t\"<>")
		}
	case "byte":
		return func(v any) bool {
			text, _ := v.(string)
			_, err := base64.StdEncoding.DecodeString(text)
			return err == nil
		}
	case "int32":
		return fitsBits(32)
	case "int64":
		return fitsBits(64)
	default:
		return nil
	}
}

func fitsBits(bits int) formatKeyword {
	return func(v any) bool {
		number, ok := v.(value.Number)
		if !ok {
			return true
		}
		n, err := number.Int64()
		if err != nil {
			exact, _ := new(big.Rat).SetString(string(number))
			if !exact.IsInt() || !exact.Num().IsInt64() {
				return false
			}
			n = exact.Num().Int64()
		}
		return bits == 64 || n == int64(int32(n))
	}
}

// matcher is a pattern that does not return errors.
type matcher func(text string) bool

func (c *compiler) pattern(at *tree.Node, source string) matcher {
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

type patternKeyword struct{ matches matcher }

func (p patternKeyword) Validate(ctx jsonschema.ValidationContext, v any) error {
	if text, ok := v.(string); ok && !p.matches(text) {
		return ctx.Error("pattern", "")
	}
	return nil
}

// patternedProperties is patternProperties for any pattern, with the additionalProperties that depends on it.
type patternedProperties struct {
	declared map[string]*jsonschema.Schema
	patterns []matcher
	schemas  []*jsonschema.Schema
	others   *jsonschema.Schema
}

func (c *compiler) patternProperties(s *jsonschema.Schema, n *tree.Node) {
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
			step := url.PathEscape(pointerEscapes.Replace(name))
			if err := ctx.Validate(s, "patternProperties", member, step+strings.Repeat("/", 1-min(len(step), 1))); err != nil {
				causes = append(causes, err)
			}
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return jsonschema.ValidationError{}.Group(ctx.Error("", ""), causes...)
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// discriminated is oneOf with a discriminator: the branch that it names must fit, and if it names none, any may.
type discriminated struct {
	property string
	named    map[string]*jsonschema.Schema
	// names holds a value that picks each branch, or "".
	names    []string
	fallback *jsonschema.Schema
}

func (c *compiler) discriminator(s *jsonschema.Schema, n *tree.Node) {
	discriminator := n.Get("discriminator")
	d := &discriminated{property: discriminator.Text() + discriminator.Get("propertyName").Text(), named: map[string]*jsonschema.Schema{}}
	if d.property == "" || len(s.OneOf) == 0 {
		return
	}
	for i, branch := range n.Get("oneOf").List() {
		target := c.resolve(branch)
		if target == nil {
			return
		}
		names := []string{target.Key, target.Get("title").Text()}
		for _, mapped := range discriminator.Get("mapping").Members() {
			if mapped.Text() == branch.Ref().Text() || mapped.Text() == target.Key {
				names = slices.Insert(names, 0, mapped.Key)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		for _, name := range names {
			d.named[name] = s.OneOf[i]
		}
		d.names = append(d.names, append(names, "")[0])
	}
	d.fallback = c.blank(n)
	d.fallback.AnyOf, s.OneOf = s.OneOf, nil
	extend(s, "discriminator", d)
}

func (d *discriminated) Validate(ctx jsonschema.ValidationContext, v any) error {
	object, _ := v.(map[string]any)
	name, _ := object[d.property].(string)
	if branch, ok := d.named[name]; ok {
		return ctx.Validate(branch, "oneOf", v, "")
	}
	return ctx.Validate(d.fallback, "oneOf", v, "")
}
