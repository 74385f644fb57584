package main

import (
	"fmt"
	"net/http/httptest"

	"apigenie/internal/registry/registrytest"
)

const (
	orderAvro = `{"type": "record", "name": "Order", "fields": [{"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "Line",
  "fields": [{"name": "sku", "type": "string"}, {"name": "qty", "type": ["null", "int"]}, {"name": "price", "type": "double"}]}}}]}`
	orderProto = `syntax = "proto3"; message Order { repeated Line lines = 1; } message Line { string sku = 1; int32 qty = 2; double price = 3; }`
)

// order is JSON with about 50 bytes in each of its lines, the last of which is for Z-9.
func order(lines int) string {
	return `{"lines": [` + numbered(lines-1, `{"sku": "Ä-%[1]d", "qty": 3, "price": %[1]d.25}, `) + `{"sku": "Z-9", "qty": 1, "price": 5}]}`
}

// payloads times one large record there and back in each format, and one large response.
func (b *bench) payloads() {
	const lines = 15_000
	in, out := b.prefix+"payloads.in", b.prefix+"payloads.out"
	defer b.topics(in, out)()
	defer b.respond(in, out)()
	registry := must(registrytest.Start(registrytest.Config{}))
	defer registry.Close()
	body := b.file("order.json", order(lines))
	ours := func(schema, text string) []string {
		headers := ""
		if text != "" {
			headers = fmt.Sprintf("registry: %s\nschema: %s\nregister: true\n", registry.URL(), b.file(schema, text))
		}
		region := fmt.Sprintf("# @expect 1\nKAFKA %s\ntopic: %s\nsubscribe: %s\n%s\n< %s\n\n?? body $[0].lines[%d].sku == Z-9\n", b.broker, in, out, headers, body, lines-1)
		return []string{b.apigenie, "run", b.file(schema+".http", region)}
	}
	kcat := fmt.Sprintf(`offset=$(kcat -b %[1]s -Q -t %[3]s:0:-1) && kcat -b %[1]s -P -t %[2]s %[4]s &&
kcat -b %[1]s -C -t %[3]s -p 0 -o "${offset##* }" -c 1 -q | jq -e '.lines[%[5]d].sku == "Z-9"'`, b.broker, in, out, body, lines-1)
	times := medians(15, ours("plain", ""), []string{"sh", "-c", kcat}, ours("order.avsc", orderAvro), ours("order.proto", orderProto))
	b.compare("1 request-reply of 750 KB", times[0], "kcat | jq", times[1], 0)
	b.compare("in Avro", times[2], "JSON", times[0], 0)
	b.compare("in Protobuf", times[3], "JSON", times[0], 0)
	b.largeResponse()
}

func (b *bench) largeResponse() {
	const lines = 100_000
	server := httptest.NewServer(answering(order(lines)))
	defer server.Close()
	ours := b.file("large.http", fmt.Sprintf("GET %s\n\n?? body lines[%d].sku == Z-9\n", server.URL, lines-1))
	hurl := b.file("large.hurl", fmt.Sprintf("GET %s\nHTTP 200\n[Asserts]\njsonpath \"$.lines[%d].sku\" == \"Z-9\"\n", server.URL, lines-1))
	times := medians(9, []string{b.apigenie, "run", ours}, []string{"hurl", "--no-output", hurl}, b.httpyac(ours))
	b.compare("1 HTTP response of 5 MB", times[0], "Hurl", times[1], 0)
	b.compare("1 HTTP response of 5 MB", times[0], "httpyac", times[2], 0)

	summed := b.file("summed.http", fmt.Sprintf(`GET %s

{{
  let total = 0;
  for (const line of response.parsedBody.lines) if (line.qty > 1) total = total + line.qty * line.price;
  test('total', () => require('assert').ok(total > 0));
}}
`, server.URL))
	times = medians(5, []string{b.apigenie, "run", summed}, b.httpyac(summed))
	b.compare("A script that adds up its 100,000 lines", times[0], "httpyac", times[1], 0)
}
