package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// web starts a server that answers every request with the same small JSON.
func web() *httptest.Server {
	return httptest.NewServer(answering(smallItem))
}

const smallItem = `{"id": 7, "sku": "A-1", "tags": ["new", "small"]}`

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	}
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

func entries(count int, entry string, server *httptest.Server) string {
	return numbered(count, strings.Replace(entry, "%s", server.URL, 1))
}

func (b *bench) httpyac(file string) []string {
	return []string{"env", "-C", b.dir, "httpyac", "send", "--all", "--bail", "-o", "none", file}
}

// requests times files of requests with two assertions each.
func (b *bench) requests() {
	server := web()
	defer server.Close()
	file := func(name, entry string, count int) string {
		return b.file(fmt.Sprintf("%d.%s", count, name), entries(count, entry, server))
	}
	bare := b.build("./bench/bare/nethttp")
	for _, count := range []int{1, 200} {
		ours, k6 := file("http", httpRegion, count), b.file(fmt.Sprintf("%d.js", count), fmt.Sprintf(k6Script, fmt.Sprintf("iterations: %d", count), server.URL))
		times := medians(12, []string{b.apigenie, "run", ours}, b.httpyac(ours),
			[]string{"k6", "run", "-q", "--address", "", k6}, []string{"hurl", "--no-output", file("hurl", hurlEntry, count)},
			[]string{bare, server.URL, fmt.Sprint(count)})
		for i, peer := range []string{"httpyac", "k6", "Hurl", "bare net/http"} {
			limit := map[int][]float64{1: {0, 0, 0, 0}, 200: {0.0333, 0.5, 0.5, 0}}[count][i]
			b.compare(fmt.Sprintf("%d HTTP, two assertions each", count), times[0], peer, times[i+1], limit)
		}
	}
	secure := httptest.NewTLSServer(answering(smallItem))
	defer secure.Close()
	ca := b.file("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	for _, count := range []int{1, 200} {
		times := medians(12, []string{b.apigenie, "run", "--ca-cert", ca, b.file("tls.http", entries(count, httpRegion, secure))},
			[]string{"hurl", "--no-output", "--cacert", ca, b.file("tls.hurl", entries(count, hurlEntry, secure))})
		b.compare(fmt.Sprintf("%d HTTPS, two assertions each", count), times[0], "Hurl", times[1], 0)
	}
	scripted := file("scripted.http", scriptedRegion, 200)
	times := medians(4, []string{b.apigenie, "run", scripted}, b.httpyac(scripted))
	b.compare("200 HTTP, two tests in a script each", times[0], "httpyac", times[1], 0)
}
