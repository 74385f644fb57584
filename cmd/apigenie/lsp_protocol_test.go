package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"apigenie/internal/secret"
)

// The editor here declares no capabilities, and does not keep to the protocol.
func TestEditorProtocol(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	_ = ours.SetDeadline(time.Now().Add(time.Minute))
	p := &process{stdin: theirs, stdout: theirs, stderr: io.Discard, getenv: func(string) (string, bool) { return "", false }, secrets: &secret.Set{}}
	ended, answers := make(chan int, 1), bufio.NewReader(ours)
	go func() { ended <- p.execute(context.Background(), []string{"lsp"}) }()
	request := func(method, params string) string {
		return fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": %q, "params": %s}`, method, params)
	}
	const document = `{"textDocument": {"uri": "untitled:a", "text": "# @expcet 1\nGET http://a"}}`
	for _, step := range []struct{ sent, want string }{
		{request("textDocument/hover", document), `"code":-32002`},
		{request("initialize", `{"initializationOptions": {"hasControls": true, "embedded": "yes"}}`), `"code":-32602`},
		{request("initialize", `{"capabilities": {}, "initializationOptions": []}`), `"hoverProvider"`},
		{request("initialize", `{}`), `"code":-32600`},
		{`{"id": 1, "meth`, `"code":-32700`},
		{``, `"code":-32700`},
		{`{"id": 1}`, `"code":-32600`},
		{`[]`, `"code":-32600`},
		{request("unknown", `{}`) + strings.Repeat(" ", 10000), `"code":-32601`},
		// A request is never taken for a notification, nor the other way round.
		{request("$/cancelRequest", `{"id": 7}`), `"code":-32601`},
		{request("textDocument/didOpen", document), `"code":-32601`},
		{`{"jsonrpc": "2.0", "method": "shutdown"}`, ""},
		{`{"jsonrpc": "2.0", "method": "workspace/executeCommand", "params": {"command": "apigenie.reset"}}`, ""},
		{request("textDocument/hover", `{}`), `"code":-32602`},
		{request("workspace/executeCommand", `{"command": "apigenie.run"}`), `"code":-32602`},
		{request("workspace/executeCommand", `{"command": "unknown"}`), `"code":-32602`},
		{`{"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": ` + document + `}`, `directive.unknown`},
		{request("textDocument/documentSymbol", document), `"location":{"uri":"untitled:a"`},
		{request("textDocument/codeAction", document), `"result":[{"title":"Run this region","command":"apigenie.run"`},
		{request("shutdown", `null`), `"result":null`},
		{request("workspace/executeCommand", `{"command": "apigenie.reset"}`), `"code":-32600`},
		{`{"jsonrpc": "2.0", "method": "exit"}`, ""},
	} {
		if _, err := fmt.Fprintf(ours, "content-length:%d\r\nContent-Type: application/vscode-jsonrpc\r\n\r\n%s", len(step.sent), step.sent); err != nil {
			t.Fatal(err)
		}
		if step.want == "" {
			continue
		}
		var answer json.RawMessage
		if err := (jsonrpc2.VSCodeObjectCodec{}).ReadObject(answers, &answer); err != nil || !strings.Contains(string(answer), step.want) {
			t.Fatalf("%.100s got %s, %v; want %s", step.sent, answer, err, step.want)
		}
	}
	if code := <-ended; code != 0 {
		t.Errorf("the server ended with %d", code)
	}
}

func TestEditorEnding(t *testing.T) {
	const initialize, shutdown, exit = `"id": 1, "method": "initialize"`, `"id": 2, "method": "shutdown"`, `"method": "exit"`
	for _, test := range []struct {
		sent          []string
		code, answers int
	}{
		{[]string{initialize, shutdown, exit}, 0, 2},
		{[]string{initialize, exit}, 1, 1},
		{[]string{initialize}, 1, 1},
		{[]string{exit}, 1, 0},
	} {
		for range 20 { // the end of the input must not overtake an answer
			var in, out bytes.Buffer
			for _, members := range test.sent {
				message := `{"jsonrpc": "2.0", ` + members + `}`
				fmt.Fprintf(&in, "Content-Length: %d\r\n\r\n%s", len(message), message)
			}
			p := &process{stdin: &in, stdout: &out, stderr: io.Discard, getenv: func(string) (string, bool) { return "", false }, secrets: &secret.Set{}}
			if code := p.execute(t.Context(), []string{"lsp"}); code != test.code || strings.Count(out.String(), `"result"`) != test.answers {
				t.Fatalf("%s ended with %d after %s", test.sent, code, &out)
			}
		}
	}
}

