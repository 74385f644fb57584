package assert

import (
	"crypto"
	_ "crypto/md5" // for the md5 operator
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"apigenie/internal/pattern"
	"apigenie/internal/value"
)

// Operator describes one operator. A test that returns an error cannot apply to the value, and fails even if negated.
type Operator struct {
	Names    []string
	Compares bool // count may stand before it
	ordered  bool
	negated  bool
	unary    func(actual any) bool
	binary   func(actual any, expected *operand) (bool, error)
	digest   crypto.Hash
}

const notExists = "!exists"

// Operators is the table of operators.
var Operators = []*Operator{
	{Names: []string{"==", "equals", "==="}, Compares: true, binary: equals},
	{Names: []string{"!=", "!=="}, Compares: true, negated: true, binary: differs},
	{Names: []string{">"}, Compares: true, ordered: true, binary: order(1)},
	{Names: []string{">="}, Compares: true, ordered: true, binary: order(0, 1)},
	{Names: []string{"<"}, Compares: true, ordered: true, binary: order(-1)},
	{Names: []string{"<="}, Compares: true, ordered: true, binary: order(-1, 0)},
	{Names: []string{"startsWith"}, binary: onText(strings.HasPrefix)},
	{Names: []string{"endsWith"}, binary: onText(strings.HasSuffix)},
	{Names: []string{"includes", "contains"}, binary: includes},
	{Names: []string{"!includes", "!contains"}, negated: true, binary: excludes},
	{Names: []string{"matches"}, binary: matches},
	{Names: []string{"exists"}, unary: func(v any) bool { return v != nil }},
	{Names: []string{notExists}, unary: func(v any) bool { return v == nil }},
	{Names: []string{"isTrue"}, unary: func(v any) bool { return v == true }},
	{Names: []string{"isFalse"}, unary: func(v any) bool { return v == false }},
	{Names: []string{"isNumber"}, unary: isKind("number")},
	{Names: []string{"isBoolean"}, unary: isKind("boolean")},
	{Names: []string{"isString"}, unary: isKind("string")},
	{Names: []string{"isArray"}, unary: isKind("array")},
	{Names: []string{"sha256"}, digest: crypto.SHA256},
	{Names: []string{"sha512"}, digest: crypto.SHA512},
	{Names: []string{"md5"}, digest: crypto.MD5},
}

// FindOperator looks an operator up by any of its names, and is nil for another word.
func FindOperator(word string) *Operator {
	for _, op := range Operators {
		if slices.ContainsFunc(op.Names, func(name string) bool { return strings.EqualFold(name, word) }) {
			return op
		}
	}
	return nil
}

func operatorNames() []string {
	names := make([]string, len(Operators))
	for i, op := range Operators {
		names[i] = op.Names[0]
	}
	return append(names, "equals", "contains")
}

// operand is the value after an operator.
type operand struct {
	text    string // without its quotes
	quoted  bool
	json    any // what a bare text means as JSON
	isJSON  bool
	pattern pattern.Pattern
	needle  []byte
}

func (a *Assertion) operand(written string) (*operand, error) {
	o := &operand{text: written, quoted: a.quoted}
	parsed, err := value.Parse([]byte(written))
	isPattern := a.operator.Names[0] == "matches"
	switch text, isString := parsed.(string); {
	case !a.quoted:
		o.json, o.isJSON = parsed, err == nil
	case isString && !isPattern:
		o.text = text
	default:
		o.text = written[1 : len(written)-1]
	}
	if isPattern {
		if o.pattern, err = pattern.Compile(patternSource(o.text)); err != nil {
			return nil, fmt.Errorf("this is not a regular expression: %w", err)
		}
	}
	// A status differs from every string.
	needsNumber := a.count || a.operator.Compares && (a.subject == Duration || a.subject == Status && a.operator.negated)
	if _, isNumber := o.json.(value.Number); !isNumber && needsNumber {
		return nil, fmt.Errorf("%s is not a number", written)
	}
	o.needle = a.needle(o)
	return o, nil
}

// patternSource accepts JavaScript's /…/i. Without a flag the slashes are part of the pattern, as in a URL's path.
func patternSource(text string) string {
	if inner, ok := strings.CutSuffix(text, "/i"); ok && strings.HasPrefix(inner, "/^") {
		return "(?i)" + inner[1:]
	}
	if strings.HasPrefix(text, "/^") && strings.HasSuffix(text, "/") {
		return text[1 : len(text)-1]
	}
	return text
}

