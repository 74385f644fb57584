package schema

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/internal/value"
)

// Limits on the search for samples.
const (
	maxSteps         = 50_000 // values tried and alternatives entered, in all
	maxSampleDepth   = 64
	maxOptionalDepth = 6
	maxInner         = 200 // members and items, after which only the outermost optional ones are made
	bytesPerStep     = 32  // a value also costs steps by its size
	maxSampleLength  = 100_000
)

// sampler searches for values. It proposes them from what it understands of a schema and lets the validator judge,
// so a keyword that it does not understand can cost it a sample but never gives a wrong one.
type sampler struct {
	*Schema
	steps, inner int
	// open counts, for each schema, the enclosing values that are being made for it.
	open  map[*jsonschema.Schema]int
	depth int
}

// goal is one way through a schema's alternatives: all that a value has to fit, and what it should not.
type goal struct {
	parts, avoid []*jsonschema.Schema
	// tags holds the values that name the chosen alternatives, by the discriminator's property.
	tags map[string]string
}

// Samples makes up different valid values, the most telling first, and the same ones each time.
// Name is what the value is called, which made-up text is based on.
func (s *Schema) Samples(name string) iter.Seq[any] {
	return func(yield func(any) bool) {
		m := &sampler{Schema: s, open: map[*jsonschema.Schema]int{}}
		m.values([]*jsonschema.Schema{s.root}, name)(yield)
	}
}

// NearMiss is a value that comes close to a schema for which Samples finds none.
func (s *Schema) NearMiss(name string) any {
	m := &sampler{Schema: s, open: map[*jsonschema.Schema]int{}}
	var nearest any
	m.goals(goal{}, []*jsonschema.Schema{s.root}, nil, func(g goal) bool {
		if kinds := likelyTypes(g); len(kinds) > 0 && kinds[0] == objectType {
			nearest, _ = m.fullObject(g)
		} else {
			nearest = append(First(m.proposals(g, name), 1), name)[0]
		}
		return false
	})
	return nearest
}

func (m *sampler) step() bool {
	m.steps++
	return m.steps <= maxSteps
}

func (m *sampler) spend(text string) bool {
	m.steps += len(text) / bytesPerStep
	return m.step()
}

// values yields what fits all of the schemas.
func (m *sampler) values(schemas []*jsonschema.Schema, name string) iter.Seq[any] {
	return func(yield func(any) bool) {
		seen := map[string]bool{}
		m.goals(goal{}, schemas, nil, func(g goal) bool {
			for v := range m.proposals(g, name) {
				text := value.JSON(v)
				if !m.spend(text) {
					return false
				}
				if !seen[text] && fitsAll(schemas, v) {
					if seen[text] = true; !yield(v) {
						return false
					}
				}
			}
			return true
		})
	}
}

func fitsAll(schemas []*jsonschema.Schema, v any) bool {
	defer recoverUndecided(new(error))
	instance, err := plain(v)
	return err == nil && !slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool { return s.Validate(instance) != nil })
}

// option is one side of a choice.
type option struct {
	fit, avoid    []*jsonschema.Schema
	property, tag string
}

// goals extends g by the pending schemas and by one option of each choice, in every way, while visit returns true.
func (m *sampler) goals(g goal, pending []*jsonschema.Schema, choices [][]option, visit func(goal) bool) bool {
	g.parts, g.avoid, choices = slices.Clip(g.parts), slices.Clip(g.avoid), slices.Clip(choices)
	for pending = slices.Clone(pending); len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		if s.Always != nil && !*s.Always {
			return true
		}
		if slices.Contains(g.parts, s) {
			continue
		}
		if g.parts, pending, choices = append(g.parts, s), append(pending, s.AllOf...), append(choices, m.choicesOf(s)...); s.Not != nil {
			g.avoid = append(g.avoid, s.Not)
		}
	}
	if len(choices) == 0 {
		return visit(g)
	}
	for _, o := range choices[0] {
		next := goal{parts: g.parts, avoid: slices.Concat(g.avoid, o.avoid), tags: map[string]string{}}
		if maps.Copy(next.tags, g.tags); o.tag != "" {
			next.tags[o.property] = o.tag
		}
		if !m.step() || !m.goals(next, o.fit, choices[1:], visit) {
			return false
		}
	}
	return true
}

func (m *sampler) choicesOf(s *jsonschema.Schema) [][]option {
	present := func(schemas ...*jsonschema.Schema) []*jsonschema.Schema {
		return slices.DeleteFunc(schemas, func(s *jsonschema.Schema) bool { return s == nil })
	}
	var anyOf, oneOf, named, conditional []option
	for _, branch := range s.AnyOf {
		anyOf = append(anyOf, option{fit: present(branch)})
	}
	for i, branch := range s.OneOf {
		oneOf = append(oneOf, option{fit: present(branch), avoid: slices.Concat(s.OneOf[:i], s.OneOf[i+1:])})
	}
	if d, ok := s.Extensions["discriminator"].(*discriminated); ok {
		if d.fallback == nil {
			named = []option{{}} // the base itself
		}
		for i, branch := range d.branches {
			named = append(named, option{fit: present(branch), property: d.property, tag: d.names[i]})
		}
	}
	if s.If != nil {
		conditional = []option{{fit: present(s.If, s.Then)}, {fit: present(s.Else), avoid: present(s.If)}}
	}
	choices := slices.DeleteFunc([][]option{anyOf, oneOf, named, conditional}, func(options []option) bool { return len(options) == 0 })
	for _, options := range choices { // null shows the least, so it comes last until the sample is large enough
		isNull := func(o option) bool { return len(o.fit) > 0 && ownTypes(o.fit[0]) == nullType }
		if i := slices.IndexFunc(options, isNull); i >= 0 && m.isFull() {
			options[0], options[i] = options[i], options[0]
		} else if i >= 0 {
			copy(options[i:], slices.Concat(options[i+1:], options[i:i+1]))
		}
	}
	return choices
}

