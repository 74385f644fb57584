package asyncapi

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Reply is what the contract promises in answer to one request.
type Reply struct {
	Operation *Operation
	// Topic is where the reply goes, or "" if neither the request nor the document says.
	Topic string
	// Addressed is whether the request chose the topic.
	Addressed bool
	uses      []Use
	protocol  Protocol
}

// Uses lists the messages that the reply may be.
func (r *Reply) Uses() []Use { return r.uses }

// ReplyTo returns the reply that is promised to the record that the verdict is about, or nil. If several operations
// take that record, it is the first that comes on one of the given topics, and it may be a message of any that come
// there. The finding, if any, says that the request should have named a topic for it.
func (v Verdict) ReplyTo(request *codec.Record, topics ...string) (chosen *Reply, unaddressed *diag.Finding) {
	for _, use := range v.Uses {
		if use.IsReply || use.Operation == nil || use.Operation.Reply == nil {
			continue
		}
		switch reply, finding := use.replyTo(request, v.protocol); {
		case chosen == nil || !slices.ContainsFunc(topics, chosen.Accepts) && slices.ContainsFunc(topics, reply.Accepts):
			chosen, unaddressed = reply, finding
		case reply.Topic == chosen.Topic:
			chosen.uses = slices.Concat(chosen.uses, reply.uses)
		}
	}
	return chosen, unaddressed
}

func (u Use) replyTo(request *codec.Record, p Protocol) (*Reply, *diag.Finding) {
	operation := u.Operation
	promise := operation.Reply
	reply := &Reply{Operation: operation, uses: promise.uses, protocol: p}
	switch asked := request.Builtin(wire.ResponseTopic); {
	case p.isSocket(): // the reply comes on the same connection
		reply.Topic = request.Topic
		return reply, nil
	case asked != "":
		reply.Topic, reply.Addressed = asked, true
		return reply, nil
	case promise.Channel != nil:
		reply.Topic = promise.Channel.on(p).TopicLike(operation.Channel.on(p), request.Topic)
	case promise.Address == nil:
		reply.Topic = request.Topic
	}
	if promise.Address == nil {
		return reply, nil
	}
	if address, ok := promise.Address.Text(u.readable(request)); ok {
		reply.Topic, reply.Addressed = address, true
	}
	if reply.Topic != "" {
		return reply, nil
	}
	finding := diag.Errorf(promise.Address.code(), "%s must name the topic to reply on (%s)", promise.Address, u.Message.Name)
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

// ReplyTopics lists where the contract says that a record on a topic is answered.
func (c *Contract) ReplyTopics(topic string) (topics []string) {
	for _, document := range c.Documents {
		for _, o := range document.Operations {
			if channel := o.Channel.on(c.protocol); o.Reply != nil && o.Reply.Channel != nil && channel.Has(topic) {
				if reply := o.Reply.Channel.on(c.protocol).TopicLike(channel, topic); reply != "" {
					topics = append(topics, reply)
				}
			}
		}
	}
	return topics
}

// Accepts reports whether a topic that the user chose can be the reply's, where the contract leaves that open.
func (r *Reply) Accepts(topic string) bool {
	channel := cmp.Or(r.Operation.Reply.Channel, r.Operation.Channel)
	return r.Topic == topic || r.Topic == "" && channel.on(r.protocol).Has(topic)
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