// as reads the operand as the type of actual.
func (o *operand) as(actual any) any {
	if o.isJSON && value.Kind(actual) != "string" {
		return o.json
	}
	return o.text
}

func equals(actual any, expected *operand) (bool, error) {
	switch actual.(type) {
	case []any, *value.Object:
		if !expected.isJSON || expected.json != nil && value.Kind(expected.json) != value.Kind(actual) {
			return false, fmt.Errorf("an %s can be compared only with another, written as JSON", value.Kind(actual))
		}
	}
	return value.Equal(actual, expected.as(actual)), nil
}

// differs does not let a mistyped value pass as a different one.
func differs(actual any, expected *operand) (bool, error) {
	if kind := value.Kind(actual); (kind == "number" || kind == "boolean") && !expected.quoted && !expected.isJSON {
		return false, fmt.Errorf("%s cannot be read as a %s", expected.text, kind)
	}
	same, err := equals(actual, expected)
	return !same, err
}

// order compares numbers, which may be written as text, or else two times in RFC 3339.
func order(accepted ...int) func(any, *operand) (bool, error) {
	return func(actual any, expected *operand) (bool, error) {
		text := value.Text(actual)
		a, aIsNumber := value.ParseNumber(text)
		b, bIsNumber := value.ParseNumber(expected.text)
		if aIsNumber && bIsNumber {
			return slices.Contains(accepted, value.Compare(a, b)), nil
		}
		for _, layout := range []string{time.RFC3339, time.DateOnly} {
			first, err := time.Parse(layout, text)
			if second, otherErr := time.Parse(layout, expected.text); err == nil && otherErr == nil {
				return slices.Contains(accepted, first.Compare(second)), nil
			}
		}
		return false, errors.New("only two numbers, or two dates or times in ISO 8601, have an order")
	}
}

func scalarText(actual any) (string, error) {
	if kind := value.Kind(actual); kind == "array" || kind == "object" || kind == "null" {
		return "", fmt.Errorf("this operator works on text, and the value is of type %s", kind)
	}
	return value.Text(actual), nil
}

func onText(test func(text, part string) bool) func(any, *operand) (bool, error) {
	return func(actual any, expected *operand) (bool, error) {
		text, err := scalarText(actual)
		return test(text, expected.text), err
	}
}

// includes looks for an item in an array, and for text in anything else.
func includes(actual any, expected *operand) (bool, error) {
	switch actual := actual.(type) {
	case []any:
		return slices.ContainsFunc(actual, func(item any) bool { return value.Equal(item, expected.as(item)) }), nil
	case *value.Object:
		return strings.Contains(value.JSON(actual), expected.text), nil
	default:
		return onText(strings.Contains)(actual, expected)
	}
}

// excludes does not pass on an array whose objects hold the text, since items !includes x reads as if it looked there.
func excludes(actual any, expected *operand) (bool, error) {
	items, _ := actual.([]any)
	for _, item := range items {
		if kind := value.Kind(item); (kind == "object" || kind == "array") && value.Kind(expected.as(item)) != kind && strings.Contains(value.JSON(item), expected.text) {
			return false, errors.New("no item equals it, but one holds it: select the field to search, as in $[*].name")
		}
	}
	found, err := includes(actual, expected)
	return !found, err
}

func matches(actual any, expected *operand) (bool, error) {
	text, err := scalarText(actual)
	if err != nil {
		return false, err
	}
	return expected.pattern(text)
}

func isKind(kind string) func(any) bool {
	return func(v any) bool { return value.Kind(v) == kind }
}

// hasDigest accepts Base64, as httpyac writes it, and hex.
func hasDigest(hash crypto.Hash, data []byte, expected string) (actual string, holds bool) {
	h := hash.New()
	h.Write(data)
	sum := h.Sum(nil)
	if len(expected) == hex.EncodedLen(len(sum)) {
		return hex.EncodeToString(sum), strings.EqualFold(hex.EncodeToString(sum), expected)
	}
	actual = base64.StdEncoding.EncodeToString(sum)
	return actual, actual == expected
}
