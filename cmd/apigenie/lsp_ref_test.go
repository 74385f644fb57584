package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// In each case the region first passes while one word is good, and is run again only once that word is changed.
func TestEditorRunsARefAgainWhenItsBasisChanges(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s%s%s", r.URL.RawQuery, r.Header.Get("Word"), body)
	}))
	defer echo.Close()
	const (
		post     = "### first\nPOST URL\n\n"
		isGood   = "\n?? body includes ood\n"
		produce  = "### first\nKAFKA a\ntopic: t\n"
		contract = "asyncapi: 3.0.0\ninfo: {title: a, version: '1'}\nchannels: {t: {address: t, messages: {m: {payload: PAYLOAD}}}}\n"
		asks     = "### first\n# @expect 1\nKAFKA a\ntopic: t\nsubscribe: u\n\nhello" + isGood
		answers  = "###\n# @respond\nKAFKA a\nsubscribe: t\ntopic: u\n\n"
		imports  = "import {word} from './word.js'\nrequest.variables.set('w', word)"
	)
	only := func(payload string) string { return strings.Replace(contract, "PAYLOAD", payload, 1) }
	for name, test := range map[string]struct {
		text  string
		files []string
	}{
		"body file":              {post + "< ./body.txt" + isGood, []string{"body.txt", "good"}},
		"body file read late":    {"### first\n< {% request.variables.set('f', 'body') %}\nPOST URL\n\n< ./{{f}}.txt" + isGood, []string{"body.txt", "good"}},
		"variable in a file":     {"@w = good\n" + post + "<@ ./body.txt" + isGood, []string{"body.txt", "{{w}}"}},
		"variable in a path":     {"@f = good\n" + post + "< ./{{f}}.txt" + isGood, []string{"good.txt", "ood", "bad.txt", "no"}},
		"lazy variable":          {"@w := good{{$uuid}}\n" + post + "{{w}}" + isGood, nil},
		"shadowed variable":      {"@w = good\n@v = {{w}}\n###\n@w = other\n" + post + "{{v}}" + isGood, nil},
		"dotenv":                 {post + "{{$dotenv W}}" + isGood, []string{".env", "W=good"}},
		"rows":                   {"### first\n# @data rows.csv\nGET URL?{{w}}" + isGood, []string{"rows.csv", "w\ngood"}},
		"script file":            {"### first\n< ./set.js\nGET URL?{{w}}" + isGood, []string{"set.js", "request.variables.set('w', 'good')"}},
		"shared module":          {"###\n< ./set.js\nGET URL\n### first\n< ./set.js\nGET URL?{{w}}" + isGood, []string{"set.js", imports, "word.js", "export const word = 'good'"}},
		"function of the file":   {"{{\nexports.word = () => 'good'\n}}\n" + post + "{{word()}}" + isGood, nil},
		"script for all":         {post + isGood + "###\n{{+request\nrequest.headers.Word = 'good'\n}}\nGET URL\n", nil},
		"imported script":        {"# @import common.http\n" + post + "{{w}}" + isGood, []string{"common.http", "{{\nexports.w = 'good'\n}}"}},
		"imported region's file": {"# @import common.http\n", []string{"common.http", post + "< ./body.txt" + isGood, "body.txt", "good"}},
		"its own ref":            {"### inner\nGET URL?good" + isGood + "### first\n# @ref inner\nGET URL\n", nil},
		"contract":               {"# @spec a.yaml\n" + produce + "\n\"go\\u006fd\"\n", []string{"a.yaml", only("{const: good}")}},
		"contract's reference":   {"# @spec a.yaml\n" + produce + "\n\"go\\u006fd\"\n", []string{"a.yaml", only("{$ref: b.yaml}"), "b.yaml", "const: good"}},
		"another contract":       {"# @spec good.yaml\n" + produce + "\n{}\n", []string{"good.yaml", only("{}"), "bad.yaml", only("{type: array}")}},
		"schema":                 {produce + "schema: ./a.avsc\n\n\"go\\u006fd\"\n", []string{"a.avsc", `{"type": "enum", "name": "E", "symbols": ["good"]}`}},
		"stand-in":               {answers + "good\n" + asks, nil},
		"stand-in's variable":    {"@w = good\n" + answers + "{{w}}\n" + asks, nil},
		"mock":                   {asks, []string{"apigenie.yaml", "version: 1\nembedded-mock: mock.http", "mock.http", answers + "good"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := startEditor(t, object{"showsResults": true, "embedded": true})
			write := func(word, own string) string {
				fill := strings.NewReplacer("URL", echo.URL, "good", word).Replace
				for i := 0; i < len(test.files); i += 2 {
					c.save(test.files[i], fill(test.files[i+1]))
				}
				c.save("own.txt", own)
				return "@own = " + own + "\n" + fill(test.text) + "### last\n# @ref first\n" + cursor + "POST " + echo.URL + "?{{own}}\n\n< ./own.txt\n"
			}
			c.run("a.http", write("good", "1"), "✓ first", "✓ last")
			c.run("a.http", write("good", "2"), "!first", "✓ last")
			c.run("a.http", write("bad", "2"), "!✓ first", "!✓ last")
			c.run("a.http", strings.Replace(write("good", "2"), cursor, "", 1), "✓ first")
			c.run("a.http", write("good", "3"), "!first", "✓ last")
			c.run("a.http", write("bad", "3"), "!✓ first", "!✓ last")
		})
	}
}

func TestEditorRunsARefAgainWhenAValueThatItUsedIsReplaced(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.RawQuery) }))
	defer service.Close()
	for _, test := range []struct{ source, used string }{
		{"GET URL?{{$uuid}}", "{{source}}"},
		{"GET URL?{{$uuid}}\n> {% client.global.set('g', response.body) %}", "{{g}}"},
		{"GET URL?{{$uuid}}\n{{\nexports.v = response.body\n}}", "{{v}}"},
		{"GET URL?{{$uuid}}\n> {% client.global.set('g', response.body) %}", "{{$global.g}}"},
		{"@id = {{$uuid}}\nGET URL", "{{id}}"},
	} {
		c := startEditor(t, object{"showsResults": true})
		text := strings.ReplaceAll("### source\n"+test.source+"\n### first\nGET URL?"+test.used+
			"\n### last\n# @ref first\nGET URL?"+test.used+"\n?? body == {{first}}\n", "URL", service.URL)
		for range 2 {
			c.run("a.http", at(text, "### source"), "1 passed")
			c.run("a.http", at(text, "### last"), "2 passed")
			c.run("a.http", at(text, "### last"), "1 passed, 0 failed")
		}
	}
}

func TestEditorTakesNoRunWithOtherVariablesForARef(t *testing.T) {
	c := startEditor(t, object{"showsResults": true, "embedded": true})
	const text = "@w = bad\n### first\nKAFKA a\ntopic: t\n\n{{w}}\n?? sent $[0].value == good\n### other\nrun #first (@w=good)\nKAFKA a\ntopic: t\n\n1\n" +
		"### last\n# @ref first\nKAFKA a\ntopic: t\n\n2\n"
	c.run("a.http", at(text, "### other"), "2 passed")
	c.run("a.http", at(text, "### last"), "0 passed, 1 failed")
}
