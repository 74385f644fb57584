package asyncapi

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
)

// template is an address with {parameters}.
type template struct {
	literals   []string // around the parameters
	literal    int      // how many characters are not parameters
	parameters []parameter
	// separators holds, for each try at dividing a topic, the characters that no value may have.
	separators []string
}

type parameter struct {
	name     string
	node     *tree.Node
	schema   *schema.Schema
	location *Location
	fault    *diag.Finding
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^{}]*\}`) })

func (c *Channel) compileTemplate() *template {
	d, t := c.doc, &template{separators: []string{"./", ""}}
	if c.protocol != Kafka { // a parameter is within one level
		t.separators = []string{"/"}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	t.literals = placeholder().Split(c.name(), -1)
	t.literal = len(strings.Join(t.literals, ""))
	for _, written := range placeholder().FindAllString(c.name(), -1) {
		before := len(d.faults)
		p := parameter{name: strings.Trim(written, "{}")}
		p.node = d.get(c.node, "parameters", p.name)
		p.location = d.location(p.node.Get("location"))
		// A 2.x parameter has a schema, and a 3.x one an enum of its own. Documents mix the two.
		if rules := d.resolver.Merge(p.node.Get("schema"), p.node.Without("schema")); rules.IsObject() {
			p.schema = d.compile(rules)
		}
		p.fault = d.faultSince(before)
		t.parameters = append(t.parameters, p)
	}
	return t
}

var errNoMatch = errors.New("the topic has another shape")

// match returns the parameters' values in a topic. Of the ways to divide it, it takes one in which every value fits
// its schema, and if it can, one in which none has a . or a /.
func (t *template) match(topic string) ([]string, error) {
	rest, ok := strings.CutPrefix(topic, t.literals[0])
	if !ok {
		return nil, errNoMatch
	}
	for _, separators := range t.separators {
		if values, ok := t.divide(rest, separators, true); ok {
			return values, nil
		}
	}
	for _, separators := range t.separators {
		values, _ := t.divide(rest, separators, false)
		for i, text := range values {
			if err := t.parameters[i].check(text); err != nil {
				return nil, err
			}
		}
	}
	return nil, errNoMatch
}

// divide splits what follows the first literal into values that hold none of the separators.
func (t *template) divide(text, separators string, checked bool) ([]string, bool) {
	values := make([]string, len(t.parameters))
	deadEnds := map[[2]int]bool{}
	var from func(i int, rest string) bool
	from = func(i int, rest string) bool {
		if i == len(values) || deadEnds[[2]int{i, len(rest)}] {
			return i == len(values) && rest == ""
		}
		for end := 1; end <= len(rest) && strings.IndexByte(separators, rest[end-1]) < 0; end++ {
			after, ok := strings.CutPrefix(rest[end:], t.literals[i+1])
			fits := ok && (after == "" || i+1 < len(values))
			// A parameter that stands twice has one value.
			first := slices.IndexFunc(t.parameters, func(p parameter) bool { return p.name == t.parameters[i].name })
			if values[i] = rest[:end]; fits && values[first] == values[i] && (!checked || t.parameters[i].check(values[i]) == nil) && from(i+1, after) {
				return true
			}
		}
		deadEnds[[2]int{i, len(rest)}] = true
		return false
	}
	if !from(0, text) {
		return nil, false
	}
	return values, true
}

func (p parameter) check(text string) error {
	if p.schema == nil || p.schema.Accepts(text) {
		return nil
	}
	violations, err := p.schema.Validate(p.schema.FromBytes([]byte(text)))
	if len(violations) > 0 {
		return fmt.Errorf("{%s} is %q, and %s", p.name, text, violations[0].Problem)
	}
	return err
}
