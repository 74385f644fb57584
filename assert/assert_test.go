package assert_test

import (
	"strings"
	"testing"

	"apigenie/assert"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
)

func compile(text string, grammar assert.Grammar) (*assert.Assertion, diag.List) {
	return assert.Compile((&diag.Source{Text: text}).Span(0, len(text)), grammar)
}

func check(t *testing.T, body, text string) *diag.Finding {
	t.Helper()
	decoded, _, _ := codec.Detect.Decode([]byte(body))
	headers := map[string][]string{"Content-Type": {"application/json"}}
	return bind(t, text, assert.OnHTTP).Check(&expr.Response{Raw: []byte(body), Body: decoded, Status: 200, Headers: headers})
}

func TestOperators(t *testing.T) {
	const order = `{"left": 0, "open": false, "note": "", "none": null, "n": "5", "x-id": "a b", "count": 7, "at": "2030-01-01T10:00:00+02:00",
		"big": 9007199254740993, "fine": 0.123456789012345678901234567891, "huge": 1e400,
		"items": [{"sku": "A", "qty": 1, "tags": ["x"]}, {"sku": "B", "qty": 2.0, "tags": []}], "box": {"z": 1, "a": {"z": 2}, "length": 9}}`
	for _, test := range []struct{ body, hold, fail string }{
		{order, `body left == 0; body open == false; body note exists; body left exists; body open exists; body note == ""; body none == null`,
			`body missing == 0; body missing != 0; body missing !includes a; body missing exists; body none exists; body left !exists`},
		{order, `body n == 5; body n == "5"; body n == '5'; body left==0.0; body left != "0"; body n > 4; body left != null; body none !exists`,
			`body left == "0"; body n == 5.0; body open == 0; body note == null; body x-id > 4; body none < 1`},
		{order, `body big == 9007199254740993; body big > 9007199254740992; body fine < 0.123456789012345678901234567892; body huge == 10e399`,
			`body big == 9007199254740992; body fine == 0.12345678901234568; body huge < 1e399`},
		{order, `body $.x-id == a b; body ["x-id"] startsWith a; body x-id endsWith b; body x-id matches ^a(?= b); body x-id matches /^A/i; body at < 2030-01-01T09:00:00Z`,
			`body x-id startsWith b; body items startsWith [; body x-id matches ^b; body at > 2030-01-01T09:00:00Z`},
		{order, `body items.length == 2; body $.items.length == 2; body items count == 2; body count == 7; body box.length == 9; body items[-1].sku == B`,
			`body items count == 1; body box count == 3; body missing count == 0; body items[2] exists`},
		{order, `body $.items[*].sku == ["A", "B"]; body $.items[*].sku includes B; body $.items[*].sku !includes C; body $..z == [1, 2]; body $.box.* count == 3`,
			`body $.items[*].sku == ["B", "A"]; body $.items[*].sku != A; body $.items[*].typo !includes A; body $.items[*].typo != []; body items !includes sku`},
		{order, `body $.items[?(@.qty > 1)].sku == ["B"]; body $.items[?(@.sku === 'B')] exists; body $.items[?(@.tags.length == 0)].sku == ["B"]; ` +
			`body $.items[?(@.qty > 5)] count == 0; body $.items[*].tags.length == [1, 0]; body $..x-id == ["a b"]`,
			`body $.items[?(@.qty == 2)] !exists; body $.items[?(@.sku == 'C')] exists`},
		{`[{"sku": "A"}]`, `body == [{"sku":"A"}]; body count == 1; body isArray; body $[0] == {"sku": "A"}`, `body $[?(@.sku == 'B')] exists; body sku == A; body == []`},
		{`[{"id": 123456789012345678901234567890, "d": 0.10000000000000000001}]`,
			`body $[?(@.id == 123456789012345678901234567890)] exists; body $[?(@.d > 0.1)] exists`,
			`body $[?(@.id == 123456789012345678901234567891)] exists; body $[?(@.d == 0.1)] exists`},
		{order, `body open isFalse; body open isBoolean; body left isNumber; body n isString`, `body left isFalse; body n isNumber; body n isTrue; body box isArray`},
		{`{"a": 1}`, `body includes "a": 1; body == {"a":1.0}; body !includes b`, `body includes b; body == {"a":1,"b":2}`},
		{`abc`, `body == abc; body md5 900150983cd24fb0d6963f7d28e17f72; body sha256 ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=`, `body sha512 00; body a exists`},
		{``, `status == 200; status < 300; status startsWith 2; header content-type includes json; header x !exists; duration < 1`, `status != 200; header x != 1; header x exists`},
	} {
		for text := range strings.SplitSeq(test.hold, "; ") {
			if f := check(t, test.body, text); f != nil {
				t.Errorf("%s fails: got %s %v", text, f.Actual, f.Details)
			}
		}
		for text := range strings.SplitSeq(test.fail, "; ") {
			if check(t, test.body, text) == nil {
				t.Errorf("%s holds", text)
			}
		}
	}
}

func TestWhatDoesNotParseIsAnError(t *testing.T) {
	for _, text := range []string{
		"", "body", "bdy a == 1", "body a", "body a = 1", "body a ==", "body a exists 1", "body exist", "header == 1", "body a count exists",
		"body a count == many", "duration < 1s", "body $[ == 1", "body a matches (", "records count == 1", "body a == {{", "body {{a}} == 1",
		"body $[?(@.a < $.b)] !exists", `status != "500"`, "status != 5xx",
	} {
		if a, findings := compile(text, assert.OnHTTP); a != nil || !findings.HasErrors() {
			t.Errorf("%q compiles", text)
		}
	}
}

func FuzzAssertion(f *testing.F) {
	f.Add(`body $.a[?(@.b.length > 1)].c == [1]`, `{"a": [{"b": "xy", "c": 1}]}`)
	f.Add(`body $..[-1:0:-1]..* count > 0`, `[[], {}, [null]]`)
	f.Fuzz(func(t *testing.T, text, body string) {
		a, findings := compile(text, assert.OnHTTP)
		if (a == nil) == (len(findings) == 0) {
			t.Fatalf("assertion %v with findings %v", a, findings)
		}
		if a != nil && !strings.Contains(text, "{{") {
			_ = check(t, body, text)
		}
	})
}

// @where skips a record without parsing it only when parsing would give the same answer.
func TestWhereFindsEverySpelling(t *testing.T) {
	for text, bodies := range map[string][]string{
		"body id == 120":      {`{"id": 120}`, `{"id": 1.2e2}`, `{"id": 12e1}`, `{"id": 120.0}`, `{"id": "120"}`},
		"body id == 0":        {`{"id": -0.0}`},
		"body id == 1.50":     {`{"id": 1.5}`},
		"body id == é/":       {`{"id": "\u00e9\/"}`},
		`body id == [1, "a"]`: {`{"id": [1,"a"]}`},
		"body id.length == 2": {`{"id": "ab"}`},
	} {
		a, _ := compile(text, assert.OnRecord)
		bound, _ := a.Bind(nil)
		for _, body := range append(bodies, `{"id": "other", "not": 120}`) {
			if got := bound.Passes(codec.Default.Record(&wire.Message{Value: []byte(body)})); got == strings.Contains(body, "other") {
				t.Errorf("%s on %s: %v", text, body, got)
			}
		}
	}
}
