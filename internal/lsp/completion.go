package lsp

import (
	"fmt"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/parser"
	"apigenie/regions"
)

// offers collects the items that could take a word's place, in the order in which they are to be shown.
type offers struct {
	*query
	replaced diag.Span
	// suffix follows each item that is picked.
	suffix string
	items  []completionItem
	seen   map[string]bool
}

func (o *offers) add(kind itemKind, label, detail, help string) {
	if label == "" || o.seen[label] {
		return
	}
	if o.seen[label] = true; kind > referenceItem && o.understands.Completion.Kinds.Known == nil { // it has only the first protocol's
		kind = keywordItem
	}
	o.items = append(o.items, completionItem{
		Label: label, Kind: kind, Detail: detail, Documentation: help, SortText: fmt.Sprintf("%05d", len(o.items)),
		TextEdit: textEdit{rangeOf(o.replaced), label + o.suffix},
	})
}

func (o *offers) words(kind itemKind, words ...string) {
	for _, word := range words {
		o.add(kind, word, "", "")
	}
}

func (o *offers) field(label string, f asyncapi.Field) {
	o.add(fieldItem, label, typeOf(f), f.Description)
}

func typeOf(f asyncapi.Field) string {
	if f.Required {
		return strings.TrimPrefix(f.Type+", required", ", ")
	}
	return f.Type
}

func (q *query) completion() any {
	o := &offers{query: q, items: []completionItem{}, seen: map[string]bool{}}
	switch section, inside := q.section(), q.placeholder(); {
	case section == inScript:
	case !inside.IsZero():
		o.placeholders(inside)
	case section == onComment:
		o.directives()
	case section == onAssertion && len(q.typed.Text()) >= len("??"):
		o.assertion(q.line.From(len("??")), false)
	case section == onRequestLine && !strings.ContainsAny(q.typed.Text(), " \t/:{"):
		o.replaced = q.word(q.line, "")
		o.words(keywordItem, "KAFKA")
		o.words(keywordItem, parser.Methods()...)
	case section == inHeaders:
		o.headers()
	case section == inBody:
		o.payload()
	}
	return o.items
}

func (o *offers) placeholders(inside diag.Span) {
	if o.replaced = o.word(inside, `"}`); o.replaced.Start != inside.Start {
		return
	}
	if !strings.HasPrefix(strings.TrimLeft(o.source.Text[o.replaced.End:o.line.End], " "), "}}") {
		o.suffix = "}}"
	}
	typed := o.source.Text[inside.Start:o.at.Start]
	if root := typed[:strings.IndexAny(typed+".", ".[")]; root != typed {
		if other, found := o.Find(root); found {
			_, reads := other.Traffic()
			o.paths(reads, root+itemOf(typed[len(root):]))
		} else if root == expr.RecordName {
			_, reads := o.Traffic()
			o.recordPaths(reads, root)
		}
	}
	for _, name := range o.VariableNames() {
		o.add(variableItem, name, "", "")
	}
	for _, other := range o.Named() {
		if names := other.ResponseNames(); len(names) > 0 {
			o.add(referenceItem, names[len(names)-1], "response", "")
		}
	}
	if o.Place&regions.OnStandIn != 0 {
		o.add(variableItem, expr.RecordName, "", recordHelp)
	}
	for _, f := range expr.Functions {
		o.add(functionItem, f.Names[0], f.Usage, "")
	}
}

func (o *offers) directives() {
	name, written, ok := o.directive()
	if !ok {
		return
	}
	if holds(name, o.at) {
		o.directiveNames(name)
		return
	}
	known, _ := regions.FindDirective(name.Text())
	o.replaced = o.word(written, "")
	earlier := strings.Fields(o.source.Text[written.Start:o.replaced.Start])
	sends, reads := o.Traffic()
	switch first := len(earlier) == 0; {
	case known.Name == "where":
		o.assertion(written, true)
	case known.Name == "match" && first:
		o.words(keywordItem, "key", "value", "header", "body", "none")
	case known.Name == "match" && slices.Equal(earlier, []string{"body"}):
		o.paths(sends, "")
	case known.Name == "property" && first || known.Name == "match" && slices.Equal(earlier, []string{"header"}):
		o.headerFields(sends)
	case known.Name == "property" && len(earlier) == 1:
		o.values(sends, asyncapi.InHeaders, earlier, value.Text)
	case !first:
	case known.Name == "channel" && o.Contract != nil:
		for _, channel := range o.Contract.Channels() {
			o.add(valueItem, channel.ID, channel.Topic, "")
		}
	case known.Name == "message" && o.Contract != nil:
		for _, use := range slices.Concat(reads, sends) {
			o.add(valueItem, use.Message.Name, "on "+use.Channel.ID, "")
		}
		o.words(valueItem, o.Contract.MessageNames()...)
	case known.Name == "from":
		o.words(keywordItem, "now", "earliest")
		fallthrough
	case known.Name == "ref" || known.Name == "forceRef":
		for _, other := range o.Named() {
			if other.Tree != o.Tree {
				o.add(referenceItem, other.Tree.Name(), "", "")
			}
		}
	}
}

