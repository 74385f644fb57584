package asyncapi

import (
	"net/http"
	"strings"
	"testing"
)

func TestWhichMessage(t *testing.T) {
	const a, b = "{name: A, payload: {required: [a]}}", "{name: B, payload: {required: [b]}}"
	runScenarios(t, []scenario{
		{"an empty list is none", strings.Replace(withPayload("{}"), "action:", "messages: [], action:", 1), []probe{{value: "1", want: "lists no message"}}},
		{"no message is no limit", "asyncapi: 2.0.0\nchannels: {t: {publish: {}}}", []probe{{value: "\xff"}}},
		{"no payload is no limit", withMessage("{}"), []probe{{value: "\xff"}, {value: null}}},
		{"message.oneOf", withMessageV2("{oneOf: [" + a + ", {oneOf: [" + b + "]}]}"), []probe{
			{value: `{"b": 1}`, want: "fits B"}, {value: `{"a": 1, "b": 1}`}, {value: `{}`, want: "it fits none of A, B"},
		}},
		{"payload.oneOf is exact", withPayload("{oneOf: [required: [a], required: [b]]}"), []probe{{value: `{"a": 1}`}, {value: `{"a": 1, "b": 1}`, want: "more than one"}}},
		{"parts are judged together", withMessages(`{
  A: {headers: {properties: {type: {const: a}}}, payload: {required: [a]}}, B: {headers: {properties: {type: {const: b}}}, payload: {required: [b]}}}`), []probe{
			{value: `{"a": 1, "b": 1}`, headers: []string{"type=b"}, want: "fits B"}, {value: `{"a": 1}`, headers: []string{"type=b"}, want: "/b is required (B)"},
		}},
		{"the most specific is credited", withMessages("{Open: {payload: {}}, A: {payload: {properties: {a: {}}}}, K: {payload: {}, bindings: {kafka: {key: {const: k}}}}}"), []probe{
			{value: `{"a": 1}`, want: "fits A"}, {value: `{}`, key: "k", want: "fits K"},
		}},
	})
}

func TestPreferSettlesOnlyTies(t *testing.T) {
	contract := NewContract(load(t, withMessages("{A: {payload: {}}, B: {payload: {}}, C: {payload: {const: 1}}}")))
	for payload, want := range map[string]string{"2": "B", "1": "C"} {
		if got := contract.Check(probe{value: payload}.record(), Query{Action: Receive, Prefer: "B"}).Message().Name; got != want {
			t.Errorf("%s is credited to %s, want %s", payload, got, want)
		}
	}
}

