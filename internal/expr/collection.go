package expr

import (
	"path/filepath"
	"strings"

	"apigenie/internal/diag"
)

// Collections are the lists for whose items JetBrains sends a request each. They are all of one length.
type Collections struct {
	At    diag.Span
	Len   int
	lists map[diag.Span]segment
}

// pick is the item that each of a request's collections stands for.
type pick struct {
	*Collections
	index int
}

// Collections finds the lists that a request takes from JetBrains' scripts and environment files. It is nil if there are none.
func (s *Scope) Collections(placeholders []Placeholder) (*Collections, error) {
	var c *Collections
	for _, p := range placeholders {
		r := p.Reference
		if r == nil || !s.mayCollect(r.Whole) && !s.mayCollect(r.Root) {
			continue
		}
		segments, err := r.resolve(s)
		if err != nil || len(segments) != 1 { // the request reports it
			continue
		}
		list, isList := segments[0].value.([]any)
		switch {
		case !isList:
			continue
		case c == nil:
			c = &Collections{At: p.Span, Len: len(list), lists: map[diag.Span]segment{}}
		case len(list) != c.Len:
			return nil, diag.Errorf("variable.invalid", "%s has %s, and %s has %d", p.Span.Text(), diag.Count(len(list), "item"), c.At.Text(), c.Len).At(p.Span).
				WithHint("the request is sent once for each item; {{JSON.stringify(%s)}} inserts a whole list", r.Root)
		}
		c.lists[r.Span] = segments[0]
	}
	return c, nil
}

// Pick has each list stand for its item at index, until the present region ends.
func (s *Scope) Pick(c *Collections, index int) { s.picked = pick{c, index} }

func (p pick) item(r *Reference) (segment, bool) {
	if p.Collections == nil {
		return segment{}, false
	}
	list, ok := p.lists[r.Span]
	if ok {
		list.value = list.value.([]any)[p.index]
	}
	return list, ok
}

// mayCollect reports whether the value that a name has now is from JetBrains' dialect. In the others a list is JSON.
func (s *Scope) mayCollect(name string) bool {
	if set, ok := s.assigned[assignmentKey{name, ForRegion}]; ok {
		return set.collects
	}
	_, inRow := s.lookup(name)
	if _, given := s.variables.Overrides[name]; given || inRow {
		return false
	}
	d := s.variables.Lookup(name, s.region, nil)
	if set, ok := s.assignedOver(name, d); ok {
		return set.collects
	}
	return d != nil && strings.HasPrefix(filepath.Base(d.Origin), "http-client.")
}
