package assert_test

import (
	"strings"
	"testing"

	"apigenie/assert"
	"apigenie/internal/codec"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
)

// trials holds for each operator its operand, a value of which it holds, and values of which it does not.
var trials = map[string]struct{ operand, good, bad string }{
	"==":         {"5", `5.0`, `6 -5 "5.0" [5] {} true null`},
	"!=":         {"5", `6`, `5 5.0 "5" [5] {}`},
	">":          {"5", `5.1`, `5 4 "x" [6] true null`},
	">=":         {"5", `5`, `4.9 "x" [6] true null`},
	"<":          {"5", `4.9`, `5 6 "" [] false null`},
	"<=":         {"5", `5`, `5.1 "" [] false null`},
	"startsWith": {"ab", `"abc"`, `"cab" "AB" "" ["ab"] null`},
	"endsWith":   {"ab", `"cab"`, `"abc" "AB" "" ["ab"] null`},
	"includes":   {"ab", `["ab"]`, `"ba" "" [] ["abc"] {} null`},
	"!includes":  {"ab", `["ba"]`, `"cabc" "\u0061b" ["ab"] [{"a":"ab"}] {"a":"ab"} null`},
	"matches":    {"^a.$", `"ab"`, `"abc" "" ["ab"] null`},
	"exists":     {"", `0`, `null`},
	"!exists":    {"", `null`, `0 false "" [] {}`},
	"isTrue":     {"", `true`, `false "true" 1 null`},
	"isFalse":    {"", `false`, `true "false" 0 "" null`},
	"isNumber":   {"", `0`, `"0" false null`},
	"isBoolean":  {"", `false`, `"false" 0 null`},
	"isString":   {"", `""`, `0 ["a"] null`},
	"isArray":    {"", `[]`, `"[]" {} null`},
	"md5":        {"900150983cd24fb0d6963f7d28e17f72", `"abc"`, `"abd" "" null`},
	"sha256":     {"ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=", `"abc"`, `"abd" "" null`},
	"sha512":     {"3a81oZNherrMQXNJriBBMRLm+k6JqX6iCp7u5ktV05ohkpkqJ0/BqDa6PCOj/uu9RU1EI2Q86A4qmslPpUyknw==", `"abc"`, `"abd" "" null`},
}

func bind(t *testing.T, text string, grammar assert.Grammar) assert.Bound {
	t.Helper()
	a, findings := compile(text, grammar)
	if len(findings) > 0 {
		t.Fatalf("%s: %v", text, findings)
	}
	bound, err := a.Bind(nil)
	if err != nil {
		t.Fatal(err)
	}
	return bound
}

func recordOf(text string) *codec.Record {
	return codec.Default.Record(&wire.Message{Key: []byte(text), Value: []byte(text)})
}

func holdsOfRecords(t *testing.T, text string, values ...string) bool {
	t.Helper()
	var records []*codec.Record
	for _, v := range values {
		records = append(records, recordOf(v))
	}
	return bind(t, text, assert.OnExchange).Check(&expr.Response{Body: codec.Values(records), Records: records, Sent: records}) == nil
}

func TestEveryOperatorCanFail(t *testing.T) {
	for _, operator := range assert.Operators {
		trial, ok := trials[operator.Names[0]]
		if !ok {
			t.Errorf("%s has no trial", operator.Names[0])
			continue
		}
		// A field that is missing counts as null does for !exists, and otherwise fails.
		bodies := map[string]bool{`{"v": ` + trial.good + `}`: true, `{"other": ` + trial.good + `}`: operator.Names[0] == "!exists"}
		for bad := range strings.FieldsSeq(trial.bad) {
			bodies[`{"v": `+bad+`}`] = false
		}
		for _, name := range operator.Names {
			test := " " + strings.TrimSpace(name+" "+trial.operand)
			for body, want := range bodies {
				for place, got := range map[string]bool{
					"an HTTP body": check(t, body, "body v"+test) == nil, "a value": holdsOfRecords(t, "body $[0].v"+test, body),
					"records": holdsOfRecords(t, "records $[0].value.v"+test, body), "sent": holdsOfRecords(t, "sent $[-1].value.v"+test, body),
					"@where body": bind(t, "body v"+test, assert.OnRecord).Passes(recordOf(body)),
					"@where key":  bind(t, "key v"+test, assert.OnRecord).Passes(recordOf(body)),
				} {
					if got != want {
						t.Errorf("v%s is %v of %s in %s", test, got, body, place)
					}
				}
			}
			for place, holds := range map[string]bool{
				"an error page": check(t, "<h1>Bad gateway</h1>", "body v"+test) == nil, "cut JSON": check(t, `{"v": 5, "w`, "body v"+test) == nil,
				"no record": holdsOfRecords(t, "body $[0].v"+test), "no record's header": holdsOfRecords(t, "header v"+test),
				"a record of text": holdsOfRecords(t, "body $[0].v"+test, "v=5"), "records of text": holdsOfRecords(t, "body $[*].v"+test, "v=5"),
				"an array, for lack of $[0]": holdsOfRecords(t, "body v"+test, `{"v": 5}`), "JSON, by XPath": check(t, "{}", "xpath //v"+test) == nil,
			} {
				if holds {
					t.Errorf("v%s holds of %s", test, place)
				}
			}
		}
	}
}

func TestAbsenceIsProvenOnlyWhereAPathCanLook(t *testing.T) {
	for _, text := range []string{"body $[0] !exists", "body $[?(@.a == 1)] !exists", "body count == 0", "body length == 0"} {
		if !holdsOfRecords(t, text) {
			t.Errorf("%s fails with no records", text)
		}
	}
	if !holdsOfRecords(t, "body $[?(@ == 'b')] !exists", "a") || !holdsOfRecords(t, "body $[0].length == 1", "a") {
		t.Error("a record of text cannot be tested as a whole")
	}
	for _, text := range []string{"body $[0].errors[*] count == 0", "body $[0].items[*].error !exists", "body $[0]..password !exists"} {
		if holdsOfRecords(t, text) || holdsOfRecords(t, text, "down") || !holdsOfRecords(t, text, "{}", "another record's text") {
			t.Errorf("%s does not go by the record that it picks", text)
		}
	}
	if holdsOfRecords(t, "body $.errors[*] count == 0", `{"errors": [1]}`) {
		t.Error("a path that picks no record holds")
	}
	for text, bodies := range map[string][2]string{
		"body error !exists": {"", "down"}, "body $.errors[*] count == 0": {"{}", "down"}, "body $..password !exists": {"[]", "password=1"},
		"body !includes Köln": {`{"city": "Bonn"}`, `{"city": "K\u00f6ln"}`}, "body includes a/b": {`["a\/b"]`, `["a"]`},
	} {
		if check(t, bodies[0], text) != nil || check(t, bodies[1], text) == nil {
			t.Errorf("%s does not tell %q from %q", text, bodies[0], bodies[1])
		}
	}
}
