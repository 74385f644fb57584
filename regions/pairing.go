package regions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// pairing is where a record carries the id that ties a reply to its request.
type pairing struct {
	name string
	id   func(*codec.Record) (string, bool)
	// location is the same place for a mock to write to, if it is in a header or the payload.
	location *asyncapi.Location
	// whole is the key or the value, if all of it is the id.
	whole func(*codec.Record) codec.Decoded
}

// strictness is what becomes of a record on a topic where replies are expected.
type strictness int

const (
	// byID counts only a record with a request's id, as that request's reply.
	byID strictness = iota
	// inOrder also takes a record with no id, as the reply to the first request that has none yet.
	inOrder
	// loosely only leaves out a record with another id.
	loosely
)

// request is a record that was sent, as far as its replies are concerned.
type request struct {
	record *codec.Record
	span   diag.Span
	// topic is where its reply comes, or "" for wherever the region reads.
	topic      string
	pairing    *pairing // how to find the id in a reply; nil if the request takes no part in pairing
	strictness strictness
	id         string
	hasID      bool
	promise    *asyncapi.Reply
	owed       bool

	index, replies int
}

func parseMatch(text diag.Span) (*pairing, error) {
	word, rest := text.Word()
	p, argument := &pairing{name: text.Text()}, rest.Text()
	switch subject := strings.ToLower(word.Text()); {
	case subject == "key" && argument == "":
		p.whole = (*codec.Record).DecodedKey
		p.id = func(r *codec.Record) (string, bool) { return wholeID(r.DecodedKey(), r.Key) }
	case (subject == "value" || subject == "body") && argument == "":
		p.whole = (*codec.Record).DecodedValue
		p.id = func(r *codec.Record) (string, bool) { return wholeID(r.DecodedValue(), r.Value) }
	case subject == "header" && argument != "":
		p.location = &asyncapi.Location{InHeader: true, Path: []string{argument}}
		p.id = func(r *codec.Record) (string, bool) {
			data, _ := r.Header(argument)
			return string(data), len(data) > 0
		}
	case subject == "body":
		path, err := expr.ParsePath(argument)
		if err != nil {
			return nil, err
		}
		if path.Many() {
			return nil, errors.New("the path of an id must select one value")
		}
		p.location = &asyncapi.Location{Path: path.Tokens()}
		p.id = func(r *codec.Record) (string, bool) {
			id, found := path.Select(r.DecodedValue().Value)
			return value.Text(id), found && id != nil && id != ""
		}
	default:
		return nil, fmt.Errorf("@match cannot pair by %q", text.Text())
	}
	return p, nil
}

// wholeID is a key's or value's bytes, or what they say if they hold a schema id, which the reply need not share.
func wholeID(decoded codec.Decoded, data []byte) (string, bool) {
	if decoded.ByID {
		return value.Text(decoded.Value), true
	}
	return string(data), data != nil
}

// conventional pairs by a correlationId header, however it is spelled.
var conventional = &pairing{name: "header correlationId", id: func(r *codec.Record) (string, bool) {
	for _, h := range slices.Backward(r.Headers) {
		if isCorrelationHeader(h.Name) {
			return string(h.Value), h.Value != nil
		}
	}
	return "", false
}}

// correlated pairs by MQTT's correlation data.
var correlated = &pairing{name: "the correlation data", id: func(r *codec.Record) (string, bool) {
	id := r.Builtin(wire.CorrelationData)
	return id, id != ""
}}

func isCorrelationHeader(name string) bool {
	const word = "correlation"
	return len(name) > len(word) && strings.EqualFold(name[:len(word)], word) && strings.EqualFold(strings.TrimLeft(name[len(word):], "-_"), "id")
}

var nowhere = &pairing{name: "nothing", id: func(*codec.Record) (string, bool) { return "", false }}

// atLocations pairs by the first of a contract's locations that holds an id.
func atLocations(locations []*asyncapi.Location) *pairing {
	names := make([]string, len(locations))
	for i, l := range locations {
		names[i] = l.String()
	}
	return &pairing{name: strings.Join(names, " or "), location: locations[0], id: func(r *codec.Record) (string, bool) {
		for _, l := range locations {
			if id, ok := l.Text(r); ok {
				return id, true
			}
		}
		return "", false
	}}
}

// pair settles how the replies to a record will be known. The finding says that it has no id to know them by.
func (c *conversation) pair(out *outgoing) (*request, *diag.Finding) {
	r := &request{record: out.record, span: out.part.span, promise: out.promise, topic: c.replyTopic(out.promise)}
	var own *pairing // where the request has its id
	var replies []asyncapi.Use
	if message := out.verdict.Message(); message != nil && message.Correlation() != nil {
		own = atLocations([]*asyncapi.Location{message.Correlation()})
	}
	if r.topic != "" {
		replies = out.promise.Uses()
	} else if own != nil && out.promise == nil {
		replies = c.subscribedMessages() // AsyncAPI 2 has no replies, but its messages have ids
	}
	locations, everyReplyHasID := asyncapi.Correlations(replies)

	asked, isCorrelated := out.record.Builtin(wire.ResponseTopic), out.record.Builtin(wire.CorrelationData) != ""
	switch r.topic = cmp.Or(r.topic, asked); {
	case c.plan.match != nil:
		r.topic, r.pairing, own = "", c.plan.match, c.plan.match
	case isCorrelated && !c.plan.noMatch && (r.topic != "" || c.plan.subscribe != nil):
		r.pairing, own = correlated, correlated
	case own != nil && everyReplyHasID && !c.plan.noMatch:
		r.pairing = atLocations(locations)
	case r.topic == "":
		return r, nil
	case c.plan.noMatch: // a promised reply is then any record on its topic
		r.pairing, r.strictness, own = nowhere, inOrder, nowhere
	case len(locations) > 0:
		r.pairing, r.strictness = atLocations(locations), inOrder
	default:
		r.pairing, r.strictness = cmp.Or(own, conventional), inOrder
	}
	own, r.owed = cmp.Or(own, r.pairing), c.plan.invalid.IsZero()
	switch r.id, r.hasID = own.id(out.record); {
	case r.hasID || r.strictness != byID:
	case c.plan.match == nil && (!r.owed || r.topic == ""): // no reply is promised, and the id may be optional
		r.pairing, r.owed = nil, false
	default:
		return nil, diag.Errorf("match.id.missing", "the record has no id in %s, so its reply could not be told from another's", own.name).At(r.span).
			WithHint("give it one, such as {{$uuid}}, or turn pairing off with # @match none")
	}
	return r, nil
}

// replyTopic is the topic that the region reads for a promised reply, or "".
func (c *conversation) replyTopic(promise *asyncapi.Reply) string {
	switch {
	case promise == nil:
		return ""
	case c.plan.subscribe == nil:
		return promise.Topic
	}
	if promise.Topic != "" && subscribes(c.subscriptions, promise.Topic) {
		return promise.Topic
	}
	for _, s := range c.subscriptions {
		if promise.Accepts(s.topic) || promise.Topic == "" && len(c.region.Contract.ChannelsOf(s.topic)) == 0 {
			return s.topic
		}
	}
	return ""
}

// subscribedMessages lists what the application may send on the topics that the region names, or nothing if the
// contract does not know one of them.
func (c *conversation) subscribedMessages() []asyncapi.Use {
	var all []asyncapi.Use
	for _, s := range c.subscriptions {
		uses, err := c.region.Contract.Candidates(s.topic, c.query(s.topic, asyncapi.Send))
		if err != nil {
			return nil
		}
		all = append(all, uses...)
	}
	return all
}
