package asyncapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"apigenie/internal/diag"
)

// Contract is the documents that apply to a region. It is safe for concurrent use.
type Contract struct {
	Documents []*Document

	protocol Protocol
	channels []*Channel
	byName   map[string][]*Channel // those with a fixed topic
	byStart  map[string][]int      // the places in channels, by their names up to the first parameter
	byID     map[string]*Channel
	names    func() []string
	cached   atomic.Int64
	found    sync.Map // topic to []*Channel, among the others
}

// maxCachedTopics bounds what a long-running mock remembers of the topics that requests name.
const maxCachedTopics = 100_000

// NewContract combines documents. With none it is nil.
func NewContract(documents ...*Document) *Contract {
	if len(documents) == 0 {
		return nil
	}
	return newContract(Kafka, documents)
}

func newContract(p Protocol, documents []*Document) *Contract {
	c := &Contract{Documents: distinct(documents), protocol: p, byName: map[string][]*Channel{}, byStart: map[string][]int{}, byID: map[string]*Channel{}}
	for _, d := range c.Documents {
		c.channels = append(c.channels, d.Channels...)
		for _, operation := range d.Operations { // they may use channels that are only components
			if c.channels = append(c.channels, operation.Channel); operation.Reply != nil {
				c.channels = append(c.channels, operation.Reply.on)
			}
		}
	}
	c.channels, c.names = distinct(c.channels), sync.OnceValue(c.listNames)
	for i, channel := range c.channels {
		channel = channel.on(p)
		start, _, _ := strings.Cut(channel.name(), "{")
		c.byStart[start], c.byID[channel.ID] = append(c.byStart[start], i), cmp.Or(c.byID[channel.ID], channel)
		if c.channels[i] = channel; channel.Topic != "" && !channel.isTemplate() {
			c.byName[channel.Topic] = append(c.byName[channel.Topic], channel)
		}
	}
	return c
}

// Channels lists the channels of all the documents.
func (c *Contract) Channels() []*Channel { return c.channels }

// Channel finds a channel by its id. The error is a *diag.Finding.
func (c *Contract) Channel(id string) (*Channel, error) {
	if channel := c.byID[id]; channel != nil {
		return channel, nil
	}
	var ids []string
	for _, channel := range c.channels {
		ids = append(ids, channel.ID)
	}
	finding := diag.Errorf("channel.unknown", "the contract has no channel %s", id).WithHint("@channel takes a key under channels:").Suggesting(id, ids)
	if owners := c.ChannelsOf(id); len(owners) > 0 {
		finding.Hint = "that is the topic of the channel " + owners[0].ID
	}
	return nil, finding
}

// ChannelsOf finds a topic's channels: those with exactly that topic, else the templates that spell out most of it,
// else those whose id or respelled address it is. Of these, the ones on servers of the contract's protocol are
// preferred. An MQTT filter has all the channels that it overlaps.
func (c *Contract) ChannelsOf(topic string) []*Channel {
	if cached, ok := c.found.Load(topic); ok {
		return cached.([]*Channel)
	}
	channels := slices.Clone(c.byName[topic])
	if len(channels) == 0 {
		best := -2
		for _, channel := range c.mayHave(topic) {
			if !channel.Has(topic) {
				continue
			}
			rank := -1
			if channel.Topic != "" && !channel.IsRespelled() && !c.protocol.isFilter(topic) {
				rank = channel.template().literal
			}
			if rank > best {
				best, channels = rank, nil
			}
			if rank == best {
				channels = append(channels, channel)
			}
		}
	}
	if channels = preferOwn(channels); c.cached.Add(1) < maxCachedTopics {
		c.found.Store(topic, channels)
	}
	return channels
}

// mayHave lists, in their order, the channels whose names start as a topic does.
func (c *Contract) mayHave(topic string) (channels []*Channel) {
	if c.protocol.isFilter(topic) {
		return c.channels
	}
	var places []int
	for end := range len(topic) + 1 {
		places = append(places, c.byStart[topic[:end]]...)
	}
	slices.Sort(places)
	for _, i := range places {
		channels = append(channels, c.channels[i])
	}
	return channels
}

