package expr

import (
	"maps"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Definition is one @name = value.
type Definition struct {
	Name     string
	Template *Template
	Lazy     bool
	Region   int // the index of the region that holds it

	// Origin is the file that an environment's variable comes from.
	Origin string
	// An environment's variable may be an object of definitions, null, or a mistake to use.
	members     *value.Object
	null        bool
	unavailable *diag.Finding
}

// Variables are the names that a file's templates can use. They do not change while it runs.
type Variables struct {
	// Overrides come from the command line and win over the file, which wins over Environment.
	Overrides map[string]string
	File      map[string][]*Definition // each name's definitions, in the file's order
	Project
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
	if fallback := v.Environment[name]; found == nil && fallback != nil && (fallback.members != nil || !slices.Contains(within, fallback)) {
		return fallback
	}
	return found
}

func sortedNames(definitions map[string]*Definition) []string {
	return slices.Sorted(maps.Keys(definitions))
}

// maxSources bounds the variables that one is built from. Each remembers all of its own, so a chain takes quadratic memory.
const maxSources = 2000

// Overgrown is the mistake of a variable that is built from too many others, or nil.
func (d *Definition) Overgrown(sources int) *diag.Finding {
	if sources <= maxSources {
		return nil
	}
	return diag.Errorf("limit.exceeded", "%s is built from more than %d variables", d.Name, maxSources)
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
