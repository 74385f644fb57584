package asyncapi

import (
	"strings"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

const (
	id7       = "\x00\x00\x00\x00\x07"
	avroUser  = "{type: record, name: User, fields: [{name: id, type: long}, {name: name, type: string}]}"
	userBytes = "\x02\x02a"
	avroOther = "{type: record, name: Other, fields: [{name: n, type: long}, {name: text, type: string}]}"
	protoText = `syntax = "proto3"; message Part { int32 n = 1; } message Whole { string id = 1; Part part = 2; }`
	protoBoth = "{schemaFormat: application/vnd.google.protobuf, schema: '" + protoText + "'}"
)

func withBinding(payload, binding string) string {
	return withMessage("{payload: " + payload + ", bindings: {kafka: {" + binding + "}}}")
}

func withType(name string) string {
	return "headers: {required: [type], properties: {type: {const: " + name + "}}}"
}

var binaryScenarios = []scenario{
	{"Avro, plain or framed, with every byte used", withPayload(avroUser), []probe{
		{value: userBytes}, {value: id7 + userBytes}, {value: "\x00\x00"},
		{value: userBytes + "x", want: "1 byte left after an Avro User (M); this takes its writer"},
		{value: "\x02", want: "Avro User"}, {value: `{"id": 1, "name": "a"}`, want: CodePayload},
		{value: "\x02\x02\xff", want: "payload /name holds text that is not UTF-8"}, {value: null, want: "tombstone"},
	}},
	{"plain Avro that looks framed", withPayload("{type: fixed, name: F, size: 6}"), []probe{{value: id7 + "a"}, {value: id7 + "abcdef"}}},
	{"an id in the payload", withBinding(avroUser, "schemaIdLocation: payload"), []probe{{value: id7 + userBytes}, {value: userBytes, want: "schema id"}}},
	{"an id of 8 bytes", withBinding(avroUser, "schemaIdLocation: payload, schemaIdPayloadEncoding: '8'"), []probe{
		{value: "\x00\x00\x00\x00" + id7 + userBytes}, {value: id7 + userBytes, want: "schema id"},
	}},
	{"an id in a header", withBinding(avroUser, "schemaIdLocation: header"), []probe{
		{value: userBytes, headers: []string{"__value_schema_id=" + id7}}, {value: userBytes, headers: []string{"apicurio.value.globalId=1"}},
		{value: userBytes, want: "no schema id in the header"}, {value: id7 + userBytes, headers: []string{"__value_schema_id=" + id7}, want: CodePayload},
	}},
	{"a null branch", withPayload("{schemaFormat: application/vnd.apache.avro, schema: [null, string]}"), []probe{{value: null}, {value: "\x02\x02a"}}},
	{"a JSON content type", withMessage("{contentType: application/json, payload: " + avroUser + "}"), []probe{
		{value: `{"id": 1, "name": "a"}`}, {value: `{"id": "1", "name": "a"}`, want: "/id must be a whole number"}, {value: userBytes, want: "not JSON"},
	}},
	{"references inside Avro", withPayload("{type: record, name: Pair, namespace: n, fields: [{name: a, type: {$ref: '#/Node'}}, {name: b, type: {$ref: '#/Node'}}]}") +
		"Node: {type: record, name: Node, fields: [{name: next, type: [null, $ref: '#/Node']}]}", []probe{{value: "\x02\x00\x00"}, {value: "\x00", want: CodePayload}}},
	{"a type from another file", withPayload("{$ref: a/order.avsc}") + `
-- a/order.avsc --
{"type": "record", "name": "Order", "namespace": "shop", "fields": [{"name": "total", "type": "Money"}]}
-- a/Money.avsc --
/* cents */ {"type": "fixed", "name": "shop.Money", "size": 2}`, []probe{{value: "ab"}, {value: "abc", want: "shop.Order"}}},
	{"one of a file's types", withPayload("{$ref: 'all.avsc#/B'}") + `
-- all.avsc --
[{"type": "enum", "name": "x.A", "symbols": ["Y"]}, {"type": "record", "name": "B", "namespace": "x", "fields": [{"name": "a", "type": "A"}]}]`,
		[]probe{{value: "\x00"}, {value: "\x02", want: "Avro x.B"}}},
	{"a type that is nowhere", withPayload("{type: record, name: A, fields: [{name: b, type: B}]}"), []probe{{value: "", want: CodeUnchecked}}},
	{"an array that holds itself", withPayload("{schemaFormat: application/vnd.apache.avro, schema: {$ref: '#/L'}}") + "L: {type: array, items: {$ref: '#/L'}}",
		[]probe{{value: "\x00", want: "holds itself"}}},
	{"Avro headers", withMessage("{headers: " + avroUser + "}"), []probe{{value: "", want: CodeUnchecked}}},
	{"Protobuf, as the message that no other holds", withPayload(protoBoth), []probe{
		{value: "\x0a\x01a"}, {value: ""}, {value: id7 + "\x02\x02\x0a\x01a"}, {value: id7 + "\x00\x0a\x01a"},
		{value: "\x12\x02\x38\x01", want: "payload /part/#7 is not a field of Part"}, {value: "\x08\x01", want: "another type"},
		{value: id7, want: "message indexes"}, {value: "\xff", want: "is not a Protobuf Whole"},
	}},
	{"a marked root", withPayload("{$ref: a.proto}") + "\n-- a.proto --\n// @RootNode\nmessage A { required int32 n = 1; }\nmessage B { optional A a = 1; }",
		[]probe{{value: "\x08\x01"}, {value: "", want: "/n is required"}}},
	{"Protobuf messages by their indexes", withMessages("{A: {payload: {$ref: 'p/a.proto#X'}}, B: {payload: {$ref: 'p/a.proto#/Y'}}}") + `
-- p/a.proto --
syntax = "proto3"; import "b.proto"; message X { Z z = 1; } message Y { Z z = 1; }
-- p/b.proto --
syntax = "proto3"; message Z {}`, []probe{
		{value: id7 + "\x00\x0a\x00", want: "fits A"}, {value: id7 + "\x02\x02\x0a\x00", want: "fits B"},
		{value: "\x0a\x00", headers: []string{"__value_schema_id=" + id7 + "\x02\x02"}, want: "fits B"},
	}},
	{"the same bytes, told apart by a header", withMessages("{A: {payload: " + avroUser + ", " + withType("a") + "}, B: {payload: " + avroOther + ", " + withType("b") + "}, J: {payload: {type: object}}}"), []probe{
		{value: userBytes, headers: []string{"type=a"}, want: "fits A"}, {value: id7 + userBytes, headers: []string{"type=b"}, want: "fits B"}, {value: "{}", want: "fits J"},
	}},
	{"a record as the key", withBinding("{}", "key: "+avroUser), []probe{
		{value: "1", key: userBytes}, {value: "1", key: id7 + userBytes}, {value: "1", key: "a", want: CodeKey}, {value: "1", want: "the key is missing"},
	}},
	{"a key is framed like the value", withBinding(avroUser, "schemaIdLocation: payload, key: {schemaFormat: application/vnd.apache.avro, schema: long}"), []probe{
		{value: id7 + userBytes, key: id7 + "\x54"}, {value: id7 + userBytes, key: "\x54", want: "the key does not start with a schema id"},
	}},
	{"a string key, bare or from a serializer", withBinding(avroUser, "key: {type: string, enum: [k]}"), []probe{
		{value: userBytes, key: "k"}, {value: userBytes, key: id7 + "\x02k"}, {value: userBytes, key: id7 + "\x02x", want: "key must be one of"},
	}},
	{"a parameter in the payload", onChannel("address: 'u.{id}', parameters: {id: {location: '$message.payload#/id'}}, messages: {M: {payload: " + avroUser + "}}"), []probe{
		{topic: "u.1", value: userBytes}, {topic: "u.2", value: userBytes, want: "must equal {id}"},
	}},
}

func TestAvroAndProtobuf(t *testing.T) { runScenarios(t, binaryScenarios) }

func TestDecoderKeepsTheVerdict(t *testing.T) {
	for _, s := range binaryScenarios {
		contract, q := NewContract(load(t, s.document)), Query{Action: Receive}
		for _, p := range s.probes {
			m, codecs := p.record().Message, codec.Default
			if key := contract.Decoder(m.Topic, q, true); key != nil {
				codecs.Key = key
			}
			if payload := contract.Decoder(m.Topic, q, false); payload != nil {
				codecs.Value = payload
			}
			if got, want := describeVerdict(contract.Check(codecs.Record(m), q)), describeVerdict(contract.Check(p.record(), q)); got != want {
				t.Errorf("%s: %s\n got %s\nwant %s", s.name, p.record(), got, want)
			}
		}
	}
}

func TestDecoder(t *testing.T) {
	contract := NewContract(load(t, withMessages("{A: {payload: "+avroUser+"}, B: {payload: "+avroOther+"}}")))
	for _, c := range []struct{ data, prefer, want string }{
		{userBytes, "", `avro {"id":1,"name":"a"}`}, {id7 + userBytes, "B", `avro {"n":1,"text":"a"}`}, {"[1]", "", "json [1]"},
	} {
		v, format, err := contract.Decoder("t", Query{Action: Receive, Prefer: c.prefer}, false).Decode([]byte(c.data))
		if got := format + " " + value.JSON(v); err != nil || got != c.want {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
	if contract.Decoder("t", Query{Action: Receive}, true) != nil || contract.Decoder("other", Query{Action: Receive}, false) != nil {
		t.Error("there is a decoder where there is no schema")
	}
}

// byRegistry decodes any bytes as one value.
type byRegistry struct {
	codec.Format
	format, text string
}

func (r byRegistry) Decode([]byte) (any, string, error) {
	v, err := value.Parse([]byte(r.text))
	return v, r.format, err
}

func TestAKnownWriterIsJudgedByItsValue(t *testing.T) {
	contract := NewContract(load(t, withMessages("{A: {payload: "+avroUser+"}, B: {payload: "+avroOther+"}}")))
	for _, c := range []struct{ data, format, text, want string }{
		{"\x02a\x02", "avro", `{"name":"a","id":1}`, "fits A"},
		{userBytes, "avro", `{"n":1,"text":"a"}`, "fits B"},
		{userBytes, "avro", `{"id":1,"title":"a"}`, "/title is not a field of User"},
		{userBytes, "protobuf", `{"id":1,"name":"a"}`, "is protobuf, not avro"},
	} {
		record := codec.Codecs{Key: codec.Text, Value: byRegistry{format: c.format, text: c.text}}.Record(&wire.Message{Topic: "t", Value: []byte(id7 + c.data)})
		if got := describeVerdict(contract.Check(record, Query{Action: Receive})); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestEncode(t *testing.T) {
	const wider = "{type: record, name: Wider, fields: [{name: id, type: long}, {name: name, type: string}, {name: more, type: int, default: 2}]}"
	contract := NewContract(load(t, withMessages("{W: {payload: "+wider+"}, U: {payload: "+avroUser+"}, J: {payload: {type: object, required: [j]}}, "+
		"P: {payload: "+protoBoth+", "+withType("p")+"}, K: {payload: {const: 5}, bindings: {kafka: {key: long}}}}")))
	for _, c := range []struct {
		probe
		prefer, wantKey, wantValue string
	}{
		{probe{value: `{"id": 1, "name": "a"}`}, "", "", userBytes},
		{probe{value: `{"id": 1, "name": "a"}`}, "W", "", userBytes + "\x04"},
		{probe{value: `{"j": 1}`, key: "k"}, "", "k", `{"j": 1}`},
		{probe{value: `{"id": "a"}`, headers: []string{"type=p"}}, "", "", "\x0a\x01a"},
		{probe{value: "5", key: "42"}, "", "\x54", "5"},
		{probe{value: "5", key: "k", want: "message.key.invalid: key must be a whole number"}, "K", "k", "5"},
		{probe{value: `{"id": 1, "name": 2}`, want: "message.payload.invalid: payload /name must be a string"}, "", "", `{"id": 1, "name": 2}`},
	} {
		m, got := c.record().Message, ""
		for _, f := range contract.Encode(m, Query{Action: Receive, Prefer: c.prefer}, true, true) {
			got += f.Code + ": " + f.Message
		}
		if string(m.Key) != c.wantKey || string(m.Value) != c.wantValue || !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, %q and %q", c.record(), m.Key, m.Value, got)
		}
	}
	m := &wire.Message{Topic: "t", Value: []byte("x")}
	if NewContract(load(t, withPayload("{const: 1}"))).Encode(m, Query{Action: Receive}, true, true) != nil || contract.Encode(m, Query{Action: Receive}, true, false) != nil {
		t.Error("Encode judged what it was not to encode")
	}
}

func TestMisfitsHaveTheirLines(t *testing.T) {
	const head = "asyncapi: 2.6.0\nchannels:\n t:\n  publish:\n   message:\n    examples: [payload: {part: {n: s3cret}}]\n"
	for _, message := range []string{`
    payload:
      type: record
      name: Whole
      fields:
        - name: part
          type:
            - null
            - type: record
              name: Part
              fields:
                - {name: n, type: int} # here`, `
    schemaFormat: application/vnd.google.protobuf
    payload: |
      syntax = "proto3";
      message Whole { Part part = 1; }
      message Part {
        int32 n = 1; // here
      }`, `
    payload: {$ref: a.proto}
-- a.proto --
message Whole { optional Part part = 1; }
message Part { optional int32 n = 1; } // here`} {
		d := load(t, head+message)
		findings := NewContract(d).Encode(&wire.Message{Topic: "t", Value: []byte(`{"part": {"n": "s3cret"}}`)}, Query{Action: Receive}, false, true)
		if len(findings) != 1 || findings[0].Subject != "n" || findings[0].Actual != `"s3cret"` {
			t.Fatalf("got %v", findings)
		}
		if findings = append(findings, d.Lint()...); len(findings) != 2 || findings[1].Code != "spec.example" {
			t.Fatalf("got %v", findings)
		}
		for _, f := range findings {
			if f.Pointer != "/part/n" || strings.Contains(f.Message, "s3cret") || !strings.HasSuffix(f.Rule.LineText(), " here") {
				t.Errorf("got %s at %s, by the line %q", f.Message, f.Pointer, f.Rule.LineText())
			}
		}
	}
}

func TestUnframedRecords(t *testing.T) {
	const located = "correlationId: {location: '$message.payload#/id'}, "
	for _, c := range []struct {
		message, want string
		isBinary      bool
		framing       Framing
	}{
		{"payload: " + avroUser + ", examples: [payload: {}, payload: {id: 3, name: b}], bindings: {kafka: {schemaIdLocation: payload}}", `{"id":42,"name":"b"}`, true, FramingInPayload},
		{"payload: " + protoBoth + ", bindings: {kafka: {schemaIdLocation: header}}", `{"id":"42","part":{"n":1}}`, true, FramingInHeader},
		{"contentType: application/json, payload: " + avroUser + ", bindings: {kafka: {schemaIdLocation: payload}}", `{"id":42,"name":"name"}`, false, FramingInPayload},
	} {
		use := firstUse(t, withMessage("{"+located+c.message+"}"))
		if local, framing := use.Wire(false); (local != nil) != c.isBinary || framing != c.framing {
			t.Errorf("%s: got %v and the framing %d", c.want, local, framing)
		}
		m, contract, l := sampleOf(t, use).Message, NewContract(use.Channel.doc), use.Message.Correlation()
		if err := l.Set(m, "42", use); err != nil {
			t.Fatal(err)
		}
		record := use.Codecs().Record(m)
		if id, _ := l.Text(record); id != "42" || value.JSON(record.DecodedValue().Value) != c.want || !use.Accepts(record) {
			t.Errorf("got the id %q in %s, want %s", id, record, c.want)
		}
		if got := describeVerdict(contract.Check(record, Query{Action: Receive})); !strings.Contains(got, "schema id") {
			t.Errorf("%s %s", record, got)
		}
		if breaches := contract.Breaches(use, m, Query{Action: Receive}); len(breaches) != 1 || string(breaches[0].Record.Value) != "\xff" {
			t.Errorf("%s has the breaches %v", record, breaches)
		}
		if (&Location{Path: []string{"absent"}}).Set(m, "1", use) == nil {
			t.Errorf("%s took a field that its schema lacks", record)
		}
	}
}
