package regions

import (
	"slices"
	"sync"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/event"
	"apigenie/internal/wire"
)

// coverage counts the valid records that were sent and read, by what they are in the contract.
type coverage struct {
	mu     sync.Mutex
	counts map[asyncapi.Use]event.MessageCoverage
	// played holds what a stand-in does on a topic in the application's place.
	played map[topicAction]bool
	// filters holds those of them whose topic has wildcards.
	filters []topicAction
	// produced holds the run's own records, which say nothing of the application when they are read back.
	produced map[wire.Place]bool
}

type topicAction struct {
	topic  string
	action asyncapi.Action
}

func newCoverage() *coverage {
	return &coverage{counts: map[asyncapi.Use]event.MessageCoverage{}, played: map[topicAction]bool{}, produced: map[wire.Place]bool{}}
}

// play notes that a stand-in is about to take the application's action on a topic.
func (c *coverage) play(topic string, action asyncapi.Action) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.played[topicAction{topic, action}] = true; wire.IsFilter(topic) {
		c.filters = append(c.filters, topicAction{topic, action})
	}
}

func (c *coverage) produce(record *codec.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.produced != nil {
		c.produced[record.Place()] = true
	}
}

// forgetPlaces is for a load test, which reports no coverage, and sends too much to remember.
func (c *coverage) forgetPlaces() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.produced = nil
}

// credit counts a valid record.
func (c *coverage) credit(record *codec.Record, action asyncapi.Action, uses []asyncapi.Use) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reach := event.Covered
	covers := func(p topicAction) bool { return p.action == action && wire.Covers(p.topic, record.Topic) }
	if c.played[topicAction{record.Topic, action}] || slices.ContainsFunc(c.filters, covers) || action == asyncapi.Send && c.produced[record.Place()] {
		reach = event.Mocked
	}
	// A record that was read, and could be the reply to requests on several channels, shows nothing of any of them.
	answersOthers := func(use asyncapi.Use) bool {
		return action == asyncapi.Send && use.IsReply &&
			slices.ContainsFunc(uses, func(other asyncapi.Use) bool {
				return other.IsReply && other.Operation.Channel != use.Operation.Channel
			})
	}
	uses = slices.DeleteFunc(slices.Clone(uses), answersOthers)
	for _, use := range uses {
		count := c.counts[use]
		count.Status, count.Records = max(count.Status, reach), count.Records+1
		c.counts[use] = count
	}
}

// Coverage tells what the session has tested of the documents, or is nil if there are none.
func (s *Session) Coverage(documents []*asyncapi.Document) *event.Coverage {
	if len(documents) == 0 {
		return nil
	}
	c, report := s.coverage, &event.Coverage{Operations: []event.OperationCoverage{}}
	c.mu.Lock()
	defer c.mu.Unlock()
	add := func(operation event.OperationCoverage, uses []asyncapi.Use) {
		for _, use := range uses {
			message := c.counts[use]
			message.Name, message.Reply = use.Message.Name, use.IsReply
			operation.Messages = append(operation.Messages, message)
		}
		report.Add(operation)
	}
	for _, d := range documents {
		for _, o := range d.Operations {
			add(event.OperationCoverage{File: o.Span.File(), Line: o.Span.Line(), ID: o.Name(), Action: string(o.Action), Channel: o.Channel.ID}, o.Uses())
		}
		for _, channel := range d.Channels {
			if uses, _ := channel.Uses(asyncapi.Send); len(uses) > 0 && uses[0].Operation == nil {
				add(event.OperationCoverage{File: channel.Span.File(), Line: channel.Span.Line(), ID: channel.ID, Channel: channel.ID}, uses)
			}
		}
	}
	return report
}
