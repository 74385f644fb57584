package asyncapi

import (
	"cmp"
	"slices"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/registry"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// Framing is where a message's binding says that the id of its schema travels.
type Framing int

// The values of schemaIdLocation.
const (
	FramingUndeclared Framing = iota
	FramingInPayload
	FramingInHeader
)

func (r *rules) declaredFraming() Framing {
	switch r.framingNode.Text() {
	case "payload":
		return FramingInPayload
	case "header":
		return FramingInHeader
	default:
		return FramingUndeclared
	}
}

// Wire is the Avro or Protobuf schema of the message's key or payload, and the framing that its binding declares.
// The schema is nil for JSON or text. A key without one is never framed.
func (u Use) Wire(isKey bool) (schema *registry.Local, framing Framing) {
	r := u.Message.rules()
	switch s := r.binary(isKey); {
	case s != nil:
		return s.Local, r.declaredFraming()
	case isKey:
		return nil, FramingUndeclared
	default:
		return nil, r.declaredFraming()
	}
}

// decoder reads a key or a payload by the schemas of the messages that it may be.
type decoder struct {
	uses  []Use
	q     Query
	isKey bool
}

func anyBinary(uses []Use, isKey bool) bool {
	return slices.ContainsFunc(uses, func(use Use) bool { return use.Message.rules().binary(isKey) != nil })
}

// Decoder reads a topic's keys or payloads, framed or plain, as the candidate that they fit best, and as
// codec.Default does if they fit none. It is nil if no candidate has an Avro or Protobuf schema there.
// Its Encode passes text through: Contract.Encode does that work, since it takes the whole record.
func (c *Contract) Decoder(topic string, q Query, isKey bool) codec.Codec {
	if uses, _ := c.Candidates(topic, q); anyBinary(uses, isKey) {
		return &decoder{uses, q, isKey}
	}
	return nil
}

// Codecs is Decoder for the message's own key and payload, with codec.Default for what is JSON or text.
func (u Use) Codecs() codec.Codecs {
	codecs, r := codec.Default, u.Message.rules()
	if r.binary(true) != nil {
		codecs.Key = &decoder{[]Use{u}, Query{Unframed: true}, true}
	}
	if r.binary(false) != nil {
		codecs.Value = &decoder{[]Use{u}, Query{Unframed: true}, false}
	}
	return codecs
}

// readable is the record with a codec that sees into the message's payload.
func (u Use) readable(record *codec.Record) *codec.Record {
	if u.Message.rules().binary(false) == nil || hasSchema(record.DecodedValue()) {
		return record
	}
	return u.Codecs().Record(record.Message)
}

func (d *decoder) Encode(text []byte) ([]byte, error) { return text, nil }

func (d *decoder) Decode(data []byte) (v any, format string, err error) {
	var best Use
	var named bool
	for _, use := range d.uses {
		r := use.Message.rules()
		s := r.binary(d.isKey)
		if s == nil {
			continue
		}
		reading := r.read(s, data, nil, d.q.Unframed)
		if reading.Fits() && (format == "" || cmp.Or(trueFirst(reading.Named, named), d.q.preferred(use, best)) < 0) {
			v, format, best, named = reading.Value, s.Format, use, reading.Named
		}
	}
	switch {
	case format != "":
		return v, format, nil
	case d.isKey:
		return codec.Default.Key.Decode(data)
	default:
		return codec.Default.Value.Decode(data)
	}
}

// Encode replaces the text of a record's key or value, as flagged, with its unframed bytes as the candidate that it
// fits best, which may be one that keeps it as JSON. If the text fits none, the record stays as it is, and the
// findings are the nearest candidate's. Where no candidate has an Avro or Protobuf schema, nothing happens.
func (c *Contract) Encode(m *wire.Message, q Query, key, value bool) diag.List {
	uses, _ := c.Candidates(m.Topic, q) // Check reports that there are none
	var parts []part
	if key && m.Key != nil && anyBinary(uses, true) {
		parts = append(parts, keyPart)
	}
	if value && m.Value != nil && anyBinary(uses, false) {
		parts = append(parts, payloadPart)
	}
	if len(parts) == 0 {
		return nil
	}
	var encodings []encoding
	for _, use := range uses {
		if use.Message.Unchecked() == nil {
			encodings = append(encodings, encodeAs(*m, use, q, parts))
		}
	}
	best := slices.MinFunc(encodings, func(a, b encoding) int {
		return cmp.Or(trueFirst(len(a.misfits) == 0, len(b.misfits) == 0), a.nearer(b.fit), q.preferred(a.use, b.use),
			cmp.Compare(b.specificity(), a.specificity()), cmp.Compare(a.filledSize(), b.filledSize()))
	})
	if len(best.misfits) == 0 {
		m.Key, m.Value = best.record.Key, best.record.Value
	}
	return best.misfits
}

// encoding is a record's text, written as one message.
type encoding struct {
	*fit
	// misfits are the findings about the parts that were to be encoded.
	misfits diag.List
}

// filledSize is the larger, the more fields the schema adds to those that were written.
func (e encoding) filledSize() int { return len(value.JSON(e.payload)) }

func encodeAs(m wire.Message, use Use, q Query, parts []part) encoding {
	texts := &fit{use: use}
	for _, p := range parts {
		s, data := use.Message.rules().binary(p.isKey), p.bytesIn(&m)
		if s == nil {
			continue
		}
		written, _, _ := codec.Detect.Decode(*data) // it never fails
		encoded, misfit := s.EncodeText(*data)
		if texts.reportMisfit(s, p, written, misfit); misfit != nil {
			q.Unknown = append(slices.Clip(q.Unknown), p.code)
			continue
		}
		*data, texts.evidence = encoded, texts.evidence+described(written)
	}
	q.Unframed = true
	e := encoding{fit: judgeKnowing(codec.Default.Record(&m), use, q, writers{})}
	e.findings, e.distance, e.evidence = append(texts.findings, e.findings...), e.distance+texts.distance, e.evidence+texts.evidence
	for _, finding := range e.findings {
		if slices.ContainsFunc(parts, func(p part) bool { return p.code == finding.Code }) {
			e.misfits.Add(finding)
		}
	}
	return e
}
