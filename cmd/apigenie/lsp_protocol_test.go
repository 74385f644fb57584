package main

import (
	"bufio"
	"context"
	"encoding/json"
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
		{request("initialize", `{"capabilities": {}}`), `"hoverProvider"`},
		{request("initialize", `{}`), `"code":-32600`},
		{`{"id": 1, "meth`, `"code":-32700`},
		{``, `"code":-32700`},
		{`{"id": 1}`, `"code":-32600`},
		{`[]`, `"code":-32600`},
		{request("unknown", `{}`) + strings.Repeat(" ", 10000), `"code":-32601`},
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
