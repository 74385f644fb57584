package assert

import (
	"fmt"
	"strconv"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// blindSpot says why a path could not have selected anything, whatever the service had sent in that place, or is "".
// Finding nothing there proves nothing.
func (b Bound) blindSpot(o *expr.Response) string {
	if !b.looksInside() || b.path.LastKey() == "length" {
		return ""
	}
	if !b.onRecords {
		if isOpaque(o.Body) && len(o.Raw) > 0 {
			return "the body is not JSON, so no path can look into it"
		}
		return ""
	}
	records, steps := o.Records, b.path.Stem().Tokens()
	if b.subject == Sent {
		records = o.Sent
	}
	if len(steps) == 0 {
		if b.path.Many() && b.path.EndsInName() && b.operator.Names[0] == notExists { // a filter may compare a text as a whole
			return b.opaqueAmong(records...)
		}
		return ""
	}
	i, err := strconv.Atoi(steps[0])
	if i < 0 {
		i += len(records)
	}
	switch {
	case err != nil:
		return fmt.Sprintf("%s is an array: pick an item first, as in $[0].%s", b.subject, steps[0])
	case len(steps) == 1 && !b.path.Many():
		return ""
	case i < 0 || i >= len(records):
		return "there is no record " + steps[0]
	}
	return b.opaqueAmong(records[i])
}

func (b Bound) opaqueAmong(records ...*codec.Record) string {
	for _, record := range records {
		if b.subject == Body && record.DecodedValue().IsOpaque() && len(record.Value) > 0 {
			return fmt.Sprintf("record %s is not JSON, so no path can look into it", record.Where())
		}
	}
	return ""
}

func isOpaque(v any) bool {
	switch v.(type) {
	case string, value.Binary:
		return true
	}
	return false
}

func (a *Assertion) looksInside() bool { return a.pathText != "" && a.pathText != "$" }

// CannotJudge reports whether a record lacks the form that the test looks into.
func (b Bound) CannotJudge(record *codec.Record) bool {
	// Bytes that were not read can still be compared with hex, or with nothing.
	needsMeaning := b.expected != nil && b.expected.text != "null" && !strings.HasPrefix(b.expected.text, "0x")
	switch b.subject {
	case Key:
		key := record.DecodedKey()
		return key.Err != nil || key.Unread && needsMeaning || b.looksInside() && key.IsOpaque() && !value.IsJSON(record.Key)
	case Body:
		body := record.DecodedValue()
		_, byIndex := b.path.FirstIndex() // as in ??, where body is the array of all records
		return body.Err != nil || body.Unread && needsMeaning || b.looksInside() && body.IsOpaque() || byIndex && value.Kind(body.Value) == "object"
	default:
		return false
	}
}