// Query says what a record is to be checked as.
type Query struct {
	// Action is the application's: Receive for what a test produces, Send for what it reads.
	Action Action
	// Channel, if set, is the channel of the record's topic.
	Channel *Channel
	// Reply, if set, is what the record answers. OrOther also allows what else travels on its topic.
	Reply   *Reply
	OrOther bool
	// Prefer names the message to credit when the record fits several equally well.
	Prefer string
	// Unknown lists, by their codes, the parts of the record whose values are not known yet, and are not judged.
	Unknown []string
	// Unframed says that the record is on its way out and has no schema id yet, so a declared one is not demanded.
	Unframed bool

	protocol Protocol
}

// Candidates lists what may travel on a topic. The error is a *diag.Finding.
func (c *Contract) Candidates(topic string, q Query) ([]Use, error) {
	if q.Reply != nil && !q.OrOther {
		return q.Reply.uses, nil
	}
	channels := []*Channel{q.Channel}
	if q.Channel == nil {
		channels = c.ChannelsOf(topic)
	}
	var uses []Use
	runs := q.Reply != nil
	if runs {
		uses = slices.Clone(q.Reply.uses)
	}
	for _, channel := range channels {
		own, ok := channel.Uses(q.Action)
		uses, runs = append(uses, own...), runs || ok
	}
	switch {
	case runs:
		return uses, nil
	case len(channels) == 0:
		return nil, c.unknownTopic(topic)
	default:
		return nil, missingOperation(channels, q.Action)
	}
}

func (c *Contract) unknownTopic(topic string) *diag.Finding {
	finding := diag.Errorf("channel.unknown", "no channel of the contract has the topic %s", topic)
	var topics []string
	for _, channel := range c.channels {
		topics = append(topics, channel.name())
		if channel.fault != nil && channel.node == nil {
			finding.Details = append(finding.Details, fmt.Sprintf("the channel %s cannot be read: %s", channel.ID, channel.fault.Message))
		} else if channel.isTemplate() {
			if _, err := channel.template().match(topic); err != nil && !errors.Is(err, errNoMatch) {
				finding.Details = append(finding.Details, fmt.Sprintf("it is not %s: %v", channel.name(), err))
			}
		}
	}
	return finding.WithHint("name its channel with # @channel ID, or leave the region unchecked with # @spec none").Suggesting(topic, topics)
}

func missingOperation(channels []*Channel, action Action) *diag.Finding {
	channel := channels[0]
	if fault := cmp.Or(channel.fault, channel.doc.broken); fault != nil {
		finding := diag.Errorf(CodeUnchecked, "the channel %s has no readable %s operation: %s", channel.ID, action, fault.Message)
		finding.Rule = fault.Span
		return finding
	}
	finding := diag.Errorf("operation.missing", "the application does not %s on the channel %s", action, channel.ID)
	finding.Rule, finding.Hint = channel.Span, "add the operation to the document, or leave the region unchecked with # @spec none"
	for _, channel := range channels {
		if uses, _ := channel.Uses(action.Opposite()); len(uses) > 0 {
			finding.Hint = fmt.Sprintf("it has the opposite operation, %s; a test produces what the application receives, and reads what it sends",
				uses[0].Operation.Name())
			if !channel.doc.v3 {
				finding.Details = []string{"in AsyncAPI 2, publish is what the application receives, and subscribe is what it sends"}
			}
		}
	}
	return finding
}

// MessageNames lists the names of the messages that may travel on any channel.
func (c *Contract) MessageNames() []string { return c.names() }

func (c *Contract) listNames() []string {
	var uses []Use
	for _, channel := range c.channels {
		own, _ := channel.Uses(Receive)
		uses = append(uses, own...)
	}
	for _, d := range c.Documents {
		for _, operation := range d.Operations {
			uses = append(uses, operation.Uses()...)
		}
	}
	names := make([]string, len(uses))
	for i, use := range uses {
		names[i] = use.Message.Name
	}
	return distinct(names)
}
