package assert

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// Bound is an assertion whose expected value has been filled in.
type Bound struct {
	*Assertion
	expected *operand
	computed *computation
}

// Bind fills in the variables of the expected value, and runs the JavaScript of a js test.
func (a *Assertion) Bind(scope *expr.Scope) (b Bound, err error) {
	if b = (Bound{Assertion: a, expected: a.fixed}); a.subject == JS {
		b.computed, err = a.compute(scope)
	}
	if err != nil || a.Expected == nil || a.fixed != nil {
		return b, err
	}
	written, err := a.Expected.Text(scope)
	if err != nil {
		return Bound{}, err
	}
	if b.expected, err = a.operand(written); err != nil {
		return Bound{}, syntax(a.Expected.Span, "%v", err)
	}
	return b, nil
}

// Check returns the assertion's failure, or nil if it holds.
func (b Bound) Check(o *expr.Response) *diag.Finding {
	var subject any
	var raw []byte
	switch b.subject {
	case Status:
		subject = value.Int(o.Status)
	case Duration:
		subject = value.Number(strconv.FormatFloat(float64(o.Duration.Microseconds())/1000, 'f', -1, 64))
	case Records:
		subject = codec.Objects(o.Records)
	case Sent:
		subject = codec.Objects(o.Sent)
	case Header:
		return b.checkHeader(o)
	case JS:
		if b.computed.thrown != nil {
			return b.computed.thrown
		}
		return b.checkComputed(b.computed.value, b.computed.found)
	case XPath:
		return b.checkXPath(o)
	default:
		subject, raw = o.Body, o.Raw
	}
	v := b.judge(subject, raw)
	if b.subject == Body && b.pathText == "" && strings.HasSuffix(b.operator.Names[0], "includes") && b.isInText(o) {
		v.holds, v.why = !b.operator.negated, ""
	}
	if v.holds {
		if v.why = b.blindSpot(o); v.why == "" {
			return nil
		}
		v.holds = false
	}
	if i, ok := b.path.FirstIndex(); ok && !v.found && 0 <= i && i < len(o.Records) && b.subject != Sent && o.Records[i].Value == nil {
		v.why = fmt.Sprintf("record %s is a tombstone: it has no value", o.Records[i].Where())
	}
	return b.failure(v)
}

// isInText searches a body or each record as text, in which JSON has no needless escapes to hide behind.
func (b Bound) isInText(o *expr.Response) bool {
	if !b.onRecords {
		return !isOpaque(o.Body) && strings.Contains(value.Text(o.Body), b.expected.text)
	}
	return slices.ContainsFunc(o.Records, func(record *codec.Record) bool {
		decoded := record.DecodedValue().Value
		if kind := value.Kind(decoded); kind == "number" || kind == "null" {
			return false
		}
		return strings.Contains(value.Text(decoded), b.expected.text) || record.IsPlain() && strings.Contains(string(record.Value), b.expected.text)
	})
}

// checkHeader tests an HTTP response's header, or that of every record.
func (b Bound) checkHeader(o *expr.Response) *diag.Finding {
	if o.Headers != nil {
		values := o.Headers.Values(b.header)
		return b.failure(b.test(strings.Join(values, ", "), len(values) > 0, nil))
	}
	if len(o.Records) == 0 {
		return b.failure(verdict{why: "there are no records"})
	}
	for _, record := range o.Records {
		if v := b.judgeRecord(record); !v.holds {
			v.why = strings.TrimSuffix("in record "+record.Where()+": "+v.why, ": ")
			return b.failure(v)
		}
	}
	return nil
}

// Passes tests one record, as @where does.
func (b Bound) Passes(record *codec.Record) bool {
	return !b.ruledOut(record) && b.judgeRecord(record).holds
}

// Explain returns why a record does not pass, or nil.
func (b Bound) Explain(record *codec.Record) *diag.Finding { return b.failure(b.judgeRecord(record)) }