func TestSchemas(t *testing.T) {
	for _, c := range []struct{ schema, valid, invalid, problem string }{
		{"{type: integer, format: int32}", "5", "2147483648", "payload must have the format int32"},
		{"{type: integer, format: int64}", "9223372036854775807", "9223372036854775808", "format int64"},
		{"{type: string, format: sku, maxLength: 3}", `"any"`, `"long"`, "at most 3"},
		{"{properties: {a: {format: date}}}", `{"a": "2030-02-28"}`, `{"a": "2030-02-30"}`, "payload /a must have the format date"},
		{"{format: date-time}", `"2030-01-01T00:00:00Z"`, `"2030-01-01 00:00"`, "date-time"},
		{"{format: email}", `"a@example.com"`, `"a"`, "email"},
		{"{format: uuid}", `"00000000-0000-4000-8000-000000000001"`, `"1"`, "uuid"},
		{"{format: uri}", `"urn:a"`, `"a"`, "uri"},
		{"{format: uri}", `"http://a/%7B"`, `"http://a/{id}"`, "uri"},
		{"{format: uri-reference}", `"../a"`, `"a b"`, "uri-reference"},
		{"{format: uri-template}", `"https://{host}:{port}/{a.b:3}{?c,d*}{#e}"`, `"/a/{b"`, "uri-template"},
		{"{format: iri}", `"http://a/é"`, `"é"`, "iri"},
		{"{format: email}", `"\"a b\"@example.com"`, `" a@example.com"`, "email"},
		{"{format: hostname}", `"a.example.com"`, `"a.-b"`, "hostname"},
		{"{format: ipv4}", `"192.0.2.1"`, `"192.0.2.+1"`, "ipv4"},
		{"{format: json-pointer}", `"/a"`, `"a"`, "json-pointer"},
		{"{format: regex}", `"(?=a)"`, `"(a"`, "regex"},
		{"{contentEncoding: base64}", `"YQ=="`, `"a"`, "must be in base64"},
		{"{anyOf: [type: integer, type: null]}", "null", "true", "of type"},
		{"{pattern: {$ref: '#/channels/c/address'}}", `"t"`, `"a"`, "breaks the pattern at #/channels/c/address"},
		{"{pattern: '^.+$'}", `"a"`, `"a\r"`, "must match"},
		{"{contains: {const: 1}, unevaluatedItems: false}", "[1]", "[1, 2]", "/1 is not allowed"},
		{"{schema: {required: [id]}, x-owner: a}", `{"id": 1}`, "{}", "/id is required"},
		{"{items: {schema: {required: [id]}}}", `[{"id": 1}]`, "[{}]", "/0/id is required"},
		{"{format: byte}", `"YQ=="`, `"a"`, "byte"},
		{"{properties: {a: true, b: false}}", `{"a": 1, "c": 1}`, `{"b": 1}`, "/b is not allowed"},
		{"{type: [integer, 'null']}", "1.0", "1.5", "of type integer or null"},
		{"{exclusiveMinimum: 1}", "1.0000000000000000000001", "1", "above 1"},
		{"{maximum: 9007199254740992}", "9007199254740992", "9007199254740993", "at most"},
		{"{multipleOf: 0.01}", "19.99", "19.999", "multiple of"},
		{"{items: [type: string], additionalItems: false}", `["a"]`, `["a", 1]`, "/1 is not allowed"},
		{"{required: [a], properties: {a: {default: 1, readOnly: true}}}", `{"a": 2}`, `{}`, "/a is required"},
		{"{items: {pattern: b+}}", `["abc"]`, `["b", "c"]`, "payload /1 must match b+"},
		{`{pattern: '^(?=.*\d)(?!x).+$'}`, `"a1"`, `"x1"`, "must match"},
		{"{patternProperties: {'^(?!x)': {pattern: a}}, additionalProperties: false}", `{"k": "a"}`, `{"k": "b"}`, "/k must match a"},
		{"{anyOf: [{pattern: a}, {format: date}]}", `"a"`, `"b"`, "must match a"},
		{"{type: integer, enum: [1], nullable: true}", "null", "2", "one of [1]"},
		{"{schemaFormat: 'application/vnd.aai.asyncapi+json;version=3.0.0', schema: {required: [id]}}", `{"id": 1}`, "{}", "/id is required"},
		{"{schemaFormat: 'application/vnd.oai.openapi;version=3.0.0', schema: {minimum: 1, exclusiveMinimum: true}}", "2", "1", "above 1"},
		{"{schemaFormat: 'application/vnd.oai.openapi+yaml;version=3.1.0', schema: {prefixItems: [const: 1], items: false}}", "[1]", "[2]", "/0 must be 1"},
	} {
		runScenarios(t, []scenario{{c.schema, withPayload(c.schema), []probe{{value: c.valid}, {value: c.invalid, want: c.problem}}}})
	}
}

func TestFormatsAndContentTypes(t *testing.T) {
	asJSON := []probe{{value: `{"id": 1}`}, {value: `{}`, want: "/id is required"}, {value: "{", want: "is not JSON"}}
	runScenarios(t, []scenario{
		{"none", withPayload("{required: [id]}"), asJSON},
		{"+json", withMessage("{contentType: 'Application/CloudEvents+JSON; charset=utf-8', payload: {required: [id]}}") + "defaultContentType: text/plain", asJSON},
		{"a wrapper behind a reference", withPayload("{$ref: '#/W'}") + "W: {schemaFormat: application/schema+yaml, schema: {required: [id]}}", asJSON},
		{"text", withPayload("{pattern: '^a$'}") + "defaultContentType: text/plain", []probe{{value: "a"}, {value: `"a"`, want: "must match"}}},
		{"a string that is not JSON", withPayload("{type: string, maxLength: 2}"), []probe{{value: "ab"}, {value: `"ab"`}, {value: "12"}, {value: "abc", want: "at most 2"}}},
		{"a discriminator's mapping", withPayload("{discriminator: {propertyName: k, mapping: {a: '#/A'}}, oneOf: [$ref: '#/A', {}]}") + "A: {required: [x]}", []probe{
			{value: `{"k": "a"}`, want: "/x is required"}, {value: `{"k": "b"}`},
		}},
		{"Avro in the 2.x place", withMessage("{schemaFormat: application/vnd.apache.avro+json, payload: {type: string}}"), []probe{{value: `"a"`, want: "Avro"}}},
		{"Avro with no format", withPayload("{type: record, name: A, fields: []}"), []probe{{value: "{}", want: "Avro"}}},
		{"Protobuf", withPayload("{schemaFormat: application/vnd.google.protobuf, schema: 'message A {}'}"), []probe{{value: "{}", want: "Protobuf"}}},
		{"undeclared framing", withPayload("{const: 1}"), []probe{{value: "\x00\x00\x00\x00\x071"}}},
		{"bytes that nothing is asked of", withMessage("{contentType: application/avro, payload: {description: Raw}}"), []probe{{value: "\xff"}}},
		{"a schema id in a header", withMessage("{payload: {const: 1}, bindings: {kafka: {schemaIdLocation: header}}}"), []probe{
			{value: "1", headers: []string{"apicurio.value.globalId=1"}}, {value: "1", want: "no schema id in the header"},
		}},
		{"declared framing", withMessage("{payload: {const: 1}, bindings: {kafka: {schemaIdLocation: payload}}}"), []probe{
			{value: "\x00\x00\x00\x00\x071"}, {value: "1", want: "schema id"},
		}},
	})
}

