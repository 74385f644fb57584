// Package asyncapi reads AsyncAPI 2.x and 3.x documents, and checks records against them.
//
// A document speaks for the application. Loading refuses only what cannot be read: a part that is broken fails the
// records that need it, and nothing that could not be checked passes.
package asyncapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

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

// Document is a loaded document. It is safe for concurrent use.
type Document struct {
	Path       string
	Version    string
	Title      string
	Channels   []*Channel
	Operations []*Operation

	root *tree.Node
	v3   bool
	// faults are the parts that could not be read, and broken says that an operation is among them.
	faults diag.List
	broken *diag.Finding

	// mu guards the resolver once the document is loaded: messages compile when they are first needed.
	mu       sync.Mutex
	resolver *tree.Resolver
	messages map[*tree.Node]*Message
	channels map[*tree.Node]*Channel

	contract func() *Contract // of this document alone
	views    sync.Map         // channelOn to *Channel
	samples  sync.Map         // Use to *wire.Message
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

// Load reads a document, and the files that its channels and operations refer to. The error is a *diag.Finding.
func Load(path string, read diag.ReadFunc) (*Document, error) {
	d := &Document{Path: path, resolver: tree.NewResolver(read), messages: map[*tree.Node]*Message{}, channels: map[*tree.Node]*Channel{}}
	d.contract = sync.OnceValue(func() *Contract { return NewContract(d) })
	var err error
	if d.root, err = d.resolver.Load(path); err != nil {
		return nil, err
	}
	version := d.root.Get("asyncapi")
	d.Version, d.Title = version.Text(), d.get(d.root, "info", "title").Text()
	major, _, _ := strings.Cut(d.Version, ".")
	switch d.v3 = major == "3"; {
	case version == nil:
		return nil, diag.Errorf("spec.version", "this is not an AsyncAPI document").At(d.root.Span()).WithHint("one starts with a line such as asyncapi: 3.0.0")
	case major != "2" && major != "3":
		return nil, diag.Errorf("spec.version", "AsyncAPI %s is not supported", d.Version).At(version.Span()).WithHint("versions 2 and 3 are")
	}
	for _, entry := range d.get(d.root, "channels").Members() {
		if !strings.HasPrefix(entry.Key, "x-") || cmp.Or(entry.Get("address"), entry.Get("publish"), entry.Get("subscribe"), entry.Ref()) != nil {
			d.Channels = append(d.Channels, d.newChannel(entry))
		}
	}
	if d.v3 {
		for _, entry := range d.get(d.root, "operations").Members() {
			d.loadOperation(entry)
		}
	} else {
		for _, channel := range d.Channels {
			d.loadOperationV2(channel, "publish", Receive)
			d.loadOperationV2(channel, "subscribe", Send)
		}
	}
	for _, operation := range d.Operations {
		operation.link()
	}
	return d, nil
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

// lookup follows keys from n, through references.
func (d *Document) lookup(n *tree.Node, keys ...string) (*tree.Node, error) {
	n, err := d.resolver.Resolve(n)
	for i := 0; i < len(keys) && err == nil; i++ {
		n, err = d.resolver.Resolve(n.Get(keys[i]))
	}
	return n, err
}

// get is lookup for where a broken reference is noted, and read as an absent value.
func (d *Document) get(n *tree.Node, keys ...string) *tree.Node {
	n, err := d.lookup(n, keys...)
	if err != nil {
		d.faults.Add(diag.From(err, "spec.ref"))
	}
	return n
}

// faultSince is the first fault noted after there were count of them, or nil.
func (d *Document) faultSince(count int) *diag.Finding {
	if len(d.faults) > count {
		return d.faults[count]
	}
	return nil
}

// withTraits merges an object with its traits. In 2.x the traits win, and in 3.x the object does.
func (d *Document) withTraits(n *tree.Node) *tree.Node {
	var layers []*tree.Node
	for _, trait := range d.get(n, "traits").List() {
		if trait = d.get(trait); trait.IsObject() {
			layers = append(layers, trait.Without("payload"))
		}
	}
	if len(layers) == 0 {
		return n
	}
	if d.v3 {
		layers = append(layers, n)
	} else {
		layers = slices.Insert(layers, 0, n)
	}
	merged := layers[0]
	for _, layer := range layers[1:] {
		merged = d.resolver.Merge(merged, layer)
	}
	return merged
}

func (d *Document) loadOperationV2(channel *Channel, keyword string, action Action) {
	if channel.node.Get(keyword) == nil {
		return
	}
	before := len(d.faults)
	n := d.withTraits(d.get(channel.node, keyword))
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
	var messages []*Message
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
	n := d.withTraits(d.get(entry))
	operation := &Operation{ID: entry.Key, Action: Action(n.Get("action").Text()), Span: entry.Span(), Summary: n.Get("summary").Text()}
	d.bind(operation, n)
	operation.Channel = d.channelOf(n.Get("channel"))
	if operation.Channel == nil || operation.Action != Send && operation.Action != Receive {
		if d.faultSince(before) == nil {
			d.faults.Add(diag.Errorf("spec.invalid", "the operation %s needs a channel, and send or receive as its action", entry.Key).At(entry.Span()))
		}
		d.broken = cmp.Or(d.broken, d.faultSince(before))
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

func distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
