package schema

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/internal/value"
)

// variants is how many values are tried for one member or item when the first does not do.
const variants = 4

// objects yields the object with all its members, then with only the required ones, and then those with one change.
func (m *sampler) objects(g goal) iter.Seq[any] {
	return func(yield func(any) bool) {
		required := requiredNames(g)
		full, complete := m.fullObject(g)
		if !complete {
			return
		}
		lean := filtered(full, func(name string) bool { return slices.Contains(required, name) })
		offer := func(object *value.Object) bool { return m.step() && yield(m.resized(g, object, required)) }
		changed := func(object *value.Object, name string, v any) bool {
			next, _ := With(object, []string{name}, v)
			return offer(next.(*value.Object))
		}
		if !offer(full) || !offer(lean) {
			return
		}
		for name, v := range full.All() {
			if lean.Index(name) < 0 && (!offer(without(full, name)) || !changed(lean, name, v)) {
				return
			}
		}
		// Open alternatives are told apart only by a member that one of them refuses.
		for _, name := range unique(slices.Concat(full.Keys(), m.declaredNames(g.avoid), []string{"extra"})) {
			others := m.member(g, name, variants)
			if len(g.memberSchemas(name)) == 0 {
				others = append(others, value.Int(1), false)
			}
			for _, v := range others {
				if !changed(full, name, v) {
					return
				}
			}
		}
	}
}

// fullObject has every member that can be made. It is complete if the required ones are among them.
func (m *sampler) fullObject(g goal) (full *value.Object, complete bool) {
	complete = true
	required, full := requiredNames(g), &value.Object{}
	for _, name := range unique(slices.Concat(m.declaredNames(g.parts), required)) {
		isRequired := slices.Contains(required, name)
		if !isRequired && (!m.hasRoomFor(g, g.memberSchemas(name)) || m.isDeprecated(g.memberSchemas(name))) {
			continue
		}
		if made := m.member(g, name, 1); len(made) > 0 {
			full.Set(name, made[0])
		} else if isRequired {
			if complete = false; m.depth > 0 { // only the outermost object is of use as a near miss
				break
			}
		}
	}
	for _, property := range slices.Sorted(maps.Keys(g.tags)) {
		if full.Index(property) < 0 && fitsAll(g.memberSchemas(property), g.tags[property]) {
			full.Set(property, g.tags[property])
		}
	}
	return full, complete
}

func unique(names []string) []string {
	seen := &value.Object{}
	for _, name := range names {
		seen.Set(name, nil)
	}
	return seen.Keys()
}

// declaredNames lists the schemas' properties in the order in which they are written.
func (m *sampler) declaredNames(schemas []*jsonschema.Schema) []string {
	var names []string
	for _, s := range schemas {
		for _, property := range m.nodeOf(s).Get("properties").Members() {
			if s.Properties[property.Key] != nil {
				names = append(names, property.Key)
			}
		}
		names = append(names, slices.Sorted(maps.Keys(s.Properties))...) // properties may be behind a reference
	}
	return unique(names)
}

func (m *sampler) isDeprecated(schemas []*jsonschema.Schema) bool {
	return slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool { return m.nodeOf(s).Get("deprecated").Scalar() == true })
}

