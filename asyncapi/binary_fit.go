package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/asyncapi/internal/typed"
	"apigenie/internal/codec"
	"apigenie/internal/codec/avro"
	"apigenie/internal/codec/protobuf"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// part is the key or the payload.
type part struct {
	isKey      bool
	name, code string
	// idHeader is Confluent's header for the schema's id, and apicurio how the names of Apicurio's start.
	idHeader, apicurio string
}

var (
	keyPart     = part{true, "key", CodeKey, codec.KeyIDHeader, "apicurio.key."}
	payloadPart = part{false, "payload", CodePayload, codec.ValueIDHeader, "apicurio.value."}
)

func (p part) bytesIn(m *wire.Message) *[]byte {
	if p.isKey {
		return &m.Key
	}
	return &m.Value
}

func (p part) decoded(record *codec.Record) codec.Decoded {
	if p.isKey {
		return record.DecodedKey()
	}
	return record.DecodedValue()
}

func (p part) namesID(h wire.Header) bool {
	return len(h.Value) > 0 && (h.Name == p.idHeader || strings.HasPrefix(h.Name, p.apicurio))
}

// HasPayloadIDHeader reports whether a header holds the id of the payload's schema, in Confluent's or Apicurio's way.
func HasPayloadIDHeader(m *wire.Message) bool {
	return slices.ContainsFunc(m.Headers, payloadPart.namesID)
}

// hasSchema reports whether a codec read a key or a payload as Avro or Protobuf.
func hasSchema(decoded codec.Decoded) bool {
	return decoded.Err == nil && (decoded.Format == avro.Format || decoded.Format == protobuf.Format)
}

// binary is the schema that gives the key or the payload its bytes, or nil if they are JSON or text.
func (r *rules) binary(isKey bool) *typed.Schema {
	switch {
	case r.fault != nil || !isKey && r.isJSON():
		return nil
	case isKey:
		return r.typedKey
	default:
		return r.typedPayload
	}
}

// hasPrefix reports whether bytes start with the schema id that the binding declares.
func (r *rules) hasPrefix(data []byte) bool { return typed.HasPrefix(data, r.framing) }

// prefix is the length of a prefix, if there is one.
func (r *rules) prefix() int { return cmp.Or(r.framing, typed.ConfluentPrefix) }

// read takes bytes as framed where that is declared and possible, and else as whichever fits.
func (r *rules) read(s *typed.Schema, data, idHeader []byte, unframed bool) typed.Reading {
	switch {
	case !unframed && r.hasPrefix(data):
		return s.Framed(data, r.framing)
	case !unframed && idHeader != nil:
		return s.Plain(data, idHeader)
	default:
		return s.Either(data, idHeader, r.prefix())
	}
}

// typedValue reads an outgoing payload that has an Avro or Protobuf schema.
func (r *rules) typedValue(data []byte) (any, bool) {
	if r.isJSON() {
		_, text := unframed(data)
		v, err := value.Parse(text)
		return v, err == nil
	}
	reading := r.read(r.typedPayload, data, nil, true)
	return reading.Value, reading.Fits()
}

// writers says of the key and the payload whether the record's codec knew more of their schema than the document does.
type writers struct{ key, payload bool }

// knownWriters finds the parts that were decoded by their writer's schema. A value that was not read by its id, and
// that a candidate's schema gives too, may be Decoder's guess, so its bytes are judged instead.
func knownWriters(record *codec.Record, uses []Use) writers {
	isKnown := func(p part) bool {
		applies := func(use Use) bool {
			r := use.Message.rules()
			return p.isKey && (r.key != nil || r.typedKey != nil) || !p.isKey && r.typedPayload != nil
		}
		if !slices.ContainsFunc(uses, applies) || !hasSchema(p.decoded(record)) {
			return false
		}
		data, decoded := *p.bytesIn(record.Message), p.decoded(record)
		return decoded.ByID || !slices.ContainsFunc(uses, func(use Use) bool {
			r := use.Message.rules()
			s := r.binary(p.isKey)
			return s != nil && s.Format == decoded.Format && (gives(r.read(s, data, nil, false), decoded) || gives(r.read(s, data, nil, true), decoded))
		})
	}
	return writers{isKnown(keyPart), isKnown(payloadPart)}
}

func gives(reading typed.Reading, decoded codec.Decoded) bool {
	return reading.Fits() && hasSchema(decoded) && value.JSON(reading.Value) == value.JSON(decoded.Value)
}

