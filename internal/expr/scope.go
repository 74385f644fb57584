package expr

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/internal/value"
)

// Definition is one @name = value.
type Definition struct {
	Name     string
	Template *Template
	Lazy     bool
	Region   int // the index of the region that holds it
}

// Variables are the names that a file's templates can use. They do not change while it runs.
type Variables struct {
	// Overrides come from the command line and win over the file, which wins over Environment.
	Overrides   map[string]string
	File        map[string][]*Definition // each name's definitions, in the file's order
	Environment map[string]*Definition
	// Getenv reads the process's environment.
	Getenv func(name string) (string, bool)
}

// Lookup finds the definition that holds in a region: the last one up to there, else the first one further down.
// While a definition is evaluated its own name means the one before it, so that @a = {{a}}/x extends a.
func (v *Variables) Lookup(name string, region int, within []*Definition) *Definition {
	var found *Definition
	for _, d := range v.File[name] {
		if slices.Contains(within, d) || found != nil && d.Region > region {
			break
		}
		found = d
	}
	if fallback := v.Environment[name]; found == nil && !slices.Contains(within, fallback) {
		return fallback
	}
	return found
}

// Circular is the mistake of a variable that is needed for its own value, or nil if name is not one of within.
func Circular(name string, within []*Definition) *diag.Finding {
	start := slices.IndexFunc(within, func(d *Definition) bool { return d.Name == name })
	if start < 0 {
		return nil
	}
	var ring []string
	for _, d := range within[start:] {
		ring = append(ring, d.Name)
	}
	return diag.Errorf("variable.circular", "%s needs itself: %s → %s", name, strings.Join(ring, " → "), name).
		WithHint("give one of them a value of its own")
}

// Response is what a named region leaves for later ones.
type Response struct {
	Body          any
	Status        int         // of HTTP
	Headers       http.Header // of HTTP
	Records, Sent []*codec.Record
}

// Member returns what stands beside the body under a name. Inner is the path that will be applied to it.
func (r *Response) Member(name string, inner *Path) (any, bool) {
	switch name {
	case "response.body":
		return r.Body, true
	case "records", "response.records":
		return codec.Objects(r.Records), r.Headers == nil
	case "sent":
		return codec.Objects(r.Sent), r.Headers == nil
	case "response.status", "response.statusCode":
		return value.Int(r.Status), r.Headers != nil
	case "response.headers":
		headers := &value.Object{}
		for _, key := range slices.Sorted(maps.Keys(r.Headers)) {
			spelling := strings.ToLower(key)
			if asked := inner.LastKey(); strings.EqualFold(asked, key) {
				spelling = asked
			}
			headers.Set(spelling, strings.Join(r.Headers[key], ", "))
		}
		return headers, r.Headers != nil
	}
	return nil, false
}

// maxExpansion bounds the text of one variable, which a few lines that each double the last could make enormous.
const maxExpansion = 64 << 20

// Scope is what changes while a file runs: the variables' values, and the responses so far.
// It is not safe for concurrent use; Fork makes one for another goroutine.
type Scope struct {
	variables *Variables
	secrets   *secret.Set
	values    map[*Definition][]segment
	responses map[string]*Response
	record    *codec.Record
	region    int
	within    []*Definition
}

// NewScope starts a run of a file. Variables that are named as secrets are added to secrets as they get their values.
func NewScope(variables *Variables, secrets *secret.Set) *Scope {
	return &Scope{variables: variables, secrets: secrets, values: map[*Definition][]segment{}, responses: map[string]*Response{}}
}

// Fork copies the scope as it stands.
func (s *Scope) Fork() *Scope {
	fork := *s
	fork.values, fork.responses = maps.Clone(s.values), maps.Clone(s.responses)
	return &fork
}

// Enter moves to the region with this index.
func (s *Scope) Enter(region int) { s.region, s.record = region, nil }

// SetRecord sets {{record}}.
func (s *Scope) SetRecord(record *codec.Record) { s.record = record }

// SetResponse names a response; nil forgets the name.
func (s *Scope) SetResponse(name string, response *Response) {
	if response == nil {
		delete(s.responses, name)
	} else {
		s.responses[name] = response
	}
}

// Getenv reads the process's environment.
func (s *Scope) Getenv(name string) (string, bool) { return s.variables.Getenv(name) }

// Settle gives a variable its value now, if it can have one yet, so that forks of the scope share it.
func (s *Scope) Settle(d *Definition) { _, _ = s.evaluate(d) }

// Peek evaluates a reference as it would be in a region, and leaves no trace of having done so.
func (s *Scope) Peek(r *Reference, region int) (string, bool) {
	trial := *s
	trial.values, trial.region = maps.Clone(s.values), region
	segments, err := r.eval(&trial)
	if err != nil {
		return "", false
	}
	return text(segments), true
}

func (s *Scope) variable(name string) (segments []segment, defined bool, err error) {
	if override, ok := s.variables.Overrides[name]; ok {
		return []segment{{override, supplied}}, true, nil
	}
	d := s.variables.Lookup(name, s.region, s.within)
	if d == nil {
		// In @order = {{order.id}} the name may still be a response's.
		if ring := Circular(name, s.within); ring != nil && s.responses[name] == nil {
			return nil, true, ring
		}
		return nil, false, nil
	}
	segments, err = s.evaluate(d)
	return segments, true, err
}

func (s *Scope) evaluate(d *Definition) ([]segment, error) {
	if segments, ok := s.values[d]; ok {
		return segments, nil
	}
	region := s.region
	if s.within = append(s.within, d); !d.Lazy {
		s.region = d.Region
	}
	segments, err := d.Template.segments(s)
	s.within, s.region = s.within[:len(s.within)-1], region
	if err != nil {
		return nil, err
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
	if !d.Lazy && !s.usesRecord(d) {
		s.values[d] = segments
	}
	return segments, nil
}

// usesRecord reports whether a value that was just evaluated holds for the present record only.
func (s *Scope) usesRecord(d *Definition) bool {
	return s.record != nil && slices.ContainsFunc(d.Template.References(), func(r *Reference) bool {
		inner := s.variables.Lookup(r.Root, d.Region, []*Definition{d})
		_, settled := s.values[inner]
		return r.Root == RecordName || inner != nil && !settled && s.usesRecord(inner)
	})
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
