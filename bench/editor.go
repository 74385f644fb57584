package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"apigenie/internal/diag"
	"apigenie/parser"
)

const editedRegion = `### Order %d
# @expect 1
# @property correlationId {{$uuid}}
KAFKA kafka://{{broker}}
topic: shop.orders
subscribe: shop.confirmations
key: cust-%[1]d

{
  "sku": "A-%[1]d",
  "quantity": 2
}

?? body $[0].accepted == true

`

type object = map[string]any

// editor times the language server from a keystroke to its diagnostics, and a region's first run beside its later ones.
func (b *bench) editor() {
	const lines, rounds = 5000, 61
	server := exec.Command(b.apigenie, "lsp")
	stream := struct {
		io.Reader
		io.WriteCloser
	}{must(server.StdoutPipe()), must(server.StdinPipe())}
	check(server.Start())
	ctx, published := context.Background(), make(chan string, 1)
	conn := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(func(_ context.Context, _ *jsonrpc2.Conn, request *jsonrpc2.Request) (any, error) {
			published <- string(*request.Params)
			return nil, nil
		}))
	defer func() {
		check(conn.Call(ctx, "shutdown", nil, nil))
		check(conn.Close())
		check(server.Wait())
	}()
	check(conn.Call(ctx, "initialize", object{"initializationOptions": object{"showsResults": true}}, nil))
	open := func(name, text string) (uri string) {
		uri = "file://" + filepath.ToSlash(filepath.Join(b.dir, name))
		check(conn.Notify(ctx, "textDocument/didOpen", object{"textDocument": object{"uri": uri, "text": text}}))
		<-published
		return uri
	}
	median := func(times []time.Duration) time.Duration { return slices.Sorted(slices.Values(times))[len(times)/2] }

	text := "@broker = localhost:9092\n# @spec " + must(filepath.Abs("examples/shop/asyncapi.yaml")) + "\n"
	for i := 0; strings.Count(text, "\n") < lines; i++ {
		text += fmt.Sprintf(editedRegion, i)
	}
	uri := open("long.http", text)
	version := 0
	// edits replaces one character again and again, so that the file is wrong and right in turn.
	edits := func(line, character int, wrong, right string) (edit, parse time.Duration) {
		var editTimes, parseTimes []time.Duration
		for round := range rounds + 1 {
			at := object{"start": object{"line": line, "character": character}, "end": object{"line": line, "character": character + 1}}
			version++
			began := time.Now()
			check(conn.Notify(ctx, "textDocument/didChange", object{
				"textDocument": object{"uri": uri, "version": version}, "contentChanges": []object{{"range": at, "text": []string{wrong, right}[round%2]}},
			}))
			got := <-published
			for !strings.Contains(got, fmt.Sprintf(`"version":%d}`, version)) { // a second look at an earlier text
				got = <-published
			}
			if strings.Contains(got, `"diagnostics":[]`) != (round%2 == 1) {
				log.Panicf("the diagnostics do not follow the edit: %s", got)
			}
			editTimes, began = append(editTimes, time.Since(began)), time.Now()
			parser.Parse(must(diag.NewSource("long.http", []byte(text))))
			parseTimes = append(parseTimes, time.Since(began))
		}
		return median(editTimes), median(parseTimes)
	}
	above, _, _ := strings.Cut(text, `"A-150"`)
	edit, parse := edits(strings.Count(above, "\n"), len(`  "sku": "`), "a", "A")
	b.compare("5,000 lines: diagnostics after an edit in a body", edit, "a bare parse", parse, 2)
	above, _, _ = strings.Cut(text, "### Order 150\n")
	edit, parse = edits(strings.Count(above, "\n")+1, len("# @"), "x", "e")
	b.compare("5,000 lines: after an edit in a directive", edit, "a bare parse", parse, 2)
	edit, parse = edits(0, len("@"), "x", "b")
	b.compare("5,000 lines: after an edit that changes every region", edit, "a bare parse", parse, 2)
	above, _, _ = strings.Cut(text, "### Order 3\n")
	short := open("short.http", above)
	for _, request := range []string{"hover", "completion"} {
		asking := func(uri string) time.Duration {
			var times []time.Duration
			for range rounds {
				var answer any
				began, inBroker := time.Now(), object{"line": 5, "character": len("KAFKA kafka://{{br")}
				if check(conn.Call(ctx, "textDocument/"+request, object{"textDocument": object{"uri": uri}, "position": inBroker}, &answer)); answer == nil {
					log.Panicf("no %s", request)
				}
				times = append(times, time.Since(began))
			}
			return median(times)
		}
		b.compare("5,000 lines: "+request, asking(uri), "50 lines", asking(short), 0)
	}

	in, out := b.prefix+"editor.in", b.prefix+"editor.out"
	defer b.topics(in, out)()
	defer b.respond(in, out)()
	uri = open("run.http", exchanges(1, b.broker, in, out, ""))
	run := func() time.Duration {
		var outcome struct{ Text string }
		began := time.Now()
		check(conn.Call(ctx, "workspace/executeCommand", object{"command": "apigenie.run", "arguments": []object{{"uri": uri, "line": 2}}}, &outcome))
		if !strings.Contains(outcome.Text, "1 passed, 0 failed") {
			log.Panic(outcome.Text)
		}
		return time.Since(began)
	}
	var first, second []time.Duration
	for range 21 {
		check(conn.Call(ctx, "workspace/executeCommand", object{"command": "apigenie.reset"}, nil))
		first, second = append(first, run()), append(second, run())
	}
	b.compare("A region's second run, on its connections", median(second), "its first", median(first), 0)
}