func TestChannels(t *testing.T) {
	const unknown = "channel.unknown"
	runScenarios(t, []scenario{
		{"the binding's topic", onChannel("address: a, bindings: {kafka: {topic: t}}"), []probe{{}, {topic: "a", want: unknown}, {topic: "c", want: unknown}}},
		{"no address", onChannel(""), []probe{{topic: "c"}}},
		{"a null address", onChannel("address: null"), []probe{{topic: "c", want: unknown}}},
		{"templates", `asyncapi: 2.6.0
channels:
  '{any}.x': {publish: {message: {name: Short}}}
  'a.b.{id}': {publish: {message: {name: Long}}}
  a.b.c: {publish: {message: {name: Literal}}}
  'n.{n}': {parameters: {n: {schema: {type: integer, maximum: 9}}}, publish: {}}`, []probe{
			{topic: "a.b.c", want: "fits Literal"}, {topic: "a.b.x", want: "fits Long"}, {topic: "p.q.x", want: "fits Short"},
			{topic: "aXb.d", want: unknown}, {topic: "A.b.d", want: unknown}, {topic: "a.b.", want: unknown}, {topic: "za.b.d", want: unknown},
			{topic: "n.9"}, {topic: "n.10", want: "must be at most 9"},
		}},
		{"values that hold the separator", onChannel("address: '{a}-{b}', parameters: {a: {enum: [eu-west]}, b: {enum: [x-1]}}"), []probe{
			{topic: "eu-west-x-1"}, {topic: "eu-east-x-1", want: unknown},
		}},
		{"a schema and an enum", onChannel("address: 'n.{n}', parameters: {n: {enum: [a1, b], schema: {pattern: '\\d'}}}"), []probe{
			{topic: "n.a1"}, {topic: "n.a2", want: unknown}, {topic: "n.b", want: unknown},
		}},
		{"an address that Kafka does not allow", onChannel("address: '/user/{id}/up'"), []probe{{topic: "user.7.up"}, {topic: "user.7", want: unknown}}},
		{"many parameters", onChannel("address: '" + strings.Repeat("{a}-", 40) + "z'"), []probe{{topic: strings.Repeat("a-", 120), want: unknown}}},
		{"a parameter's location", onChannel("address: 'u.{id}', parameters: {id: {location: '$message.payload#/id'}}"), []probe{
			{topic: "u.7", value: `{"id": 7}`}, {topic: "u.7", value: `{}`}, {topic: "u.7", value: `{"id": 8}`, want: "must equal {id}"},
			{topic: "u.7", value: `{"id": ""}`, want: "must equal {id}"},
		}},
		{"Kafka channels are preferred", `asyncapi: 3.0.0
servers: {k: {protocol: kafka-secure}, m: {protocol: mqtt}}
channels:
  m: {address: t, servers: [$ref: '#/servers/m'], messages: {M: {}}}
  k: {address: t, servers: [$ref: '#/servers/k'], messages: {K: {payload: {const: 1}}}}
  only: {address: only, servers: [$ref: '#/servers/m'], messages: {M: {}}}`, []probe{{value: "2", want: "(K)"}, {topic: "only"}}},
		{"partitions", onChannel("address: t, bindings: {kafka: {$ref: '#/B'}}") + "B: {partitions: 3, bindingVersion: 0.1.0, groupId: {const: g}}", []probe{
			{partition: 2}, {partition: 3, want: CodePartition},
		}},
		{"no partitions", onChannel("address: t, bindings: {kafka: null}"), []probe{{partition: 99}}},
	})
}

