package generate

import (
	"strings"
	"testing"

	"apigenie/asyncapi"
)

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
	if compile(t, suite.Text, d); suite.Regions != 6 || len(suite.Warnings) > 0 {
		t.Errorf("got %v and\n%s", suite.Warnings, suite.Text)
	}
}
