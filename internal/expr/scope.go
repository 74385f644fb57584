package expr

import (
	"maps"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/internal/value"
)

// maxExpansion bounds the text of one variable, which a few lines that each double the last could make enormous.
const maxExpansion = 64 << 20

// Scope is what changes while a file runs: the variables' values, and the responses so far.
// It is not safe for concurrent use; Fork makes one for another goroutine.
type Scope struct {
	Services
	variables *Variables
	secrets   *secret.Set
	assigned  assignments
	forRegion []string // the names that may be assigned for the present region
	responses map[string]*Response
	record    *codec.Record
	region    int
	within    []*Definition
	picked    pick

	values map[*Definition]evaluation
	// peeked takes what would go into values, in a copy that is peeking.
	peeked map[*Definition][]segment
	// versions counts the changes to each name, and reading lists the names that the definitions under way have used.
	versions map[string]int
	reading  []string
	iteration
}

// Services are what only a run can do. A scope without them, such as the compiler's, fails where one is needed.
type Services struct {
	// Evaluate runs a JavaScript expression.
	Evaluate func(code diag.Span) (any, error)
	// Scripts is the runtime behind Evaluate. A fork has its parent's until it is given its own.
	Scripts any
	// Token gets an access token, or else an id token, by the name of its settings in the environment file.
	Token func(name string, idToken bool) (string, error)
	// Ask gets the user's answer.
	Ask func(*Question) (string, error)
	// Globals outlive the file.
	Globals *Globals
	// Used, if set, is told of each name whose value is asked for, by forks too.
	Used func(name string)
}

// evaluation is a definition's value, which holds until a name that it used changes, or for good if it is pinned.
type evaluation struct {
	segments []segment
	used     []string
	version  int
	pinned   bool
}

// NewScope starts a run of a file. Variables that are named as secrets are added to secrets as they get their values.
func NewScope(variables *Variables, secrets *secret.Set) *Scope {
	return &Scope{
		variables: variables, secrets: secrets, assigned: assignments{}, responses: map[string]*Response{},
		values: map[*Definition]evaluation{}, versions: map[string]int{},
	}
}

// Fork copies the scope as it stands. The copy cannot evaluate scripts until it is given a runtime of its own.
func (s *Scope) Fork() *Scope {
	fork := *s
	fork.values, fork.versions, fork.Evaluate = maps.Clone(s.values), maps.Clone(s.versions), nil
	fork.assigned, fork.responses, fork.reading, fork.within = maps.Clone(s.assigned), maps.Clone(s.responses), nil, nil
	fork.forRegion = slices.Clone(s.forRegion)
	return &fork
}

// Enter moves to the region with this index.
func (s *Scope) Enter(region int) {
	if s.region = region; s.record != nil {
		s.SetRecord(nil)
	}
}

// SetRecord sets {{record}}.
func (s *Scope) SetRecord(record *codec.Record) {
	s.record = record
	s.versions[RecordName]++
}

// SetResponse names a response; nil forgets the name.
func (s *Scope) SetResponse(name string, response *Response) {
	if s.versions[name]++; response == nil {
		delete(s.responses, name)
	} else {
		s.responses[name] = response
	}
}

// Response is the response with this name, or nil.
func (s *Scope) Response(name string) *Response {
	s.use(name)
	return s.responses[name]
}

// Value is what a name stands for, as a script sees it: the record, a variable, or else a named response's body.
func (s *Scope) Value(name string) (v any, defined bool, err error) {
	if s.use(name); name == RecordName && s.record != nil {
		return s.record.Object(), true, nil
	}
	segments, defined, err := s.variable(name)
	switch {
	case err != nil:
		return nil, true, err
	case len(segments) == 1:
		return segments[0].value, true, nil
	case defined:
		return text(segments), true, nil
	case s.responses[name] != nil:
		return s.responses[name].Body, true, nil
	}
	return nil, false, nil
}

// Getenv reads the process's environment.
func (s *Scope) Getenv(name string) (string, bool) { return s.variables.Getenv(name) }

// Variables are the names that the scope started with.
func (s *Scope) Variables() *Variables { return s.variables }

// Secrets is where the scope's secrets go.
func (s *Scope) Secrets() *secret.Set { return s.secrets }

// Settle gives a variable its value now, if it can have one yet, so that forks of the scope share it.
func (s *Scope) Settle(d *Definition) { _, _ = s.evaluate(d) }

// Pin is for when a definition's own region runs. If it can have a value then, it keeps it, whatever becomes of the
// names that it uses, unless a data row or the like gives one of them another value. Otherwise it follows them.
// Only a limit is an error, since waiting cannot mend that.
func (s *Scope) Pin(d *Definition) error {
	if known, ok := s.values[d]; ok {
		known.pinned = false
		s.values[d] = known
	}
	if _, err := s.evaluate(d); err == nil {
		known := s.values[d]
		known.pinned = true
		s.values[d] = known
	} else if mistake := diag.From(err, ""); mistake.Code == "limit.exceeded" {
		return mistake.At(d.Template.Span)
	}
	return nil
}