func (o *offers) directiveNames(name diag.Span) {
	o.replaced = name
	places := o.Place
	switch {
	case o.Tree.Request == nil: // the request line may be still to come
		places = ^regions.OnPart
	case places == regions.OnHTTP:
	case o.at.Start > o.Tree.Request.Line.Start:
		places |= regions.OnPart
	}
	for _, d := range regions.Directives {
		if d.Applies&places != 0 || d.Name == "respond" && places&regions.OnExchange != 0 {
			o.add(keywordItem, d.Name, d.Example, d.Help)
		}
	}
}

func (o *offers) headers() {
	header, name, written := o.header()
	if holds(name, o.at) {
		if o.replaced = name; written.IsZero() {
			o.suffix = ": "
		}
		table, takesHTTP := regions.HeadersOf(o.Tree.Request.Method)
		for _, h := range table {
			if h.Repeats || !slices.ContainsFunc(o.Tree.Request.Headers, func(given parser.Header) bool {
				return strings.EqualFold(given.Name.Text(), h.Name) && !holds(given.Name, o.at)
			}) {
				o.add(propertyItem, h.Name, strings.Join(h.Choices, ", "), h.Help)
			}
		}
		if takesHTTP {
			o.words(propertyItem, "Accept", "Accept-Language", "Authorization", "Cache-Control", "Content-Type", "Cookie", "If-Match", "If-None-Match", "User-Agent")
		}
		return
	}
	o.replaced = o.word(written, ",")
	switch o.words(valueItem, header.Choices...); {
	case header.Name == "topic" || header.Name == "subscribe":
		o.topics(header.Name == "topic")
	case header.Name == "key":
		sends, _ := o.Traffic()
		o.values(sends, asyncapi.InKey, nil, value.Text)
	case strings.EqualFold(name.Text(), "Content-Type") || strings.EqualFold(name.Text(), "Accept"):
		o.words(valueItem, "application/json", "application/xml", "application/x-www-form-urlencoded", "multipart/form-data", "text/plain")
	}
}

// topics puts those first on which the application does the opposite of the region.
func (o *offers) topics(produces bool) {
	if o.Contract == nil {
		return
	}
	action := asyncapi.Receive
	if produces == (o.Place&regions.OnStandIn != 0) {
		action = asyncapi.Send
	}
	for _, wanted := range []bool{true, false} {
		for _, channel := range o.Contract.Channels() {
			if _, fits := channel.Uses(action); fits == wanted {
				topic, _ := channel.FixedTopic()
				o.add(valueItem, topic, "channel "+channel.ID, "")
			}
		}
	}
}

func (o *offers) headerFields(uses []asyncapi.Use) {
	_, members := fieldsOf(uses, asyncapi.InHeaders, nil)
	for _, member := range members {
		o.field(member.Name, member)
	}
}

func (o *offers) values(uses []asyncapi.Use, part string, path []string, write func(any) string) {
	field, _ := fieldsOf(uses, part, path)
	for _, v := range field.Values {
		o.add(valueItem, write(v), field.Type, "")
	}
}

func (o *offers) payload() {
	body := o.body()
	if body.IsZero() {
		return
	}
	sends, _ := o.Traffic()
	w := walkJSON(o.source.Span(body.Start, o.at.Start), func(*jsonWalk) bool { return false })
	wantsKey, path, taken := w.wantsKey(), w.path(), w.top().keys
	o.replaced = o.at
	if token := w.token; token.End == o.at.Start && !token.IsZero() {
		// It goes on after the cursor, but a string that is not closed there would take in the rest of the line.
		o.replaced.Start = token.Start
		if whole := token.Slice(0, tokenLength(o.source.Text[token.Start:])); !strings.ContainsAny(o.source.Text[o.at.Start:max(whole.End, o.at.Start)], ",:}]") {
			o.replaced.End = max(whole.End, o.at.Start)
		}
		if wantsKey = w.isKey; wantsKey {
			path, taken = path[:len(path)-1], taken[:len(taken)-1]
		}
	}
	if !wantsKey {
		o.values(sends, asyncapi.InPayload, path, value.JSON)
		return
	}
	if !strings.HasPrefix(strings.TrimLeft(o.source.Text[o.replaced.End:], " "), ":") {
		o.suffix = ": "
	}
	_, members := fieldsOf(sends, asyncapi.InPayload, path)
	for _, member := range members {
		if !slices.Contains(taken, member.Name) {
			o.field(value.JSON(member.Name), member)
		}
	}
}
