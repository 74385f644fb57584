package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
)

// web starts a server that answers every request with the same small JSON.
func web() *httptest.Server {
	// The peers must not call home.
	check(os.Setenv("K6_NO_USAGE_REPORT", "true"))
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"id": 7, "sku": "A-1", "tags": ["new", "small"]}`)
	}))
}

const (
	httpRegion = "###\nGET %s/items/%d\n\n?? status == 200\n?? body sku == A-1\n\n"
	hurlEntry  = "GET %s/items/%d\nHTTP 200\n[Asserts]\njsonpath \"$.sku\" == \"A-1\"\n\n"
	k6Script   = `import http from 'k6/http';
import { check } from 'k6';
export const options = {%s, thresholds: {checks: ['rate==1']}};
export default function () {
  check(http.get('%s/items/7'), {status: r => r.status === 200, sku: r => r.json('sku') === 'A-1'});
}
`
	scriptedRegion = "###\nGET %s/items/%d\n\n{{\n  test('status', () => require('assert').equal(response.statusCode, 200));\n  test('sku', () => require('assert').equal(response.parsedBody.sku, 'A-1'));\n}}\n\n"
)

// requests times files of requests with two assertions each.
func (b *bench) requests() {
	server := web()
	defer server.Close()
	file := func(name, entry string, count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, entry, server.URL, i)
		}
		return b.file(fmt.Sprintf("%d.%s", count, name), text.String())
	}
	for _, count := range []int{1, 200} {
		ours, k6 := file("http", httpRegion, count), b.file(fmt.Sprintf("%d.js", count), fmt.Sprintf(k6Script, fmt.Sprintf("iterations: %d", count), server.URL))
		times := medians(12, []string{b.apigenie, "run", ours}, []string{"env", "-C", b.dir, "httpyac", "send", "--all", "-o", "none", ours},
			[]string{"k6", "run", "-q", "--address", "", k6}, []string{"hurl", "--no-output", file("hurl", hurlEntry, count)})
		for i, peer := range []string{"httpyac", "k6", "Hurl"} {
			limit := map[int][]float64{1: {0, 0, 0}, 200: {0.0333, 0.5, 0.5}}[count][i]
			b.compare(fmt.Sprintf("%d HTTP, two assertions each", count), times[0], peer, times[i+1], limit)
		}
	}
	scripted := file("scripted.http", scriptedRegion, 200)
	times := medians(4, []string{b.apigenie, "run", scripted}, []string{"env", "-C", b.dir, "httpyac", "send", "--all", "-o", "none", scripted})
	b.compare("200 HTTP, two tests in a script each", times[0], "httpyac", times[1], 0)
}
