package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"apigenie/internal/brokertest"
)

const (
	toOrders = "# @property correlationId {{$uuid}}\nKAFKA kafka://localhost:9092\ntopic: shop.orders\nkey: cust-1\n"
	toCarts  = "KAFKA kafka://localhost:9092\ntopic: carts\n"
	cartSpec = `asyncapi: 3.0.0
info: {title: Carts, version: '1'}
channels:
  carts:
    address: carts
    messages:
      cart:
        payload: {$ref: '#/components/schemas/Cart'}
  avro:
    address: avro
    messages:
      paint:
        payload:
          schemaFormat: application/vnd.apache.avro;version=1.9.0
          schema: {type: record, name: Paint, fields: [{name: colour, type: {type: enum, name: Colour, symbols: [RED, BLUE]}}]}
  proto:
    address: proto
    messages:
      coat:
        payload:
          schemaFormat: application/vnd.google.protobuf;version=3
          schema: 'syntax = "proto3"; enum Size { S = 0; L = 1; } message Coat { repeated Size sizes = 1; }'
components:
  schemas:
    Cart:
      allOf:
        - type: object
          properties:
            état: {type: string, enum: [open, paid], description: Where the cart stands}
            parent: {$ref: '#/components/schemas/Cart'}
        - properties:
            items: {type: array, items: {type: object, required: [qty], properties: {qty: {type: integer}, gift-wrap: {type: boolean}}}}
`
)

func startWithContracts(t *testing.T) *editorClient {
	return startEditor(t, nil, append(shopFiles(t),
		"carts.yaml", cartSpec, "apigenie.yaml", "version: 1\nspec: [asyncapi.yaml, carts.yaml]\nenv: dev",
		"http-client.env.json", "{\"ci\": {\"host\": \"ci.test\"},\n\"dev\": {\"host\": \"dev.test\"}}",
		"http-client.private.env.json", `{"dev": {"pin": "4711-private"}}`, ".env", "A=1\nexport REGION=north\n", "common.http", "@shared = 1\n")...)
}

func TestEditorDiagnostics(t *testing.T) {
	c := startWithContracts(t)
	for _, test := range []struct{ text, code, place, fix, fixed string }{
		{toOrders + "\n{\"note\": \"😀é\", \"sku\": ‸\"wrong\"}", "message.payload.invalid", `«"sku"»`, "", ""},
		{toCarts + "\n{\"items\": [{\"qty\": 1},\n {\"qty\": ‸true}]}", "message.payload.invalid", "\n {«\"qty\"»", "", ""},
		{"KAFKA localhost\ntopic: ‸catrs\n\n{}", "channel.unknown", "«catrs»", "Change to carts", "topic: carts"},
		{"KAFKA localhost\n‸topci: carts", "header.unknown", "«topci»", "Change to topic", "topic: carts"},
		{toCarts + "‸trace: 1\n\n{}", "header.unknown", "«trace»", "Send it as a record header", "# @property trace 1"},
		{toCarts + "‸topic: b\n\n{}", "header.repeated", "«topic»: b", "Remove this line", "carts"},
		{"# ‸@expcet 1\n" + toCarts, "directive.unknown", "«@expcet 1»", "Change to @expect", "# @expect 1"},
		{"GET http://a/😀/{{‸hots}}", "variable.undefined", "😀/{{«hots»}}", "Change to host", "😀/{{host}}"},
		{"GET http://a/{{‸nothing.id}}", "variable.undefined", "«nothing.id»", "Define nothing", "@nothing = "},
		{"GET http://a/{{‸b.id}}\n### b\nGET http://a", "variable.undefined", "«b.id»", "Run b first, with @ref", "# @ref b"},
		{"GET http://a\n?? body a ‸startsWiht x", "assert.syntax", "«startsWiht»", "Change to startsWith", "a startsWith x"},
		{"GET http://a\n‸\x00", "file.encoding", "«GET http://a»", "", ""},
	} {
		for _, saved := range []string{test.text, strings.ReplaceAll(test.text, "\n", "\r\n"), "\ufeff" + test.text} {
			name := fmt.Sprint(c.version, ".http")
			at, text := c.open(name, saved), strings.Replace(saved, cursor, "", 1)
			found := c.diagnostics(name, test.code)[0]
			if test.code != "file.encoding" {
				c.expect(marked(text, found.Range), test.place)
			}
			if test.fix == "" {
				continue
			}
			var actions []struct {
				Title string
				Edit  struct{ Changes map[string][]lspEdit }
			}
			c.call("textDocument/codeAction", at, &actions)
			if actions[0].Title != test.fix {
				t.Fatalf("%s: the first fix is %s", text, actions[0].Title)
			}
			text = edited(text, actions[0].Edit.Changes[c.uri(name)]...)
			c.expect(text, test.fixed)
			c.open(name, text)
			c.diagnostics(name)
		}
	}
}

