package asyncapi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
)

// Channel is one of a document's channels.
type Channel struct {
	ID      string
	Address string // "" if it is unknown
	Topic   string // the Kafka binding's topic, else Address
	// Partitions is the Kafka binding's count, or 0.
	Partitions int
	Compacted  bool
	Span       diag.Span

	doc      *Document
	node     *tree.Node
	binding  *tree.Node
	fault    *diag.Finding
	messages []*Message
	uses     map[Action][]Use
	spelled  string // Topic, or else ID, in the characters that Kafka allows
	// byID is whether the id may stand for the topic, because the author left the address out.
	byID      bool
	elsewhere bool // its servers are all of other protocols
	// base is the original of a channel that is seen on another protocol than Kafka.
	base      *Channel
	protocol  Protocol
	handshake func() (handshake, *diag.Finding)
	// template is compiled when a topic is first looked for among the templates.
	template func() *template
}

// Use is one way in which a message travels: in an operation, or as its reply.
// On a channel that no operation uses, Operation is nil.
type Use struct {
	Operation *Operation
	Channel   *Channel
	Message   *Message
	IsReply   bool
}

func (d *Document) newChannel(entry *tree.Node) *Channel {
	before := len(d.faults)
	n := d.get(entry)
	c := &Channel{ID: entry.Key, Address: entry.Key, Span: entry.Span(), doc: d, node: n, uses: map[Action][]Use{}}
	if d.v3 {
		c.Address, c.byID = n.Get("address").Text(), n.Get("address") == nil
		messages := d.get(n, "messages")
		if messages.Scalar() != nil {
			d.faults.Add(diag.Errorf("spec.invalid", "messages must map names to messages").At(messages.Span()))
		}
		for _, message := range slices.Concat(messages.Members(), messages.Items()) {
			c.messages = append(c.messages, d.message(message, c.ID))
		}
	}
	c.binding = d.get(n, "bindings", "kafka")
	c.Topic = cmp.Or(c.binding.Get("topic").Text(), c.Address)
	c.spelled = kafkaSpelling(cmp.Or(c.Topic, c.ID))
	if written := c.binding.Get("partitions"); !written.IsNull() {
		if c.Partitions, _ = strconv.Atoi(written.Text()); c.Partitions <= 0 {
			c.Partitions = 0
			d.faults.Add(diag.Errorf("spec.invalid", "partitions must be a whole number above 0").At(written.Span()))
		}
	}
	for _, settings := range []string{"topicConfiguration", "configs"} {
		for _, policy := range d.get(c.binding, settings, "cleanup.policy").List() {
			c.Compacted = c.Compacted || strings.Contains(policy.Text(), "compact")
		}
	}
	c.fault = d.faultSince(before)
	_, isServed := d.serverFor(Kafka, n.Get("servers").List())
	c.elsewhere, c.handshake = !isServed, d.handshakeOf(n)
	c.template = sync.OnceValue(c.compileTemplate)
	d.channels[entry] = c
	if d.channels[n] == nil {
		d.channels[n] = c
	}
	return c
}

// Uses lists what may travel on the channel when the application takes this action, and whether it ever does.
func (c *Channel) Uses(action Action) ([]Use, bool) {
	if len(c.uses) > 0 {
		uses, ok := c.uses[action]
		return uses, ok
	}
	uses := make([]Use, len(c.messages))
	for i, message := range c.messages {
		uses[i] = Use{Channel: c, Message: message}
	}
	return uses, len(uses) > 0
}

// name is the channel's topic or template, or its id where that may stand in.
func (c *Channel) name() string {
	if c.Topic == "" && !c.byID {
		return ""
	}
	return c.spelled
}

// IsRespelled reports whether the channel's address cannot be a Kafka topic as it is written.
func (c *Channel) IsRespelled() bool { return c.name() != "" && c.spelled != cmp.Or(c.Topic, c.ID) }

// kafkaSpelling writes an address such as user/{id}/signedup with dots, as bridges to Kafka do. No record can be on
// a topic with the original's name, so this takes no topic from another channel.
func kafkaSpelling(address string) string {
	inParameter := false
	spelled := strings.Map(func(r rune) rune {
		inParameter = r == '{' || inParameter && r != '}'
		if inParameter || r == '}' || topicCharacter(r) == r {
			return r
		}
		return '.'
	}, address)
	if spelled == address {
		return address
	}
	return cmp.Or(strings.Trim(spelled, "."), "root")
}

// topicCharacter drops what Kafka does not allow in a topic.
func topicCharacter(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._-", r) {
		return r
	}
	return -1
}

func (c *Channel) isTemplate() bool { return strings.Contains(c.name(), "{") }

// FixedTopic is the channel's topic, if it has just one.
func (c *Channel) FixedTopic() (string, bool) { return c.name(), c.name() != "" && !c.isTemplate() }

// Has reports whether a topic belongs to the channel, or on MQTT whether a filter matches one that does.
func (c *Channel) Has(topic string) bool {
	if c.protocol.isFilter(topic) {
		return c.overlaps(topic)
	}
	if !c.isTemplate() {
		return c.name() == topic
	}
	_, err := c.template().match(topic)
	return err == nil
}
