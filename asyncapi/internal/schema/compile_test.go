package schema

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/value"
)

func compileText(t *testing.T, text string) *Schema {
	t.Helper()
	resolver := tree.NewResolver(func(string) ([]byte, error) { return []byte(text), nil })
	root, err := resolver.Load("s.json")
	if err != nil {
		t.Fatal(err)
	}
	s, err := NewCompiler(resolver, nil).Compile(root)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

// In a keyword, SAME stands for a schema of the same value, and INNER for one of a member or an item.
var (
	keywordsOfBoth = []string{
		`"type": "object"`, `"type": "integer"`, `"type": ["array", "string", "null"]`, `"const": 1.0`, `"const": null`,
		`"enum": ["a", 2, [1], {"a": 1}]`, `"minimum": 2`, `"maximum": 1`, `"exclusiveMinimum": 1`, `"exclusiveMaximum": 2`,
		`"multipleOf": 2`, `"minLength": 2`, `"maxLength": 1`, `"pattern": "^a"`, `"format": "date"`,
		`"minItems": 2`, `"maxItems": 1`, `"uniqueItems": true`, `"items": INNER`, `"contains": INNER`,
		`"minProperties": 2`, `"maxProperties": 1`, `"required": ["a"]`, `"properties": {"a": INNER, "b/": INNER}`,
		`"patternProperties": {"^a": INNER}`, `"patternProperties": {"^$|b": INNER}`, `"additionalProperties": INNER`, `"propertyNames": INNER`,
		`"allOf": [SAME, SAME]`, `"anyOf": [SAME, SAME]`, `"oneOf": [SAME, SAME]`, `"not": SAME`,
		`"if": SAME, "then": SAME`, `"if": SAME, "else": SAME`,
	}
	keywordsOf7 = []string{
		`"items": [INNER]`, `"items": [INNER], "additionalItems": INNER`, `"additionalItems": false`,
		`"dependencies": {"a": ["ab"], "b/": SAME}`, `"contentEncoding": "base64"`,
	}
	keywordsOf2020 = []string{
		`"prefixItems": [INNER]`, `"contains": INNER, "minContains": 2`, `"contains": INNER, "minContains": 0, "maxContains": 1`,
		`"dependentRequired": {"a": ["ab"]}`, `"dependentSchemas": {"a": SAME}`, `"unevaluatedProperties": INNER`, `"unevaluatedItems": INNER`,
	}
)

// randomSchema refers to the root only from inside a member or an item, so that it never loops on one value.
func randomSchema(random *rand.Rand, keywords []string, depth int, isInner bool) string {
	if leaves := []string{"true", "false", `{"$ref": "#"}`}; depth == 3 || depth > 0 && random.IntN(4) == 0 {
		if !isInner {
			leaves = leaves[:2]
		}
		return leaves[random.IntN(len(leaves))]
	}
	var members []string
	for range 1 + random.IntN(3) {
		member := keywords[random.IntN(len(keywords))]
		if name, _, _ := strings.Cut(member, ":"); strings.Contains(strings.Join(members, ""), name) {
			continue
		}
		for _, slot := range []string{"SAME", "INNER"} {
			for strings.Contains(member, slot) {
				member = strings.Replace(member, slot, randomSchema(random, keywords, depth+1, isInner || slot == "INNER"), 1)
			}
		}
		members = append(members, member)
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func randomValue(random *rand.Rand, depth int) any {
	scalars := []any{nil, true, value.Int(1), value.Int(2), value.Number("1.5"), "", "a", "abcd", "2030-01-01"}
	switch kind := random.IntN(3); {
	case kind == 0 || depth == 3:
		return scalars[random.IntN(len(scalars))]
	case kind == 1:
		items := make([]any, random.IntN(4))
		for i := range items {
			items[i] = randomValue(random, depth+1)
		}
		return items
	}
	object := &value.Object{}
	for range random.IntN(4) {
		object.Set([]string{"a", "ab", "b/", ""}[random.IntN(4)], randomValue(random, depth+1))
	}
	return object
}

// The schemas that are built here must judge as those of the library's own compiler do.
func TestAgainstTheLibrarysCompiler(t *testing.T) {
	for draft, own := range map[*jsonschema.Draft][]string{jsonschema.Draft7: keywordsOf7, jsonschema.Draft2020: keywordsOf2020} {
		random, keywords := rand.New(rand.NewPCG(1, 2)), slices.Concat(own, keywordsOfBoth)
		for range 400 {
			text, compiler := randomSchema(random, keywords, 0, false), jsonschema.NewCompiler()
			compiler.Draft, compiler.AssertFormat = draft, true
			if err := compiler.AddResource("s.json", strings.NewReader(text)); err != nil {
				t.Fatal(err)
			}
			ours, theirs := compileText(t, text), compiler.MustCompile("s.json")
			for range 30 {
				v := randomValue(random, 0)
				instance, _ := plain(v)
				violations, err := ours.Validate(v)
				if want := theirs.Validate(instance); err != nil || (len(violations) == 0) != (want == nil) {
					t.Errorf("%s against %s: got %v and %v, want %v", value.JSON(v), text, violations, err, want)
					break
				}
			}
		}
	}
}

func TestAMemberOfARecursiveSchemaHasItsOwnRules(t *testing.T) {
	kind := compileText(t, `{"type": "object", "properties": {"kind": {"const": "a"}, "next": {"$ref": "#"}}}`).At([]string{"kind"})
	if !kind.Accepts("a") || kind.Accepts(&value.Object{}) {
		t.Error("the member is judged as the whole")
	}
}

func TestAMemberCountsAsEvaluatedEachTimeThatItIsMet(t *testing.T) {
	s := compileText(t, `{"properties": {"id": {}, "next": {"allOf": [{"$ref": "#"}, {"allOf": [{"$ref": "#"}], "unevaluatedProperties": false}]}}}`)
	if !s.Accepts(value.NewObject("next", value.NewObject("id", "a"))) {
		t.Error("id is taken for unevaluated")
	}
}
