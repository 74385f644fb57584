package main

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"apigenie/reporter"
)

// brokenCheck is a region's lines, and how often its service answers. In the lines, ID is the id that it answers with.
type brokenCheck struct {
	answers      int
	above, below string
	// code is that of the failure, or "" for a region that shows that the others fail for no other reason.
	code string
}

var brokenChecks = []brokenCheck{
	{2, "@expect 2", "?? body $[1].id == ID\n?? js response.body.length == 2", ""},
	{0, "@expect 0; @timeout 10", "?? body count == 0", ""},
	{1, "@match body id", "?? sent $[0].value.id == ID", ""},
	{0, "@expect 1; @timeout 10", "", "expect.timeout"},
	{1, "@expect 2; @timeout 10", "", "expect.timeout"},
	{1, "@expect exactly 2; @timeout 10", "", "expect.timeout"},
	{2, "@expect exactly 1", "", "expect.unexpected"},
	{1, "@expect 0", "", "expect.unexpected"},
	{1, "@expect 1; @where body id != ID; @timeout 10", "", "expect.timeout"},
	{1, "@expect 1; @where header typo == 1; @timeout 10", "", "expect.timeout"},
	{0, "@match body id; @timeout 10", "", "reply.missing"},
	{2, "@match body id; @expect exactly 1", "", "expect.unexpected"},
	{1, "@expect 1", "?? body $[0].id != ID", "assert.failed"},
	{1, "@expect 1", "?? body id !exists", "assert.failed"},
	{0, "@timeout 10", "?? body $[0].error !exists", "assert.failed"},
	{1, "@expect 1", "?? records count > 1", "assert.failed"},
	{1, "@expect 1", "?? header typo exists", "assert.failed"},
	{1, "@expect 1", "?? duration < 0", "assert.failed"},
	{1, "@expect 1", "?? js response.body[0].typo exists", "assert.failed"},
	{1, "@expect 1", "?? xpath //a !exists", "assert.failed"},
	{1, "@expect 1", `> {% client.test("t", () => client.assert(response.body[0].id != ID)) %}`, "assert.failed"},
	{1, "@expect 1", "{{\n  test('t', async () => { await sleep(1); require('assert').fail() });\n}}", "assert.failed"},
	{1, "@expect 1; @spec api.yaml", "", "message.payload.invalid"},
	{0, "@timeout 5; @poll 20ms", "?? body count == 1", "assert.failed"},
}

// brokenContract takes any request at the first address, and wants an id of another type at the second.
const brokenContract = `asyncapi: 3.0.0
info: {title: Service, version: "1"}
channels:
  asked: {address: "%s", messages: {Asked: {payload: {}}}}
  told: {address: "%s", messages: {Told: {payload: {properties: {id: {type: string}}}}}}
operations:
  ask: {action: receive, channel: {$ref: "#/channels/asked"}}
  tell: {action: send, channel: {$ref: "#/channels/told"}}
`

// answeringService answers so many times at /ID/N, on a WebSocket or a stream of events.
func answeringService(w http.ResponseWriter, r *http.Request) {
	var id, answers int
	_, _ = fmt.Sscanf(r.URL.Path, "/%d/%d", &id, &answers)
	answer := fmt.Sprintf(`{"id": %d}`, id)
	if r.Header.Get("Upgrade") == "" {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat("data: "+answer+"\n\n", answers))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	} else if conn, err := websocket.Accept(w, r, nil); err == nil {
		for _, _, err := conn.Read(r.Context()); err == nil; _, _, err = conn.Read(r.Context()) {
			for range answers {
				_ = conn.Write(r.Context(), websocket.MessageText, []byte(answer))
			}
		}
	}
}

func TestEachCheckFailsOnEachProtocol(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(answeringService))
	t.Cleanup(service.Close)
	const message, standIns = "\n\n{\"id\": ID}", "# @respond\nKAFKA localhost\nsubscribe: ask.1\ntopic: told\n\n{{record.value}}\n" +
		"###\n# @respond\nKAFKA localhost\nsubscribe: ask.2\ntopic: told\n\n{{record.value}}\n===\n{{record.value}}\n"
	for protocol, request := range map[string]string{
		"KAFKA": "KAFKA localhost\ntopic: ask.ANSWERS\nsubscribe: told" + message,
		"MQTT":  "MQTT " + startMQTTPeer(t, func(string) bool { return true }) + "\nversion: 3.1.1\ntopic: ask/ANSWERS\nsubscribe: told" + message,
		"WS":    "WS " + service.Listener.Addr().String() + "/ID/ANSWERS" + message,
		"SSE":   "SSE " + service.URL + "/ID/ANSWERS",
	} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			var file string
			var codes []string
			for id, check := range brokenChecks {
				if protocol == "SSE" && strings.Contains(check.above, "@match") { // it sends nothing to pair with
					continue
				}
				region := "# @where body id == ID\n# " + strings.ReplaceAll(check.above, "; ", "\n# ") + "\n" + request
				file += strings.NewReplacer("ID", strconv.Itoa(id), "ANSWERS", strconv.Itoa(check.answers)).Replace("### regionID\n" + region + "\n\n" + check.below + "\n")
				codes = append(codes, check.code)
			}
			contract := fmt.Sprintf(brokenContract, "/{id}/1", "/{id}/1")
			if asked := regexp.MustCompile(`ask.`).FindString(request); asked != "" {
				contract = fmt.Sprintf(brokenContract, asked+"1", "told")
			}
			project := projectOf(t, "a.http", file, "mock.http", standIns, "api.yaml", contract)
			expectInEachReport(t, codes, "run", project("a.http"), "--embedded", "--mock", project("mock.http"))
		})
	}
}

