package schema

import (
	"iter"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/internal/value"
)

// maxPadding is the largest limit on a length that is worth exceeding in a file that people read.
const maxPadding = 256

// Mutants yields copies of a valid value that each break exactly one rule, along with that rule.
func (s *Schema) Mutants(valid any) iter.Seq2[any, Violation] {
	const maxPlaces = 100
	return func(yield func(any, Violation) bool) {
		for _, path := range Paths(valid, maxPlaces) {
			old, _ := At(valid, path)
			for _, v := range s.At(path).mistakes(old) {
				mutant, _ := With(valid, path, v)
				if violations, _ := s.Validate(mutant); len(violations) == 1 && !yield(mutant, violations[0]) {
					return
				}
			}
		}
		if violations, _ := s.Validate(false); len(violations) == 1 {
			yield(false, violations[0])
		}
	}
}

// mistakes lists values that are close to old, and that the schema may refuse.
func (s *Schema) mistakes(old any) []any {
	var g goal
	m := &sampler{Schema: s}
	m.goals(goal{}, []*jsonschema.Schema{s.root}, nil, func(first goal) bool {
		g = first
		return !fitsAll(first.parts, old)
	})
	var list []any
	switch old := old.(type) {
	case *value.Object:
		for _, name := range requiredNames(g) {
			list = append(list, without(old, name))
		}
		extended, _ := With(old, []string{"unexpected"}, "unexpected")
		return append(list, extended)
	case []any:
		if _, most := g.span(func(s *jsonschema.Schema) (int, int) { return s.MinItems, s.MaxItems }); len(old) > 0 && most < maxPadding {
			list = append(list, slices.Repeat(old[:1], most+1))
		}
		return append(list, []any{}, "not an array")
	case string:
		list = []any{value.Int(12345), "not valid!", "?", old + "?", strings.Repeat("?", len([]rune(old)))}
		least, most := g.span(func(s *jsonschema.Schema) (int, int) { return s.MinLength, s.MaxLength })
		if most < maxPadding {
			list = append(list, padded(old, most+1))
		}
		if least > 0 {
			list = append(list, string([]rune(old)[:min(least-1, len([]rune(old)))]))
		}
		return list
	case value.Number:
		low, high := g.bounds()
		if low != nil {
			list = append(list, decimal(low), decimal(new(big.Rat).Sub(low, g.stride(integerType))))
		}
		if high != nil {
			list = append(list, decimal(high), decimal(new(big.Rat).Add(high, g.stride(integerType))))
		}
		return append(list, "not a number", value.Int(987654321), value.Number("9223372036854775808"))
	default:
		return []any{"not valid!"}
	}
}