// lacksID reports a part that has no schema id where the binding declares one.
func (f *fit) lacksID(r *rules, p part) bool {
	switch framing := r.declaredFraming(); {
	case f.unframed:
		return false
	case framing == FramingInPayload && !r.hasPrefix(*p.bytesIn(f.record.Message)):
		f.violate(r.framingNode.Span(), far, diag.Errorf(p.code, "the %s does not start with a schema id", p.name))
	case framing == FramingInHeader && !slices.ContainsFunc(f.record.Headers, p.namesID):
		f.violate(r.framingNode.Span(), far, diag.Errorf(p.code, "the %s has no schema id in the header %s", p.name, p.idHeader))
	default:
		return false
	}
	return true
}

// checkBinary checks a key or a payload that is not null, and returns its value.
func (f *fit) checkBinary(r *rules, p part) any {
	s, data, decoded := r.binary(p.isKey), *p.bytesIn(f.record.Message), p.decoded(f.record)
	known := p.isKey && f.known.key || !p.isKey && f.known.payload
	switch {
	case f.lacksID(r, p):
		return nil
	case known && decoded.Format != s.Format:
		f.violate(s.Span(""), far, diag.Errorf(p.code, "the %s is %s, not %s", p.name, decoded.Format, s.Format))
		return nil
	}
	// Bytes that fit such a schema say more than those that an open JSON Schema or any text allows.
	f.evidence += 2
	if known {
		f.reportMisfit(s, p, decoded.Value, s.Misfit(decoded.Value))
		return decoded.Value
	}
	idHeader, _ := f.record.Header(p.idHeader)
	reading := r.read(s, data, idHeader, f.unframed)
	if reading.Named {
		f.evidence++
	}
	f.agrees = f.agrees || !p.isKey && gives(reading, decoded)
	for _, misfit := range reading.Misfits {
		shown := reading.Value
		if shown == nil && misfit.Pointer == "" {
			shown = value.OfBytes(data)
		}
		f.reportMisfit(s, p, shown, misfit)
		f.findings[len(f.findings)-1].Hint = "this takes its writer to have used the document's schema; a schema registry would tell which one it used"
	}
	return reading.Value
}

// reportMisfit does nothing if there is none.
func (f *fit) reportMisfit(s *typed.Schema, p part, whole any, misfit *codec.Misfit) {
	if misfit == nil {
		return
	}
	actual, found := schema.At(whole, tree.PointerTokens(misfit.Pointer))
	violation := schema.Violation{Pointer: misfit.Pointer, Problem: misfit.Problem, Value: actual, Missing: !found}
	if misfit.Pointer == "" {
		violation.Keyword = "type"
	}
	f.report(violation, s.Span(misfit.Pointer), p.code, p.name)
}

// checkTypedJSON checks a payload that has such a schema and a JSON content type. Cause is why it is not JSON.
func (f *fit) checkTypedJSON(s *typed.Schema, data []byte, cause error) {
	if f.known.payload {
		f.payload, cause = f.record.DecodedValue().Value, nil
	}
	if cause != nil {
		f.notJSON(s.Span(""), data, cause)
		return
	}
	f.evidence += described(f.payload)
	f.reportMisfit(s, payloadPart, f.payload, s.Misfit(f.payload))
}

// described is the specificity of an Avro or Protobuf schema for a JSON value, all of which it has a say in.
func described(v any) int {
	const enough = 200
	return 1 + len(schema.Paths(v, enough))
}

func (f *fit) checkTypedKey(r *rules) {
	if f.record.Key != nil {
		f.key = f.checkBinary(r, keyPart)
	} else if r.typedKey.Misfit(nil) != nil {
		f.violate(r.typedKey.Span(""), 1, diag.Errorf(CodeKey, "the key is missing"))
	}
}

// keyBehindID is the value of a key that has a JSON Schema, and was written by a registry's serializer.
func (f *fit) keyBehindID() (any, bool) {
	const javaLong = 8 // bytes, which mostly start with a zero too
	r, data := f.use.Message.rules(), f.record.Key
	if f.known.key {
		return f.record.DecodedKey().Value, true
	}
	if r.framedKey == nil || !typed.HasPrefix(data, r.prefix()) || len(data) == javaLong && !r.key.OnlyText() {
		return nil, false
	}
	reading := r.framedKey.Framed(data, r.prefix())
	return reading.Value, reading.Fits()
}

// valueAt is what the record holds at a location, as this message reads it, or nil.
func (f *fit) valueAt(l *Location) any {
	if l.InHeader || f.use.Message.rules().binary(false) == nil {
		return l.valueIn(f.record)
	}
	v, _ := schema.At(f.payload, l.Path)
	return v
}
