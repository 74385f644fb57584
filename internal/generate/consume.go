package generate

import (
	"fmt"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// consume writes the regions that read what an operation sends. If it expects a reply, each request gets one, and
// there are as many requests as it takes to use every message of both.
func (w *writer) consume(operation *asyncapi.Operation) {
	requests, replies := split(operation)
	for i := 0; len(requests) > 0 && i < max(len(requests), len(replies)); i++ {
		use := requests[i%len(requests)]
		m, err := sample(use)
		if err != nil {
			w.leaveOut(titleOf(use), use, err)
			continue
		}
		r := w.reader(use, m)
		if len(replies) == 0 {
			w.add(r)
			continue
		}
		w.requests++
		name, reply := fmt.Sprintf("request%d", w.requests), replies[i%len(replies)]
		r.direct("name", name)
		w.add(r)
		title := titleOf(use) + ", answered with " + reply.Message.Name
		if answer, err := w.answer(name, use, m, reply); err != nil {
			w.leaveOut(title, reply, err)
		} else {
			answer.title = title
			w.add(answer)
		}
	}
}

// reader makes the region that waits for one record of a message.
func (w *writer) reader(use asyncapi.Use, m *wire.Message) *region {
	r := &region{title: titleOf(use), comment: summaryOf(use), subscribe: m.Topic}
	candidates, _ := w.contract.Candidates(m.Topic, w.settleChannel(r, use, m.Topic))
	if slices.ContainsFunc(candidates, func(other asyncapi.Use) bool { return other.Message != use.Message }) {
		r.refer("message", use.Message.Name)
		for _, tag := range use.Tags(m, candidates) {
			if test, ok := testFor(tag); ok {
				r.direct("where", test)
				break
			}
		}
	}
	r.direct("expect", "1")
	return r
}

// testFor writes a tag in the grammar of @where, if that can say it.
func testFor(tag asyncapi.Tag) (string, bool) {
	path, ok := memberPath(tag.Location.Path)
	if kind := value.Kind(tag.Value); !ok || kind == "object" || kind == "array" || kind == "null" {
		return "", false
	}
	if tag.Location.InHeader {
		name := tag.Location.Path[0]
		return fmt.Sprintf(`header %s == %s`, name, inertJSON(value.JSON(value.Text(tag.Value)))), len(tag.Location.Path) == 1 && isWord(name, "._-")
	}
	return fmt.Sprintf("body $%s == %s", path, inertJSON(value.JSON(tag.Value))), true
}

// memberPath writes a JSON pointer's tokens as the steps of a path, unless one would need escapes.
func memberPath(tokens []string) (string, bool) {
	var path strings.Builder
	for _, token := range tokens {
		switch {
		case token != "" && strings.Trim(token, "0123456789") == "":
			path.WriteString("[" + token + "]")
		case isWord(token, "_-"):
			path.WriteString("." + token)
		case isWord(token, "_-.:@$/ "):
			path.WriteString("['" + token + "']")
		default:
			return "", false
		}
	}
	return path.String(), true
}

// reference is a template for what the record that a named region read has at a location.
func reference(name string, l *asyncapi.Location) (string, error) {
	path, ok := memberPath(l.Path)
	if !ok || l.InHeader && len(l.Path) > 1 {
		return "", diag.Unsupported("copying " + l.String() + " from a request").At(l.Span)
	}
	if l.InHeader {
		return "{{" + name + ".records[0].headers" + path + "}}", nil
	}
	return "{{" + name + "[0]" + path + "}}", nil
}

// answer makes the region that replies to the request that the named region read.
func (w *writer) answer(name string, use asyncapi.Use, request *wire.Message, reply asyncapi.Use) (*region, error) {
	r, m, q, err := w.answerTopic(name, use, request, reply)
	if err != nil {
		return nil, err
	}
	from, to := use.Message.Correlation(), reply.Message.Correlation()
	if from == nil || to == nil {
		return r, w.carry(r, reply, m, q)
	}
	if from.InHeader && from.String() == to.String() { // an id inside a header's JSON comes with the whole header
		from = &asyncapi.Location{InHeader: true, Path: from.Path[:1], Span: from.Span}
		to = from
	}
	id := placeholder{marker: unusedMarker(m, "19876%05d")} // digits, which can be a number as well as a text
	if id.template, err = reference(name, from); err != nil {
		return nil, err
	}
	if to.Set(m, id.marker, reply) != nil { // Avro has a type for UUIDs alone
		id.marker = unusedMarker(m, uuidMarker)
		if err := to.Set(m, id.marker, reply); err != nil {
			return nil, err
		}
	}
	return r, w.carry(r, reply, m, q, id)
}

// answerTopic starts a reply's region, on the topic that the request names or else the document does.
func (w *writer) answerTopic(name string, use asyncapi.Use, request *wire.Message, reply asyncapi.Use) (*region, *wire.Message, asyncapi.Query, error) {
	q := asyncapi.Query{Action: reply.Action(), Channel: reply.Channel, Prefer: reply.Message.Name, Unframed: true}
	m, err := reply.Sample()
	if err != nil {
		return nil, nil, q, err
	}
	r, promise := &region{}, use.Operation.Reply
	if promise.Address != nil && m.Topic == "" {
		if !r.refer("channel", reply.Channel.ID) {
			r.comment = "The name of this reply's channel cannot be written, so the contract cannot find it."
			r.direct("spec", "none")
			r.unchecked = true
		}
		r.topic, err = reference(name, promise.Address)
		return r, m, q, err
	}
	if topic := reply.Channel.TopicLike(use.Channel, request.Topic); topic != "" {
		if m, err = reply.SampleOn(topic); err != nil {
			return nil, nil, q, err
		}
	}
	r.topic, q = m.Topic, w.settleChannel(r, reply, m.Topic)
	return r, w.withWritableHeaders(m, q), q, checkTopic(m.Topic, reply.Channel)
}
