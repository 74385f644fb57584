package asyncapi

import (
	"strings"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/wire"
)

func withReply(reply string) string {
	return `asyncapi: 3.0.0
channels:
  c: {address: 'in.{id}', messages: {Ask: {}}}
  fixed: {address: 'out.{id}', messages: {Yes: {payload: {const: 1}}, No: {payload: {const: 0}}}}
  dynamic: {messages: {Later: {}}}
operations: {op: {action: receive, channel: {$ref: '#/channels/c'}, reply: ` + reply + "}}"
}

func TestReplies(t *testing.T) {
	const fixed, dynamic = "channel: {$ref: '#/channels/fixed'}", "channel: {$ref: '#/channels/dynamic'}"
	const address = ", address: {location: '$message.header#/to'}"
	for _, c := range []struct{ reply, header, want string }{
		{fixed, "to=x", "out.7: Yes No"},
		{fixed + ", messages: [$ref: '#/channels/fixed/messages/No']", "to=x", "out.7: No"},
		{"", "to=x", "in.7: Ask"},
		{dynamic + address, "to=x", "x: Later"},
		{dynamic + address, "other=x", "header to must name the topic to reply on (Ask)"},
		{fixed + address, "to=x", "x: Yes No"},
		{fixed + address, "other=x", "out.7: Yes No"},
	} {
		request := probe{topic: "in.7", headers: []string{c.header}}.record()
		reply, finding := NewContract(load(t, withReply("{"+c.reply+"}"))).Check(request, Query{Action: Receive}).ReplyTo(request)
		got := reply.Topic + ":"
		for _, use := range reply.Uses() {
			got += " " + use.Message.Name
		}
		if finding != nil {
			got = finding.Message
		}
		if got != c.want {
			t.Errorf("{%s} with %s: got %q, want %q", c.reply, c.header, got, c.want)
		}
	}
	runScenarios(t, []scenario{
		{"a reply flows the other way", withReply("{" + fixed + "}"), []probe{{topic: "out.7", value: "1", sent: true}, {topic: "out.7", value: "1", want: "operation.missing"}}},
		{"the reply to a send", strings.Replace(withReply("{"+fixed+"}"), "receive", "send", 1), []probe{{topic: "out.7", value: "1"}}},
		{"a dynamic channel's id is no topic", withReply("{" + dynamic + address + "}"), []probe{{topic: "dynamic", sent: true, want: "channel.unknown"}}},
	})
}

func TestLocations(t *testing.T) {
	const framing = "\x00\x00\x00\x00\x00\x00\x00\x00\x01"
	for _, c := range []struct {
		location, members string
		before            probe
		id, want          string // want is the header h or else the value, and empty for an error
	}{
		{"header#/h", "", probe{headers: []string{"h=old", "h=older"}}, "\xff\x00", "\xff\x00"},
		{"header#/h/a~1b", "", probe{headers: []string{`h={"x":1}`}}, "7", `{"x":1,"a/b":"7"}`},
		{"header#/h/id", "headers: {properties: {h: {properties: {id: {type: integer}}}}}", probe{}, "7", `{"id":7}`},
		{"payload#/a/id", "payload: {allOf: [properties: {a: {nullable: true, properties: {id: {type: integer}}}}]}", probe{value: `{"b": 1.50}`}, "7", `{"b":1.50,"a":{"id":7}}`},
		{"payload#/0", "payload: {items: {type: string}}", probe{value: `["a", "b"]`}, "7", `["7","b"]`},
		{"payload#/id", "", probe{value: framing + "{}"}, "a", framing + `{"id":"a"}`},
		{"payload", "contentType: text/plain", probe{value: "old"}, "a b", "a b"},
		{"payload#/a/id", "", probe{value: `{"a": 1}`}, "7", ""},
		{"payload#/id", "", probe{value: "text"}, "7", ""},
		{"payload#/id", "", probe{value: "{}"}, "\xff", ""},
	} {
		use := load(t, withMessage("{correlationId: {location: '$message."+c.location+"'}, "+c.members+"}")).Operations[0].Uses()[0]
		l, original := use.Message.Correlation(), c.before.record()
		m := new(wire.Message)
		*m = *original.Message
		err := l.Set(m, c.id, use)
		if original.String() != c.before.record().String() {
			t.Errorf("%s: the record that shares its slices became %s", c.location, original)
		}
		if (err != nil) != (c.want == "") {
			t.Errorf("%s: the error is %v", c.location, err)
		}
		got := m.Value
		if l.InHeader {
			got, _ = m.Header("h")
		}
		if id, _ := l.Text(codec.Default.Record(m)); err == nil && (string(got) != c.want || id != c.id) {
			t.Errorf("%s: wrote %q and read %q, want %q and %q", c.location, got, id, c.want, c.id)
		}
	}
}