// proposals yields values that may fit: the author's own, and then made-up ones.
func (m *sampler) proposals(g goal, name string) iter.Seq[any] {
	return func(yield func(any) bool) {
		written, closed := m.written(g)
		for _, v := range written {
			if !yield(v) {
				return
			}
		}
		if closed {
			return
		}
		for _, kind := range likelyTypes(g) {
			var made iter.Seq[any]
			switch kind {
			case objectType:
				made = m.objects(g)
			case arrayType:
				made = m.arrays(g, name)
			case stringType:
				made = m.strings(g, name)
			case integerType, fractionType:
				made = numbers(g, kind)
			case booleanType:
				made = slices.Values([]any{true, false})
			default:
				made = slices.Values([]any{nil})
			}
			for v := range made {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// written lists the values that the schemas spell out, and whether no other can fit.
func (m *sampler) written(g goal) (values []any, closed bool) {
	var listed []any
	for _, part := range g.parts {
		n := m.nodeOf(part)
		for _, example := range n.Get("examples").Items() {
			values = append(values, example.Value())
		}
		for _, keyword := range []string{"example", "default"} {
			if !n.Get(keyword).IsNull() {
				values = append(values, n.Get(keyword).Value())
			}
		}
		for _, v := range slices.Concat(part.Constant, part.Enum) {
			text, _ := json.Marshal(v) // it was made from JSON values
			v, _ = value.Parse(text)
			listed = append(listed, v)
		}
	}
	values = slices.DeleteFunc(slices.Concat(values, listed), func(v any) bool { return v == nil })
	if len(listed) > 0 {
		values = append(values, nil)
	}
	return values, len(listed) > 0
}

// likelyTypes lists the types that a goal allows, starting with those that its keywords are about.
func likelyTypes(g goal) []types {
	set, hinted := types(anyType), types(0)
	for _, s := range g.parts {
		set &= ownTypes(s)
		switch {
		case len(s.Properties)+len(s.Required) > 0 || s.AdditionalProperties != nil || s.Extensions["patternProperties"] != nil:
			hinted |= objectType
		case s.Items2020 != nil || len(s.PrefixItems) > 0 || s.MinItems >= 0:
			hinted |= arrayType
		case s.Minimum != nil || s.Maximum != nil || s.ExclusiveMinimum != nil || s.ExclusiveMaximum != nil || s.MultipleOf != nil:
			hinted |= integerType | fractionType
		}
	}
	var list []types
	for _, among := range []types{set & hinted, set &^ hinted} {
		for _, kind := range []types{stringType, objectType, arrayType, integerType, fractionType, booleanType, nullType} {
			if among&kind != 0 {
				list = append(list, kind)
			}
		}
	}
	return list
}

// span is the tightest of the parts' limits on a count. Most is maxSampleLength if there is none.
func (g goal) span(limits func(*jsonschema.Schema) (least, most int)) (least, most int) {
	most = maxSampleLength
	for _, part := range g.parts {
		low, high := limits(part)
		if least = max(least, low); high >= 0 {
			most = min(most, high)
		}
	}
	return least, most
}

// inside makes up to count values for a member or an item of a value that is being made for g.
func (m *sampler) inside(g goal, schemas []*jsonschema.Schema, name string, count int) []any {
	// A recursive schema may be entered once more, where its value is required, to reach an alternative that ends it.
	if m.depth >= maxSampleDepth || m.reenters(schemas, 2) {
		return nil
	}
	enter := func(change int) {
		m.depth += change
		for _, part := range g.parts {
			m.open[part] += change
		}
	}
	m.inner++
	enter(1)
	defer enter(-1)
	return First(m.values(schemas, name), count)
}

func (m *sampler) reenters(schemas []*jsonschema.Schema, times int) bool {
	return slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool { return m.open[s] >= times })
}

// hasRoomFor reports whether a value that need not be there should be made.
func (m *sampler) hasRoomFor(g goal, schemas []*jsonschema.Schema) bool {
	isOwn := func(s *jsonschema.Schema) bool { return slices.Contains(g.parts, s) }
	isRecursive := m.reenters(g.parts, 1) && m.depth > 1 || m.reenters(schemas, 1) || slices.ContainsFunc(schemas, isOwn)
	return !m.isFull() && !isRecursive
}

func (m *sampler) isFull() bool {
	return m.depth >= maxOptionalDepth || m.inner >= maxInner && m.depth > 0
}

// First takes up to count values.
func First(values iter.Seq[any], count int) []any {
	var list []any
	for v := range values {
		if list = append(list, v); len(list) >= count {
			break
		}
	}
	return list
}
