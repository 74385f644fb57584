package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/sourcegraph/jsonrpc2"

	"apigenie/internal/secret"
	"apigenie/reporter"
)

// cursor marks a place in a test's text.
const cursor = "‸"

type object = map[string]any

type lspPosition struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type lspRange struct {
	Start lspPosition `json:"start"`
	End   lspPosition `json:"end"`
}

type lspEdit struct {
	Range   lspRange
	NewText string
}

type lspDiagnostic struct {
	Range              lspRange
	Code, Message      string
	RelatedInformation []struct{ Location struct{ URI string } }
}

type lspCommand struct {
	Title     string `json:"title"`
	Command   string `json:"command"`
	Arguments []any  `json:"arguments"`
}

type lspOutcome struct {
	Text, HTML string
	Report     struct{ Summary reporter.Summary }
}

// editorClient is an editor with a folder, and a server in this process.
type editorClient struct {
	*testing.T
	conn    *jsonrpc2.Conn
	dir     string
	version int

	mu    sync.Mutex
	heard []*jsonrpc2.Request
	news  chan struct{}
}

// startEditor takes the folder's files as names and texts.
func startEditor(t *testing.T, options object, files ...string) *editorClient {
	return startEditorWith(t, object{"initializationOptions": options, "capabilities": object{
		"window": object{"workDoneProgress": true, "showDocument": object{"support": true}}, "workspace": object{"codeLens": object{"refreshSupport": true}},
		"textDocument": object{
			"documentSymbol": object{"hierarchicalDocumentSymbolSupport": true}, "codeAction": object{"codeActionLiteralSupport": object{}},
			"hover": object{"contentFormat": []string{"markdown", "plaintext"}}, "publishDiagnostics": object{"relatedInformation": true},
		},
	}}, files...)
}

// startEditorWith takes all the parameters of initialize.
func startEditorWith(t *testing.T, params object, files ...string) *editorClient {
	c := &editorClient{T: t, dir: t.TempDir(), news: make(chan struct{}, 1)}
	c.save(".git", "")
	for i := 0; i < len(files); i += 2 {
		c.save(files[i], files[i+1])
	}
	ours, theirs := net.Pipe()
	var log bytes.Buffer
	p := &process{stdin: theirs, stdout: theirs, stderr: &log, getenv: func(string) (string, bool) { return "", false }, secrets: &secret.Set{}}
	ended := make(chan int)
	go func() { ended <- p.execute(context.Background(), []string{"lsp"}) }()
	c.conn = jsonrpc2.NewConn(context.Background(), jsonrpc2.NewBufferedStream(ours, jsonrpc2.VSCodeObjectCodec{}), c)
	t.Cleanup(func() {
		c.call("shutdown", nil, nil)
		c.notify("exit", nil)
		if code := <-ended; code != 0 || log.Len() > 0 {
			t.Errorf("the server ended with %d: %s", code, &log)
		}
		c.conn.Close()
	})
	c.call("initialize", params, nil)
	return c
}

func (c *editorClient) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	c.mu.Lock()
	c.heard = append(c.heard, request)
	c.mu.Unlock()
	select {
	case c.news <- struct{}{}:
	default:
	}
	if !request.Notif {
		go func() {
			_ = conn.Reply(ctx, request.ID, map[string]any{"apigenie/prompt": "typed-answer"}[request.Method])
		}()
	}
}

// await takes the server's messages up to one that fits. Without params any of that method does.
func (c *editorClient) await(method string, params any, fits func() bool) {
	c.Helper()
	for limit := time.After(20 * time.Second); ; {
		c.mu.Lock()
		for len(c.heard) > 0 {
			next := c.heard[0]
			if c.heard = c.heard[1:]; next.Method == method && (params == nil || json.Unmarshal(*next.Params, params) == nil && fits()) {
				c.mu.Unlock()
				return
			}
		}
		c.mu.Unlock()
		select {
		case <-c.news:
		case <-limit:
			c.Fatalf("no fitting %s came; the last was %+v", method, params)
		}
	}
}