func TestEditorFollowsChanges(t *testing.T) {
	c := startWithContracts(t)
	// A mistake in one region does not hide what the contract says of another.
	c.open("a.http", "# @import common.http\r\nGET http://😀/{{shared}}{{host}}{{x}}\r\n###\r\n"+toCarts+"\n{\"état\": \"lost\"}")
	found := c.diagnostics("a.http", "variable.undefined", "message.payload.invalid")
	c.expect(found[1].RelatedInformation[0].Location.URI, "carts.yaml")
	c.change("a.http", found[0].Range, "A")
	c.diagnostics("a.http", "message.payload.invalid")

	c.save("carts.yaml", strings.Replace(cartSpec, "open, paid", "open, paid, lost", 1))
	c.diagnostics("a.http")
	c.save(".env", "")
	c.diagnostics("a.http", "variable.undefined")
	c.save(".env.dev", "A=2")
	c.diagnostics("a.http")
	c.open("common.http", "")
	c.diagnostics("a.http", "variable.undefined")
	c.notify("textDocument/didClose", object{"textDocument": object{"uri": c.uri("common.http")}})
	c.diagnostics("a.http")
	c.choose(object{"environment": "ci"})
	c.diagnostics("a.http", "variable.undefined")
	c.save("apigenie.yaml", "version: 7")
	c.expect(c.diagnostics("a.http", "project.invalid", "variable.undefined")[0].Message, "apigenie.yaml:1:10")
}

