package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

const parserScript = `const { Parser, fromFile } = require('@asyncapi/parser');
fromFile(new Parser({ __unstable: { resolver: { resolvers: [{ schema: 'http', canRead: false }, { schema: 'https', canRead: false }] } } }), process.argv[2])
  .parse().then(({ document, diagnostics }) => process.exit(document || diagnostics.length ? 0 : 1));
`

// documents times loading, beside the official parser, and at ten times the size.
func (b *bench) documents() {
	// check ends with 2 for a document with faults, which it has then read whole.
	check := func(path string) []string {
		return []string{"sh", "-c", `"$0" check --spec "$1" | grep -q ^checked`, b.apigenie, path}
	}
	if corpus := os.Getenv("APIGENIE_TEST_CORPUS"); corpus != "" {
		install := exec.Command("npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", b.dir, "@asyncapi/parser@3.6.6")
		must(install.Output())
		largest := largestDocument(filepath.Join(corpus, "asyncapi"))
		times := medians(7, check(largest), []string{"node", b.file("parse.js", parserScript), largest})
		b.compare(fmt.Sprintf("check the largest corpus document (%d KB)", must(os.Stat(largest)).Size()/1000), times[0], "@asyncapi/parser", times[1], 0.1)
	}
	sized := func(channels int) []string {
		return check(b.file(fmt.Sprintf("check%d.yaml", channels), document(channels)))
	}
	times := medians(7, sized(70), sized(700), sized(7000))
	b.compare("check 700 channels (600 KB)", times[1], "70 channels", times[0], 12)
	b.compare("check 7,000 channels (6 MB)", times[2], "700 channels", times[1], 12)

	suite := func(channels int) []string {
		spec := b.file(fmt.Sprintf("suite%d.yaml", channels), document(channels))
		return []string{"sh", "-c", `"$0" generate --spec "$1" | "$0" run - -q --embedded --spec "$1" --mock "$1" --report html="$1.html"`, b.apigenie, spec}
	}
	times = medians(3, suite(100), suite(1000))
	b.compare("generate, mock and HTML for 1,000 channels", times[1], "100 channels", times[0], 0)
}

func largestDocument(dir string) (largest string) {
	var size int64
	for lines := bufio.NewScanner(bytes.NewReader(must(os.ReadFile(filepath.Join(dir, "expected.jsonl"))))); lines.Scan(); {
		var row struct{ File string }
		check(json.Unmarshal(lines.Bytes(), &row))
		if info := must(os.Stat(filepath.Join(dir, row.File))); info.Size() > size {
			largest, size = filepath.Join(dir, row.File), info.Size()
		}
	}
	return largest
}

const eventSchema = `{"type": "object", "required": ["id", "at", "customer", "lines"], "properties": {
  "id": {"type": "string", "format": "uuid"}, "at": {"type": "string", "format": "date-time"},
  "status": {"enum": ["placed", "paid"]}, "note": {"type": "string", "maxLength": 200},
  "customer": {"type": "object", "properties": {"name": {"type": "string"}, "email": {"type": "string", "format": "email"}}},
  "lines": {"type": "array", "minItems": 1, "items": {"type": "object", "required": ["sku", "qty"], "properties": {
    "sku": {"type": "string", "pattern": "^[A-Z]-[0-9]+$"}, "qty": {"type": "integer", "minimum": 1}, "price": {"type": "number"}}}}}}`

const event = `{"id": "3f2b8c1e-5d4a-4b6f-9c7d-0a1b2c3d4e5f", "at": "2030-05-06T07:08:09Z", "status": "paid",
 "note": "Leave the parcel with the neighbours at number twelve if nobody answers the door.",
 "customer": {"name": "A. Customer", "email": "customer@example.com"},
 "lines": [{"sku": "A-1", "qty": 2, "price": 19.99}, {"sku": "B-22", "qty": 1, "price": 5}, {"sku": "C-333", "qty": 12, "price": 0.35},
  {"sku": "D-4444", "qty": 3, "price": 120.5}, {"sku": "E-5", "qty": 1, "price": 7.25}]}`

// document has as many channels as operations, each with a message of its own.
func document(channels int) string {
	var text, operations, messages strings.Builder
	for i := range channels {
		fmt.Fprintf(&text, "  c%d:\n    address: topic.%[1]d\n    messages:\n      m:\n        $ref: '#/components/messages/M%[1]d'\n", i)
		fmt.Fprintf(&operations, "  o%d:\n    action: %s\n    channel:\n      $ref: '#/channels/c%[1]d'\n", i, []string{"receive", "send"}[i%2])
		fmt.Fprintf(&messages, "    M%d:\n      payload: %s\n", i, strings.ReplaceAll(eventSchema, "\n", "\n        "))
	}
	return "asyncapi: 3.0.0\nchannels:\n" + text.String() + "operations:\n" + operations.String() + "components:\n  messages:\n" + messages.String()
}

// records times checking one record of 500 bytes, in this process.
func (b *bench) records() {
	contract := asyncapi.NewContract(must(asyncapi.Load(b.file("record.yaml", document(1)), diag.ReadFile)))
	m := &wire.Message{Topic: "topic.0", Value: []byte(event)}
	ours := testing.Benchmark(func(b *testing.B) {
		for b.Loop() {
			if verdict := contract.Check(codec.Default.Record(m), asyncapi.Query{Action: asyncapi.Receive}); len(verdict.Findings) > 0 {
				check(verdict.Findings[0])
			}
		}
	})
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft7
	check(compiler.AddResource("event.json", strings.NewReader(eventSchema)))
	schema := compiler.MustCompile("event.json")
	bare := testing.Benchmark(func(b *testing.B) {
		for b.Loop() {
			var v any
			decoder := json.NewDecoder(bytes.NewReader(m.Value))
			decoder.UseNumber()
			check(decoder.Decode(&v))
			check(schema.Validate(v))
		}
	})
	b.compare("check 1,000 records of 500 bytes", time.Duration(1000*ours.NsPerOp()), "parse + jsonschema/v5", time.Duration(1000*bare.NsPerOp()), 1.2)
}
