package schema

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/value"
)

// maxViolations bounds what is told of one value.
const maxViolations = 10_000

// maxDigits bounds a number's length and its exponent, since the validator writes every number out in full.
const maxDigits = 1000

func isHuge(n value.Number) bool {
	at := strings.IndexAny(string(n), "eE")
	if at < 0 {
		return len(n) > maxDigits
	}
	exponent, err := strconv.Atoi(string(n[at+1:]))
	return err != nil || max(exponent, -exponent, len(n)) > maxDigits
}

// plain copies a value into the types that the validator knows.
func plain(v any) (any, error) {
	var err error
	switch v := v.(type) {
	case *value.Object:
		members := make(map[string]any, v.Len())
		for key, member := range v.All() {
			if members[key], err = plain(member); err != nil {
				return nil, err
			}
		}
		return members, nil
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			if items[i], err = plain(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	case value.Number:
		if isHuge(v) {
			return nil, fmt.Errorf("a number is over the limit of %d digits", maxDigits)
		}
	case value.Binary:
		return string(v), nil
	}
	return v, nil
}

// Violation is one rule that a value breaks.
type Violation struct {
	Pointer string
	Keyword string
	Rule    *tree.Node
	// Problem reads on from the value's name: "must be at least 1".
	Problem string
	Value   any
	Missing bool // there is no value at Pointer
}

// Weight is how strongly a violation suggests that the value was meant for another schema.
func (v Violation) Weight() int {
	switch {
	case v.Keyword == "const", v.Keyword == "enum" && len(v.Rule.Items()) == 1, v.Keyword == "type" && v.Pointer == "":
		return 10
	case v.Missing:
		return 2
	default:
		return 1
	}
}

// Weigh adds up the violations' weights.
func Weigh(violations []Violation) (total int) {
	for _, v := range violations {
		total += v.Weight()
	}
	return total
}

// Validate returns the rules that v breaks, in a stable order. An error means that it could not be checked.
func (s *Schema) Validate(v any) (violations []Violation, err error) {
	defer recoverUndecided(&err)
	instance, err := plain(v)
	if err != nil {
		return nil, err
	}
	root := s.root
	if s.memo != nil {
		s.memo.Lock()
		defer s.memo.Unlock()
		root, s.memo.verdicts = s.memo.root, map[visit]error{}
	}
	err = root.Validate(instance)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil, err
	}
	if len(invalid.Causes) == 0 {
		// The validator drops a lone error that has no message, as those of enum, format and pattern have not.
		// Under allOf it is kept.
		outer := unwritten("#")
		outer.AllOf = []*jsonschema.Schema{root}
		errors.As(outer.Validate(instance), &invalid)
	}
	violations = s.flatten(invalid, v, map[*jsonschema.ValidationError][]Violation{})
	slices.SortStableFunc(violations, func(a, b Violation) int {
		return cmp.Or(strings.Compare(a.Pointer, b.Pointer), strings.Compare(a.Problem, b.Problem))
	})
	return slices.CompactFunc(violations, func(a, b Violation) bool { return a.Pointer == b.Pointer && a.Problem == b.Problem }), nil
}

func recoverUndecided(err *error) {
	switch cause := recover().(type) {
	case nil:
	case undecided:
		*err = cause.error
	default:
		panic(cause)
	}
}

// Accepts reports whether v was checked and breaks nothing.
func (s *Schema) Accepts(v any) bool {
	violations, err := s.Validate(v)
	return err == nil && len(violations) == 0
}

