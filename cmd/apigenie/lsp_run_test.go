package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/brokertest"
	"apigenie/kafka/kafkatest"
)

// at puts the cursor before a piece of a text.
func at(text, piece string) string { return strings.Replace(text, piece, cursor+piece, 1) }

func TestEditorStepsThroughTheShop(t *testing.T) {
	c := startEditor(t, object{"embedded": true, "showsResults": true}, shopFiles(t)...)
	shop := strings.Replace(read(t, projectRoot+"/examples/shop/shop.http"), "# @channel", "# @timeout 300\n# @channel", 1)
	c.run("shop.http", shop, "2 passed, 0 failed")

	// By itself, a region that reads takes nothing from before.
	c.run("shop.http", at(shop, "It is then"), "0 passed, 1 failed")
	c.run("shop.http", at(shop, "An order"), "1 passed", `"accepted":true`)
	for range 2 {
		c.run("shop.http", at(shop, "It is then"), "1 passed", `"sku":"A-1"`, "reads from just before An order is confirmed ran")
	}
	// The text is not saved, a mistake elsewhere does not matter, and the first order's shipment no longer counts.
	shop = strings.Replace(shop, "A-1", "B-2", 1) + "###\nKAFKA\n"
	c.run("shop.http", at(shop, "An order"), "1 passed")
	c.run("shop.http", at(shop, "It is then"), "1 passed", `"sku":"B-2"`, "!A-1")
	c.run("shop.http", shop, "KAFKA needs an address", "0 passed", "!✓")
}

func TestEditorKeepsWhatRegionsLeave(t *testing.T) {
	var connections, logins atomic.Int32
	service := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			http.SetCookie(w, &http.Cookie{Name: "visit", Value: "1"})
			logins.Add(1)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"n": %d, "path": %q, "cookies": %d, "token": "t0ken-of-login"}`, logins.Load(), r.URL.Path, len(r.Cookies()))
	}))
	service.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	service.Start()
	defer service.Close()
	c := startEditor(t, object{"showsResults": true, "prompts": true}, "http-client.env.json", `{"other": {}}`)
	text := strings.ReplaceAll(`@id = {{$uuid}}