// requiredNames lists the required members, with those that they depend on.
func requiredNames(g goal) []string {
	var names []string
	for _, part := range g.parts {
		names = append(names, part.Required...)
	}
	for i := 0; i < len(names); i++ {
		for _, part := range g.parts {
			needed, _ := part.Dependencies[names[i]].([]string)
			dependent, _ := part.Dependencies[names[i]].(*jsonschema.Schema)
			if dependent = cmp.Or(dependent, part.DependentSchemas[names[i]]); dependent != nil {
				needed = dependent.Required
			}
			for _, name := range slices.Concat(needed, part.DependentRequired[names[i]]) {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

func (g goal) memberSchemas(name string) []*jsonschema.Schema {
	var schemas []*jsonschema.Schema
	for _, part := range g.parts {
		schemas = append(schemas, decidedMemberSchemas(part, name)...)
	}
	return schemas
}

func (m *sampler) member(g goal, name string, count int) []any {
	schemas, tag := g.memberSchemas(name), g.tags[name]
	// Without oneOf, a discriminator names the schema that inherits it.
	if tag == "" && slices.ContainsFunc(g.parts, func(s *jsonschema.Schema) bool { return discriminatorOf(m.nodeOf(s)) == name }) {
		if n := m.nodeOf(g.parts[0]); n != nil {
			tag = n.Key
		}
	}
	made := m.inside(g, schemas, name, count)
	if tag != "" && fitsAll(schemas, tag) {
		return slices.Insert(made, 0, any(tag))
	}
	return made
}

// resized drops optional members or makes up further ones, to meet maxProperties and minProperties.
func (m *sampler) resized(g goal, object *value.Object, required []string) *value.Object {
	least, most := g.span(func(s *jsonschema.Schema) (int, int) { return s.MinProperties, s.MaxProperties })
	room := most - len(unique(required))
	object = filtered(object, func(name string) bool {
		if slices.Contains(required, name) {
			return true
		}
		room--
		return room >= 0
	})
	if object.Len() >= least || least > most {
		return object
	}
	var names []any
	var rules []*jsonschema.Schema
	for _, part := range g.parts {
		for _, patterned := range m.nodeOf(part).Get("patternProperties").Members() {
			names = append(names, First(matching(patterned.Key, 0, maxSampleLength), least+variants)...)
		}
		if part.PropertyNames != nil {
			rules = append(rules, part.PropertyNames)
		}
	}
	for _, v := range append(names, m.inside(g, rules, "key", least+variants)...) {
		if name, ok := v.(string); ok && object.Len() < least && object.Index(name) < 0 {
			for _, made := range m.member(g, name, 1) {
				object.Set(name, made)
			}
		}
	}
	return object
}

// arrays yields arrays with at least one item where there can be one, and then shorter and longer ones.
func (m *sampler) arrays(g goal, name string) iter.Seq[any] {
	return func(yield func(any) bool) {
		least, most := g.span(func(s *jsonschema.Schema) (int, int) { return s.MinItems, s.MaxItems })
		usual := least
		for _, part := range g.parts {
			if usual = max(usual, len(part.PrefixItems)); part.Contains != nil {
				least = max(least, part.MinContains)
			}
		}
		if usual = max(usual, least); usual == 0 && m.hasRoomFor(g, g.itemSchemas(0)) {
			usual = 1
		}
		for _, length := range slices.Compact([]int{min(usual, most), least, usual + 1}) {
			for variant := 0; variant < variants && least <= length && length <= most; variant++ {
				items, ok := m.items(g, name, length, variant)
				if !ok {
					break
				}
				if !yield(items) {
					return
				}
			}
		}
	}
}

func (g goal) itemSchemas(index int) []*jsonschema.Schema {
	var schemas []*jsonschema.Schema
	for _, part := range g.parts {
		if schemas = append(schemas, itemSchemas(part, index)...); part.Contains != nil {
			if after := index - len(part.PrefixItems); after < part.MinContains && (after >= 0 || part.MinContains > 0) {
				schemas = append(schemas, part.Contains)
			}
		}
	}
	return schemas
}

// items makes an array, of each item's variant-th value or else the next that is not taken.
func (m *sampler) items(g goal, name string, length, variant int) ([]any, bool) {
	count := variant + 1
	mustDiffer := slices.ContainsFunc(g.parts, func(s *jsonschema.Schema) bool { return s.UniqueItems })
	if mustDiffer {
		count += length - 1
	}
	items, taken := []any{}, map[string]bool{}
	var made []any
	for i := range length {
		if schemas := g.itemSchemas(i); i == 0 || !slices.Equal(schemas, g.itemSchemas(i-1)) {
			made = m.inside(g, schemas, name, max(count, 1))
		}
		for mustDiffer && len(made) > variant && taken[value.JSON(made[variant])] {
			made = made[1:]
		}
		if len(made) <= variant {
			return nil, false
		}
		text := value.JSON(made[variant])
		if !m.spend(text) { // nested minItems multiply
			return nil, false
		}
		items, taken[text] = append(items, made[variant]), true
	}
	return items, true
}

func numbered(name string, i int) string { return name + "-" + strconv.Itoa(i) }
