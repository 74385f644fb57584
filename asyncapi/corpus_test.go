package asyncapi

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/corpustest"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

func TestCorpusChannelsAndOperations(t *testing.T) {
	type channel struct {
		ID, Address, Topic string
		Partitions         int
	}
	type operation struct {
		ID, Action, Channel, Reply string
		Messages                   int
	}
	type expectation struct {
		File       string
		Channels   []channel
		Operations []operation
	}
	dir := corpustest.Dir(t, "asyncapi")
	for _, want := range corpustest.Lines[expectation](t, filepath.Join(dir, "expected.jsonl")) {
		d, err := Load(filepath.Join(dir, want.File), diag.ReadFile)
		if err != nil {
			t.Errorf("%s: %v", diag.From(err, "").Span, err)
			continue
		}
		var got expectation
		for _, c := range d.Channels {
			got.Channels = append(got.Channels, channel{c.ID, c.Address, c.Topic, c.Partitions})
		}
		for _, o := range d.Operations {
			reply := cmp.Or(cmp.Or(o.Reply, &OperationReply{}).Channel, &Channel{})
			got.Operations = append(got.Operations, operation{o.ID, string(o.Action), o.Channel.ID, reply.ID, len(o.Messages)})
		}
		if !slices.Equal(got.Channels, want.Channels) || !slices.Equal(got.Operations, want.Operations) {
			t.Errorf("%s:\n got %v\nwant %v", want.File, got, want)
		}
	}
}

func TestCorpusVerdicts(t *testing.T) {
	type verdict struct {
		File, Channel, How string
		Action             Action
		Payload            json.RawMessage
		Valid              bool
		Matches            int
	}
	dir := corpustest.Dir(t, "asyncapi")
	for _, want := range corpustest.Lines[verdict](t, filepath.Join(dir, "messages.jsonl")) {
		d, err := Load(filepath.Join(dir, want.File), diag.ReadFile)
		if err != nil {
			t.Fatal(err)
		}
		channel, err := NewContract(d).Channel(want.Channel)
		if err != nil {
			t.Fatal(err)
		}
		uses, _ := channel.Uses(want.Action)
		var fitting []*Message
		for _, use := range uses {
			if fault := cmp.Or(channel.fault, use.Message.Unchecked()); fault != nil {
				t.Errorf("%s: %v", fault.Span, fault)
			}
			// The corpus judges payloads alone, with no headers and no wire format.
			f := &fit{use: use, unframed: true, record: codec.Default.Record(&wire.Message{Value: want.Payload})}
			if f.checkPayload(use.Message.rules()); len(f.findings) == 0 {
				fitting = append(fitting, use.Message)
			}
		}
		if got := len(distinct(fitting)); got != want.Matches || (got > 0) != want.Valid {
			t.Errorf("%s %s (%s): %s fits %d messages, want %d", want.File, want.Channel, want.How, want.Payload, got, want.Matches)
		}
	}
}

func TestCorpusSamples(t *testing.T) {
	dir := corpustest.Dir(t, "asyncapi")
	for _, row := range corpustest.Lines[struct{ File string }](t, filepath.Join(dir, "expected.jsonl")) {
		d, err := Load(filepath.Join(dir, row.File), diag.ReadFile)
		if err != nil {
			t.Fatal(err)
		}
		contract := NewContract(d)
		for _, channel := range contract.Channels() {
			for _, action := range []Action{Receive, Send} {
				uses, _ := channel.Uses(action)
				for _, use := range uses {
					checkCorpusSample(t, row.File, contract, use)
				}
			}
		}
	}
}

// isBrokenInCorpus knows the Avro and Protobuf schemas that no compiler would take: three use types from files that
// the corpus lacks, and one has a required field in proto3.
func isBrokenInCorpus(file string, fault *diag.Finding) bool {
	for end, cause := range map[string]string{
		"shopping-cart-1/asyncapi.yml": `unknown type "ShoppingCart"`,
		"record.spec.yaml":             `unknown type "ThingA"`,
		"com.example.trading-api.yml":  `unknown type "TradeInfo"`,
		"complex.proto3.yaml":          "'required' is not allowed in proto3",
	} {
		if strings.HasSuffix(file, end) && strings.Contains(fault.Message, cause) {
			return true
		}
	}
	return false
}

func checkCorpusSample(t *testing.T, file string, contract *Contract, use Use) {
	m, err := use.Sample()
	if fault := use.Message.Unchecked(); fault != nil && (fault.Code == "feature.unsupported" && strings.Contains(fault.Message, "content type") || isBrokenInCorpus(file, fault)) {
		if err == nil {
			t.Errorf("%s: %s cannot be checked, and has a sample", file, use.Message.Name)
		}
		return
	} else if err != nil {
		t.Errorf("%s: %v", file, err)
		return
	}
	record := use.Codecs().Record(m)
	verdict := contract.Check(codec.Default.Record(m), Query{Action: use.Action(), Channel: use.Channel, Prefer: use.Message.Name, Unframed: true})
	if len(verdict.Findings) > 0 || verdict.Message() != use.Message {
		t.Errorf("%s: %s of %s is taken for %s, with %v", file, record, use.Message.Name, verdict.Message().Name, verdict.Findings)
	}
	if l := use.Message.Correlation(); l != nil {
		if _, has := l.Text(record); !has {
			t.Errorf("%s: %s of %s has no id in %s", file, record, use.Message.Name, l)
		}
	}
}