func TestEditorGetsOnlyWhatItUnderstands(t *testing.T) {
	const text = "@‸link = ![a](http://a) ```\n# @expcet 1\nKAFKA a\ntopic: nowhere\n?? body a "
	for _, test := range []struct {
		capabilities object
		want         []string
	}{
		{object{"codeAction": object{"codeActionLiteralSupport": object{}}}, []string{`"language":"text"`, "!```", `!"kind":24`, "!isPreferred", "!relatedInformation"}},
		{object{"hover": object{"contentFormat": []string{"markdown"}}}, []string{`"kind":"markdown"`, "``````text\\nlink = "}},
		{object{
			"hover": object{"contentFormat": []string{"markdown", "plaintext"}}, "completion": object{"completionItemKind": object{"valueSet": []int{1}}},
			"codeAction": object{"codeActionLiteralSupport": object{}, "isPreferredSupport": true}, "publishDiagnostics": object{"relatedInformation": true},
		}, []string{`"kind":"plaintext"`, `"kind":24`, "isPreferred", "relatedInformation"}},
	} {
		c := startEditorWith(t, object{"capabilities": object{"textDocument": test.capabilities}}, "apigenie.yaml", "version: 7")
		var hover, items, actions, published json.RawMessage
		params := c.open("a.http", text)
		c.await("textDocument/publishDiagnostics", &published, func() bool { return true })
		c.call("textDocument/hover", params, &hover)
		params["position"], params["range"] = endOf(text), lspRange{End: endOf(text)}
		c.call("textDocument/completion", params, &items)
		c.call("textDocument/codeAction", params, &actions)
		c.expect(fmt.Sprintf("%s %s %s %s", hover, items, actions, published), test.want...)
	}
}

func TestEditorCancelsARunBeforeItsTurn(t *testing.T) {
	c := startEditor(t, object{"embedded": true, "showsResults": true})
	const text = "### sent\nKAFKA a\ntopic: t\n\nhello\n### uses\nKAFKA a\ntopic: t\n\n{{sent.sent[0].value}}\n"
	c.run("a.http", text, "2 passed")
	c.open("slow.http", "# @sleep 10m\nKAFKA a\ntopic: t\n\nhello\n")
	start := func(name string) jsonrpc2.Waiter {
		command := lspCommand{Command: "apigenie.run", Arguments: []any{object{"uri": c.uri(name)}}}
		call, err := c.conn.DispatchCall(t.Context(), "workspace/executeCommand", command, jsonrpc2.PickID(jsonrpc2.ID{Str: name, IsString: true}))
		c.check(err)
		return call
	}
	var progress struct {
		Token string
		Value struct{ Kind string }
	}
	c.await("$/progress", &progress, func() bool { return progress.Value.Kind == "end" })
	tokens := map[string]bool{}
	for range 2 {
		slow, queued := start("slow.http"), start("a.http")
		c.await("$/progress", &progress, func() bool { return progress.Value.Kind == "begin" })
		tokens[progress.Token] = true
		c.notify("$/cancelRequest", object{"id": "a.http"})
		limited, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		if failure, _ := errors.AsType[*jsonrpc2.Error](queued.Wait(limited, nil)); failure == nil || failure.Code != -32800 {
			t.Errorf("the queued run was answered with %v", failure)
		}
		cancel()
		c.notify("$/cancelRequest", object{"id": "slow.http"})
		c.check(slow.Wait(t.Context(), nil))
	}
	if len(tokens) != 2 {
		t.Errorf("a progress token was used again: %v", tokens)
	}
	c.run("a.http", at(text, "### uses"), "1 passed") // the responses are still there
}

func TestEditorKnowsADocumentByAnySpelling(t *testing.T) {
	c := startEditor(t, nil)
	const name = "é+a@b #%.http"
	c.open(name, "GET http://a/{{x}}")
	c.diagnostics(name, "variable.undefined")
	respelled := strings.NewReplacer("+", "%2B", "@", "%40", "%C3%A9", "%c3%a9").Replace(c.uri(name))
	c.notify("textDocument/didChange", object{"textDocument": object{"uri": respelled, "version": 9}, "contentChanges": []object{{"text": "GET http://a"}}})
	var published struct {
		URI         string
		Version     int
		Diagnostics []lspDiagnostic
	}
	c.await("textDocument/publishDiagnostics", &published, func() bool {
		return published.URI == c.uri(name) && published.Version == 9 && len(published.Diagnostics) == 0
	})
}

func TestEditorKeepsToTheDocumentsLines(t *testing.T) {
	c := startWithContracts(t)
	var actions []struct {
		Edit struct{ Changes map[string][]lspEdit }
	}
	c.call("textDocument/codeAction", c.open("a.http", "###\r\nGET http://a/{{‸nothing}}\r\n"), &actions)
	c.expect(actions[0].Edit.Changes[c.uri("a.http")][0].NewText, "@nothing = \r\n")

	var items []struct{ TextEdit lspEdit }
	c.call("textDocument/completion", c.open("a.http", toOrders+"\n{\"s‸\\\n\"\n"), &items)
	if r := items[0].TextEdit.Range; r.Start.Line != r.End.Line {
		t.Errorf("a completion replaces more than one line: %v", r)
	}
}

func TestEditorRenewsItsLensesWhenTheProjectChanges(t *testing.T) {
	c := startEditor(t, nil, "apigenie.yaml", "version: 1\nenv: dev", "http-client.env.json", `{"dev": {}, "live": {}}`)
	document := c.open("a.http", "GET http://a")
	c.diagnostics("a.http")
	c.save("apigenie.yaml", "version: 1\nenv: live")
	c.await("workspace/codeLens/refresh", nil, nil)
	var lenses []struct{ Command lspCommand }
	c.call("textDocument/codeLens", document, &lenses)
	c.expect(lenses[0].Command.Title, "Run (live)")
}
