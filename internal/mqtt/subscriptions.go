package mqtt

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/eclipse/paho.golang/packets"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// subscriptions holds filters of which no two overlap, since a broker may send a message once for each that it matches.
type subscriptions struct {
	changing sync.Mutex

	guard     sync.Mutex
	topics    map[string]bool
	wildcards []string
	// retiring holds the filters that a wider one is replacing, and last the latest message that matched one.
	retiring []string
	last     *packets.Publish
}

// covering is the filter that already brings all that another would, or "".
func (s *subscriptions) covering(filter string) string {
	s.guard.Lock()
	defer s.guard.Unlock()
	if s.topics[filter] {
		return filter
	}
	if i := slices.IndexFunc(s.wildcards, func(wide string) bool { return wire.Covers(wide, filter) }); i >= 0 {
		return s.wildcards[i]
	}
	return ""
}

// joined is the narrowest filter that covers two which overlap.
func joined(a, b string) string {
	levels, others := strings.Split(a, "/"), strings.Split(b, "/")
	for i, level := range levels {
		if level == "#" || i == len(others) || others[i] == "#" {
			return strings.Join(append(levels[:i], "#"), "/")
		} else if level != others[i] {
			levels[i] = "+"
		}
	}
	return strings.Join(append(levels, others[len(levels):]...), "/") // all that can be left of b is a #
}

// retire widens a new filter until it covers all those that it overlaps, and lists them.
func (s *subscriptions) retire(filter string) (wide string, narrower []string) {
	s.guard.Lock()
	defer s.guard.Unlock()
	if !wire.IsFilter(filter) {
		return filter, nil
	}
	inPart := func(other string) bool { return wire.Overlap(filter, other) && !wire.Covers(filter, other) }
	for i := slices.IndexFunc(s.wildcards, inPart); i >= 0; i = slices.IndexFunc(s.wildcards, inPart) {
		filter = joined(filter, s.wildcards[i])
	}
	for _, other := range s.wildcards {
		if wire.Covers(filter, other) {
			narrower = append(narrower, other)
		}
	}
	for topic := range s.topics {
		if wire.Covers(filter, topic) {
			narrower = append(narrower, topic)
		}
	}
	s.retiring = narrower
	return filter, narrower
}

// settle ends a change, in which a filter was added unless it is "".
func (s *subscriptions) settle(added string) {
	s.guard.Lock()
	defer s.guard.Unlock()
	if wire.IsFilter(added) {
		s.wildcards = append(slices.DeleteFunc(s.wildcards, func(old string) bool { return slices.Contains(s.retiring, old) }), added)
		for _, old := range s.retiring {
			delete(s.topics, old)
		}
	} else if added != "" {
		if s.topics == nil {
			s.topics = map[string]bool{}
		}
		s.topics[added] = true
	}
	s.retiring, s.last = nil, nil
}

// isCopy reports whether a message is the one before it again, in the moment when two filters match it.
func (s *subscriptions) isCopy(p *packets.Publish) bool {
	s.guard.Lock()
	defer s.guard.Unlock()
	if p.Retain || !slices.ContainsFunc(s.retiring, func(old string) bool { return wire.Covers(old, p.Topic) }) {
		return false
	}
	same := s.last != nil && s.last.Topic == p.Topic && bytes.Equal(s.last.Payload, p.Payload) &&
		bytes.Equal(s.last.Properties.CorrelationData, p.Properties.CorrelationData)
	if s.last = p; same {
		s.last = nil
	}
	return same
}

func (s *session) Hears(topic string) (hears, withHeaders bool) {
	return s.covering(topic) != "", !s.Legacy
}

// Subscribe asks for the highest quality of service, so that each message comes with the one that it was sent with.
func (s *session) Subscribe(ctx context.Context, filter string, retained bool) (already bool, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	subscribe := func(wide string) error {
		const sendRetained, sendNone = 0, 2
		p := &packets.Subscribe{Subscriptions: []packets.SubOptions{{Topic: wide, QoS: s.maxQoS, RetainHandling: sendNone}}}
		if retained {
			p.Subscriptions[0].RetainHandling = sendRetained
		}
		what := "the subscription to " + wide
		if wide != filter {
			what += ", which joins " + filter + " with the file's other filters"
		}
		return s.ask(ctx, p, &p.PacketID, what)
	}
	if wide := s.covering(filter); wide != "" && retained {
		return true, subscribe(wide)
	} else if wide != "" {
		return true, nil
	}
	wide, narrower := s.retire(filter)
	if err = subscribe(wide); err != nil {
		s.settle("")
		return false, err
	}
	if len(narrower) > 0 {
		p := &packets.Unsubscribe{Topics: narrower}
		err = s.ask(ctx, p, &p.PacketID, "the end of the subscription to "+narrower[0])
	}
	s.settle(wide)
	return false, err
}

func (s *session) ask(ctx context.Context, packet packets.Packet, id *uint16, what string) error {
	answered, err := s.request(ctx, packet, id, what)
	if err != nil {
		return err
	}
	refusal, err := await(ctx, s, answered)
	if refusal != "" {
		return diag.Errorf("subscribe.refused", "%s refused %s: %s", s.Host, what, refusal).WithHint("check what the broker allows this user to read")
	}
	return err
}
