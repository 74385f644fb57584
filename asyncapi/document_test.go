package asyncapi

import (
	"fmt"
	"strings"
	"testing"

	"apigenie/internal/diag"
)

func TestLoading(t *testing.T) {
	runScenarios(t, []scenario{
		{"only the major and minor version matter", strings.Replace(withPayload("{type: integer}"), "3.0.0", "3.1.7-rc1", 1), []probe{{value: "1"}}},
		{"YAML is 1.2", withPayload("{required: [200], properties: {200: {enum: [on, no, 2030-01-01, 010, 0x1F, 1_0, !!str 5, ~]}}}"), []probe{
			{value: `{"200": "on"}`}, {value: `{"200": "no"}`}, {value: `{"200": "2030-01-01"}`}, {value: `{"200": 10}`}, {value: `{"200": 31}`},
			{value: `{"200": "1_0"}`}, {value: `{"200": "5"}`}, {value: `{"200": null}`},
			{value: `{"200": true}`, want: CodePayload}, {value: `{"200": 8}`, want: CodePayload}, {value: `{}`, want: "/200 is required"},
		}},
		{"an explicit key beats a merged one", "x-base: &base {type: string, minimum: 5}\n" + withPayload("{type: integer, <<: *base}"), []probe{
			{value: "5"}, {value: "4", want: "at least 5"},
		}},
		{"JSON", `{"asyncapi": "2.0.0", "channels": {"t": {"publish": {"message": {"payload": {"const": "\/"}}}}}}`, []probe{{value: `"/"`}}},
		{"what the official parser refuses", withMessage("{examples: {a: 1}, bindings: {kafka: {odd: 1}}, payload: {type: integer}}") + "tags: [1]", []probe{{value: "1"}}},
		{"a broken message fails only the records that need it", withMessages("{A: {payload: {required: [a]}}, B: {$ref: '#/nowhere'}}"), []probe{
			{value: `{"a": 1}`, want: "fits A"}, {value: `{}`, want: CodeUnchecked},
		}},
		{"an unknown format", withPayload("{schemaFormat: application/raml+yaml, schema: {}}"), []probe{{value: "{}", want: CodeUnchecked}}},
		{"an unknown encoding", withMessage("{contentType: application/xml, payload: {type: object}}"), []probe{{value: "<a/>", want: CodeUnchecked}}},
		{"a huge bound", withPayload("{maximum: 1e999999999}"), []probe{{value: "1", want: CodeUnchecked}}},
		{"a huge value", withPayload("{multipleOf: 3}"), []probe{{value: "1e999999999", want: CodeUnchecked}}},
	})
}

// Each of these has a rule in a place where it would not be applied, and must not let every record pass.
func TestMisplacedRules(t *testing.T) {
	const rule = "{required: [id]}"
	refused, unchecked := []probe{{value: `{"id": 1}`}, {value: "{}", want: "/id is required"}}, []probe{{value: "{}", want: CodeUnchecked}}
	runScenarios(t, []scenario{
		{"a schema as a message", withMessageV2(rule), unchecked},
		{"a message as a schema", withPayload("{allOf: [$ref: '#/N']}") + "N: {name: N, payload: " + rule + "}", refused},
		{"anyOf messages", withMessageV2("{anyOf: [payload: " + rule + "]}"), unchecked},
		{"oneOf no messages", withMessageV2("{oneOf: []}"), []probe{{value: "{}", want: "lists no message"}}},
		{"a list of messages", withMessages("[payload: " + rule + "]"), refused},
		{"a name for messages", withMessages("M"), unchecked},
		{"a format with no schema", withPayload("{schemaFormat: application/schema+json, scheme: " + rule + "}"), unchecked},
		{"a name for a trait", withMessage("{traits: [common]}"), unchecked},
		{"a word of 2.x as an action", strings.Replace(withPayload("{}"), "receive", "publish", 1), unchecked},
		{"a list for a pattern", withPayload("{pattern: [a-z]}"), unchecked},
	})
}

func TestRefusals(t *testing.T) {
	bomb := "asyncapi: 3.0.0\na0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	nested := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for _, c := range []struct{ name, text, code string }{
		{"empty", "", "spec.version"},
		{"OpenAPI", "openapi: 3.0.0", "spec.version"},
		{"version 1", "asyncapi: 1.2.0", "spec.version"},
		{"not YAML", "asyncapi: 3.0.0\na: [1", "spec.syntax"},
		{"an alias inside its anchor", "asyncapi: 3.0.0\na: &a [*a]", "spec.syntax"},
		{"two documents", "asyncapi: 3.0.0\n---\nasyncapi: 3.0.0", "spec.syntax"},
		{"an alias bomb", bomb, "limit.exceeded"},
		{"deep YAML", "asyncapi: 3.0.0\na: " + nested, "limit.exceeded"},
		{"deep JSON", `{"asyncapi": "3.0.0", "a": ` + nested + "}", "limit.exceeded"},
	} {
		if _, err := loadFiles(c.text); err == nil || diag.From(err, "").Code != c.code || diag.From(err, "").Span.IsZero() {
			t.Errorf("%s: got %v, want %s with a place", c.name, err, c.code)
		}
	}
}

