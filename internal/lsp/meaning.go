package lsp

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/assert"
	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/regions"
)

const (
	recordHelp = "The record that is being answered."
	// maxHover bounds what a hover shows of a value, in characters.
	maxHover = 2000
)

// meaning is what the word at the cursor stands for. The zero value is nothing.
type meaning struct {
	word diag.Span
	text string
	// defined is where it comes from, if that is written somewhere.
	defined diag.Span
}

func (q *query) hover() any {
	m := q.meaning()
	if m.text == "" {
		return nil
	}
	text := []rune(q.Secrets.Mask(strings.TrimSpace(m.text)))
	if len(text) > maxHover {
		text = append(text[:maxHover], '…')
	}
	return object{"contents": q.verbatim(string(text)), "range": rangeOf(m.word)}
}

// verbatim is a form that the editor shows as it is, so that nothing in a file or a contract can become a link or an image.
func (q *query) verbatim(text string) object {
	formats := q.understands.Hover.Formats
	switch {
	case slices.Contains(formats, "plaintext"):
		return object{"kind": "plaintext", "value": text}
	case slices.Contains(formats, "markdown"):
		fence := strings.Repeat("`", 3+strings.Count(text, "`"))
		return object{"kind": "markdown", "value": fence + "text\n" + text + "\n" + fence}
	}
	// The editor makes a fence of its own for this form, which the text must not close.
	return object{"language": "text", "value": strings.ReplaceAll(text, "```", "` ` `")}
}

func (q *query) definition() any {
	m := q.meaning()
	switch {
	case m.defined.IsZero():
		return nil
	case m.defined.Source == q.source:
		return location{q.params.TextDocument.URI, rangeOf(m.defined)}
	default:
		return locationOf(m.defined)
	}
}

func (q *query) meaning() meaning {
	switch section, inside := q.section(), q.placeholder(); {
	case section == inScript:
	case !inside.IsZero():
		return q.ofPlaceholder(inside.Trim())
	case section == onComment:
		return q.ofDirective()
	case section == onVariable:
		for _, v := range q.Tree.Variables {
			if holds(v.Name, q.at) {
				return q.ofVariable(v.Name)
			}
		}
	case section == onAssertion && len(q.typed.Text()) >= len("??"):
		return q.ofAssertion(q.line.From(len("??")), false)
	case section == inHeaders:
		return q.ofHeader()
	case section == inBody:
		return q.ofBody()
	}
	return meaning{}
}

func (q *query) ofPlaceholder(inside diag.Span) meaning {
	name := inside.Slice(0, strings.IndexAny(inside.Text()+" ", " ("))
	for _, f := range expr.Functions {
		if slices.ContainsFunc(f.Names, func(known string) bool { return strings.EqualFold(known, name.Text()) }) {
			return meaning{word: name, text: "A dynamic variable. For example: " + f.Usage}
		}
	}
	root := name.Slice(0, strings.IndexAny(name.Text()+".", ".["))
	for _, m := range []meaning{q.ofVariable(name), q.ofVariable(root), q.ofRegion(root)} {
		if m.text != "" {
			return m
		}
	}
	if root.Text() == expr.RecordName {
		return meaning{word: root, text: recordHelp}
	}
	return meaning{}
}

func (q *query) ofVariable(name diag.Span) meaning {
	v, defined := q.Variable(name.Text(), q.Secrets)
	if !defined {
		return meaning{}
	}
	m := meaning{word: name, defined: v.Span, text: name.Text() + " gets its value when it runs"}
	if v.Known {
		m.text = name.Text() + " = " + value.Text(q.Secrets.MaskValue(name.Text(), v.Value))
	}
	if v.Origin != "" {
		m.defined = q.inEnvironment(v.Origin, name.Text())
	}
	if !m.defined.IsZero() {
		m.text += "\n" + placeOf(m.defined)
	}
	return m
}

func placeOf(span diag.Span) string {
	return fmt.Sprintf("%s, line %d", filepath.Base(span.File()), span.Line())
}

// inEnvironment finds a variable in its file: the last line that sets it in a .env file, and in JSON the member of the
// environment in use, or else the first of that name.
func (q *query) inEnvironment(path, name string) (found diag.Span) {
	source, err := q.read.Source(path)
	if err != nil {
		return found
	}
	whole := source.Span(0, len(source.Text))
	if !strings.Contains(filepath.Base(path), ".json") && !strings.HasSuffix(path, "rc") {
		offset := 0
		for line := range strings.Lines(source.Text) {
			if words := strings.Fields(line[:strings.IndexAny(line+"=", "=:")]); len(words) > 0 && words[0][0] != '#' && words[len(words)-1] == name {
				found = whole.Slice(offset, offset+len(line)).Trim()
			}
			offset += len(line)
		}
		return cmp.Or(found, source.Span(0, 0))
	}
	walkJSON(whole, func(w *jsonWalk) bool {
		if w.isKey && w.top().key == name && len(w.levels) > 1 {
			owner := w.levels[len(w.levels)-2].key
			if slices.Contains(q.Environments, owner) || found.IsZero() && strings.HasPrefix(owner, "$") {
				found = w.token
			}
		}
		return false
	})
	return cmp.Or(found, source.Span(0, 0))
}

