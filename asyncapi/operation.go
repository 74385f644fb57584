package asyncapi

import (
	"cmp"
	"fmt"
	"slices"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
)

// Action is what the application does.
type Action string

// In 2.x, Receive is called publish and Send is called subscribe.
const (
	Receive Action = "receive"
	Send    Action = "send"
)

// Opposite is the other action.
func (a Action) Opposite() Action {
	if a == Send {
		return Receive
	}
	return Send
}

// Operation is something that the application does on a channel.
type Operation struct {
	ID       string // "" for a 2.x operation without an operationId
	Action   Action
	Channel  *Channel
	Messages []*Message // as listed, with repeats
	Reply    *OperationReply
	Span     diag.Span
	Summary  string
	uses     []Use
	mqtt     func() ([]fieldRule, *diag.Finding)
}

// Name is the operation's id, or else its action and channel.
func (o *Operation) Name() string { return cmp.Or(o.ID, string(o.Action)+" "+o.Channel.ID) }

// OperationReply is the reply that an operation promises. It flows the other way.
type OperationReply struct {
	Channel  *Channel  // nil if the document names none
	Address  *Location // where a request says which topic to reply on, or nil
	Messages []*Message
	Span     diag.Span
	uses     []Use
	on       *Channel // where its messages travel, even if the document names no channel
}

// link tells the channels what the operation sends over them.
func (o *Operation) link() {
	o.uses = o.usesOf(o.Channel, o.Messages, false)
	o.Channel.uses[o.Action] = append(o.Channel.uses[o.Action], o.uses...)
	reply := o.Reply
	if reply == nil {
		return
	}
	channel := cmp.Or(reply.Channel, o.Channel)
	if reply.Channel == nil && reply.Address != nil { // its topic is not the request's, and nor are its bindings
		channel = &Channel{ID: "reply to " + o.ID, doc: channel.doc, uses: map[Action][]Use{}}
	}
	channel.byID = channel.byID && reply.Address == nil
	reply.on, reply.uses = channel, o.usesOf(channel, reply.Messages, true)
	channel.uses[o.Action.Opposite()] = append(channel.uses[o.Action.Opposite()], reply.uses...)
}

func (o *Operation) usesOf(channel *Channel, messages []*Message, isReply bool) []Use {
	if messages == nil { // the document says nothing of them, as opposed to an empty list
		open := &rules{}
		messages = []*Message{{Name: "any message", Span: o.Span, rules: func() *rules { return open }}}
	}
	var uses []Use
	for _, message := range distinct(messages) {
		uses = append(uses, Use{o, channel, message, isReply})
	}
	return uses
}

// Uses lists the operation's messages, and then its reply's.
func (o *Operation) Uses() []Use {
	if o.Reply == nil {
		return o.uses
	}
	return slices.Concat(o.uses, o.Reply.uses)
}

func (d *Document) loadOperationV2(channel *Channel, keyword string, action Action) {
	if channel.node.Get(keyword) == nil {
		return
	}
	before := len(d.faults)
	n := d.merged(d.layers(d.get(channel.node, keyword)))
	operation := &Operation{ID: n.Get("operationId").Text(), Action: action, Channel: channel, Span: channel.node.Get(keyword).Span(), Summary: n.Get("summary").Text()}
	d.bind(operation, n)
	channel.fault = cmp.Or(channel.fault, d.faultSince(before))
	operation.Messages = d.alternatives(n.Get("message"), operation.Name(), nil)
	named := map[string]bool{}
	for _, m := range distinct(operation.Messages) { // in a list they have no keys, and their own names may be the same
		if named[m.Name] {
			m.Name += fmt.Sprintf(" (line %d)", m.Span.Line())
		}
		named[m.Name] = true
	}
	d.Operations = append(d.Operations, operation)
}

// alternatives flattens 2.x's message.oneOf.
func (d *Document) alternatives(n *tree.Node, owner string, entered []*tree.Node) []*Message {
	target, _ := d.resolver.Resolve(n)
	if n.IsNull() || slices.Contains(entered, target) {
		return nil
	}
	if target.Get("oneOf") == nil {
		return []*Message{d.message(n, owner)}
	}
	messages := []*Message{}
	for _, item := range target.Get("oneOf").List() {
		messages = append(messages, d.alternatives(item, owner, append(entered, target))...)
		if len(entered) > 0 { // nested lists could otherwise double at each level
			messages = distinct(messages)
		}
	}
	return messages
}

func (d *Document) loadOperation(entry *tree.Node) {
	before := len(d.faults)
	n := d.merged(d.layers(d.get(entry)))
	operation := &Operation{ID: entry.Key, Action: Action(n.Get("action").Text()), Span: entry.Span(), Summary: n.Get("summary").Text()}
	d.bind(operation, n)
	operation.Channel = d.channelOf(n.Get("channel"))
	if operation.Channel == nil || operation.Action != Send && operation.Action != Receive {
		if d.faultSince(before) == nil {
			d.faults.Add(diag.Errorf("spec.invalid", "the operation %s needs a channel, and send or receive as its action", entry.Key).At(entry.Span()))
		}
		if d.broken = cmp.Or(d.broken, d.faultSince(before)); operation.Channel != nil {
			operation.Channel.fault = cmp.Or(operation.Channel.fault, d.faultSince(before))
		}
		return
	}
	operation.Messages = d.listed(n.Get("messages"), operation.Channel)
	if written := d.get(n, "reply"); written.IsObject() {
		reply := &OperationReply{Channel: d.channelOf(written.Get("channel")), Span: n.Get("reply").Span()}
		reply.Address = d.location(d.get(written, "address", "location"))
		reply.Messages = d.listed(written.Get("messages"), cmp.Or(reply.Channel, operation.Channel))
		operation.Reply = reply
	}
	operation.Channel.fault = cmp.Or(operation.Channel.fault, d.faultSince(before))
	d.Operations = append(d.Operations, operation)
}

// listed is the messages in a list, or all of the channel's if there is no list.
func (d *Document) listed(list *tree.Node, channel *Channel) []*Message {
	if list.IsNull() {
		return channel.messages
	}
	messages := []*Message{}
	for _, item := range list.List() {
		messages = append(messages, d.message(item, channel.ID))
	}
	return messages
}

// channelOf finds a channel by the reference's own target, or else by where that finally leads.
func (d *Document) channelOf(ref *tree.Node) *Channel {
	target := d.get(ref)
	if !target.IsObject() {
		return nil
	}
	if entry, _ := d.resolver.Step(ref); d.channels[entry] != nil {
		return d.channels[entry]
	}
	if d.channels[target] == nil {
		d.newChannel(target)
	}
	return d.channels[target]
}
