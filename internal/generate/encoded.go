package generate

import (
	"bytes"
	"errors"
	"slices"

	"apigenie/asyncapi"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// unnamed is how the contract judges a region that has no @message.
func unnamed(q asyncapi.Query) asyncapi.Query {
	q.Prefer = ""
	return q
}

// carry makes a region produce a record. Its Avro and Protobuf parts are written as JSON, which the run encodes.
func (w *writer) carry(r *region, use asyncapi.Use, m *wire.Message, q asyncapi.Query, placeholders ...placeholder) error {
	keySchema, _ := use.Wire(true)
	payloadSchema, _ := use.Wire(false)
	text, record := m.Detach(), use.Codecs().Record(m)
	if keySchema != nil && m.Key != nil {
		text.Key = value.AppendJSON(nil, record.DecodedKey().Value)
	}
	if payloadSchema != nil && m.Value != nil {
		text.Value = value.AppendJSON(nil, record.DecodedValue().Value)
	}
	isBinary := keySchema != nil || payloadSchema != nil
	switch {
	case isBinary && r.unchecked:
		return errors.New("its reply has no channel, so nothing would encode it")
	case r.unchecked || w.sends(text, unnamed(q), m):
	case w.sends(text, q, m) && (slices.Contains(r.directives, "# @message "+q.Prefer) || r.refer("message", q.Prefer)):
	case isBinary && len(placeholders) == 0 && w.sends(m, unnamed(q), m): // bytes that do not decode go as they are
		return r.carry(m, use.Message.IsJSON())
	default:
		return errors.New("the run would not encode its text as this message")
	}
	return r.carry(text, payloadSchema != nil || use.Message.IsJSON(), placeholders...)
}

// sends reports whether a region with this text produces the wanted key and value.
func (w *writer) sends(text *wire.Message, q asyncapi.Query, wanted *wire.Message) bool {
	sent := *text
	w.contract.Encode(&sent, q, true, true) // what fits nothing is left as it is
	return bytes.Equal(sent.Key, wanted.Key) && bytes.Equal(sent.Value, wanted.Value)
}
