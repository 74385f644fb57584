package asyncapi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
)

// sampleOf returns a sample that the contract takes for its own message.
func sampleOf(t *testing.T, use Use) *codec.Record {
	t.Helper()
	m, err := use.Sample()
	if err != nil {
		t.Fatal(err)
	}
	record := use.Codecs().Record(m)
	verdict := NewContract(use.Channel.doc).Check(record, Query{Action: use.Action(), Channel: use.Channel, Unframed: true})
	if got := describeVerdict(verdict); got != "fits "+use.Message.Name {
		t.Fatalf("the sample of %s is %s, which %s", use.Message.Name, record, got)
	}
	return record
}

func firstUse(t *testing.T, document string) Use { return load(t, document).Operations[0].Uses()[0] }

func TestSamplePayloads(t *testing.T) {
	const components = `
List: {required: [next], properties: {next: {anyOf: [$ref: '#/List', type: 'null']}}, type: object}
Tree: {type: object, required: [kids], properties: {kids: {type: array, items: {$ref: '#/Tree'}}, parent: {$ref: '#/Tree'}}}
Pet: {discriminator: kind, required: [kind], oneOf: [$ref: '#/Cat']}
Cat: {allOf: [$ref: '#/Pet', properties: {lives: {type: integer}}]}
Base: {discriminator: kind, properties: {kind: {type: string}}}
Heir: {allOf: [$ref: '#/Base']}
Abstract: {type: object, discriminator: kind, required: [kind], properties: {kind: {enum: [Solid]}}}
components: {schemas: {Solid: {allOf: [$ref: '#/Abstract', {required: [mass], properties: {mass: {type: integer}}}]}}}`
	for schema, want := range map[string]string{ // any valid value will do where none is given
		"{properties: {b: {type: boolean}, a: {type: string}, old: {deprecated: true}, no: false}}": `{"b":true,"a":"a-1"}`,
		"{type: integer, examples: [x, 4], default: 5}":                                             "4",
		"{enum: [null, a, b], default: b}":                                                          `"b"`,
		"{type: string, nullable: true, format: date}":                                              `"2030-01-01"`,
		"{type: integer, exclusiveMinimum: 10, multipleOf: 2.5}":                                    "15",
		"{type: integer, maximum: -3, not: {const: -3}}":                                            "-4",
		"{type: number, exclusiveMinimum: 0.001, exclusiveMaximum: 0.002}":                          "0.0019",
		"{type: number, minimum: 0.25, maximum: 0.25}":                                              "0.25",
		"{allOf: [multipleOf: 6, multipleOf: 4], minimum: 100000000000000000001}":                   "100000000000000000008",
		"{$ref: '#/Pet'}":      `{"lives":1,"kind":"Cat"}`,
		"{$ref: '#/Heir'}":     `{"kind":"Heir"}`,
		"{$ref: '#/Tree'}":     `{"kids":[]}`,
		"{$ref: '#/List'}":     "",
		"{$ref: '#/Abstract'}": `{"kind":"Solid","mass":1}`,
		"{type: array, items: [format: hostname, format: iri, format: uri-template, format: regex, format: relative-json-pointer, contentEncoding: base64]}": "",
		"{type: array, items: [format: time, format: date-time, format: email, format: uuid, format: uri, format: byte, format: ipv4, format: ipv6]}":        "",
		"{type: string, minLength: 300}":                                                                                          "",
		"{type: string, maxLength: 0}":                                                                                            `""`,
		`{type: string, pattern: '^[A-Z]{2}\d{2}(-[^\W_]+)+$', minLength: 20}`:                                                    "",
		`{type: string, pattern: '^(?=.*[A-Z])(?=.*\d)(?=.*[!#]).{8,}$'}`:                                                         "",
		`{type: string, pattern: '^[\u4e00-\u9fa5]+\s\p{Lu}$'}`:                                                                   "",
		"{type: string, pattern: ^ab, minLength: 9}":                                                                              "",
		"{type: string, format: email, pattern: '^[a-z]+@corp\\.com$'}":                                                           "",
		"{type: array, minItems: 3, uniqueItems: true, items: {enum: [a, b, c]}}":                                                 `["a","b","c"]`,
		"{type: array, minItems: 3, uniqueItems: true, items: {required: [a]}}":                                                   "",
		"{type: array, items: {type: integer}, contains: {minimum: 50}}":                                                          "[50]",
		"{type: object, minProperties: 2, patternProperties: {^x-.+$: {type: integer}}, additionalProperties: false}":             "",
		"{type: object, minProperties: 2, propertyNames: {pattern: '^[A-Z]+$'}}":                                                  "",
		"{type: object, maxProperties: 1, required: [b], properties: {a: {}, b: {}}}":                                             `{"b":"b-1"}`,
		"{type: object, required: [a], dependencies: {a: [b], b: {required: [c]}}}":                                               "",
		"{type: object, properties: {a: {}, b: {}}, oneOf: [required: [a], required: [b]]}":                                       `{"a":"a-1"}`,
		"{type: object, oneOf: [properties: {a: {type: string}}, properties: {b: {type: string}}]}":                               "",
		"{required: [k], properties: {k: {enum: [a, b]}}, if: {properties: {k: {const: a}}}, then: false, else: {required: [z]}}": `{"k":"b","z":"z-1"}`,
		"{properties: {a: {}, b: {}}, not: {required: [a]}, minProperties: 1}":                                                    "",
	} {
		t.Run(schema, func(t *testing.T) {
			if got := string(sampleOf(t, firstUse(t, withPayload(schema)+components)).Value); want != "" && got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestSampleOfADenseGraph(t *testing.T) {
	const count = 100
	document := withPayload("{$ref: '#/s0'}")
	for i := range count {
		document += fmt.Sprintf("s%d: {type: object, required: [p1, p2, p3], properties: {", i)
		for j := range 10 {
			document += fmt.Sprintf("p%d: {anyOf: [$ref: '#/s%d', type: 'null']}, ", j, (7*i+j)%count)
		}
		document += "}}\n"
	}
	if size := len(sampleOf(t, firstUse(t, document)).Value); size > 10_000 {
		t.Errorf("the sample has %d bytes", size)
	}
}

func TestSampleRecords(t *testing.T) {
	const addressed = "reply: {address: {location: '$message.header#/to'}}, action:"
	for _, c := range []struct{ name, document, want string }{
		{"the first valid example, completed", withMessage(`{payload: {type: integer}, headers: {required: [a, b]}, bindings: {kafka: {key: {type: long}}},
  examples: [payload: x, {payload: 7, headers: {b: given}}]}`), `t key "1" headers {"a":"a-1","b":"given"} value 7`},
		{"a key for a compacted topic", onChannel("address: t, bindings: {kafka: {configs: {cleanup.policy: compact}}}"), `t key "key-1" value {}`},
		{"text", withMessage("{contentType: text/plain, payload: {const: a b}}"), `t value "a b"`},
		{"no schema id", withMessage("{payload: {const: 1}, bindings: {kafka: {schemaIdLocation: payload}}}"), `t value 1`},
		{"an undeclared correlation id", withMessage("{correlationId: {location: '$message.header#/id'}}"), `t headers {"id":"` + sampleID + `"} value {}`},
		{"an id that the example lacks", withMessage("{correlationId: {location: '$message.payload#/id'}, payload: {properties: {id: {type: integer}}}, examples: [payload: {a: 1}]}"), `t value {"a":1,"id":1}`},
		{"a reply address", strings.Replace(withMessage("{}"), "action:", addressed, 1), `t headers {"to":"t.replies"} value {}`},
		{"a listed reply address", strings.Replace(withMessage("{headers: {properties: {to: {enum: [r]}}}}"), "action:", addressed, 1), `t headers {"to":"r"} value {}`},
		{"parameters", onChannel("address: '{a}.{b}.{c}.{d}', parameters: {a: {enum: [x, y], default: y}, b: {examples: [a b, e]}, c: {enum: [z]}}"), `y.e.z.d-1 value {}`},
		{"a parameter from the record", onChannel("address: 'u.{id}', parameters: {id: {location: '$message.payload#/id'}}, messages: {M: {payload: {properties: {id: {minimum: 5}}}}}"), `u.5 value {"id":5}`},
		{"a parameter into the record", onChannel("address: 'u.{id}', parameters: {id: {enum: [a], location: '$message.header#/id'}}"), `u.a headers {"id":"a"} value {}`},
		{"no topic", onChannel("address: null"), ` value {}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := sampleOf(t, firstUse(t, c.document)).String(); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestSampleIsNotTakenForASibling(t *testing.T) {
	uses := load(t, withMessages(`{
  Special: {payload: {required: [k], properties: {k: {const: a}}}},
  General: {payload: {required: [k], properties: {k: {enum: [a, b]}}}, examples: [payload: {k: a}]}}`)).Operations[0].Uses()
	if got := string(sampleOf(t, uses[1]).Value); got != `{"k":"b"}` {
		t.Errorf("got %s", got)
	}
}

func TestSampleOn(t *testing.T) {
	use := firstUse(t, onChannel("address: 'u.{id}', parameters: {id: {location: '$message.payload#/id'}}, messages: {M: {payload: {properties: {id: {type: integer}}}}}"))
	if m, err := use.SampleOn("u.42"); err != nil || codec.Default.Record(m).String() != `u.42 value {"id":42}` {
		t.Errorf("got %v, %v", m, err)
	}
	if m, err := use.SampleOn("elsewhere"); err != nil || m.Topic != "elsewhere" {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestImpossibleSamples(t *testing.T) {
	doubling := "s0: {}\n"
	for i := 1; i <= 40; i++ {
		doubling += fmt.Sprintf("s%d: {type: object, required: [a, b], properties: {a: {$ref: '#/s%d'}, b: {$ref: '#/s%[2]d'}}}\n", i, i-1)
	}
	for schema, want := range map[string]string{
		"false": "payload is not allowed",
		"{type: object, required: [a, b], properties: {b: {type: integer, minimum: 2, maximum: 1}}}": "/b is required",
		"{$ref: '#/Endless'}":                   "/next is required",
		"{$ref: '#/s40'}":                       "is required",
		"{type: string, minLength: 2000000000}": "length of at least",
		"{type: array, minItems: 9999, items: {type: array, minItems: 9999, items: {type: array, minItems: 9999}}}": "payload must",
		"{type: record}": "Avro",
	} {
		_, err := firstUse(t, withPayload(schema)+doubling+"Endless: {type: object, required: [next], properties: {next: {$ref: '#/Endless'}}}").Sample()
		if err == nil || !strings.Contains(err.Error(), want) || diag.From(err, "").Span.IsZero() {
			t.Errorf("%s: got %v, want %q with a place", schema, err, want)
		}
	}
}

func TestSamplesAreIndependent(t *testing.T) {
	use := firstUse(t, withMessage("{payload: {const: 1}, headers: {required: [h]}, bindings: {kafka: {key: {const: k}}}}"))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			m, err := use.Sample()
			if err != nil || codec.Default.Record(m).String() != `t key "k" headers {"h":"h-1"} value 1` {
				t.Errorf("got %v, %v", m, err)
				return
			}
			m.Key[0], m.Value[0], m.Headers[0].Value[0] = 'x', 'x', 'x'
		})
	}
	group.Wait()
}

const demanding = `{headers: {required: [h]}, bindings: {kafka: {key: {type: integer}}}, correlationId: {location: '$message.header#/h'},
  payload: {type: object, required: [e], additionalProperties: false,
    properties: {e: {type: string, enum: [a]}, f: {format: date}, n: {maximum: 5}, p: {pattern: ^a$}, l: {type: array, minItems: 1}}}}`

func TestBreaches(t *testing.T) {
	use := firstUse(t, withMessage(demanding))
	contract, q := NewContract(use.Channel.doc), Query{Action: Receive}
	var got []string
	for _, b := range contract.Breaches(use, sampleOf(t, use).Message, q) {
		if findings := contract.Check(codec.Default.Record(b.Record), q).Findings; len(findings) != 1 || !IsViolation(findings[0]) {
			t.Errorf("%s has the findings %v", b.Problem, findings)
		}
		got = append(got, b.Problem)
	}
	want := []string{
		"payload /e is required", "payload /unexpected is not allowed", "payload /e must be of type string", `payload /e must be one of ["a"]`,
		"payload /f must have the format date", "payload /n must be at most 5", "payload /p must match ^a$", "payload /l must have at least 1 items",
		"header h is required", "key must be of type integer",
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}

	use = firstUse(t, withMessages("{M: {payload: {required: [a]}}, Open: {}}"))
	if breaches := NewContract(use.Channel.doc).Breaches(use, sampleOf(t, use).Message, q); len(breaches) > 0 {
		t.Errorf("another message accepts %v", breaches)
	}
}

// Each value of a document is replaced in turn by values of every other shape. A sample that comes out must be valid.
func TestOddDocuments(t *testing.T) {
	documents := []string{
		withMessage(demanding),
		withMessageV2("{oneOf: [{traits: [{headers: {}}], examples: [{payload: 1, headers: {}}], payload: {discriminator: k, oneOf: [{title: A}], dependencies: {a: {}}}}]}"),
		withReply("{channel: {$ref: '#/channels/fixed'}, messages: [{}], address: {location: '$message.payload#/a/0'}}"),
		onChannel("address: 'a{b}', servers: [s], parameters: {b: {enum: [1], location: '$message.payload'}}, bindings: {kafka: {partitions: 1}}"),
	}
	for _, document := range documents {
		for _, key := range regexp.MustCompile(`[{,] ?[$\w]+: `).FindAllStringIndex(document, -1) {
			for _, odd := range []string{"null", "-1", "''", "true", "[]", "[null, []]", "{}", "{$ref: '#'}", "{$ref: '#/no'}"} {
				text := document[:key[1]] + odd + ", x-was: " + document[key[1]:]
				d, err := loadFiles(text)
				if err != nil {
					continue
				}
				d.Lint()
				for _, operation := range d.Operations {
					for _, use := range operation.Uses() {
						if m, err := use.Sample(); err == nil && len(use.findings(m)) > 0 {
							t.Errorf("%s\nhas the invalid sample %s", text, codec.Default.Record(m))
						} else if err == nil {
							NewContract(d).Breaches(use, m, Query{Action: use.Action()})
						}
					}
				}
			}
		}
	}
}
