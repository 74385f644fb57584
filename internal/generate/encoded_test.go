package generate

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"testing"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/wire"
)

var anyTemplate = regexp.MustCompile(`\{\{.*?\}\}`)

func render(text string) []byte {
	if text == "{{$null}}" {
		return nil
	}
	return []byte(anyTemplate.ReplaceAllStringFunc(text, func(template string) string {
		if digits, ok := strings.CutPrefix(strings.Trim(template, "{}"), "$hex"); ok {
			data, _ := hex.DecodeString(strings.TrimSpace(digits))
			return string(data)
		}
		return "01234567-0123-4567-8901-abcdefabcdef"
	}))
}

// produced reads a generated region back as its record before encoding, or as nil if it produces none.
func produced(contract *asyncapi.Contract, region string) (*wire.Message, asyncapi.Query) {
	head, body, _ := strings.Cut(strings.TrimSuffix(region, "###"), "\n\n")
	m, q := &wire.Message{Partition: wire.Unset, Value: render(strings.TrimSpace(body))}, asyncapi.Query{Action: asyncapi.Receive, Unframed: true}
	for line := range strings.SplitSeq(head, "\n") {
		switch word, rest, _ := strings.Cut(strings.TrimPrefix(line, "# "), " "); word {
		case "topic:":
			m.Topic = rest
		case "key:":
			m.Key = render(rest)
		case "@message":
			q.Prefer = rest
		case "@channel":
			q.Channel, _ = contract.Channel(rest)
		case "@property":
			name, text, _ := strings.Cut(rest, " ")
			m.Headers = append(m.Headers, wire.Header{Name: name, Value: render(text)})
		}
	}
	if m.Topic == "" {
		return nil, q
	}
	return m, q
}

// checkEncodedRegions encodes and checks what a suite produces as Avro or Protobuf, and returns the other regions.
func checkEncodedRegions(t *testing.T, text string, d *asyncapi.Document) string {
	t.Helper()
	contract := asyncapi.NewContract(d)
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(text, "\n\n###"), func(region string) bool {
		m, q := produced(contract, region)
		if m == nil || contract.Decoder(m.Topic, q, false) == nil && contract.Decoder(m.Topic, q, true) == nil {
			return false
		}
		misfits := contract.Encode(m, q, true, true)
		verdict := contract.Check(codec.Default.Record(m), q)
		title, _, _ := strings.Cut(region, "\n")
		if strings.Contains(region, "# @invalid") {
			if len(verdict.Findings) != 1 || !asyncapi.IsViolation(verdict.Findings[0]) {
				t.Errorf("want one violation, got %v for%s", verdict.Findings, region)
			}
		} else if len(misfits)+len(verdict.Findings) > 0 || !strings.Contains(title, verdict.Message().Name) {
			t.Errorf("got %v, and %v as %s for%s", misfits, verdict.Findings, verdict.Message().Name, region)
		}
		return true
	}), "")
}

func TestAvroAndProtobufAreWrittenAsJSON(t *testing.T) {
	const document = `
asyncapi: 3.0.0
operations: {op: {action: receive, channel: {$ref: '#/channels/c'}}}
channels:
  c:
    address: t
    messages:
      Placed:
        correlationId: {location: '$message.payload#/id'}
        payload: {type: record, name: Placed, fields: [{name: id, type: string}]}
        bindings: {kafka: {schemaIdLocation: payload, key: {type: record, name: Key, fields: [{name: n, type: long}]}}}
      Noted:
        payload: {schemaFormat: application/vnd.google.protobuf, schema: 'syntax = "proto3"; message Noted { string id = 1; }'}
        bindings: {kafka: {key: {$ref: '#/channels/c/messages/Placed/bindings/kafka/key'}}}
`
	d := load(t, "api.yaml", func(string) ([]byte, error) { return []byte(document), nil })
	suite := Write(asyncapi.NewContract(d), Options{Invalid: true})
	for _, want := range []string{
		"### op: Placed\nKAFKA {{broker}}\ntopic: t\nkey: {\"n\":1}\n\n{\n  \"id\": \"{{$uuid}}\"\n}\n",
		"### op: Noted\n# @message Noted\nKAFKA {{broker}}\ntopic: t\nkey: {\"n\":1}\n\n{\n  \"id\": \"id\"\n}\n",
		"# @invalid\nKAFKA {{broker}}\ntopic: t\nkey: {{$hex 02}}\n\n{{$hex ff}}\n",
		"key: {{$hex ff}}\n",
	} {
		if !strings.Contains(suite.Text, want) {
			t.Errorf("%q is not in\n%s", want, suite.Text)
		}
	}
	if rest := checkEncodedRegions(t, suite.Text, d); suite.Regions != 6 || len(suite.Warnings) > 0 || strings.Contains(rest, "KAFKA") {
		t.Errorf("got %v and\n%s", suite.Warnings, suite.Text)
	}
}
