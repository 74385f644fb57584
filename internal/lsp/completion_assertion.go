package lsp

import (
	"slices"
	"strings"
	"unicode"

	"apigenie/assert"
	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/regions"
)

// A schema may hold itself, so the paths into it have no end.
const (
	maxPathDepth = 6
	maxPaths     = 300
)

// assertion completes SUBJECT [PATH] [count] OPERATOR [VALUE], after ?? or @where.
func (o *offers) assertion(written diag.Span, onRecord bool) {
	o.replaced = o.word(written, "")
	earlier := strings.Fields(o.source.Text[written.Start:o.replaced.Start])
	if len(earlier) == 0 {
		grammar := assert.OnExchange
		if onRecord {
			grammar = assert.OnRecord
		} else if o.Place == regions.OnHTTP {
			grammar = assert.OnHTTP
		}
		for _, subject := range grammar {
			o.words(keywordItem, string(subject))
		}
		return
	}
	subject, last := assert.Subject(earlier[0]), earlier[len(earlier)-1]
	uses := o.messagesOf(subject)
	root := ""
	if !onRecord {
		root = "$" + itemOf(strings.TrimPrefix(o.replaced.Text(), "$"))
	}
	switch operator := slices.IndexFunc(earlier, func(word string) bool { return assert.FindOperator(word) != nil }); {
	case operator >= 0:
		if part, path, ok := fieldPath(earlier[:operator], onRecord); ok && operator == len(earlier)-1 && assert.FindOperator(last).Compares {
			o.values(uses, part, path, value.JSON)
		}
		return
	case len(earlier) > 1:
	case subject == assert.Header:
		o.headerFields(uses)
		return
	case subject == assert.JS || subject == assert.XPath:
		return
	case subject == assert.Body:
		o.paths(uses, root)
	case subject == assert.Records || subject == assert.Sent:
		o.recordPaths(uses, root)
	}
	for _, operator := range assert.Operators {
		if last != "count" || operator.Compares {
			o.add(operatorItem, operator.Names[0], strings.Join(operator.Names[1:], " "), "")
		}
	}
	if last != "count" && subject != assert.Status && subject != assert.Duration {
		o.words(keywordItem, "count")
	}
}

// messagesOf lists the messages that an assertion's subject may be about.
func (q *query) messagesOf(subject assert.Subject) []asyncapi.Use {
	sends, reads := q.Traffic()
	if subject == assert.Sent {
		return sends
	}
	return reads
}

// itemOf is the [N] that a path starts with, or else [0].
func itemOf(path string) string {
	if end := strings.IndexByte(path, ']'); end > 1 && path[0] == '[' {
		return path[:end+1]
	}
	return "[0]"
}

// fieldPath tells which value of a message an assertion's subject and path are about.
func fieldPath(words []string, onRecord bool) (part string, path []string, ok bool) {
	if len(words) != 2 {
		return asyncapi.InKey, nil, slices.Equal(words, []string{string(assert.Key)})
	}
	subject := assert.Subject(words[0])
	if subject == assert.Header {
		return asyncapi.InHeaders, words[1:], true
	}
	path = strings.FieldsFunc(strings.ReplaceAll(words[1], "[*]", "[0]"), func(r rune) bool { return strings.ContainsRune(`$.[]'"`, r) })
	if !onRecord && len(path) > 0 {
		path = path[1:] // which of the records
	}
	if subject == assert.Body || subject == assert.Key {
		return map[bool]string{true: asyncapi.InKey, false: asyncapi.InPayload}[subject == assert.Key], path, true
	}
	if len(path) == 0 {
		return "", nil, false
	}
	part, ok = map[string]string{"value": asyncapi.InPayload, "headers": asyncapi.InHeaders, "key": asyncapi.InKey}[path[0]]
	return part, path[1:], ok
}

// paths offers the ways into a payload, the shortest first. Root is how the payload is written.
func (o *offers) paths(uses []asyncapi.Use, root string) {
	type way struct {
		written string
		path    []string
	}
	for ways := []way{{root, nil}}; len(ways) > 0 && len(o.items) < maxPaths; ways = ways[1:] {
		from := ways[0]
		if len(from.path) == maxPathDepth {
			return
		}
		own, members := fieldsOf(uses, asyncapi.InPayload, from.path)
		if strings.Contains(own.Type, "array") {
			ways = append(ways, way{from.written + "[0]", append(slices.Clip(from.path), "0")})
		}
		for _, member := range members {
			next := way{memberOf(from.written, member.Name), append(slices.Clip(from.path), member.Name)}
			o.field(next.written, member)
			ways = append(ways, next)
		}
	}
}

func memberOf(written, name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
		return written + "['" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(name) + "']"
	}
	return strings.TrimPrefix(written+"."+name, ".")
}

// recordPaths offers the ways into a record with its metadata.
func (o *offers) recordPaths(uses []asyncapi.Use, root string) {
	for _, name := range []string{"key", "value", "headers", "topic", "partition", "offset", "timestamp"} {
		o.words(fieldItem, root+"."+name)
	}
	_, headers := fieldsOf(uses, asyncapi.InHeaders, nil)
	for _, header := range headers {
		o.field(memberOf(root+".headers", header.Name), header)
	}
	o.paths(uses, root+".value")
}