// Peek evaluates a reference as it would be in a region, and leaves no trace of having done so.
func (s *Scope) Peek(r *Reference, region int) (string, bool) {
	segments, err := r.eval(s.peeking(region))
	if err != nil {
		return "", false
	}
	return text(segments), true
}

func (s *Scope) peeking(region int) *Scope {
	trial := *s
	trial.peeked, trial.region, trial.Services = map[*Definition][]segment{}, region, Services{Globals: s.Globals}
	return &trial
}

// use notes that the definitions under way depend on a name.
func (s *Scope) use(names ...string) {
	if len(s.within) > 0 {
		s.reading = append(s.reading, names...)
	}
	for i := 0; s.Used != nil && i < len(names); i++ {
		s.Used(names[i])
	}
}

func (s *Scope) variable(name string) (segments []segment, defined bool, err error) {
	return s.variablePart(name, func(d *Definition) *Definition { return d })
}

// variablePart lets narrow pick the part of a definition that is to be evaluated.
func (s *Scope) variablePart(name string, narrow func(*Definition) *Definition) (segments []segment, defined bool, err error) {
	s.use(name)
	if v, ok := s.assigned[assignmentKey{name, ForRegion}]; ok {
		return []segment{v.segment}, true, nil
	}
	if v, ok := s.lookup(name); ok {
		s.use(drawnName)
		return []segment{{v, received}}, true, nil
	}
	if override, ok := s.variables.Overrides[name]; ok {
		return []segment{{override, supplied}}, true, nil
	}
	d := s.variables.Lookup(name, s.region, s.within)
	if assigned, ok := s.assignedOver(name, d); ok {
		return []segment{assigned.segment}, true, nil
	}
	if d == nil {
		// In @order = {{order.id}} the name may still be a response's.
		if ring := Circular(name, s.within); ring != nil && s.responses[name] == nil {
			return nil, true, ring
		}
		return nil, false, nil
	}
	if d = narrow(d); slices.Contains(s.within, d) {
		return nil, true, Circular(d.Name, s.within)
	}
	segments, err = s.evaluate(d)
	return segments, true, err
}

func (s *Scope) version(names []string) (sum int) {
	for _, name := range names {
		sum += s.versions[name]
	}
	return sum
}

func (s *Scope) evaluate(d *Definition) ([]segment, error) {
	if segments, ok := s.peeked[d]; ok {
		return segments, nil
	}
	known, had := s.values[d]
	if had && (known.version == s.version(known.used) || known.pinned && !slices.ContainsFunc(known.used, s.isSetForRegion)) {
		s.use(known.used...)
		return known.segments, nil
	}
	if len(s.within) > maxSources {
		return nil, s.within[0].Overgrown(len(s.within))
	}
	region, outer := s.region, s.reading
	if s.within, s.reading = append(s.within, d), nil; !d.Lazy {
		s.region = d.Region
	}
	segments, err := d.Template.segments(s)
	if d.Template.draws() {
		s.use(drawnName)
	}
	slices.Sort(s.reading)
	used := slices.Compact(s.reading)
	s.within, s.region, s.reading = s.within[:len(s.within)-1], region, outer
	if s.use(used...); err != nil {
		return nil, err
	} else if overgrown := d.Overgrown(len(used)); overgrown != nil {
		return nil, overgrown
	}
	size := 0
	for _, seg := range segments {
		piece, _ := seg.value.(string)
		size += len(piece) + 64 // each segment has its cost, however short
	}
	if size > maxExpansion {
		return nil, diag.Errorf("limit.exceeded", "%s is longer than the limit of %d MiB", d.Name, maxExpansion>>20)
	}
	if secret.IsName(d.Name) {
		s.secrets.Add(text(segments))
	}
	if s.peeked != nil {
		s.peeked[d] = segments
		return segments, nil
	}
	if had {
		s.versions[d.Name]++
	}
	if !d.Lazy {
		s.values[d] = evaluation{segments: segments, used: used, version: s.version(used)}
	}
	return segments, nil
}

func text(segments []segment) string {
	var all strings.Builder
	for _, seg := range segments {
		all.WriteString(value.Text(seg.value))
	}
	return all.String()
}

// joined is a variable's value as something that a path can look into.
func joined(segments []segment) segment {
	whole := segment{value: text(segments), origin: received}
	if len(segments) == 1 {
		whole.value = segments[0].value
	}
	if written, ok := whole.value.(string); ok {
		if parsed, err := value.Parse([]byte(written)); err == nil {
			whole.value = parsed
		}
	}
	return whole
}