func TestHeadersAndKeys(t *testing.T) {
	for _, c := range []struct{ schema, valid, invalid string }{
		{"{type: string, minLength: 3}", "007", "7"},
		{"{type: [string, integer], maxLength: 2, maximum: 5}", "99", "999"},
		{"{type: integer, maximum: 7}", "007", "8"},
		{"{type: long, maximum: 7}", "\x00\x00\x00\x00\x00\x00\x00\x07", "\x00\x00\x00\x08"},
		{"{type: number}", "-1.5", "x"},
		{"{allOf: [$ref: '#/Flag']}", "true", "1"},
		{"{anyOf: [const: 1, const: true]}", "1", "2"},
		{"{enum: [none, 5]}", "5", "6"},
		{"{type: object, required: [a]}", `{"a": 1}`, "{}"},
		{"{const: a}", "a", `"a"`},
		{"{type: string}", "a", null},
		{"{type: [integer, 'null']}", null, "null"},
	} {
		const flag = "Flag: {type: boolean}"
		runScenarios(t, []scenario{
			{"header " + c.schema, withMessage("{headers: {properties: {h: "+c.schema+"}}}") + flag, []probe{
				{headers: []string{"h=" + c.valid}}, {headers: []string{"h=" + c.invalid}, want: CodeHeaders},
			}},
			{"key " + c.schema, withMessage("{bindings: {kafka: {key: "+c.schema+"}}}") + flag, []probe{{key: c.valid}, {key: c.invalid, want: CodeKey}}},
		})
	}
	runScenarios(t, []scenario{{"names", withMessage("{headers: {required: [h], properties: {h: {const: a}}, additionalProperties: false}}"), []probe{
		{headers: []string{"h=b", "h=a", "__value_schema_id=1"}, key: "any"}, {headers: []string{"h=a", "h=b"}, want: CodeHeaders},
		{headers: []string{"H=a"}, want: "header h is required"},
	}}})
}

func TestTombstones(t *testing.T) {
	const message = "address: t, messages: {M: {payload: {type: object}, bindings: {kafka: {key: {enum: [k, null]}}}}}"
	onCompacted := []probe{
		{key: "k", value: null}, {key: "x", value: null, want: CodeKey}, {value: null, want: "tombstone"},
		{key: "k", value: "", want: "is empty"}, {key: "k", value: "null", want: "of type object"},
	}
	runScenarios(t, []scenario{
		{"compacted", onChannel(message + ", bindings: {kafka: {topicConfiguration: {cleanup.policy: [delete, compact]}}}"), onCompacted},
		{"under configs", onChannel(message + ", bindings: {kafka: {configs: {cleanup.policy: compact}}}"), onCompacted},
		{"not compacted", onChannel(message), []probe{{key: "k", value: null, want: "payload is missing"}}},
		{"a payload that allows null", withPayload("{type: object, nullable: true}"), []probe{{value: null}}},
	})
}

func TestAnEmptyEnumAllowsNothing(t *testing.T) {
	runScenarios(t, []scenario{{"enum", withPayload("{properties: {a: {enum: []}}}"), []probe{{value: `{}`}, {value: `{"a": 1}`, want: "payload /a"}}}})
}

// If each alternative judged the levels below it again, this would take 2^100 steps.
func TestARecursiveOneOfGoesDeep(t *testing.T) {
	const next = "next: {$ref: '#/components/schemas/Node'}"
	document := withPayload("{$ref: '#/components/schemas/Node'}") + `components: {schemas: {Node: {oneOf: [
  {required: [kind], properties: {kind: {const: a}, ` + next + `}}, {required: [kind], properties: {kind: {const: b}, ` + next + `}}]}}}`
	nested := func(leaf string) string {
		return strings.Repeat(`{"kind": "b", "next": `, 100) + leaf + strings.Repeat("}", 100)
	}
	runScenarios(t, []scenario{{"oneOf", document, []probe{{value: nested(`{"kind": "a"}`)}, {value: nested(`{}`), want: "/next/kind is required"}}}})
}

