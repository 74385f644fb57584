package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
)

// Reply is what the contract promises in answer to one request.
type Reply struct {
	Operation *Operation
	// Topic is where the reply goes, or "" if neither the request nor the document says.
	Topic string
	// Addressed is whether the request chose the topic.
	Addressed bool
	uses      []Use
}

// Uses lists the messages that the reply may be.
func (r *Reply) Uses() []Use { return r.uses }

// ReplyTo returns the reply that is promised to the record that the verdict is about, or nil. The finding, if any,
// says that the request should have named a topic for it.
func (v Verdict) ReplyTo(request *codec.Record) (*Reply, *diag.Finding) {
	i := slices.IndexFunc(v.Uses, func(use Use) bool { return !use.IsReply && use.Operation != nil && use.Operation.Reply != nil })
	if i < 0 {
		return nil, nil
	}
	operation := v.Uses[i].Operation
	promise := operation.Reply
	reply := &Reply{Operation: operation, uses: promise.uses}
	switch {
	case promise.Channel != nil:
		reply.Topic = promise.Channel.TopicLike(operation.Channel, request.Topic)
	case promise.Address == nil:
		reply.Topic = request.Topic
	}
	if promise.Address == nil {
		return reply, nil
	}
	if address, ok := promise.Address.Text(v.Uses[i].readable(request)); ok {
		reply.Topic, reply.Addressed = address, true
	}
	if reply.Topic != "" {
		return reply, nil
	}
	finding := diag.Errorf(promise.Address.code(), "%s must name the topic to reply on (%s)", promise.Address, v.Message().Name)
	finding.Rule = promise.Address.Span
	return reply, finding
}

// TopicLike is the channel's topic, with its parameters as another channel's topic has them, or "".
func (c *Channel) TopicLike(other *Channel, otherTopic string) string {
	topic := c.name()
	if c.isTemplate() && other.isTemplate() {
		values, _ := other.template().match(otherTopic)
		for i, v := range values {
			topic = strings.ReplaceAll(topic, "{"+other.template().parameters[i].name+"}", v)
		}
	}
	if strings.Contains(topic, "{") {
		return ""
	}
	return topic
}

// Accepts reports whether a topic that the user chose can be the reply's, where the contract leaves that open.
func (r *Reply) Accepts(topic string) bool {
	channel := cmp.Or(r.Operation.Reply.Channel, r.Operation.Channel)
	return r.Topic == topic || r.Topic == "" && channel.Has(topic)
}

// Correlations lists the places where the messages carry their correlation ids, and whether all of them have one.
func Correlations(uses []Use) (locations []*Location, all bool) {
	all = len(uses) > 0
	for _, use := range uses {
		l := use.Message.Correlation()
		if all = all && l != nil; l != nil && !slices.ContainsFunc(locations, func(other *Location) bool { return other.String() == l.String() }) {
			locations = append(locations, l)
		}
	}
	return locations, all
}