func (c *editorClient) check(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c *editorClient) call(method string, params, result any) {
	c.Helper()
	c.check(c.conn.Call(context.Background(), method, params, result))
}

func (c *editorClient) notify(method string, params any) {
	c.check(c.conn.Notify(context.Background(), method, params))
}

func (c *editorClient) save(name, text string) {
	c.check(os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
}

func (c *editorClient) uri(name string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(c.dir, name)), "/")}).String()
}

func endOf(text string) lspPosition {
	return lspPosition{strings.Count(text, "\n"), len(utf16.Encode([]rune(text[strings.LastIndex(text, "\n")+1:])))}
}

// edited applies edits that are in the text's order.
func edited(text string, edits ...lspEdit) string {
	offset := func(at lspPosition) int {
		for i := range text {
			if endOf(text[:i]) == at {
				return i
			}
		}
		return len(text)
	}
	for _, edit := range slices.Backward(edits) {
		text = text[:offset(edit.Range.Start)] + edit.NewText + text[offset(edit.Range.End):]
	}
	return text
}

// marked shows a range of a text in brackets.
func marked(text string, r lspRange) string {
	return edited(text, lspEdit{lspRange{r.Start, r.Start}, "«"}, lspEdit{lspRange{r.End, r.End}, "»"})
}

// open returns the parameters of a request about the text's cursor.
func (c *editorClient) open(name, text string) object {
	before, after, _ := strings.Cut(text, cursor)
	c.version++
	c.notify("textDocument/didOpen", object{"textDocument": object{"uri": c.uri(name), "version": c.version, "text": before + after}})
	return object{"textDocument": object{"uri": c.uri(name)}, "position": endOf(before), "range": lspRange{endOf(before), endOf(before)}}
}

func (c *editorClient) change(name string, at lspRange, text string) {
	c.version++
	c.notify("textDocument/didChange", object{
		"textDocument": object{"uri": c.uri(name), "version": c.version}, "contentChanges": []object{{"range": at, "text": text}},
	})
}

// diagnostics waits for a document to have exactly these codes.
func (c *editorClient) diagnostics(name string, codes ...string) []lspDiagnostic {
	c.Helper()
	var published struct {
		URI         string
		Diagnostics []lspDiagnostic
	}
	c.await("textDocument/publishDiagnostics", &published, func() bool {
		var got []string
		for _, d := range published.Diagnostics {
			got = append(got, d.Code)
		}
		return published.URI == c.uri(name) && strings.Join(got, " ") == strings.Join(codes, " ")
	})
	return published.Diagnostics
}

// run runs the region at a text's cursor, or without one the file, and holds the console's text to some pieces. One
// that starts with ! must not be there.
func (c *editorClient) run(name, text string, pieces ...string) (outcome lspOutcome) {
	c.Helper()
	target := object{"uri": c.uri(name)}
	if at := c.open(name, text)["position"].(lspPosition); strings.Contains(text, cursor) {
		target["line"] = at.Line + 1
	}
	c.call("workspace/executeCommand", lspCommand{Command: "apigenie.run", Arguments: []any{target}}, &outcome)
	c.expect(outcome.Text, pieces...)
	return outcome
}

func (c *editorClient) expect(text string, pieces ...string) {
	c.Helper()
	for _, piece := range pieces {
		if bare, absent := strings.CutPrefix(piece, "!"); strings.Contains(text, bare) == absent {
			c.Errorf("want %q in:\n%s", piece, text)
		}
	}
}

func (c *editorClient) choose(choice object) {
	c.call("workspace/executeCommand", lspCommand{Command: "apigenie.choose", Arguments: []any{choice}}, nil)
}

// shopFiles are those of the shop example, for startEditor.
func shopFiles(t *testing.T) (files []string) {
	for _, name := range []string{"apigenie.yaml", "asyncapi.yaml", "service.http"} {
		files = append(files, name, read(t, filepath.Join(projectRoot, "examples/shop", name)))
	}
	return files
}