func TestEditorCompletion(t *testing.T) {
	c := startWithContracts(t)
	// The first label is picked, and gives the result. One that starts with ! must not be offered.
	for _, test := range []struct{ text, labels, result string }{
		{"KA‸", "KAFKA GET", "KAFKA"},
		{"# @ex‸\n" + toCarts, "expect respond !no-redirect !partition", "# @expect\n"},
		{"# @‸\nGET http://a", "no-redirect !expect", "# @no-redirect\n"},
		{"# @channel ‸\n" + toCarts, "shipments carts", "# @channel shipments\n"},
		{"# @message ‸\n" + toCarts, "cart Order", ""},
		{"# @property ‸\n" + toOrders, "correlationId attempt", ""},
		{"### login\nGET http://a\n### b\n# @ref ‸\nGET http://a", "login !b", ""},
		{toCarts + "ac‸", "acks subscribe !topic !Accept", "acks: "},
		{toCarts + "acks: ‸", "all 1", "acks: all"},
		{"MQTT mqtt://a\n‸", "qos !acks", ""},
		{"WS ws://a\n‸", "subprotocol Authorization", ""},
		{"# @where ‸\nSSE http://a", "body", ""},
		{"KAFKA a\nsubscribe: carts,shop.c‸on", "shop.confirmations shop.shipments !shipments", "carts,shop.confirmations"},
		{"@mine = 1\nGET http://😀/{{‸", "mine host REGION $uuid !record", "😀/{{mine}}"},
		{"GET http://a/{{ho‸}}/b", "host", "/{{host}}/b"},
		{"### order\n" + toOrders + "\n{}\n###\nGET http://a/{{order[0].‸}}", "order[0].accepted", "{{order[0].accepted}}"},
		{"# @respond\nKAFKA a\nsubscribe: shop.orders\n\n{\"sku\": \"{{record.‸", "record.value.quantity record.headers.attempt", ""},
		{"# @respond\nKAFKA a\nsubscribe: shop.orders\n\n{‸", `"accepted"`, ""},
		{toOrders + "\n{\"sku\": \"{{a}}\", ‸}", `"quantity" !"sku"`, `, "quantity": }`},
		{toOrders + "\n{\"s‸\"}", `"sku"`, `{"sku": }`},
		{toOrders + "\n{\"s‸, \"quantity\": 1}", `"sku"`, `{"sku": , "quantity": 1}`},
		{toCarts + "\n{\"parent\": {\"état\": \"‸\"}}", `"open" "paid"`, `"état": "open"}}`},
		{toCarts + "\n{}\n===\n{\"items\": [{\"qty\": 1},\n # a } comment\n {‸", `"qty" "gift-wrap" !"items"`, ""},
		{"KAFKA a\ntopic: avro\n\n{‸", `"colour"`, ""},
		{"KAFKA a\ntopic: avro\n\n{\"colour\": ‸", `"RED" "BLUE"`, ""},
		{"KAFKA a\ntopic: proto\n\n{\"sizes\": [‸", `"S" "L"`, ""},
		{"GET http://a\n?? ‸", "status !records", ""},
		{toOrders + "\n{}\n?? body $[1].a‸", "$[1].accepted count", "?? body $[1].accepted"},
		{toOrders + "\n{}\n?? sent ‸", "$[0].value.quantity $[0].key", ""},
		{toCarts + "?? body ‸", "$[0].items[0]['gift-wrap'] $[0].parent.état", ""},
		{toCarts + "?? body $[0].état ‸", "== startsWith", ""},
		{toCarts + "?? body $[0].état == ‸", `"paid" !==`, ""},
		{"# @where body ‸\n" + toCarts, "items[0].qty", ""},
		{"# @where body état != ‸\n" + toCarts, `"open"`, ""},
	} {
		var items []struct {
			Label    string
			TextEdit lspEdit
		}
		c.call("textDocument/completion", c.open("a.http", test.text), &items)
		edits := map[string]lspEdit{}
		for _, item := range items {
			edits[item.Label] = item.TextEdit
		}
		labels := strings.Fields(test.labels)
		for _, label := range labels {
			bare, absent := strings.CutPrefix(label, "!")
			if _, offered := edits[bare]; offered == absent {
				t.Errorf("%s\nwant %s, got %v", test.text, label, items)
			}
		}
		c.expect(edited(strings.Replace(test.text, cursor, "", 1), edits[labels[0]]), test.result)
	}
}