func TestDiscriminators(t *testing.T) {
	const schemas = `components: {schemas: {
  Pet: {discriminator: kind, required: [kind], properties: {friend: {$ref: '#/components/schemas/Pet'}}},
  Cat: {allOf: [$ref: '#/components/schemas/Pet', required: [lives]]},
  Kitten: {allOf: [$ref: '#/components/schemas/Cat', required: [age]]},
  Insect: {allOf: [$ref: '#/components/schemas/Pet', {properties: {kind: {const: bug}}, required: [legs]}]},
  Toy: {required: [price]},
  Open: {title: Toy}}}`
	schemaOf := func(text string) string {
		return withPayload(strings.ReplaceAll(text, "@", "#/components/schemas/")) + schemas
	}
	runScenarios(t, []scenario{
		{"a base names those that extend it", schemaOf("{$ref: '@Pet'}"), []probe{
			{value: `{"kind": "Cat", "lives": 9}`}, {value: `{"kind": "Cat"}`, want: "/lives is required"}, {value: `{"kind": "Pet"}`},
			{value: `{"kind": "Kitten", "lives": 9}`, want: "/age is required"}, {value: `{"kind": "bug"}`, want: "/legs is required"},
			{value: `{"kind": "Toy"}`}, {value: `{"kind": "Pet", "friend": {"kind": "Cat"}}`, want: "/friend/lives is required"},
		}},
		{"one that extends it is meant itself", schemaOf("{$ref: '@Cat'}"), []probe{
			{value: `{"kind": "Insect", "lives": 9}`}, {value: `{"kind": "Cat", "lives": 9, "friend": {"kind": "bug"}}`, want: "/friend/legs is required"},
		}},
		{"one name for two branches", schemaOf("{discriminator: kind, oneOf: [$ref: '@Insect', {properties: {kind: {const: bug}}, required: [wings]}]}"), []probe{
			{value: `{"kind": "bug", "legs": 6}`}, {value: `{"kind": "bug", "wings": 4}`},
		}},
		{"anyOf", schemaOf("{discriminator: kind, anyOf: [$ref: '@Toy', {}]}"), []probe{{value: `{"kind": "a"}`}, {value: `{"kind": "Toy"}`, want: "/price is required"}}},
		{"a constant", schemaOf("{discriminator: kind, oneOf: [$ref: '@Insect', {}]}"), []probe{{value: `{"kind": "bug"}`, want: "/legs is required"}}},
		{"a key before a title", schemaOf("{discriminator: kind, oneOf: [$ref: '@Toy', $ref: '@Open']}"), []probe{{value: `{"kind": "Toy"}`, want: "/price is required"}}},
		{"a mapping alone", schemaOf("{discriminator: {propertyName: kind, mapping: {a: '@Toy', b: Toy}}}"), []probe{
			{value: `{"kind": "a"}`, want: "/price is required"}, {value: `{"kind": "b"}`, want: "/price is required"}, {value: `{"kind": "c"}`},
		}},
	})
}

func TestEveryWayToExtendABase(t *testing.T) {
	const pet, mapped = "Pet: {discriminator: kind}, ", "discriminator: {propertyName: kind, mapping: {Cat: Cat, Pet: Pet}}"
	const cat = "{allOf: [$ref: '@Pet'], required: [lives]}"
	for _, schemas := range []string{
		pet + "Cat: {allOf: [" + cat + "]}",
		pet + "Cat: {schemaFormat: application/schema+json, schema: " + cat + "}",
		"Pet: {schemaFormat: application/schema+json, schema: {discriminator: kind}}, Cat: " + cat,
		pet + "Alias: {$ref: '@Cat'}, Cat: " + cat,
		"Pet: {" + mapped + "}, Cat: {anyOf: [" + cat + "]}",
		"Pet: {" + mapped + "}, Cat: {" + mapped + ", allOf: [$ref: '@Pet'], required: [lives]}",
		pet + "Cat: {allOf: [$ref: '@Pet'], discriminator: breed}, Manx: {allOf: [$ref: '@Cat'], required: [lives]}",
	} {
		document := strings.ReplaceAll(withPayload("{$ref: '@Pet'}")+"components: {schemas: {"+schemas+"}}", "@", "#/components/schemas/")
		runScenarios(t, []scenario{{schemas, document, []probe{
			{value: `{"kind": "Cat", "breed": "Manx", "lives": 9}`}, {value: `{"kind": "Cat", "breed": "Manx"}`, want: "/lives is required"},
		}}})
	}
}

func TestAHandshakesHeadersHaveNoCase(t *testing.T) {
	document := onChannel("address: /t, bindings: {ws: {headers: {allOf: [properties: {x-version: {const: a}}], required: [x-token]}}}")
	contract := NewContract(load(t, document)).On(WebSocket)
	for version, want := range map[string]int{"a": 0, "b": 1} {
		findings := contract.CheckHandshake("/t", Query{}, nil, http.Header{"X-Token": {"1"}, "X-Version": {version}})
		if len(findings) != want || want > 0 && findings[0].Subject != "x-version" {
			t.Errorf("version %s: %v", version, findings)
		}
	}
}
