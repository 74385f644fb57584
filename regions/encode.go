package regions

import (
	"cmp"
	"slices"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// encode turns what the user wrote into a record's bytes, and checks it against the contract. A key or value for
// which the region names no schema or format is written as the contract says.
func (c *conversation) encode(p *part, m rendered, q asyncapi.Query) (*outgoing, error) {
	s, out := c.schemas, &outgoing{part: p}
	// A file goes as it is, unless a schema needs it as JSON.
	m.exactValue = m.exactValue || p.value.isFile && s.value.explicit
	var err error
	if !m.exactKey {
		if m.Key, err = s.encode(&s.key, m.Topic, m.Key); err != nil {
			return nil, diag.From(err, "record.unencodable").At(p.key.Span)
		}
	}
	if !m.exactValue {
		if m.Value, err = s.encode(&s.value, m.Topic, m.Value); err != nil {
			return nil, diag.From(err, "record.unencodable").At(p.span)
		}
	}
	contract := c.region.Contract
	if out.record = c.codecs.Record(m.Message); contract == nil {
		return out, nil
	}
	openKey, openValue := !m.exactKey && s.key.isOpen(), !m.exactValue && s.value.isOpen() && (!p.value.isFile || !isBinary(m.Value))
	if misfits := contract.Encode(m.Message, q, openKey, openValue); len(misfits) > 0 {
		out.verdict.Findings = misfits
		return out, nil
	}
	if q.Unframed = openValue || s.offline; openKey || openValue { // not yet with an id to read it by
		out.record = c.unframedCodecs(openKey, openValue).Record(m.Message)
	}
	if out.verdict = contract.Check(out.record, q); c.plan.isKafka() && len(out.verdict.Uses) > 0 && (len(out.verdict.Findings) == 0 || !c.plan.invalid.IsZero()) {
		return out, c.frame(out, openKey, openValue)
	}
	return out, nil
}

func (s *side) isOpen() bool { return !s.explicit && s.subject == "" && s.local == nil }

func (s *schemas) encode(side *side, topic string, text []byte) ([]byte, error) {
	switch {
	case side.local != nil && (s.offline || !s.configured && !s.register):
		return side.local.Encode(text)
	case side.local != nil || side.subject != "":
		writer, err := s.writer(side, topic, side.namedSchema, s.register)
		if err != nil {
			return nil, err
		}
		return writer.Encode(text)
	}
	data, err := side.format.Encode(text)
	if err != nil {
		return nil, diag.Errorf("record.unencodable", "the %s does not fit its %[1]s-format: %v", side.name(), err)
	}
	return data, nil
}

// unframedCodecs reads the sides that the contract has written by the contract, whatever their first byte.
func (c *conversation) unframedCodecs(key, value bool) codec.Codecs {
	return codec.Codecs{For: func(m *wire.Message, isKey bool) codec.Decoder {
		if isKey && !key || !isKey && !value {
			return c.codecs.For(m, isKey)
		}
		q := c.query(m.Topic, c.produces)
		q.Unframed = true
		return cmp.Or[codec.Decoder](c.region.Contract.Decoder(m.Topic, q, isKey), c.schemas.side(isKey).format)
	}}
}

// frame gives a record that was written by its contract the schema ids that its binding asks for. With a registry, a
// binary schema has one whatever the binding says.
func (c *conversation) frame(out *outgoing, key, value bool) error {
	s, record := c.schemas, out.record
	for _, side := range []*side{&s.key, &s.value} {
		data, open := &record.Value, value
		if side.isKey {
			data, open = &record.Key, key
		}
		schema, framing := out.verdict.Uses[0].Wire(side.isKey)
		wanted := schema != nil && s.configured || framing != asyncapi.FramingUndeclared
		if schema == nil && framing == asyncapi.FramingInHeader && asyncapi.HasPayloadIDHeader(record.Message) {
			continue // the region wrote it
		}
		if !open || !wanted || *data == nil || s.offline {
			continue
		}
		// They are read now, while the bytes are still the plain ones that their codecs expect.
		record.DecodedKey()
		record.DecodedValue()
		if schema == nil && s.embedded { // no subject stands for a document's JSON Schema
			if noID := make([]byte, idPrefixLength); framing == asyncapi.FramingInHeader {
				record.Headers = append(record.Headers, wire.Header{Name: codec.IDHeader(side.isKey), Value: noID})
			} else {
				*data = slices.Concat(noID, *data)
			}
			continue
		}
		writer, err := s.writer(side, record.Topic, namedSchema{local: schema}, s.register || s.embedded)
		switch {
		case err != nil:
			return diag.From(err, "").At(out.part.span)
		case framing == asyncapi.FramingInHeader:
			record.Headers = append(record.Headers, wire.Header{Name: codec.IDHeader(side.isKey), Value: writer.Header()})
		default:
			*data = writer.Frame(*data)
		}
	}
	return nil
}
