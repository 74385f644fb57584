package expr

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Project is what the files around a request file give it.
type Project struct {
	// Environment holds the variables of lowest precedence. Dotenv and Shared are those of them that come from .env
	// files and from $shared sections, even where another has taken their name.
	Environment, Dotenv, Shared map[string]*Definition
	// Headers go with each HTTP request that has none of that name.
	Headers []*Definition
	Root    string
	// DefinedIn lists, by variable, the sections that define it, chosen or not.
	DefinedIn map[string][]string
}

// Define makes a variable of an environment's JSON value, whose strings are templates. Origin names its file.
func Define(origin, name string, v any) *Definition {
	d := &Definition{Name: name, Origin: origin}
	switch v := v.(type) {
	case *Definition:
		return v
	case string:
		source := &diag.Source{Name: origin + "#" + name, Text: v}
		var mistakes diag.List
		if d.Template, mistakes = Compile(Plain, "", source.Span(0, len(v))); len(mistakes) > 0 {
			if d.Template = Constant(v, diag.Span{}); strings.Contains(v, "{{$") && strings.Contains(v, "}}") {
				return Unavailable(name, mistakes[0])
			} // otherwise they are braces in a generated password, say
		}
	case nil:
		d.Template = Constant("null", diag.Span{})
		d.null = true
	case *value.Object:
		d.members = &value.Object{}
		for key, member := range v.All() {
			d.members.Set(key, Define(origin, name+"."+key, member))
		}
		d.Template = computed(d.object)
	case []any:
		items := make([]*Definition, len(v))
		for i, item := range v {
			items[i] = Define(origin, name, item)
		}
		d.Template = computed(func(s *Scope) (_ any, err error) {
			list := make([]any, len(items))
			for i := 0; i < len(items) && err == nil; i++ {
				list[i], err = items[i].value(s)
			}
			return list, err
		})
	default:
		d.Template = computed(func(*Scope) (any, error) { return v, nil })
	}
	return d
}

// Unavailable makes a variable that is a mistake only where it is used.
func Unavailable(name string, why *diag.Finding) *Definition {
	return &Definition{Name: name, unavailable: why, Template: computed(func(*Scope) (any, error) { return nil, why })}
}

// Unavailable is why the variable cannot be used, or nil.
func (d *Definition) Unavailable() *diag.Finding {
	if d.unavailable == nil {
		return nil
	}
	return diag.From(d.unavailable, "")
}

// Over returns what stands when d is read after an earlier definition of its name. Objects merge, member by member.
func (d *Definition) Over(earlier *Definition) *Definition {
	if earlier == nil || earlier.members == nil || d.members == nil {
		return d
	}
	merged := &value.Object{}
	for key, member := range earlier.members.All() {
		merged.Set(key, member)
	}
	for key, member := range d.members.All() {
		merged.Set(key, member.(*Definition).Over(earlier.member(key)))
	}
	return Define(d.Origin, d.Name, merged)
}

func (d *Definition) member(key string) *Definition {
	found, _ := d.members.Get(key)
	member, _ := found.(*Definition)
	return member
}

// Narrow follows a reference into an environment's object, so that the members that it does not use need no value.
// Rest is the path into the value of the definition that it returns.
func (r *Reference) Narrow(d *Definition) (member *Definition, rest Path) {
	for rest = r.path; len(rest.steps) > 0 && !rest.steps[0].isIndex && d.member(rest.steps[0].key) != nil; rest.steps = rest.steps[1:] {
		d = d.member(rest.steps[0].key)
	}
	return d, rest
}

// Inner evaluates the variable, or only the member that the keys lead to. What is not there is nil.
func (d *Definition) Inner(s *Scope, keys ...string) (any, error) {
	for ; d != nil && len(keys) > 0; keys = keys[1:] {
		d = d.member(keys[0])
	}
	if d == nil {
		return nil, nil
	}
	return d.value(s)
}

func (d *Definition) object(s *Scope) (any, error) {
	object := &value.Object{}
	for _, key := range d.members.Keys() {
		v, err := d.member(key).value(s)
		if err != nil {
			return nil, err
		}
		object.Set(key, v)
	}
	return object, nil
}

func (d *Definition) value(s *Scope) (any, error) {
	segments, err := s.evaluate(d)
	switch {
	case err != nil || d.null:
		return nil, err
	case len(segments) == 1:
		return segments[0].value, nil
	}
	return text(segments), nil
}

// computation is a term whose value is an environment's own, and so is inserted as it is.
type computation func(*Scope) (any, error)

func computed(c computation) *Template { return &Template{pieces: []piece{{term: c}}} }

func (c computation) eval(s *Scope) ([]segment, error) {
	v, err := c(s)
	return []segment{{value: v}}, err
}

// lookup is {{$dotenv NAME}} or {{$shared NAME}}.
type lookup struct {
	name     string
	isShared bool
}

func compileLookup(isShared bool) func(string) (term, error) {
	return func(text string) (term, error) {
		args := arguments(text)
		if len(args) != 1 {
			return nil, errors.New("it takes one name")
		}
		return lookup{args[0], isShared}, nil
	}
}

func (l lookup) find(p *Project, name string) (*Definition, *diag.Finding) {
	from, where := p.Dotenv, "no .env file"
	if l.isShared {
		from, where = p.Shared, "no $shared section"
	}
	if from[name] == nil {
		return nil, diag.Errorf("variable.undefined", "%s defines %s", where, name).Suggesting(name, sortedNames(from))
	}
	return from[name], from[name].Unavailable()
}

func (l lookup) eval(s *Scope) ([]segment, error) {
	name, err := s.indirect(l.name)
	if err != nil {
		return nil, err
	}
	d, missing := l.find(&s.variables.Project, name)
	if missing != nil {
		return nil, missing
	}
	if slices.Contains(s.within, d) {
		return nil, Circular(name, s.within)
	}
	return s.evaluate(d)
}

// Missing reports what the template itself asks of a project that does not have it.
func (t *Template) Missing(project *Project) (findings diag.List) {
	for _, p := range t.pieces {
		if l, ok := p.called().(lookup); ok && !strings.HasPrefix(l.name, "%") {
			if _, missing := l.find(project, l.name); missing != nil {
				findings.Add(missing.At(p.span))
			}
		}
	}
	return findings
}

// indirect reads REST Client's %name: the name that this variable holds, or else the name itself.
func (s *Scope) indirect(name string) (string, error) {
	name, isIndirect := strings.CutPrefix(name, "%")
	if isIndirect {
		if segments, defined, err := s.variable(name); defined {
			return text(segments), err
		}
	}
	return name, nil
}

func compileProcessEnv(args []string) (dynamic, error) {
	if len(args) != 1 {
		return nil, errors.New("it takes the name of an environment variable")
	}
	return func(s *Scope) (segment, error) {
		name, err := s.indirect(args[0])
		text, ok := s.Getenv(name)
		if err == nil && !ok {
			err = diag.Errorf("variable.undefined", "the environment variable %s is not set", name)
		}
		s.secrets.LearnSetting(name, text)
		return segment{text, supplied}, err
	}, nil
}

func projectPath(elements ...string) func([]string) (dynamic, error) {
	return withoutArguments(func(s *Scope) (segment, error) {
		return segment{filepath.Join(s.variables.Root, filepath.Join(elements...)), supplied}, nil
	})
}