// flatten turns the validator's tree of errors into the rules that were broken. Of alternatives that all failed
// it keeps the nearest.
func (s *Schema) flatten(e *jsonschema.ValidationError, root any, done map[*jsonschema.ValidationError][]Violation) []Violation {
	if known, ok := done[e]; ok { // a memo gives one error to many parents
		return known
	}
	number, path, _ := strings.Cut(strings.TrimPrefix(e.AbsoluteKeywordLocation, "#"), "/")
	keyword, _, _ := strings.Cut(path, "/")
	if len(e.Causes) > 0 && keyword != "minContains" {
		var all []Violation
		for i, cause := range e.Causes {
			violations := s.flatten(cause, root, done)
			if keyword != "anyOf" && keyword != "oneOf" {
				all = append(all, violations...)
			} else if i == 0 || Weigh(violations)+misfit(violations, e) < Weigh(all)+misfit(all, e) {
				all = violations
			}
		}
		all = slices.Clip(all[:min(len(all), maxViolations)])
		done[e] = all
		return all
	}
	index, _ := strconv.Atoi(number)
	n := s.nodes[index]
	v := Violation{Keyword: keyword, Rule: cmp.Or(n.Get(keyword), n)}
	v.Pointer, _ = url.PathUnescape(e.InstanceLocation)
	v.Value, _ = At(root, tree.PointerTokens(v.Pointer))
	if keyword != "required" {
		v.Problem = describe(n, keyword, e.Message)
		return []Violation{v}
	}
	var missing []Violation
	object, _ := v.Value.(*value.Object)
	for _, name := range s.parts[index].Required {
		if object.Index(name) < 0 {
			missing = append(missing, Violation{Pointer: v.Pointer + stepTo(name), Keyword: keyword, Rule: v.Rule, Problem: "is required", Missing: true})
		}
	}
	if len(missing) == 0 { // the value is under a key that a pointer cannot name
		v.Problem = e.Message
		return []Violation{v}
	}
	return missing
}

// misfit counts against an alternative that is for another type of value altogether.
func misfit(violations []Violation, alternatives *jsonschema.ValidationError) int {
	pointer, _ := url.PathUnescape(alternatives.InstanceLocation)
	if slices.ContainsFunc(violations, func(v Violation) bool { return v.Keyword == "type" && v.Pointer == pointer }) {
		return 1000
	}
	return 0
}

// At follows a JSON pointer's tokens into a value.
func At(v any, tokens []string) (any, bool) {
	for _, token := range tokens {
		found := false
		switch parent := v.(type) {
		case *value.Object:
			v, found = parent.Get(token)
		case []any:
			if i, err := strconv.Atoi(token); err == nil && 0 <= i && i < len(parent) {
				v, found = parent[i], true
			}
		}
		if !found {
			return nil, false
		}
	}
	return v, true
}

// problems words each keyword's violation around the keyword's own value. None quotes the value that breaks it,
// which may be a secret.
var problems = map[string]string{
	"const": "must be %s", "enum": "must be one of %s", "format": "must have the format %s", "pattern": "must match %s",
	"minimum": "must be at least %s", "maximum": "must be at most %s", "multipleOf": "must be a multiple of %s",
	"exclusiveMinimum": "must be above %s", "exclusiveMaximum": "must be below %s",
	"minLength": "must have a length of at least %s", "maxLength": "must have a length of at most %s",
	"minItems": "must have at least %s items", "maxItems": "must have at most %s items",
	"contentEncoding": "must be in %s",
	"minProperties":   "must have at least %s members", "maxProperties": "must have at most %s members",
}

func describe(n *tree.Node, keyword, fallback string) string {
	rule := n.Get(keyword)
	switch keyword {
	case "":
		return "is not allowed"
	case "type":
		return "must be of type " + cmp.Or(strings.Join(texts(rule.List()), " or "), "null")
	case "not":
		return "fits a schema that it must not"
	case "oneOf":
		return "fits more than one alternative of oneOf"
	case "minContains":
		return "has too few items that fit contains"
	case "const", "enum":
		return fmt.Sprintf(problems[keyword], value.JSON(rule.Value()))
	}
	if rule.Ref() != nil {
		return "breaks the " + keyword + " at " + rule.Ref().Text()
	}
	if rule.Scalar() == true && strings.HasPrefix(keyword, "exclusive") {
		rule = n.Get(strings.ToLower(strings.TrimPrefix(keyword, "exclusive")))
	}
	if wording, ok := problems[keyword]; ok {
		return fmt.Sprintf(wording, rule.Text())
	}
	return "breaks " + keyword + ": " + fallback
}
