package assert

import (
	"fmt"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// parseCode takes the JavaScript or XPath of a test. Either may hold what looks like an operator, so the test's own is
// the last that stands between spaces and outside brackets and quotes.
func (a *Assertion) parseCode(text diag.Span) (rest diag.Span, mistake *diag.Finding) {
	bare := outsideBrackets(text.Text())
	at := lastOperator(text, bare)
	if at < 0 { // a quote or bracket in a pattern may have no partner
		at = lastOperator(text, text.Text())
	}
	if at < 0 {
		return text, syntax(a.Span, "%s needs an expression, and then an operator between spaces", a.subject).
			WithHint("for example: js response.parsedBody.items.length == 2, js list.includes(1) isTrue, or xpath //title exists")
	}
	a.Code, rest = text.Slice(0, at).Trim(), text.From(at)
	if before, ok := strings.CutSuffix(a.Code.Text(), " count"); ok && strings.TrimRight(before, " +-*/%&|?:") == strings.TrimRight(before, " ") {
		a.Code, rest = a.Code.Slice(0, len(before)).Trim(), text.From(len(before)).Trim()
	}
	word, _ := text.From(at).Word()
	if FindOperator(word.Text()).negated && (strings.Contains(bare, "&&") || strings.Contains(bare, "||")) {
		return rest, syntax(word, "%s would compare all that stands before it with all that follows", word.Text()).
			WithHint("put the whole expression in parentheses, and end the line with isTrue")
	}
	if a.subject == XPath {
		if err := expr.CheckXPath(a.Code.Text()); err != nil {
			return rest, syntax(a.Code, "%v", err)
		}
	}
	return rest, nil
}

// outsideBrackets blots out what stands in brackets and quotes.
func outsideBrackets(text string) string {
	out := []byte(text)
	var quote byte
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\' && i+1 < len(text):
			out[i] = '_'
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		}
		if depth != 0 || quote != 0 {
			out[i] = '_'
		}
	}
	return string(out)
}

// lastOperator is where the last operator starts that has a value if it needs one, or -1.
func lastOperator(text diag.Span, bare string) int {
	for end := len(bare); end > 0; {
		start := strings.LastIndexAny(bare[:end], " \t") + 1
		if op := FindOperator(bare[start:end]); op != nil && start > 0 && (op.unary != nil) == (end == len(text.Text())) {
			return start
		}
		end = start - 1
	}
	return -1
}

// computation is what a test's JavaScript gave.
type computation struct {
	value any
	found bool
	// thrown fails the test, as a value that is not there yet may under @poll.
	thrown *diag.Finding
}

func (a *Assertion) compute(scope *expr.Scope) (*computation, error) {
	v, err := scope.Evaluate(a.Code)
	if err == nil {
		return &computation{value: v, found: true}, nil
	}
	switch failure := diag.From(err, "script.failed"); failure.Code {
	case expr.Undefined:
		return &computation{}, nil
	case "script.failed":
		return &computation{thrown: failure}, nil
	}
	return nil, err
}

func (b Bound) checkComputed(v any, found bool) *diag.Finding {
	if !found {
		return b.failure(b.test(nil, false, nil))
	}
	return b.failure(b.judge(v, nil))
}

// checkXPath tests an HTTP body, or the value of every record.
func (b Bound) checkXPath(o *expr.Response) *diag.Finding {
	if o.Headers != nil {
		return b.checkDocument(o.Raw)
	}
	if len(o.Records) == 0 {
		return b.failure(verdict{why: "there are no records"})
	}
	for _, record := range o.Records {
		if failure := b.checkDocument([]byte(value.Text(record.DecodedValue().Value))); failure != nil {
			failure.Details = append(failure.Details, fmt.Sprintf("in record %s", record.Where()))
			return failure
		}
	}
	return nil
}

func (b Bound) checkDocument(document []byte) *diag.Finding {
	v, found, err := b.Namespaces.XPath(document, b.Code.Text())
	if err != nil {
		return b.failure(verdict{why: err.Error()})
	}
	if _, isList := v.([]any); b.count && found && !isList {
		v = []any{v}
	}
	return b.checkComputed(v, found)
}

// lastWord names what an expression gives, which tells whether that is a secret.
func lastWord(code string) string {
	code = strings.TrimRight(code, `'"])(`)
	return code[strings.LastIndexAny(code, ` ./@:['"(`)+1:]
}