### login
GET URL/login
> {% client.global.set("left", "global") %}
### make
GET URL/{{id}}
### use
GET URL/{{login.n}}/{{left}}
Authorization: Bearer {{login.token}}
### same
GET URL/{{id}}
?? body path == {{make.path}}
### referring
# @ref login
# @prompt word
GET URL/{{word}}
`, "URL", service.URL)
	c.run("a.http", at(text, "### use"), "login has no response yet", "0 passed")
	first := c.run("a.http", at(text, "### login"), "1 passed")
	c.expect(first.Text+first.HTML, "!t0ken")
	c.run("a.http", at(text, "### make"), "1 passed")
	c.run("a.http", at(text, "### use"), `"/1/global"`, `"cookies":1`, "!t0ken")
	c.run("a.http", at(text, "### same"), "1 passed")
	c.run("a.http", at(text, "### same"), "1 passed")
	c.run("a.http", at(text, "### referring"), "1 passed", `"n":1`, "/typed-answer")
	c.open("b.http", "GET "+service.URL+"/{{left}}")
	c.diagnostics("b.http")
	c.run("b.http", "GET "+service.URL+"/{{left}}", `"/global"`)
	// A region that has been edited has not run.
	c.run("a.http", at(strings.Replace(text, "/login", "/login?again", 1), "### referring"), "2 passed", `"n":2`)
	if connections.Load() != 1 {
		t.Errorf("%d connections", connections.Load())
	}

	c.choose(object{"environment": "other"})
	c.run("a.http", at(text, "### use"), "login has no response yet")
	c.run("a.http", at(text, "### make"), `"cookies":0`)
	c.call("workspace/executeCommand", lspCommand{Command: "apigenie.reset"}, nil)
	c.run("a.http", at(text, "### same"), "make has no response yet")
}

func TestEditorReadsFromAnEarlierRun(t *testing.T) {
	broker := brokertest.Start(t)
	c := startEditor(t, object{"showsResults": true})
	text := fmt.Sprintf("### send\nKAFKA %s\ntopic: %st\n\n<img src=x> 9007199254740993\n### read\n# @from send\n# @expect 1\nKAFKA %[1]s\ntopic: %[2]st\n", broker.Plain, broker.Prefix)
	c.run("a.http", at(text, "### read"), "@from cannot start")
	for offset := range 2 {
		c.run("a.http", at(text, "### send"), "1 passed")
		outcome := c.run("a.http", at(text, "### read"), "1 passed", fmt.Sprint("[0]@", offset), "got 1")
		c.expect(outcome.HTML, "&lt;img src=x&gt; 9007199254740993", "!<img")
	}
}

func TestEditorLensesProgressAndCancelling(t *testing.T) {
	c := startEditor(t, object{"embedded": true})
	document := c.open("a.http", "# @timeout 10m\n# @expect 1\nKAFKA a\ntopic: quiet?\n###\n# @name other\nKAFKA a\ntopic: t\n\nhello\n")
	c.change("a.http", lspRange{lspPosition{3, 0}, lspPosition{3, 13}}, "subscribe: quiet?")
	var lenses []struct{ Command lspCommand }
	c.call("textDocument/codeLens", document, &lenses)
	var progress struct {
		Token string
		Value struct{ Kind, Message string }
	}
	for i, cancel := range []func(){
		func() { c.notify("window/workDoneProgress/cancel", object{"token": progress.Token}) },
		func() { c.notify("$/cancelRequest", object{"id": "run1"}) },
	} {
		call, err := c.conn.DispatchCall(t.Context(), "workspace/executeCommand", lenses[1].Command, jsonrpc2.PickID(jsonrpc2.ID{Str: fmt.Sprint("run", i), IsString: true}))
		c.check(err)
		c.await("$/progress", &progress, func() bool { return progress.Value.Kind == "report" })
		c.expect(progress.Value.Message, "line 3")
		c.askEverything("a.http", lspPosition{})
		cancel()
		var outcome lspOutcome
		c.check(call.Wait(t.Context(), &outcome))
		c.expect(outcome.Text, "interrupted", "0 passed")
	}

	// An editor that has no panel is shown a file.
	c.call("workspace/executeCommand", lenses[2].Command, nil)
	var shown struct{ URI string }
	c.await("window/showDocument", &shown, func() bool {
		parsed, _ := url.Parse(shown.URI)
		return strings.Contains(read(t, parsed.Path), "hello")
	})

	c.change("a.http", lspRange{}, "\n\n\n\n")
	if err := c.conn.Call(t.Context(), "workspace/executeCommand", lenses[2].Command, nil); err == nil || !strings.Contains(err.Error(), "has moved") {
		t.Errorf("an old lens ran another region: %v", err)
	}
}

func TestEditorRefusesARunThatSkipsEverything(t *testing.T) {
	c := startEditor(t, object{"showsResults": true, "embedded": true})
	const text = "# @disabled 1 < 2\nKAFKA a\ntopic: t\n\nhello\n"
	for _, text := range []string{text, at(text, "KAFKA")} {
		if outcome := c.run("a.http", text, allSkipped().Message); outcome.Report.Summary.Errors != 1 {
			t.Errorf("no error in:\n%s", outcome.Text)
		}
	}
}

func TestEditorRunsARefAgainWhenItsVariablesChange(t *testing.T) {
	c := startEditor(t, object{"showsResults": true, "embedded": true}, ".env", "ENDING=od")
	const text = "@other = 1\n@start = go\n@whole = {{start}}{{ENDING}}\n### first\nKAFKA a\ntopic: t\n\n{{whole}}\n?? sent $[0].value == good\n" +
		"###\n# @ref first\n" + cursor + "KAFKA a\ntopic: u\n\nhello\n"
	c.run("a.http", text, "2 passed")
	c.run("a.http", strings.Replace(text, "= 1", "= 2", 1), "1 passed, 0 failed")
	c.run("a.http", strings.Replace(text, "= go", "= fo", 1), "0 passed, 1 failed")
	c.run("a.http", text, "2 passed")
	c.save(".env", "ENDING=ne")
	c.run("a.http", text, "0 passed, 1 failed")
}

func TestEditorMasksADisabledRegionsCredential(t *testing.T) {
	c := startEditor(t, nil)
	var hover struct{ Contents struct{ Value string } }
	c.call("textDocument/hover", c.open("a.http", "@‸mine = s3cr3t-value\n###\n# @disabled\nGET http://a\nAuthorization: Bearer {{mine}}\n"), &hover)
	c.expect(hover.Contents.Value, "mine = [redacted]")
}

// Each connection to a broker that has users begins with a handshake.
func TestEditorReusesKafkaConnections(t *testing.T) {
	cluster := brokertest.Embedded(t, kafkatest.Options{Users: []kafkatest.User{brokertest.Admin}})
	var connections atomic.Int32
	cluster.Intercept(kmsg.SASLHandshake, func(kmsg.Request) kmsg.Response {
		connections.Add(1)
		return nil
	})
	c := startEditor(t, object{"showsResults": true})
	head := fmt.Sprintf("‸KAFKA %s\ntopic: t\nusername: %s\npassword: %s\n", cluster.Addr(), brokertest.Admin.Name, brokertest.Admin.Password)
	text := head + "\nhello\n"
	sendAndRead := func() {
		c.run("a.http", text, "1 passed")
		c.run("b.http", "# @from earliest\n# @expect 1\n"+head, "1 passed")
	}
	sendAndRead()
	first := connections.Load()
	for range 3 {
		sendAndRead()
	}
	if all := connections.Load(); first == 0 || all != first {
		t.Errorf("%d connections after one run, and %d after four", first, all)
	}
	c.call("workspace/executeCommand", lspCommand{Command: "apigenie.reset"}, nil)
	if c.run("a.http", text, "1 passed"); connections.Load() == first {
		t.Error("forgetting kept the connections")
	}
}
