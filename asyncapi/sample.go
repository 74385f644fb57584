package asyncapi

import (
	"cmp"
	"iter"
	"slices"

	"apigenie/asyncapi/internal/schema"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// CodeNoSample is the finding for a message that no valid record could be made for.
const CodeNoSample = "sample.impossible"

// How many made-up payloads, and how many sets of headers or keys, are tried in search of the best record.
const (
	payloadVariants = 24
	otherVariants   = 6
)

// Sample returns a valid record for the message, from its examples or else made up, and the same one each time.
// Where the schemas allow it, Check credits this message for it and no other. It has a correlation id and a reply
// address where the document gives them a place, and no topic if the channel has none.
//
// The record is the caller's own, and has no schema id: see Wire. The error is a *diag.Finding.
func (u Use) Sample() (*wire.Message, error) {
	doc := u.Channel.doc
	known, ok := doc.samples.Load(u)
	if !ok {
		m, err := u.SampleOn("")
		if err != nil {
			return nil, err
		}
		known, _ = doc.samples.LoadOrStore(u, m)
	}
	return known.(*wire.Message).Detach(), nil
}

// SampleOn is Sample for a given topic, whose parameters the record repeats where the document says so.
func (u Use) SampleOn(topic string) (*wire.Message, error) {
	if fault := cmp.Or(u.Channel.fault, u.Message.Unchecked()); fault != nil {
		return nil, diag.Errorf(CodeUnchecked, "%s has no sample: %s", u.Message.Name, fault.Message).At(fault.Span)
	}
	if topic != "" { // the usual sample serves most topics, and is already made
		if m, err := u.Sample(); err == nil && (m.Topic == topic || !u.Channel.isTemplate()) {
			m.Topic = topic
			return m, nil
		}
	}
	var best *wire.Message
	var cause *diag.Finding
	fewest := 0
	for m := range u.drafts() {
		if m.Topic = topic; topic == "" {
			m.Topic = u.Channel.topicFor(u.Codecs().Record(m))
		}
		u.repeatParameters(m)
		if findings := u.findings(m); len(findings) > 0 {
			cause = findings[0] // the last draft is made up, so no faulty example is blamed
			continue
		}
		// A record without its ids is of less use than one that passes for another message.
		flaws := 10*u.addIDs(m) + u.misreadings(m)
		if best == nil || flaws < fewest {
			best, fewest = m, flaws
		}
		if flaws == 0 {
			break
		}
	}
	if best == nil {
		return nil, diag.Errorf(CodeNoSample, "no valid record could be made for %s: %s", u.Message.Name, cause.Message).
			At(cause.Rule).At(u.Message.Span).WithHint("give the message a valid example, or look for rules that contradict each other")
	}
	return best, nil
}

// Accepts reports whether a record is valid as the message. It need not have a schema id yet.
func (u Use) Accepts(record *codec.Record) bool { return len(judge(record, u).findings) == 0 }

func (u Use) findings(m *wire.Message) diag.List {
	return judge(codec.Default.Record(m), u).findings
}

// Action is what the application does with the message. On a channel that no operation uses, it receives it.
func (u Use) Action() Action {
	switch {
	case u.Operation == nil:
		return Receive
	case u.IsReply:
		return u.Operation.Action.Opposite()
	default:
		return u.Operation.Action
	}
}

// misreadings counts the settings in which a valid record is taken for another message: among all that may travel
// on its topic, on its channel, and as the same reply.
func (u Use) misreadings(m *wire.Message) int {
	onTopic, _ := u.Channel.doc.contract().Candidates(m.Topic, Query{Action: u.Action()})
	onChannel, _ := u.Channel.Uses(u.Action())
	settings := [][]Use{onTopic, onChannel}
	if u.IsReply {
		settings = append(settings, u.Operation.Reply.uses)
	}
	count := 0
	for _, uses := range settings {
		if len(uses) > 1 && slices.Contains(uses, u) {
			if best, _ := bestFit(codec.Default.Record(m), uses, Query{Unframed: true}); best.use.Message != u.Message {
				count++
			}
		}
	}
	return count
}

// drafts yields at least one record, without a topic: the examples with their gaps filled, and then made-up ones.
func (u Use) drafts() iter.Seq[*wire.Message] {
	return func(yield func(*wire.Message) bool) {
		r := u.Message.rules()
		headerSets, keys := madeUp(r.headers, "headers", otherVariants), []any{nil}
		if r.key != nil || u.Channel.Compacted {
			keys = madeUp(r.key.At(nil), "key", otherVariants)
		}
		key := bytesOf(keys[max(slices.IndexFunc(keys, func(v any) bool {
			return v != nil && (r.key == nil || r.key.Accepts(r.key.FromBytes(bytesOf(v))))
		}), 0)])
		if r.typedKey != nil {
			key = r.typedKey.Encode(r.typedKey.Sample())
		}
		offer := func(payload any, given *value.Object) bool {
			for _, made := range headerSets {
				headers, _ := made.(*value.Object)
				m := &wire.Message{Partition: wire.Unset, Offset: wire.Unset, Key: key, Value: r.encode(payload), Headers: headersOf(headers)}
				for _, h := range headersOf(given) {
					setHeader(m, h.Name, h.Value)
				}
				if !yield(m) {
					return false
				}
			}
			return true
		}
		for _, e := range u.Message.examples() {
			payload := e.payloadValue(r)
			if e.payload == nil {
				payload = r.madeUpPayloads(1)[0]
			}
			if r.typedPayload != nil && r.typedPayload.Misfit(payload) != nil {
				continue // it has no bytes
			}
			if headers := e.headerValues(); !offer(payload, headers) || headers != nil && !offer(payload, nil) {
				return
			}
		}
		// Most messages need only the first, and the others can be costly.
		if !offer(r.madeUpPayloads(1)[0], nil) {
			return
		}
		for _, payload := range r.madeUpPayloads(payloadVariants)[1:] {
			if !offer(payload, nil) {
				return
			}
		}
	}
}

// madeUp is up to count valid values, or else an invalid one: what the schema has against that names the cause.
func madeUp(s *schema.Schema, name string, count int) []any {
	if s == nil {
		return []any{&value.Object{}}
	}
	if values := schema.First(s.Samples(name), count); len(values) > 0 {
		return values
	}
	return []any{s.NearMiss(name)}
}

func (r *rules) madeUpPayloads(count int) []any {
	if r.typedPayload != nil {
		return []any{r.typedPayload.Sample()}
	}
	return madeUp(r.payload, "payload", count)
}

// encode writes a payload as the message's content type and schema ask, with no schema id.
func (r *rules) encode(payload any) []byte {
	switch {
	case r.isJSON():
		return value.AppendJSON(nil, payload)
	case r.typedPayload != nil:
		return r.typedPayload.Encode(payload)
	default:
		return append([]byte{}, bytesOf(payload)...)
	}
}

// bytesOf writes a key or a header.
func bytesOf(v any) []byte {
	if v == nil {
		return nil
	}
	return []byte(value.Text(v))
}

func headersOf(object *value.Object) []wire.Header {
	var headers []wire.Header
	for name, v := range object.All() {
		headers = append(headers, wire.Header{Name: name, Value: bytesOf(v)})
	}
	return headers
}

// sampleID is the correlation id of a message whose schema says nothing of it.
const sampleID = "00000000-0000-4000-8000-000000000001"

// addIDs gives a valid record its correlation id and its reply address, and counts those that it cannot have.
func (u Use) addIDs(m *wire.Message) (missing int) {
	if l := u.Message.Correlation(); l != nil {
		if _, has := l.Text(u.Codecs().Record(m)); !has && !u.setFirstValid(m, l, sampleID) {
			missing++
		}
	}
	if u.IsReply || u.Operation == nil || u.Operation.Reply == nil || u.Operation.Reply.Address == nil {
		return missing
	}
	reply := u.Operation.Reply
	topic := cmp.Or(m.Topic, "sample") + ".replies"
	if reply.Channel != nil {
		topic = cmp.Or(reply.Channel.TopicLike(u.Channel, m.Topic), topic)
	}
	if !u.setFirstValid(m, reply.Address, topic) {
		missing++
	}
	return missing
}

// setFirstValid writes the preferred text at a location, or else one made up for it, if the record stays valid.
func (u Use) setFirstValid(m *wire.Message, l *Location, preferred string) bool {
	for _, v := range slices.Concat([]any{preferred}, schema.First(l.schemaIn(u).Samples("id"), otherVariants)) {
		if changed := *m; v != nil && v != "" && l.Set(&changed, value.Text(v), u) == nil && len(u.findings(&changed)) == 0 {
			*m = changed
			return true
		}
	}
	return false
}
