package expr

import (
	"slices"

	"apigenie/internal/value"
)

// Standing is what a name stands for at one time. Those of two runs are equal if it has not changed between them.
type Standing struct {
	response               *Response
	written, value, global string
}

// Standing looks at a name as a region would that has set nothing yet, and leaves no trace of having done so.
func (s *Scope) Standing(name string, region int) Standing {
	standing, trial := Standing{response: s.responses[name]}, s.peeking(region)
	if v, ok := trial.Global(name); ok {
		standing.global = value.JSON(v)
	}
	d := s.variables.Lookup(name, region, nil)
	if set, ok := trial.assignedOver(name, d); ok {
		standing.value = value.JSON(set.value)
	} else if d != nil {
		if standing.written = d.Template.Span.Text(); !d.Lazy {
			segments, _ := trial.evaluate(d)
			standing.value = text(segments)
		}
	}
	return standing
}

// Inherit takes over the named responses of an earlier run of the same file, and what its scripts set for the file.
// Earlier may be nil.
func (s *Scope) Inherit(earlier *Scope) {
	if earlier == nil {
		return
	}
	for name, response := range earlier.responses {
		if name != LastName {
			s.SetResponse(name, response)
		}
	}
	for key, set := range earlier.assigned {
		if key.reach == ForFile {
			s.assigned[key] = set
		}
	}
}

// InheritDraws gives variables such as @id = {{$uuid}} the values that they had in an earlier run, if they are written
// as they were then, above a region. Earlier may be nil.
func (s *Scope) InheritDraws(earlier *Scope, above int) {
	if earlier == nil {
		return
	}
	for old, drawn := range earlier.values {
		definitions, nth := s.variables.File[old.Name], slices.Index(earlier.variables.File[old.Name], old)
		if nth < 0 || nth >= len(definitions) || !old.Template.draws() || definitions[nth].Region >= above {
			continue
		}
		if d := definitions[nth]; !d.Lazy && d.Template.Span.Text() == old.Template.Span.Text() && s.agrees(earlier, d) {
			drawn.version = s.version(drawn.used)
			s.values[d] = drawn
		}
	}
}

// agrees reports whether the names in a definition mean what they did in an earlier run.
func (s *Scope) agrees(earlier *Scope, d *Definition) bool {
	return !slices.ContainsFunc(d.Template.References(), func(r *Reference) bool {
		was, _ := earlier.Peek(r, d.Region)
		is, _ := s.Peek(r, d.Region)
		return was != is
	})
}