func TestDirection(t *testing.T) {
	runScenarios(t, []scenario{
		{"2.x", "asyncapi: 2.0.0\nchannels: {t: {publish: {message: {name: In}}, subscribe: {message: {name: Out}}}}", []probe{
			{value: "1", want: "fits In"}, {value: "1", sent: true, want: "fits Out"},
		}},
		{"the opposite operation is named", withPayload("{}"), []probe{
			{value: "1", sent: true, want: "operation.missing"}, {value: "1", sent: true, want: "opposite operation, op"},
		}},
		{"candidates are a union, and components do not bind", `asyncapi: 3.0.0
channels:
  a: {address: t, messages: {A: {payload: {const: 1}}}}
  b: {address: t, messages: {B: {payload: {const: 2}}}}
  idle: {address: idle, messages: {I: {payload: {const: 3}}}}
operations:
  a: {action: receive, channel: {$ref: '#/channels/a'}}
  b: {action: receive, channel: {$ref: '#/channels/b'}}
components:
  channels: {spare: {address: spare}}
  operations: {out: {action: send, channel: {$ref: '#/channels/a'}}}`, []probe{
			{value: "1", want: "fits A"}, {value: "2", want: "fits B"}, {value: "1", sent: true, want: "operation.missing"},
			{topic: "idle", value: "3"}, {topic: "idle", value: "3", sent: true}, {topic: "spare", value: "3", want: "channel.unknown"},
		}},
	})
}

func TestReferences(t *testing.T) {
	const pets = `
Pet: {discriminator: kind, required: [kind], oneOf: [$ref: '#/Cat', $ref: '#/Dog']}
Cat: {allOf: [$ref: '#/Pet', properties: {lives: {maximum: 9}}]}
Dog: {allOf: [$ref: '#/Pet']}`
	doubling := withPayload("{$ref: '#/s40'}") + "s0: {}\n"
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf("s%d: {allOf: [$ref: '#/s%d', $ref: '#/s%[2]d']}\n", i, i-1)
	}
	runScenarios(t, []scenario{
		{"inline and in a file", withMessages("{Placed: {payload: {required: [a]}}, p: {$ref: './m.yaml#/Paid'}}") + "\n-- m.yaml --\nPaid: {payload: {required: [b]}}", []probe{
			{value: `{"a": 1}`, want: "fits Placed"}, {value: `{"b": 1}`, want: "fits Paid"}, {value: `{}`, want: CodePayload},
		}},
		{"a path starts from its own file", withPayload("{$ref: 'sub/a.yaml#/A', type: string}") + `B: {const: 0}
-- sub/a.yaml --
A: {$id: 'https://example.com/x', allOf: [$ref: '#/B']}
B: {$ref: '../b c.json'}
-- b c.json --
{"const": 7}`, []probe{{value: "7"}, {value: "0", want: "must be 7"}}},
		{"escapes, and a pointer through a reference", withPayload("{$ref: '#/via/a~1b%20~01'}") + "via: {$ref: '#/x'}\nx: {a/b ~1: {const: 7}}", []probe{
			{value: "7"}, {value: "8", want: "must be 7"},
		}},
		{"$ref as data and as a name", withPayload("{properties: {$ref: {type: string}, a: {const: {$ref: '#/no'}}}}"), []probe{
			{value: `{"a": {"$ref": "#/no"}}`}, {value: `{"$ref": 1}`, want: CodePayload},
		}},
		{"no URL is fetched", withPayload("{$ref: 'https://example.invalid/s.json'}"), []probe{{value: "1", want: "none is fetched"}}},
		{"a missing file", withPayload("{$ref: gone.yaml}"), []probe{{value: "1", want: CodeUnchecked}}},
		{"recursion", withPayload("{$ref: '#/N'}") + "N: {type: object, properties: {next: {$ref: '#/N'}}}", []probe{
			{value: `{"next": {"next": {}}}`}, {value: `{"next": {"next": 1}}`, want: "/next/next must be of type object"},
		}},
		{"a ring over two files", withPayload("{$ref: '#/A'}") + "A: {$ref: 'b.yaml#/B'}\n-- b.yaml --\nB: {$ref: 'api.yaml#/A'}", []probe{{value: "1", want: "leads back to itself"}}},
		{"a base that lists its children", withPayload("{$ref: '#/Pet'}") + pets, []probe{
			{value: `{"kind": "Cat", "lives": 9}`}, {value: `{"kind": "Cat", "lives": 10}`, want: "at most 9"},
			{value: `{"kind": "Dog", "lives": 10}`}, {value: `{"kind": "Eel"}`}, {value: `{}`, want: "/kind is required"},
		}},
		{"a loop through a wrapper", withPayload("{$ref: '#/A'}") + "A: {schemaFormat: application/schema+json, schema: {required: [a], allOf: [$ref: '#/A']}}", []probe{
			{value: `{"a": 1}`}, {value: `{}`, want: "/a is required"},
		}},
		{"schemas that double", doubling, []probe{{value: "1", want: CodeUnchecked}}},
		{"an operation's message among the components", `asyncapi: 3.0.0
channels: {c: {address: t, messages: {other: {}}}}
operations: {op: {action: receive, channel: {$ref: '#/channels/c'}, messages: [$ref: '#/components/messages/M']}}
components: {messages: {M: {payload: {const: 1}}}}`, []probe{{value: "1", want: "fits M"}, {value: "2", want: CodePayload}}},
		{"an Avro record by its name", withPayload("{$ref: 'u.avsc#/User'}") + `
-- u.avsc --
/* Licence */ {"type": "record", "name": "User", "doc": "a // b", "fields": []} // end`, []probe{{value: ""}, {value: "{}", want: "left after an Avro User"}}},
	})
}

