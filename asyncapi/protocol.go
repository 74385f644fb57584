package asyncapi

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/wire"
)

// Protocol decides what a channel's topic is, and which of a document's bindings hold.
type Protocol int

// The protocols. On a WebSocket or a stream of events, the topic is the URL's path.
const (
	Kafka Protocol = iota
	MQTT
	WebSocket
	SSE
)

func (p Protocol) isSocket() bool { return p == WebSocket || p == SSE }

// serves reports whether a server's protocol is this one.
func (p Protocol) serves(written string) bool {
	switch name := strings.ToLower(written); p {
	case MQTT:
		return strings.Contains(name, "mqtt")
	case WebSocket:
		return name == "ws" || name == "wss" || strings.HasPrefix(name, "websocket")
	case SSE:
		return name == "sse" || name == "http" || name == "https"
	default:
		return strings.HasPrefix(name, "kafka")
	}
}

// On is the contract as regions of a protocol see it. A new contract is on Kafka, and a nil one stays nil.
func (c *Contract) On(p Protocol) *Contract {
	if c == nil || c.protocol == p {
		return c
	}
	return newContract(p, c.Documents)
}

type channelOn struct {
	channel  *Channel
	protocol Protocol
}

// on is the channel with the topic that it has on a protocol. All else, its uses too, is the original's.
func (c *Channel) on(p Protocol) *Channel {
	if c = c.original(); p == Kafka || c.node == nil {
		return c
	}
	d, key := c.doc, channelOn{c, p}
	if known, ok := d.views.Load(key); ok {
		return known.(*Channel)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	view := *c
	server, isServed := d.serverFor(p, c.node.Get("servers").List())
	view.base, view.protocol, view.elsewhere, view.Topic = c, p, !isServed, c.Address
	if view.spelled = cmp.Or(c.Address, c.ID); p.isSocket() && (c.Address != "" || !c.byID) {
		address, _, _ := strings.Cut(c.Address, "?")
		view.Topic = SocketTopic(SocketTopic(basePath(server)) + SocketTopic(address))
		view.spelled = view.Topic
	} else if p.isSocket() {
		view.spelled = SocketTopic(c.ID)
	}
	view.template = sync.OnceValue(view.compileTemplate)
	known, _ := d.views.LoadOrStore(key, &view)
	return known.(*Channel)
}

func (c *Channel) original() *Channel { return cmp.Or(c.base, c) }

// Is reports whether two channels are the same one, on whichever protocols.
func (c *Channel) Is(other *Channel) bool { return other != nil && c.original() == other.original() }

// SocketTopic is the topic of a URL's path, which has a slash at its start and none at its end.
func SocketTopic(path string) string { return "/" + strings.Trim(path, "/") }

// basePath is what a server puts before its channels' addresses.
func basePath(server *tree.Node) string {
	address := server.Get("url").Text()
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	_, path, _ := strings.Cut(address, "/")
	path, _, _ = strings.Cut(cmp.Or(server.Get("pathname").Text(), path), "?")
	return path
}

// serverFor finds the first of a channel's servers that speaks a protocol. A document without servers speaks any.
func (d *Document) serverFor(p Protocol, servers []*tree.Node) (*tree.Node, bool) {
	if len(servers) == 0 {
		servers = d.get(d.root, "servers").Members()
	}
	for _, server := range servers {
		if name := server.Text(); name != "" {
			server = d.get(d.root, "servers", name)
		}
		if p.serves(d.get(server, "protocol").Text()) {
			return d.get(server), true
		}
	}
	return nil, len(servers) == 0
}

// isFilter reports whether a topic is MQTT's way to name many.
func (p Protocol) isFilter(topic string) bool { return p == MQTT && wire.IsFilter(topic) }

// overlaps reports whether a filter matches any of the channel's topics.
func (c *Channel) overlaps(filter string) bool {
	levels := strings.Split(c.name(), "/")
	for i, level := range levels {
		if strings.Contains(level, "{") {
			levels[i] = "+"
		}
	}
	return c.name() != "" && wire.Overlap(filter, strings.Join(levels, "/"))
}

// preferOwn leaves out the channels whose servers are all of other protocols, unless those are all that there are.
func preferOwn(channels []*Channel) []*Channel {
	if slices.ContainsFunc(channels, func(channel *Channel) bool { return !channel.elsewhere }) {
		return slices.DeleteFunc(channels, func(channel *Channel) bool { return channel.elsewhere })
	}
	return channels
}