func TestEditorHoverAndDefinition(t *testing.T) {
	c := startWithContracts(t)
	for _, test := range []struct{ text, hover, defined string }{
		{"@a = 1\n###\n@a = {{host}}/2\nGET http://{{‸a}}", "a = dev.test/2", "a.http:3"},
		{"GET http://{{ho‸st}}", "host = dev.test", "http-client.env.json:2"},
		{"GET http://a/{{‸REGION}}", "REGION = north", ".env:2"},
		{"# @import common.http\nGET http://a/{{‸shared}}", "shared = 1", "common.http:1"},
		{"# @import ‸common.http", "", "common.http:1"},
		{"GET http://a/{{‸pin}}", "pin = [redacted]", "http-client.private.env.json:1"},
		{"@‸url = http://a/{{pin}}", "url = http://a/[redacted]", "a.http:1"},
		{"@password = abc\nGET http://a/{{‸password}}", "password = [redacted]", "a.http:1"},
		{"@id = {{$uuid}}\nGET http://a/{{‸id}}", "id gets its value when it runs", "a.http:1"},
		{"GET http://a/{{$random‸Int 1 2}}", "{{$randomInt 10 5000}}", ""},
		{"### get user\nGET http://a\n###\nGET http://a/{{get‸User.id}}", "GET http://a", "a.http:2"},
		{"# @ref ‸login\nGET http://a\n###\n# @name login\nPOST http://b", "POST http://b", "a.http:5"},
		{"# @‸expect 1\n" + toCarts, "Finish when this many", ""},
		{toCarts + "a‸cks: 1", "One of all, 1, 0", ""},
		{"KAFKA a\nsubscribe: carts,shop.‸orders?", "The application receives Order", "asyncapi.yaml:13"},
		{"# @channel ‸shipments\nKAFKA a", "on shop.shipments, with 3 partitions", "asyncapi.yaml:29"},
		{toCarts + "\n{\"ét‸at\": 1}", "état: string\nWhere the cart stands\nOne of \"open\",\"paid\"", "carts.yaml:29"},
		{toCarts + "?? body $[0].items[*].‸qty exists", "qty: integer, required", "carts.yaml:32"},
	} {
		var hover struct{ Contents struct{ Value string } }
		var defined struct {
			URI   string
			Range lspRange
		}
		at := c.open("a.http", test.text)
		c.call("textDocument/hover", at, &hover)
		c.call("textDocument/definition", at, &defined)
		c.expect(hover.Contents.Value, test.hover, "!4711")
		if got := fmt.Sprintf("%s:%d", filepath.Base(defined.URI), defined.Range.Start.Line+1); got != test.defined && defined.URI+test.defined != "" {
			t.Errorf("%s\nis defined at %s, want %s", test.text, got, test.defined)
		}
	}
}

func TestEditorOutline(t *testing.T) {
	c := startEditor(t, nil)
	at := c.open("a.http", "@a = 1\n\n### first\nPOST http://a\n\n{\n}\n\n###\n# @respond\n"+toCarts+"###\nGET http://b\n")
	var symbols []struct{ Name string }
	var folds []struct{ StartLine, EndLine int }
	var lenses []struct {
		Range   lspRange
		Command struct{ Title string }
	}
	c.call("textDocument/documentSymbol", at, &symbols)
	c.call("textDocument/foldingRange", at, &folds)
	c.choose(object{"embedded": true})
	c.call("textDocument/codeLens", at, &lenses)
	c.expect(fmt.Sprint(symbols, folds, lenses), "[{a} {first} {KAFKA kafka://localhost:9092} {GET http://b}]", "[{2 6} {5 6} {8 11} {12 13}]",
		"[{{{0 0} {0 0}} {Run file (embedded broker)}} {{{3 0} {3 0}} {Run (embedded broker)}} {{{13 0} {13 0}} {Run (embedded broker)}}]")
}

// askEverything makes each request about a place. An internal error fails it.
func (c *editorClient) askEverything(name string, at lspPosition) {
	params := object{"textDocument": object{"uri": c.uri(name)}, "position": at, "range": lspRange{at, at}}
	for _, method := range []string{"completion", "hover", "definition", "codeAction", "documentSymbol", "foldingRange", "codeLens"} {
		c.call("textDocument/"+method, params, nil)
	}
}

// TestEditorTakesEveryPrefix types each example, and then puts the cursor everywhere in it.
func TestEditorTakesEveryPrefix(t *testing.T) {
	if brokertest.IsReal() || brokertest.IsOld() {
		t.Skip("it uses no broker, and runs with the embedded one's tests")
	}
	examples, _ := filepath.Glob(projectRoot + "/examples/*/*.http")
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		c, name, text := startEditor(t, nil), filepath.Base(example), read(t, example)
		c.check(os.CopyFS(c.dir, os.DirFS(filepath.Dir(example))))
		c.open(name, "")
		for i, r := range text {
			c.change(name, lspRange{endOf(text[:i]), endOf(text[:i])}, string(r))
			c.askEverything(name, endOf(text[:i]+string(r)))
		}
		for i := range text {
			params := object{"textDocument": object{"uri": c.uri(name)}, "position": endOf(text[:i])}
			c.call("textDocument/completion", params, nil)
			c.call("textDocument/hover", params, nil)
		}
		c.askEverything(name, lspPosition{-1, -1})
		c.askEverything(name, lspPosition{1 << 30, 1 << 30})
	}
}