func (q *query) ofRegion(name diag.Span) meaning {
	other, found := q.Find(name.Text())
	if !found {
		return meaning{}
	}
	line := lineOf(other.Tree.Span.Trim())
	if request := other.Tree.Request; request != nil {
		line = request.Line
	}
	return meaning{word: name, text: line.Text() + "\n" + placeOf(line), defined: line}
}

func (q *query) ofDirective() meaning {
	name, written, ok := q.directive()
	known, isKnown := regions.FindDirective(name.Text())
	if !ok || !isKnown {
		return meaning{}
	}
	if holds(name, q.at) {
		if known.Example != "" {
			known.Help += "\nFor example: # @" + known.Name + " " + known.Example
		}
		return meaning{word: name, text: known.Help}
	}
	sends, reads := q.Traffic()
	switch whole := written.Trim(); known.Name {
	case "where":
		return q.ofAssertion(written, true)
	case "ref", "forceRef", "from":
		return q.ofRegion(whole)
	case "spec", "import", "data":
		return q.ofFile(whole)
	case "property":
		if header, _ := whole.Word(); holds(header, q.at) {
			return ofField(header, sends, asyncapi.InHeaders, []string{header.Text()})
		}
	case "channel":
		if q.Contract != nil {
			channel, _ := q.Contract.Channel(whole.Text())
			return ofChannel(whole, channel)
		}
	case "message":
		for _, use := range slices.Concat(reads, sends) {
			if use.Message.Name == whole.Text() {
				return meaning{word: whole, text: "A message of the channel " + use.Channel.ID, defined: use.Message.Span}
			}
		}
	}
	return meaning{}
}

func (q *query) ofFile(path diag.Span) meaning {
	source, err := q.read.Source(regions.ResolvePath(filepath.Dir(q.source.Name), path.Text()))
	if err != nil {
		return meaning{}
	}
	return meaning{word: path, defined: source.Span(0, 0)}
}

func (q *query) ofHeader() meaning {
	header, name, written := q.header()
	if holds(name, q.at) {
		if len(header.Choices) > 0 {
			header.Help += "\nOne of " + strings.Join(header.Choices, ", ")
		}
		if header.Env != "" {
			header.Help += "\n" + header.Env + " stands in for it."
		}
		return meaning{word: name, text: header.Help}
	}
	if topic := q.word(written, ",?"); q.Contract != nil && (header.Name == "topic" || header.Name == "subscribe") {
		if channels := q.Contract.ChannelsOf(topic.Text()); len(channels) > 0 {
			return ofChannel(topic, channels[0])
		}
	}
	return meaning{}
}

func ofChannel(word diag.Span, channel *asyncapi.Channel) meaning {
	if channel == nil {
		return meaning{}
	}
	text := "The channel " + channel.ID
	if channel.Topic != "" {
		text += ", on " + channel.Topic
	}
	if channel.Partitions > 0 {
		text += ", with " + diag.Count(channel.Partitions, "partition")
	}
	for _, action := range []asyncapi.Action{asyncapi.Receive, asyncapi.Send} {
		var names []string
		uses, _ := channel.Uses(action)
		for _, use := range uses {
			if !slices.Contains(names, use.Message.Name) {
				names = append(names, use.Message.Name)
			}
		}
		if len(names) > 0 {
			text += fmt.Sprintf("\nThe application %ss %s", action, strings.Join(names, ", "))
		}
	}
	return meaning{word: word, text: text, defined: channel.Span}
}

func (q *query) ofAssertion(written diag.Span, onRecord bool) meaning {
	word := q.word(written, "")
	words := strings.Fields(q.source.Text[written.Start:word.End])
	if part, path, ok := fieldPath(words, onRecord); ok && word.Text() != "" {
		return ofField(word, q.messagesOf(assert.Subject(words[0])), part, path)
	}
	return meaning{}
}

func (q *query) ofBody() meaning {
	body := q.body()
	if body.IsZero() {
		return meaning{}
	}
	if path, isFile := strings.CutPrefix(strings.Replace(q.line.Text(), "<@ ", "< ", 1), "< "); isFile {
		return q.ofFile(q.line.From(len(q.line.Text()) - len(path)).Trim())
	}
	w := walkJSON(body, func(w *jsonWalk) bool { return w.token.End > q.at.Start })
	if !holds(w.token, q.at) {
		return meaning{}
	}
	sends, _ := q.Traffic()
	return ofField(w.token, sends, asyncapi.InPayload, w.path())
}

func ofField(word diag.Span, uses []asyncapi.Use, part string, path []string) meaning {
	field, _ := fieldsOf(uses, part, path)
	if field.Span.IsZero() {
		return meaning{}
	}
	lines := []string{strings.TrimSuffix(field.Name+": "+typeOf(field), ": ")}
	if field.Description != "" {
		lines = append(lines, field.Description)
	}
	if len(field.Values) > 0 && field.Type != "boolean" {
		lines = append(lines, "One of "+strings.Trim(value.JSON(field.Values), "[]"))
	}
	return meaning{word: word, text: strings.Join(lines, "\n"), defined: field.Span}
}
