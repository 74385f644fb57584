// Package generate writes a .http suite from AsyncAPI documents.
//
// The same documents always give the same text. Nothing that a document says can become a directive, a template or
// a separator in it.
package generate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// Options say which regions a suite has beyond one for each operation and message.
type Options struct {
	// Invalid adds regions that each break one rule of a message that the application receives.
	Invalid bool
	// AnyReply leaves out the regions that each demand one message of a reply that has several.
	AnyReply bool
}

// Suite is a generated file.
type Suite struct {
	Text    string
	Regions int
	// Warnings say what was left out, and why.
	Warnings diag.List
}

// writer is the work on one suite.
type writer struct {
	Options
	contract *asyncapi.Contract
	text     strings.Builder
	suite    Suite
	titles   map[string]int
	requests int // how many regions have been named for a reply to refer to
}

// Write makes the suite for a contract. What the application receives comes first, since that may be what makes it send.
func Write(contract *asyncapi.Contract, options Options) Suite {
	w := &writer{Options: options, contract: contract, titles: map[string]int{}}
	w.preamble()
	received := w.received()
	for _, use := range received {
		w.produce(use)
	}
	for _, d := range contract.Documents {
		for _, operation := range d.Operations {
			if operation.Action == asyncapi.Send {
				w.consume(operation)
			}
		}
	}
	if options.Invalid {
		for _, use := range received {
			w.breach(use)
		}
	}
	w.suite.Text = w.text.String()
	return w.suite
}

func (w *writer) preamble() {
	command := "apigenie run FILE"
	for _, d := range w.contract.Documents {
		name := filepath.Base(d.Path)
		w.text.WriteString(comment(fmt.Sprintf("Generated from %s. %s", name, d.Title)))
		command += " --spec " + name
	}
	w.text.WriteString(comment("Run it with: " + command + " [--var broker=kafka://HOST:PORT]"))
	w.text.WriteString("@broker = kafka://localhost:9092\n")
}

// received lists the messages of the receive operations, and of the channels that no operation uses.
func (w *writer) received() []asyncapi.Use {
	var uses []asyncapi.Use
	for _, d := range w.contract.Documents {
		for _, operation := range d.Operations {
			if operation.Action == asyncapi.Receive {
				own, _ := split(operation)
				uses = append(uses, own...)
			}
		}
		for _, channel := range d.Channels {
			if own, _ := channel.Uses(asyncapi.Receive); len(own) > 0 && own[0].Operation == nil {
				uses = append(uses, own...)
			}
		}
	}
	return uses
}

// split tells an operation's own messages from its reply's.
func split(operation *asyncapi.Operation) (own, replies []asyncapi.Use) {
	uses := operation.Uses()
	if i := slices.IndexFunc(uses, func(use asyncapi.Use) bool { return use.IsReply }); i >= 0 {
		return uses[:i], uses[i:]
	}
	return uses, nil
}

func titleOf(use asyncapi.Use) string {
	if use.Operation == nil {
		return use.Channel.ID + ": " + use.Message.Name
	}
	return use.Operation.Name() + ": " + use.Message.Name
}

// sample is a message's record, on a topic that Kafka can have.
func sample(use asyncapi.Use) (*wire.Message, error) {
	m, err := use.Sample()
	if err != nil {
		return nil, err
	}
	return m, checkTopic(m.Topic, use.Channel)
}

func checkTopic(topic string, channel *asyncapi.Channel) error {
	if topic == "" {
		return diag.Errorf("topic.missing", "the channel %s has no topic", channel.ID).At(channel.Span).
			WithHint("give it an address, or a topic in its Kafka binding")
	}
	if err := kafka.CheckTopic(topic); err != nil {
		return diag.From(err, "").At(channel.Span)
	}
	return nil
}

// leaveOut stands a comment in the place of a region that cannot be written.
func (w *writer) leaveOut(title string, use asyncapi.Use, cause error) {
	finding := diag.From(cause, "generate.skipped").At(use.Message.Span).WithSeverity(diag.Warning)
	finding.Message = title + " is left out: " + finding.Message
	w.suite.Warnings.Add(finding)
	w.text.WriteString("\n###\n" + comment(finding.Message))
}

// add writes a region. Its title is also its name, so no two are the same.
func (w *writer) add(r *region) {
	title := oneLine(r.title)
	if w.titles[title]++; w.titles[title] > 1 {
		title = fmt.Sprintf("%s (%d)", title, w.titles[title])
	}
	fmt.Fprintf(&w.text, "\n### %s\n%s", title, r)
	w.suite.Regions++
}

// settleChannel names a message's channel if its topic alone does not.
func (w *writer) settleChannel(r *region, use asyncapi.Use, topic string) asyncapi.Query {
	q := asyncapi.Query{Action: use.Action(), Prefer: use.Message.Name, Unframed: true}
	if use.Channel.IsRespelled() {
		r.note = "Kafka does not allow this channel's address as a topic, so it is written with dots."
	}
	if slices.Equal(w.contract.ChannelsOf(topic), []*asyncapi.Channel{use.Channel}) {
		return q
	}
	if named, _ := w.contract.Channel(use.Channel.ID); named == use.Channel && r.refer("channel", named.ID) {
		q.Channel = named
	}
	return q
}