func TestEditorRunsNothingOnOpening(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer service.Close()
	text := "{{\nwhile (true) {}\n}}\n@a = {{(() => { while (true) {} })()}}\n@t = {{$auth.token(\"x\")}}\n### a\nGET " + service.URL + "/{{a}}{{t}}\n>> out.txt\n" +
		"###\n# @ref a\nKAFKA " + service.Listener.Addr().String() + "\ntopic: t\nschema: t-value\nregistry: " + service.URL + "\n\n{}\n" +
		"###\nPOST http://a\n\n< " + os.DevNull + "\n"
	c := startEditor(t, object{"embedded": true},
		"apigenie.yaml", "version: 1\nspec: spec.yaml\nembedded-mock: mock.http\nenv: dev", "mock.http", text,
		"http-client.env.json", `{"dev": {"Security": {"Auth": {"x": {"Type": "OAuth2", "Grant Type": "Client Credentials", "Client ID": "a", "Token URL": "`+service.URL+`"}}}}}`,
		"spec.yaml", "asyncapi: 3.0.0\nchannels: {t: {address: t, messages: {m: {payload: {$ref: '"+service.URL+"/schema.json'}}}}}")
	c.open("a.http", text)
	for i := range text {
		c.askEverything("a.http", endOf(text[:i]))
	}
	var published struct{ Diagnostics []lspDiagnostic }
	c.await("textDocument/publishDiagnostics", &published, func() bool { return true })
	if !slices.ContainsFunc(published.Diagnostics, func(d lspDiagnostic) bool { return strings.Contains(d.Message, "not a regular file") }) {
		t.Errorf("a device was read: %v", published)
	}
}

func TestEditorFollowsALongFile(t *testing.T) {
	c := startWithContracts(t)
	text := "@unused = {{nowhere}}\n### first\nGET http://a\n###\n" + toCarts + "\n{\"id\": \"{{first.id}}\", \"état\": \"open\"}\n" +
		strings.Repeat("###\n"+toCarts+"\n{}\n", 400) + "###\nGET http://a/{{x}}\n"
	c.open("a.http", text)
	last := c.diagnostics("a.http", "variable.undefined")[0].Range.Start.Line
	c.change("a.http", lspRange{lspPosition{6, 0}, lspPosition{6, 0}}, "acks: 7\nkey: {{unused}}\n")
	// The region's own mistake comes first, and what it causes elsewhere follows.
	for _, codes := range [][]string{{"header.value.invalid", "variable.undefined"}, {"variable.undefined", "header.value.invalid", "variable.undefined"}} {
		if found := c.diagnostics("a.http", codes...); found[len(found)-1].Range.Start.Line != last+2 {
			t.Errorf("the last mistake did not move with its line: %v", found)
		}
	}
	c.change("a.http", lspRange{lspPosition{6, 0}, lspPosition{8, 0}}, "")
	c.diagnostics("a.http", "variable.undefined")

	// So it is with a title: its own region is sound, and the one that used the name is not.
	c.save("b.http", text)
	c.call("apigenie/regions", object{"textDocument": object{"uri": c.uri("b.http")}}, nil) // as a list of tests does before it is opened
	c.open("b.http", text)
	c.diagnostics("b.http", "variable.undefined")
	c.change("b.http", lspRange{lspPosition{1, 4}, lspPosition{1, 5}}, "w")
	c.diagnostics("b.http", "variable.undefined")
	c.diagnostics("b.http", "variable.undefined", "variable.undefined")
}
