package feed

import (
	"bytes"
	"crypto/rand"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Hub is connections to one server. It numbers their messages, and one that any of them sent keeps its number when
// the server hands it back, which is how the exchange knows its own.
type Hub struct {
	log  string
	seed maphash.Seed
	next atomic.Int64

	mu    sync.Mutex
	conns []*Conn
}

// NewHub returns a hub with no connections.
func NewHub() *Hub { return &Hub{log: rand.Text(), seed: maphash.MakeSeed()} }

func (h *Hub) nextOffset() int64 { return h.next.Add(1) - 1 }

// announce numbers a message that is about to be sent, and has those who will hear it expect it.
func (h *Hub) announce(m *wire.Message) {
	m.Offset = h.nextOffset()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conns {
		if link := c.link.Load(); link != nil {
			if hears, withHeaders := (*link).Hears(m.Topic); hears {
				c.buffer.expect(m, withHeaders)
			}
		}
	}
}

// retract takes back a message that was not sent.
func (h *Hub) retract(m *wire.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conns {
		c.buffer.mu.Lock()
		c.buffer.echoes.remove(h.contentOf(m), func(e echo) bool { return e.offset == m.Offset })
		c.buffer.mu.Unlock()
	}
	m.Offset = wire.Unset
}

// echoes holds the messages that are on their way back, oldest first. They are known by their content: if another
// party's is just the same, it makes no difference which of the two is taken for ours.
type echoes struct {
	awaited map[content][]echo
	count   int
}

// content holds a hash of the value, since a broker that withholds messages leaves them all awaited.
type content struct {
	topic string
	value uint64
}

func (h *Hub) contentOf(m *wire.Message) content {
	return content{m.Topic, maphash.Bytes(h.seed, m.Value)}
}

type echo struct {
	offset  int64
	headers []wire.Header
}

func (b *Buffer) expect(m *wire.Message, withHeaders bool) {
	e := echo{offset: m.Offset}
	for _, h := range m.Headers {
		if withHeaders && (!h.Builtin || h.Name == wire.CorrelationData || h.Name == wire.ResponseTopic) { // a broker may change the others
			e.headers = append(e.headers, wire.Header{Name: h.Name, Value: bytes.Clone(h.Value)})
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.echoes.count > MaxKept && b.failure == nil {
		b.failure = diag.Errorf("limit.exceeded", "more than %d messages were sent to topics that are being read, and have not come back", MaxKept).
			WithHint("the broker is dropping them: lower the rate")
		b.wake()
	}
	if b.echoes.awaited == nil {
		b.echoes.awaited = map[content][]echo{}
	}
	if key := b.hub.contentOf(m); b.failure == nil {
		b.echoes.awaited[key] = append(b.echoes.awaited[key], e)
		b.echoes.count++
	}
}

func (b *Buffer) takeEcho(m *wire.Message) (offset int64, found bool) {
	if b.echoes.count == 0 || isRetained(m) {
		return 0, false
	}
	lacks := func(sent wire.Header) bool {
		return !slices.ContainsFunc(m.Headers, func(h wire.Header) bool { return h.Name == sent.Name && bytes.Equal(h.Value, sent.Value) })
	}
	return b.echoes.remove(b.hub.contentOf(m), func(e echo) bool { return !slices.ContainsFunc(e.headers, lacks) })
}

func (e *echoes) remove(key content, is func(echo) bool) (offset int64, found bool) {
	same := e.awaited[key]
	i := slices.IndexFunc(same, is)
	if i < 0 {
		return 0, false
	}
	offset = same[i].offset
	copy(same[1:], same[:i])
	if e.awaited[key], e.count = same[1:], e.count-1; len(same) == 1 {
		delete(e.awaited, key)
	}
	return offset, true
}

// isRetained reports whether the server kept a message from before the subscription.
func isRetained(m *wire.Message) bool { return m.Builtin(wire.Retain) != "" }
