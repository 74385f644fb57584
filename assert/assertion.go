// Package assert compiles and evaluates ?? lines, and the @where tests that share their grammar.
package assert

import (
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

// Subject is what an assertion looks at.
type Subject string

// The subjects.
const (
	Status   Subject = "status"
	Header   Subject = "header"
	Duration Subject = "duration"
	Body     Subject = "body"
	Records  Subject = "records"
	Sent     Subject = "sent"
	Key      Subject = "key"
	Topic    Subject = "topic"
	JS       Subject = "js"
	XPath    Subject = "xpath"
)

// Grammar is the subjects that make sense in one place.
type Grammar []Subject

// The grammars.
var (
	OnHTTP     = Grammar{Status, Header, Duration, Body, JS, XPath}
	OnExchange = Grammar{Body, Records, Sent, Header, Duration, JS, XPath}
	OnRecord   = Grammar{Body, Key, Header, Topic}
)

// Assertion is one compiled test. It is safe for concurrent use.
type Assertion struct {
	Span diag.Span
	// Expected is the value after the operator, or nil.
	Expected *expr.Template
	// Code is the JavaScript or XPath of those subjects. Namespaces may be set before the first use.
	Code       diag.Span
	Namespaces expr.Namespaces

	// onRecords is whether body is the array of an exchange's values.
	onRecords bool

	subject  Subject
	header   string
	path     expr.Path
	pathText string
	count    bool
	operator *Operator
	quoted   bool
	fixed    *operand // Expected, if it is literal
}

// Compile reads SUBJECT [PATH] [count] OPERATOR [VALUE]. With findings, the assertion is nil.
func Compile(text diag.Span, grammar Grammar) (*Assertion, diag.List) {
	a := &Assertion{Span: text, onRecords: slices.Contains(grammar, Records)}
	rest, mistake := a.parseSubject(text, grammar)
	if mistake == nil {
		rest, mistake = a.parseOperator(rest)
	}
	if mistake != nil {
		return nil, diag.List{mistake.At(text)}
	}
	if findings := a.parseValue(rest); len(findings) > 0 {
		return nil, findings
	}
	return a, nil
}

func syntax(span diag.Span, format string, args ...any) *diag.Finding {
	return diag.Errorf("assert.syntax", format, args...).At(span)
}

func (a *Assertion) parseSubject(text diag.Span, grammar Grammar) (diag.Span, *diag.Finding) {
	word := text.Slice(0, strings.IndexAny(text.Text()+" ", " \t.[=!<>"))
	rest := text.From(len(word.Text())).Trim()
	a.subject = Subject(strings.ToLower(word.Text()))
	var names []string
	for _, subject := range grammar {
		names = append(names, string(subject))
	}
	switch {
	case !slices.Contains(grammar, a.subject):
		return rest, syntax(word, "%q is not a subject here", word.Text()).
			WithHint("start with one of %s", strings.Join(names, ", ")).Suggesting(word.Text(), names)
	case a.subject == JS || a.subject == XPath:
		return a.parseCode(rest)
	case a.subject == Header:
		name, after := token(rest)
		if _, bare := token(after); isOperator(name) && bare == after || name.Text() == "" {
			return rest, syntax(word, "header needs a name").WithHint("for example: header content-type includes json")
		}
		a.header = strings.Trim(name.Text(), `"'`)
		return after, nil
	case a.subject == Status || a.subject == Duration || a.subject == Topic:
		return rest, nil
	}
	// A field may be called count, or have an operator's name.
	path, after := token(rest)
	next, _ := token(after)
	if path.Text() == "" || path.Text() == "count" && isOperator(next) && FindOperator(next.Text()).Compares ||
		isOperator(path) && (!isOperator(next) || !isWord(path)) {
		return rest, nil
	}
	if strings.Contains(path.Text(), "{{") {
		return rest, diag.Unsupported("a variable in a path").At(path).WithHint("compare a field with it instead, in @where or ??")
	}
	var err error
	if a.path, err = expr.ParsePath(path.Text()); err != nil {
		return rest, syntax(path, "%v", err).WithHint("for example: $[0].items[?(@.sku == 'A')].qty, or items[0].id")
	}
	a.pathText = path.Text()
	return after, nil
}

func isOperator(word diag.Span) bool { return FindOperator(word.Text()) != nil }

func isWord(word diag.Span) bool { return !strings.ContainsAny(word.Text(), "=<>!") }

// token cuts a symbolic operator, or else a word in which brackets and quotes may hold anything.
func token(text diag.Span) (word, rest diag.Span) {
	s := text.Text()
	end := len(s) - len(strings.TrimLeft(s, "=<>!"))
	if end == 0 || s[:end] == "!" {
		var quote byte
		for depth := 0; end < len(s) && (depth > 0 || quote != 0 || !strings.ContainsRune(" \t=<>!", rune(s[end]))); end++ {
			switch c := s[end]; {
			case quote != 0 && c == '\\' && end+1 < len(s):
				end++
			case quote != 0:
				if c == quote {
					quote = 0
				}
			case c == '"' || c == '\'':
				quote = c
			case c == '[':
				depth++
			case c == ']':
				depth--
			}
		}
	}
	return text.Slice(0, end), text.From(end).Trim()
}

func (a *Assertion) parseOperator(text diag.Span) (diag.Span, *diag.Finding) {
	word, rest := token(text)
	if a.count = word.Text() == "count"; a.count {
		word, rest = token(rest)
	}
	a.operator = FindOperator(word.Text())
	switch {
	case word.Text() == "":
		return rest, syntax(a.Span, "an operator is missing").WithHint("for example: == 1, or exists").Suggesting(a.pathText, operatorNames())
	case a.operator == nil:
		return rest, syntax(word, "%q is not an operator", word.Text()).WithHint("there are %s", strings.Join(operatorNames(), " ")).
			Suggesting(a.pathText, operatorNames()).Suggesting(word.Text(), operatorNames())
	case a.count && !a.operator.Compares:
		return rest, syntax(word, "count needs a comparison").WithHint("for example: count == 2")
	}
	return rest, nil
}

func (a *Assertion) parseValue(text diag.Span) diag.List {
	name, written := a.operator.Names[0], text.Text()
	switch {
	case a.operator.unary != nil && written != "":
		return diag.List{syntax(text, "%s takes no value", name).WithHint("remove what follows it")}
	case a.operator.unary != nil:
		return nil
	case written == "":
		return diag.List{syntax(a.Span, "%s needs a value", name).WithHint(`write "" for empty text`)}
	}
	hasComment := strings.Contains(written, " # ") || strings.Contains(written, " // ")
	if hasComment && a.operator.negated && !strings.ContainsAny(written[len(written)-1:], `"']}`) {
		return diag.List{syntax(text, "a comment here would be part of the value, and %s would always hold", name).WithHint("move it to a line of its own, or quote the value")}
	}
	syntaxOfValue := expr.Plain
	a.quoted = len(written) > 1 && (written[0] == '"' || written[0] == '\'') && written[len(written)-1] == written[0]
	if written[0] == '"' && a.quoted || written[0] == '[' || written[0] == '{' && !strings.HasPrefix(written, "{{") {
		syntaxOfValue = expr.JSON
	}
	var findings diag.List
	if a.Expected, findings = expr.Compile(syntaxOfValue, "", text); len(findings) > 0 {
		return findings
	}
	if literal, ok := a.Expected.Literal(); ok {
		var err error
		if a.fixed, err = a.operand(literal); err != nil {
			return diag.List{syntax(text, "%v", err)}
		}
	}
	return nil
}

// Subject is what the assertion looks at.
func (a *Assertion) Subject() Subject { return a.subject }
