package generate

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/corpustest"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/secret"
	"apigenie/internal/value"
	"apigenie/kafka/kafkatest"
	"apigenie/regions"
)

func load(t *testing.T, path string, read diag.ReadFunc) *asyncapi.Document {
	t.Helper()
	d, err := asyncapi.Load(path, read)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func noEnvironment(string) (string, bool) { return "", false }

// compile fails the test unless a suite is free of errors, by itself and against its contract.
func compile(t *testing.T, text string, documents ...*asyncapi.Document) *regions.Plan {
	t.Helper()
	source, err := diag.NewSource("suite.http", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := &regions.Compiler{Read: diag.ReadFile, Specs: documents, Getenv: noEnvironment, Secrets: &secret.Set{}}
	plan := compiler.Compile(source, nil)
	findings := plan.Findings
	if !findings.HasErrors() {
		findings = plan.Lint(compiler.Secrets)
	}
	if findings.HasErrors() {
		t.Fatalf("%v in\n%s", findings, text)
	}
	return plan
}

// results is a sink that keeps what finished.
type results struct {
	mu   sync.Mutex
	list []*event.Result
}

func (*results) Started(event.Region)                        {}
func (*results) Waiting(event.Region, time.Duration, string) {}
func (r *results) Finished(result *event.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = append(r.list, result)
}

// run fails the test unless every region passes on a new broker. Service holds the stand-ins that play the application.
func run(t *testing.T, plan, service *regions.Plan) []*event.Result {
	t.Helper()
	cluster, err := kafkatest.Start(kafkatest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	sink := &results{}
	session := regions.NewSession(regions.Options{Sink: sink, Secrets: &secret.Set{}, Broker: cluster.Addr()})
	defer session.Close()
	if service != nil {
		stop, _ := session.Serve(t.Context(), service)
		defer stop()
	}
	session.Run(t.Context(), plan)
	sink.mu.Lock()
	defer sink.mu.Unlock()
	for _, result := range sink.list {
		if result.Status != event.Passed {
			t.Errorf("%s: %s: %v", result.Name, result.Status, result.Findings)
		}
	}
	return slices.Clone(sink.list)
}

func TestSuiteText(t *testing.T) {
	d := load(t, "testdata/desk.yaml", diag.ReadFile)
	suite := Write(asyncapi.NewContract(d), Options{Invalid: true})
	want, err := os.ReadFile("testdata/desk.http")
	if err != nil || suite.Text != string(want) {
		t.Errorf("%v: got\n%s", err, suite.Text)
	}
	if plan := compile(t, suite.Text, d); len(plan.Regions) != suite.Regions {
		t.Errorf("%d regions were written and %d read", suite.Regions, len(plan.Regions))
	}
	if len(suite.Warnings) != 1 || suite.Warnings.HasErrors() {
		t.Errorf("want a warning for the channel with no topic, got %v", suite.Warnings)
	}
}

func TestSuitePassesAgainstAService(t *testing.T) {
	const service = `
# @respond
# @property re {{record.value.id}}
KAFKA kafka://service
subscribe: desk.questions?
topic: {{record.headers.replyTo}}

{"reason": "closed"}

###
# @respond
# @property ce.type closed
KAFKA kafka://service
subscribe: desk.questions?
topic: desk.tickets.eu

{}
===
# @property ce.type opened
{"type": "opened"}

###
# @respond
# @property lookup.id 42
KAFKA kafka://service
subscribe: desk.questions?
topic: desk.lookups

{"reply to": "desk.mine"}

###
# @respond
KAFKA kafka://service
subscribe: desk.questions?
topic: desk.audit

{{$hex}}
`
	d := load(t, "testdata/desk.yaml", diag.ReadFile)
	suite := Write(asyncapi.NewContract(d), Options{AnyReply: true})
	finished := run(t, compile(t, suite.Text, d), compile(t, service))
	if len(finished) != suite.Regions {
		t.Fatalf("%d of %d regions ran", len(finished), suite.Regions)
	}
	reply := finished[len(finished)-2].Sent
	if len(reply) != 1 || reply[0].Topic != "desk.mine" || value.JSON(reply[0].DecodedValue().Value) != `{"for":42}` {
		t.Errorf("the reply to the application's request is %v", reply)
	}
}

// documentWith puts a text wherever a document can have one that ends up in a suite.
func documentWith(t *testing.T, text, contentType string) *asyncapi.Document {
	const template = `{"asyncapi": "3.0.0", "info": {"title": TEXT},
		"channels": {"c": {"address": "t", "messages": {TEXT: {
			"contentType": TYPE, "payload": {"const": TEXT}, "bindings": {"kafka": {"key": {"const": TEXT}}},
			"headers": {"required": ["h"], "properties": {"h": {"const": TEXT}, "user": {"const": TEXT}, "=": {"const": TEXT}, "a b": {}}}}}}},
		"operations": {TEXT: {"action": "receive", "summary": TEXT, "channel": {"$ref": "#/channels/c"}}}}`
	quoted, _ := json.Marshal(text)
	document := strings.NewReplacer("TEXT", string(quoted), "TYPE", value.JSON(contentType)).Replace(template)
	return load(t, "api.json", func(string) ([]byte, error) { return []byte(document), nil })
}

func TestDocumentTextStaysData(t *testing.T) {
	for _, text := range []string{
		"", " a ", "{{$uuid}}", "{{{{{a", "{", "{\n", `\{\{a\}\}`, `\}\}\`, "a\n### b\n# @expect 5\r\nGET http://a", "### a", "===", "?? status == 1",
		"# @invalid", "@expect 5", "@a = 1", "// a", "/* a", "< ./file", "> {% a", ">> out", "KAFKA a:1", "[1]", `"a"`, "user a", "é\u2028\u00a0", "a\tb",
	} {
		for _, contentType := range []string{"application/json", "text/plain"} {
			t.Run(text+" as "+contentType, func(t *testing.T) {
				d := documentWith(t, text, contentType)
				suite := Write(asyncapi.NewContract(d), Options{Invalid: true})
				plan := compile(t, suite.Text, d)
				if len(plan.Findings) > 0 || len(plan.Regions) != suite.Regions || suite.Regions < 2 {
					t.Fatalf("%v in\n%s", plan.Findings, suite.Text)
				}
				sent := run(t, plan, nil)[0].Sent[0]
				payload := string(sent.Value)
				if contentType == "application/json" {
					payload, _ = sent.DecodedValue().Value.(string)
				}
				if payload != text || string(sent.Key) != text || sent.Key == nil || len(sent.Headers) != 3 {
					t.Errorf("sent %s from\n%s", sent, suite.Text)
				}
				for _, h := range sent.Headers {
					if h.Value == nil || !bytes.Equal(h.Value, []byte(text)) {
						t.Errorf("the header %s is %q", h.Name, h.Value)
					}
				}
			})
		}
	}
}

func TestWhatIsLeftOut(t *testing.T) {
	for channel, want := range map[string]string{
		"{address: ..}": "is not a topic's name",
		"{address: t, messages: {M: {headers: {required: [a b]}}}}": `cannot write the header name "a b"`,
		"{address: t, messages: {M: {payload: false}}}":             "no valid record",
	} {
		document := "asyncapi: 3.0.0\noperations: {op: {action: receive, channel: {$ref: '#/channels/c'}}}\nchannels: {c: " + channel + "}"
		d := load(t, "api.yaml", func(string) ([]byte, error) { return []byte(document), nil })
		suite := Write(asyncapi.NewContract(d), Options{Invalid: true})
		if suite.Regions != 0 || len(suite.Warnings) != 1 || !strings.Contains(suite.Warnings[0].Message, want) || !strings.Contains(suite.Text, want) {
			t.Errorf("%s: got %v and\n%s", channel, suite.Warnings, suite.Text)
		}
	}
}

func TestCorpusSuites(t *testing.T) {
	dir := corpustest.Dir(t, "asyncapi")
	for _, row := range corpustest.Lines[struct{ File string }](t, filepath.Join(dir, "expected.jsonl")) {
		t.Run(row.File, func(t *testing.T) {
			path, options := filepath.Join(dir, row.File), Options{Invalid: true}
			d := load(t, path, diag.ReadFile)
			suite := Write(asyncapi.NewContract(d), options)
			compile(t, suite.Text, d)
			if again := Write(asyncapi.NewContract(load(t, path, diag.ReadFile)), options); again.Text != suite.Text {
				t.Error("a second suite differs from the first")
			}
			for _, warning := range suite.Warnings {
				if warning.Code != asyncapi.CodeUnchecked && warning.Code != "topic.invalid" {
					t.Error(warning)
				}
			}
		})
	}
}