func (b Bound) judgeRecord(record *codec.Record) verdict {
	switch b.subject {
	case Header:
		data, found := record.Header(b.header)
		return b.test(value.OfBytes(data), found, nil)
	case Topic:
		return b.test(record.Topic, true, nil)
	case Key:
		key := record.DecodedKey().Value
		if text, ok := key.(string); ok && b.pathText != "" {
			key, _ = value.Parse([]byte(text))
		}
		return b.judge(key, nil)
	default:
		return b.judge(record.DecodedValue().Value, record.Value)
	}
}

type verdict struct {
	holds, found bool
	actual       any
	why          string
}

// judge applies the path and the test. Raw is the subject's own bytes, if it has any.
func (b Bound) judge(subject any, raw []byte) verdict {
	actual, found := b.path.Select(subject)
	if b.pathText != "" {
		raw = nil
	}
	list, isList := actual.([]any)
	if b.path.Many() && len(list) == 0 && b.path.EndsInName() { // the name may be mistyped
		found = false
	}
	switch object, _ := actual.(*value.Object); {
	case !found:
	case b.count && isList:
		actual = value.Int(len(list))
	case b.count && object.Index("count") >= 0 && b.pathText == "": // in httpyac, count is only ever a field
		actual, _ = object.Get("count")
	case b.count:
		return verdict{found: true, actual: actual, why: "count needs an array"}
	case b.path.Many() && len(list) == 0:
		found = b.operator.Names[0] == "==" && b.expected.text == "[]"
	}
	v := b.test(actual, found, raw)
	switch {
	case v.holds:
	case !found:
		v.why = b.path.Miss(subject)
	case b.path.Many() && v.why != "":
		v.why = "this path gives a list: compare it with [...], or use includes or count"
	}
	return v
}

func (b Bound) test(actual any, found bool, raw []byte) verdict {
	v, op := verdict{found: found, actual: actual}, b.operator
	switch {
	case !found:
		v.holds = op.Names[0] == notExists
	case op.unary != nil:
		v.holds = op.unary(actual)
	case op.digest != 0:
		if binary, ok := actual.(value.Binary); ok {
			raw = []byte(binary)
		} else if raw == nil {
			raw = []byte(value.Text(actual))
		}
		v.actual, v.holds = hasDigest(op.digest, raw, b.expected.text)
	default:
		if raw != nil && !op.Compares { // a whole body is searched as the text that it was
			actual = string(raw)
		}
		holds, err := op.binary(actual, b.expected)
		if v.holds = holds && err == nil; err != nil {
			v.why = err.Error()
		}
	}
	return v
}

func (b Bound) failure(v verdict) *diag.Finding {
	if v.holds {
		return nil
	}
	f := diag.Errorf("assert.failed", "%s", b.Span.Text()).At(b.Span)
	f.Subject, f.Actual = b.header+b.path.LastKey()+lastWord(b.Code.Text()), "nothing"
	if v.found {
		f.Actual = value.JSON(v.actual)
	}
	f.Expected = b.operator.Names[0]
	if b.expected != nil {
		written := b.expected.text
		f.Literal = b.Expected.Span
		if expected := b.expected.as(v.actual); b.expected.quoted || v.found && b.operator.Compares && !b.operator.ordered {
			written = value.JSON(expected)
		}
		f.Expected = strings.TrimPrefix(f.Expected+" "+written, "== ")
	}
	if v.why != "" {
		f.Details = []string{v.why}
	}
	return f
}

// Equality returns the place and the value of a test that asks for one value in one place. A header's path is its name.
func (b Bound) Equality() (subject Subject, path []string, text string, ok bool) {
	if b.operator.Names[0] != "==" || b.count || b.path.Many() || b.subject == Topic {
		return "", nil, "", false
	}
	if path = b.path.Tokens(); b.subject == Header {
		path = []string{b.header}
	}
	return b.subject, path, b.expected.text, b.subject != Key || len(path) == 0
}
