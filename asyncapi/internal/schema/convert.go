package schema

import (
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// types is a set of JSON types.
type types uint8

const (
	nullType types = 1 << iota
	booleanType
	integerType
	fractionType
	stringType
	arrayType
	objectType
	anyType = 1<<iota - 1
)

var typesByName = map[string]types{
	"null": nullType, "boolean": booleanType, "integer": integerType, "number": integerType | fractionType,
	"string": stringType, "array": arrayType, "object": objectType,
}

func typeOfData(v any) types {
	if _, ok := v.(map[string]any); ok {
		return objectType
	}
	return typesByName[value.Kind(v)]
}

// branches lists the alternatives of s, of which a value must fit one of each list.
func branches(s *jsonschema.Schema) [][]*jsonschema.Schema {
	lists := [][]*jsonschema.Schema{s.AnyOf, s.OneOf}
	if d, ok := s.Extensions["discriminator"].(*discriminated); ok && d.fallback != nil {
		lists = append(lists, d.branches)
	}
	if isNullable(s) {
		lists = append(lists, []*jsonschema.Schema{s.Else, s.If})
	}
	return slices.DeleteFunc(lists, func(list []*jsonschema.Schema) bool { return len(list) == 0 })
}

func isNullable(s *jsonschema.Schema) bool {
	return s.If != nil && s.Else != nil && s.Then == nil && slices.Equal(s.If.Types, []string{"null"})
}

// allowed works out the types that s allows, from what own says of each part of it.
func allowed(s *jsonschema.Schema, own func(*jsonschema.Schema) types) types {
	set := own(s)
	for _, part := range s.AllOf {
		set &= allowed(part, own)
	}
	for _, alternatives := range branches(s) {
		var either types
		for _, branch := range alternatives {
			either |= allowed(branch, own)
		}
		set &= either
	}
	return set
}

func ownTypes(s *jsonschema.Schema) types {
	var named, listed types
	for _, name := range s.Types {
		named |= typesByName[name]
	}
	for _, v := range slices.Concat(s.Constant, s.Enum) {
		listed |= typeOfData(v)
	}
	for _, set := range []*types{&named, &listed} {
		if *set == 0 {
			*set = anyType
		}
	}
	return named & listed
}

// memberSchemas lists the schemas that s itself gives to the member called name.
func memberSchemas(s *jsonschema.Schema, name string) []*jsonschema.Schema {
	var schemas []*jsonschema.Schema
	if p, ok := s.Extensions["patternProperties"].(*patternedProperties); ok {
		schemas = p.schemasOf(name)
	}
	if declared := s.Properties[name]; declared != nil {
		return append(schemas, declared)
	}
	if others, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		return append(schemas, others)
	}
	return schemas
}

// OnlyText reports whether the schema allows strings and, but for null, nothing else.
func (s *Schema) OnlyText() bool { return allowed(s.root, ownTypes)&^nullType == stringType }

// FromBytes reads a key or a text payload as the type that the schema asks for.
func (s *Schema) FromBytes(data []byte) any { return s.convert(nil, data, allowed(s.root, ownTypes)) }

// MemberFromBytes reads a header as the type that the schema asks of the member with its name.
func (s *Schema) MemberFromBytes(name string, data []byte) (v any, err error) {
	defer recoverUndecided(&err)
	return s.convert([]string{name}, data, allowed(s.root, func(part *jsonschema.Schema) types {
		if ownTypes(part)&objectType == 0 {
			return 0
		}
		set := types(anyType)
		for _, member := range memberSchemas(part, name) {
			set &= allowed(member, ownTypes)
		}
		return set
	})), nil
}

// convert is fromBytes for the value at a path. Where text is one choice among others, as in enum: [none, 5], a text
// that the schema refuses may still be one of the others.
func (s *Schema) convert(path []string, data []byte, set types) any {
	v := fromBytes(data, set)
	if set == anyType || set&stringType == 0 || set&^nullType == stringType || s.At(path).Accepts(v) {
		return v
	}
	return fromBytes(data, set&^stringType)
}

// fromBytes goes by the types, never by the look of the bytes: 007 stays text where text is allowed.
// What fits none of the types stays text, for the schema to refuse.
func fromBytes(data []byte, set types) any {
	raw := value.OfBytes(data)
	if raw == nil || set&stringType != 0 {
		return raw
	}
	if _, isBinary := raw.(value.Binary); isBinary && set&integerType != 0 {
		formats := []codec.Format{codec.Int32, codec.Int64}
		if set&fractionType != 0 {
			formats[1] = codec.Double
		}
		for _, format := range formats {
			if n, _, err := format.Decode(data); err == nil {
				return n
			}
		}
	}
	text := string(data)
	if unpadded := strings.TrimLeft(text, "0"); unpadded != "" && strings.Trim(text, "0123456789") == "" {
		text = unpadded
	}
	if parsed, err := value.Parse([]byte(text)); err == nil && parsed != nil && typeOfData(parsed)&set != 0 {
		return parsed
	}
	return raw
}

// Specificity scores how much of v the schema has something to say about, which tells the message that a record
// was meant as from one that is merely open enough to accept it.
func (s *Schema) Specificity(v any) int { return specificity(s.root, v, 0) }

func specificity(s *jsonschema.Schema, v any, depth int) int {
	const maxDepth, pinned = 4, 8
	score := 0
	if len(s.Constant) > 0 || len(s.Enum) == 1 {
		score = pinned
	}
	if object, ok := v.(*value.Object); ok && depth < maxDepth {
		for name, member := range object.All() {
			if declared := s.Properties[name]; declared != nil {
				score += 4 + specificity(declared, member, depth+1)
			}
			if slices.Contains(s.Required, name) {
				score++
			}
		}
	}
	for _, part := range s.AllOf {
		score += specificity(part, v, depth)
	}
	for _, alternatives := range branches(s) {
		best := 0
		for _, branch := range alternatives {
			best = max(best, specificity(branch, v, depth))
		}
		score += best
	}
	return score
}