func TestTraits(t *testing.T) {
	const contested = "{headers: {required: [own], properties: {h: {const: own}}}, traits: [{headers: {required: [first]}}, {headers: {required: [last], properties: {h: {const: trait}}}}]}"
	runScenarios(t, []scenario{
		{"a required header", withMessage("{traits: [{headers: {required: [tenant]}}]}"), []probe{{value: "1", want: "header tenant is required"}}},
		{"in 2.x the last trait wins", withMessageV2(contested), []probe{
			{headers: []string{"last=1", "h=trait"}}, {headers: []string{"last=1", "h=own"}, want: CodeHeaders},
		}},
		{"in 3.x the message wins", withMessage(contested), []probe{
			{headers: []string{"own=1", "h=own"}}, {headers: []string{"own=1", "h=trait"}, want: CodeHeaders},
		}},
		{"null deletes, and a shared trait stays as it is", withMessages(`{
  A: {payload: {const: 1}, headers: {required: null}, traits: [$ref: '#/T']}, B: {payload: {const: 2}, traits: [$ref: '#/T']}}`) +
			"T: {headers: {$ref: '#/H'}}\nH: {required: [h]}", []probe{{value: "1", want: "fits A"}, {value: "2", want: "header h is required"}}},
		{"a key and a content type, but no payload", withMessageV2("{payload: {type: integer}, traits: [{payload: false, contentType: text/plain, bindings: {kafka: {key: {const: k}}}}]}"), []probe{
			{value: "007", key: "k"}, {value: "7", want: CodeKey},
		}},
		{"a schema format", withMessageV2("{payload: {type: string}, traits: [schemaFormat: application/vnd.apache.avro]}"), []probe{{value: "\x02a"}, {value: "a", want: "Avro"}}},
		{"a bare rule beside wrapped headers", withMessage("{headers: {schemaFormat: application/schema+json, schema: {}}, traits: [headers: {allOf: [required: [b]]}]}"), []probe{
			{headers: []string{"b=1"}}, {want: "header b is required"},
		}},
		{"bare and wrapped headers", withMessage("{headers: {schemaFormat: application/schema+json, schema: {properties: {a: {const: x}}}}, traits: [{headers: {required: [b]}}]}"), []probe{
			{headers: []string{"b=1"}}, {want: "header b is required"}, {headers: []string{"a=y", "b=1"}, want: "header a must be"},
		}},
	})
}

func TestLint(t *testing.T) {
	for _, c := range []struct{ name, document, want string }{
		{"a header's example is judged as bytes", withMessage("{headers: {properties: {id: {type: string}}}, examples: [headers: {id: 12}]}"), ""},
		{"examples in strings", withMessage(`{headers: {type: object}, payload: {type: object}, examples: [{headers: '{}', payload: '{}'}]}`), ""},
		{"a wrong header", withMessage("{headers: {properties: {id: {type: integer}}}, examples: [headers: {id: x}]}"), "spec.example"},
		{"a wrong payload", withMessage("{payload: {type: integer}, examples: [payload: x]}"), "spec.example"},
		{"an unused reference", withPayload("{}") + "components: {schemas: {A: {$ref: '#/no'}}}", "spec.ref"},
		{"a location", withMessage("{correlationId: {location: $message.headers#/id}}"), "spec.invalid"},
	} {
		var codes []string
		for _, f := range load(t, c.document).Lint() {
			codes = append(codes, f.Code)
		}
		if got := strings.Join(codes, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
