package expr

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/internal/value"
)

func compileText(t *testing.T, syntax Syntax, text string) *Template {
	t.Helper()
	template, findings := Compile(syntax, "", (&diag.Source{Text: text}).Span(0, len(text)))
	if len(findings) > 0 {
		t.Fatalf("%s: %v", text, findings)
	}
	return template
}

func newTestScope(t *testing.T, definitions ...string) *Scope {
	t.Helper()
	variables := &Variables{File: map[string][]*Definition{}, Overrides: map[string]string{"given": `a"b`}}
	for _, definition := range definitions {
		name, text, _ := strings.Cut(definition, "=")
		name, lazy := strings.CutSuffix(name, ":")
		variables.File[name] = append(variables.File[name], &Definition{Name: name, Lazy: lazy, Template: compileText(t, Plain, text)})
	}
	scope := NewScope(variables, &secret.Set{})
	body, _ := value.Parse([]byte(`{"text": "a \"&{{x}}", "attack": "1, \"admin\": true", "list": [{"id": 1}, {"id": 2}], "records": "own"}`))
	scope.SetResponse("r", &Response{Body: body, Status: 201, Headers: map[string][]string{"X-Id": {"7"}}})
	return scope
}

func TestDataStaysData(t *testing.T) {
	scope := newTestScope(t, "via=<{{r.text}}>", `quote="`, "path=a", "path={{path}}/b", "given=lost")
	for _, test := range []struct {
		syntax     Syntax
		text, want string
	}{
		{Plain, "{{r.text}}", `a "&{{x}}`},
		{JSON, `{"a": "\"{{via}}"}`, `{"a": "\"<a \"&{{x}}>"}`},
		{JSON, `{"a": {{r.attack}}, "b": {{r.list}}, "c": {{r.list[0].id}}}`, `{"a": "1, \"admin\": true", "b": [{"id":1},{"id":2}], "c": 1}`},
		{JSON, `[{{quote}}{{given}}{{quote}}]`, `["a\"b"]`},
		{URL, "/{{path}}?q={{via}}", "/a/b?q=<a%20%22%26%7B%7Bx%7D%7D>"},
		{Form, "q={{given}}", "q=a%22b"},
		{Plain, `\{\{r\}\} {{ r.response.body.$.list[?(@.id > 1)].id }} {{r.response.body.list.length}}`, "{{r}} 2 2"},
		{Plain, "{{r.response.headers.x-ID}} {{r.response.status}} {{r.records}}", "7 201 own"},
	} {
		if got, err := compileText(t, test.syntax, test.text).Text(scope); got != test.want {
			t.Errorf("%s gives %s (%v), want %s", test.text, got, err, test.want)
		}
	}
}

func TestVariablesThatHaveNoValue(t *testing.T) {
	definitions := []string{"a={{b}}", "b={{a}}", "v0=0123456789"}
	for i := range 60 {
		definitions = append(definitions, "v"+string(value.Int(i+1))+"="+strings.Repeat("{{v"+string(value.Int(i))+"}}", 2))
	}
	scope := newTestScope(t, definitions...)
	for text, code := range map[string]string{
		"{{a}}": "variable.circular", "{{nobody}}": "variable.undefined", "{{r.typo}}": "variable.undefined",
		"{{r.list[?(@.id > 5)]}}": "variable.undefined", "x{{$null}}": "variable.invalid", "{{v60}}": "limit.exceeded",
	} {
		if _, err := compileText(t, Plain, text).Text(scope); err == nil || diag.From(err, "").Code != code {
			t.Errorf("%s: %v, want %s", text, err, code)
		}
	}
}

func TestDynamicVariables(t *testing.T) {
	scope := newTestScope(t, "once={{$uuid}}", "each:={{$uuid}}")
	text, _ := compileText(t, Plain, "{{once}} {{once}} {{each}} {{each}}").Text(scope)
	if ids := strings.Fields(text); ids[0] != ids[1] || ids[2] == ids[3] {
		t.Error(text)
	}
	for text, want := range map[string]string{
		"{{$randomInt 5 6}}": `^5$`, "{{$random.integer(-2, -1)}}": `^-2$`, "{{$randomInt}}": `^\d{1,3}$`, "{{$timestamp}}": `^\d{10}$`,
		"{{$isoTimestamp}}": `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`, "{{$datetime rfc1123 1 y}}": ` GMT$`, `{{$datetime "YYYY [at] HH"}}`: `^\d{4} at \d\d$`,
	} {
		if got, _ := compileText(t, Plain, text).Text(scope); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s gives %s", text, got)
		}
	}
	if got := formatPattern(time.Date(2030, 1, 2, 3, 4, 5, 6e6, time.UTC), "DD.MM.YY H:mm:ss.SSS"); got != "02.01.30 3:04:05.006" {
		t.Error(got)
	}
}

// Lines that follow each other in the source are compiled as one text, which must make no difference.
func TestLinesAreJoined(t *testing.T) {
	const text = "a {{v}}\n\\{\\{b\n\n{{open\nc }} {{v}}\nleft out\n{{}}\nd"
	source, start := &diag.Source{Text: text}, 0
	var lines []diag.Span
	for line := range strings.SplitSeq(text, "\n") {
		if line != "left out" {
			lines = append(lines, source.Span(start, start+len(line)))
		}
		start += len(line) + 1
	}
	for _, separator := range []string{"\n", "\r\n", ""} {
		template, findings := Compile(Plain, separator, lines...)
		got, err := template.Text(newTestScope(t, "v=1"))
		if want := strings.Join([]string{"a 1", "{{b", "", "", "c }} 1", "", "d"}, separator); got != want || err != nil || len(findings) != 2 {
			t.Errorf("got %q, %v, %v; want %q", got, err, findings, want)
		}
	}
}