func TestEachCheckOfHTTPFails(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<p>down</p>", http.StatusBadGateway) }))
	defer service.Close()
	file, codes := "GET "+service.URL+"\n\n?? status == 502\n", []string{""}
	for _, test := range []string{
		"?? status == 200", "?? status != 502", "?? header etag exists", "?? header content-type !includes text", "?? duration < 0", "?? body errors !exists",
		"?? body $.errors[*] count == 0", "?? body !includes down", "?? xpath //p != down", "?? js response.statusCode < 400",
		`> {% client.test("t", () => client.assert(response.status == 200)) %}`, "{{\n  test.status(200);\n}}",
	} {
		for _, above := range []string{"", "# @poll 1ms\n"} {
			file, codes = file+"###\n"+above+"GET "+service.URL+"\n\n"+test+"\n", append(codes, "assert.failed")
		}
	}
	expectInEachReport(t, codes, "run", projectOf(t, "a.http", file)("a.http"))
}

func TestSilenceNeedsTheRegionsOwnMessageBack(t *testing.T) {
	t.Parallel()
	file := "# @expect 0\n# @timeout 10\nMQTT " + startMQTTPeer(t, func(string) bool { return true }) + "\nversion: 3.1.1\ntopic: dropped\n\nx\n"
	if code, stdout, _ := execute(t, file, "run", "-"); code != 1 || !strings.Contains(stdout, "send.uncertain: the message for dropped did not come back") {
		t.Errorf("exit %d\n%s", code, stdout)
	}
}

func TestEachThresholdFails(t *testing.T) {
	t.Parallel()
	thresholds := []string{
		"ack p50 < 0", "ack p99.9 <= 0", "ack mean < 0", "ack max < 0", "ack count == 3", "ack count > 2", "reply p99 < 9999", "e2e max < 9999",
		"duration mean < 9999", "rate >= 9999", "failed > 0", "failed >= 1%", "dropped < 0", "lag max < 1", "lag final == 0",
	}
	file := "# @load 100/s for 20ms\n# @consumer absent\n# @threshold " + strings.Join(thresholds, "\n# @threshold ") + "\nKAFKA localhost\ntopic: t\n\nx\n"
	project := projectOf(t, "a.http", file)
	for _, command := range [][]string{{"load", project("a.http"), "--embedded", "--report", "json=" + project("r.json")}, {"report", project("r.json")}} {
		code, console, stderr := execute(t, "", append(command, "--report", "junit="+project("r.xml"), "--report", "html="+project("r.html"))...)
		if code != 1 {
			t.Fatalf("exit %d\n%s%s", code, console, stderr)
		}
		for report, failures := range map[string]int{
			"the console": strings.Count(console, "✗"), "JSON": strings.Count(read(t, project("r.json")), `"passed": false`) - 1,
			"JUnit": strings.Count(read(t, project("r.xml")), "<failure"), "HTML": strings.Count(read(t, project("r.html")), `class="tag failed"`),
		} {
			if failures != len(thresholds) {
				t.Errorf("%s of %s has %d failures:\n%s", report, command[0], failures, console)
			}
		}
	}
}

// projectOf saves files, given as names and texts, and returns where a file of some name is.
func projectOf(t *testing.T, files ...string) (path func(name string) string) {
	dir := t.TempDir()
	path = func(name string) string { return filepath.Join(dir, name) }
	for pair := range slices.Chunk(files, 2) {
		if err := os.WriteFile(path(pair[0]), []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

// expectInEachReport holds a run to the code with which each of its regions fails, or to "" for one that passes.
func expectInEachReport(t *testing.T, codes []string, args ...string) {
	t.Helper()
	path := projectOf(t)
	for format := range reporter.Formats {
		args = append(args, "--report", format+"="+path(format))
	}
	code, console, stderr := execute(t, "", args...)
	var report struct {
		Regions []struct {
			Status   string
			Findings []struct{ Code string }
		}
	}
	var junit struct {
		Cases []struct {
			Failure struct {
				Type string `xml:"type,attr"`
			} `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := errors.Join(json.Unmarshal([]byte(read(t, path("json"))), &report), xml.Unmarshal([]byte(read(t, path("junit"))), &junit)); err != nil {
		t.Fatal(err)
	}
	marks := regexp.MustCompile(`(?m)^  ([✓✗!-]) `).FindAllStringSubmatch(console, -1)
	tags := regexp.MustCompile(`<summary><span class="tag (\w+)"`).FindAllStringSubmatch(read(t, path("html")), -1)
	if counts := []int{len(report.Regions), len(junit.Cases), len(marks), len(tags)}; code != 1 || slices.Min(counts) != len(codes) {
		t.Fatalf("exit %d, with %v regions for %d\n%s%s", code, counts, len(codes), console, stderr)
	}
	for i, code := range codes {
		want, inJSON := "failed "+code+" "+code+" ✗ failed", ""
		if code == "" {
			want = "passed   ✓ passed"
		}
		if findings := report.Regions[i].Findings; len(findings) > 0 {
			inJSON = findings[0].Code
		}
		if got := strings.Join([]string{report.Regions[i].Status, inJSON, junit.Cases[i].Failure.Type, marks[i][1], tags[i][1]}, " "); got != want {
			t.Errorf("region %d is %q, want %q", i, got, want)
		}
	}
	if t.Failed() {
		t.Log(console)
	}
}
