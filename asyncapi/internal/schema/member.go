package schema

import (
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/value"
)

// At is what the schema asks of the value that a JSON pointer's tokens lead to. It may ask less than the schema does
// of the whole, since it does not know which alternatives the rest of the value fits. A nil schema asks nothing.
func (s *Schema) At(tokens []string) *Schema {
	if s == nil {
		return &Schema{root: unwritten("#")}
	}
	inner := *s
	for _, token := range tokens {
		inner.root, inner.memo = descend(inner.root, token), nil
	}
	return &inner
}

func descend(s *jsonschema.Schema, token string) *jsonschema.Schema {
	inner := unwritten("#")
	inner.AllOf = decidedMemberSchemas(s, token)
	if index, err := strconv.Atoi(token); err == nil && index >= 0 {
		inner.AllOf = append(inner.AllOf, itemSchemas(s, index)...)
	}
	for _, part := range s.AllOf {
		inner.AllOf = append(inner.AllOf, descend(part, token))
	}
	for _, alternatives := range branches(s) {
		either := unwritten("#")
		for _, branch := range alternatives {
			if ownTypes(branch)&(objectType|arrayType) != 0 {
				either.AnyOf = append(either.AnyOf, descend(branch, token))
			}
		}
		inner.AllOf = append(inner.AllOf, either)
	}
	return inner
}

// decidedMemberSchemas gives none for a name that a pattern cannot decide on. Validation still reports that.
func decidedMemberSchemas(s *jsonschema.Schema, name string) []*jsonschema.Schema {
	defer recoverUndecided(new(error))
	return memberSchemas(s, name)
}

func itemSchemas(s *jsonschema.Schema, index int) []*jsonschema.Schema {
	switch {
	case index < len(s.PrefixItems):
		return []*jsonschema.Schema{s.PrefixItems[index]}
	case s.Items2020 != nil:
		return []*jsonschema.Schema{s.Items2020}
	default:
		return nil
	}
}

// nodeOf is where a part is written, or nil for one that At made.
func (s *Schema) nodeOf(part *jsonschema.Schema) *tree.Node {
	index, err := strconv.Atoi(part.Location[len("#"):])
	if err != nil {
		return nil
	}
	return s.nodes[index]
}

// Pinned reports whether the schema lists just one value, with const or enum.
func (s *Schema) Pinned() bool { return isPinned(s.root) }

func isPinned(s *jsonschema.Schema) bool {
	return len(s.Constant) > 0 || len(s.Enum) == 1 || slices.ContainsFunc(s.AllOf, isPinned) ||
		slices.ContainsFunc(branches(s), func(list []*jsonschema.Schema) bool { return len(list) == 1 && isPinned(list[0]) })
}

// Requires reports whether a valid value stops being so without the member at a path.
func (s *Schema) Requires(valid any, path []string) bool {
	parentPath, name := path[:len(path)-1], path[len(path)-1]
	parent, _ := At(valid, parentPath)
	object, isObject := parent.(*value.Object)
	rest, _ := With(valid, parentPath, without(object, name))
	return isObject && !s.Accepts(rest)
}

// With copies root with v at a JSON pointer's tokens, and adds the objects that are missing on the way.
// It fails where the way leads through a scalar, or past the end of an array.
func With(root any, tokens []string, v any) (any, bool) {
	if len(tokens) == 0 {
		return v, true
	}
	old, _ := At(root, tokens[:1])
	inner, ok := With(old, tokens[1:], v)
	switch parent := root.(type) {
	case nil:
		return value.NewObject(tokens[0], inner), ok
	case *value.Object:
		object := filtered(parent, func(string) bool { return true })
		object.Set(tokens[0], inner)
		return object, ok
	case []any:
		index, err := strconv.Atoi(tokens[0])
		if err != nil || index < 0 || index > len(parent) {
			return nil, false
		}
		return slices.Concat(parent[:index], []any{inner}, parent[min(index+1, len(parent)):]), ok
	default:
		return nil, false
	}
}

func filtered(object *value.Object, keep func(name string) bool) *value.Object {
	kept := &value.Object{}
	for name, member := range object.All() {
		if keep(name) {
			kept.Set(name, member)
		}
	}
	return kept
}

func without(object *value.Object, name string) *value.Object {
	return filtered(object, func(other string) bool { return other != name })
}

// Paths lists the ways into v, v itself first and the shortest next, up to a limit.
func Paths(v any, limit int) [][]string {
	paths := [][]string{nil}
	for i := 0; i < len(paths) && len(paths) < limit; i++ {
		switch inner, _ := At(v, paths[i]); inner := inner.(type) {
		case *value.Object:
			for _, name := range inner.Keys() {
				paths = append(paths, append(slices.Clip(paths[i]), name))
			}
		case []any:
			if len(inner) > 0 {
				paths = append(paths, append(slices.Clip(paths[i]), "0"))
			}
		}
	}
	return paths[:min(len(paths), limit)]
}

// Names lists the properties that the schema, or any that it is made of, has or requires.
func (s *Schema) Names() (names []string) {
	parts := []*jsonschema.Schema{s.root}
	for i := 0; i < len(parts); i++ {
		part := parts[i]
		names = append(slices.AppendSeq(names, maps.Keys(part.Properties)), part.Required...)
		for _, inner := range slices.Concat(part.AllOf, slices.Concat(branches(part)...), []*jsonschema.Schema{part.If, part.Then, part.Else}) {
			if inner != nil && !slices.Contains(parts, inner) {
				parts = append(parts, inner)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
