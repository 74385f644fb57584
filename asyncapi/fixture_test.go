package asyncapi

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/wire"
)

// loadFiles reads api.yaml, which is text up to the first line "-- NAME --" that starts another file.
func loadFiles(text string) (*Document, error) {
	sections := strings.Split(text, "\n-- ")
	files := map[string]string{"api.yaml": sections[0]}
	for _, section := range sections[1:] {
		name, content, _ := strings.Cut(section, " --\n")
		files[name] = content
	}
	return Load("api.yaml", func(path string) ([]byte, error) {
		if content, ok := files[filepath.ToSlash(path)]; ok {
			return []byte(content), nil
		}
		return nil, fs.ErrNotExist
	})
}

func load(t *testing.T, text string) *Document {
	t.Helper()
	d, err := loadFiles(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// onChannel is a 3.0 document in which the application receives on one channel, written with the given members.
func onChannel(members string) string {
	return "asyncapi: 3.0.0\noperations: {op: {action: receive, channel: {$ref: '#/channels/c'}}}\nchannels: {c: {" + members + "}}\n"
}

// withMessages has the topic t, with a map of messages.
func withMessages(messages string) string { return onChannel("address: t, messages: " + messages) }

func withMessage(message string) string { return withMessages("{M: " + message + "}") }

func withPayload(schema string) string { return withMessage("{payload: " + schema + "}") }

// withMessageV2 is a 2.6 document in which the application receives a message on the topic t.
func withMessageV2(message string) string {
	return "asyncapi: 2.6.0\nchannels: {t: {publish: {message: " + message + "}}}\n"
}

// null stands for a null key, value or header.
const null = "<null>"

func bytesOrNull(text string) []byte {
	if text == null {
		return nil
	}
	return []byte(text)
}

// probe is a record, and the verdict that it should get.
type probe struct {
	value, topic, key string   // the topic is t and the key is null unless they are given
	headers           []string // NAME=VALUE
	partition         int32
	sent              bool // by the application
	// want is a part of "fits NAME", or of the findings, each as "CODE: MESSAGE". If empty, the record must fit.
	want string
}

func (p probe) record() *codec.Record {
	m := &wire.Message{Topic: "t", Value: bytesOrNull(p.value), Partition: p.partition}
	if p.topic != "" {
		m.Topic = p.topic
	}
	if p.key != "" {
		m.Key = bytesOrNull(p.key)
	}
	for _, h := range p.headers {
		name, text, _ := strings.Cut(h, "=")
		m.Headers = append(m.Headers, wire.Header{Name: name, Value: bytesOrNull(text)})
	}
	return codec.Default.Record(m)
}

func describeVerdict(v Verdict) string {
	if len(v.Findings) == 0 {
		return "fits " + v.Message().Name
	}
	var lines []string
	for _, f := range v.Findings {
		lines = append(lines, strings.Join(append([]string{f.Code + ": " + f.Message, f.Hint}, f.Details...), "; "))
	}
	return "fails with " + strings.Join(lines, "\n")
}

// scenario is a document and the records to check against it.
type scenario struct {
	name, document string
	probes         []probe
}

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			contract := NewContract(load(t, s.document))
			for _, p := range s.probes {
				q := Query{Action: Receive}
				if p.sent {
					q.Action = Send
				}
				got := describeVerdict(contract.Check(p.record(), q))
				if p.want == "" && !strings.HasPrefix(got, "fits") || !strings.Contains(got, p.want) {
					t.Errorf("%s\n got %s\nwant %q", p.record(), got, p.want)
				}
			}
		})
	}
}
