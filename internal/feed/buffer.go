// Package feed makes a wire.Conn of a protocol that keeps no history. What arrives goes into a bounded buffer, in
// which marks are positions, and a reader that falls out of it fails.
package feed

import (
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// The limits on one message, and on what a connection keeps.
const (
	MaxMessageBytes = 16 << 20
	MaxKept         = 100_000
	maxKeptBytes    = 64 << 20
	maxLostTopics   = 10_000
)

// The codes of findings that the exchange tells apart.
const (
	// CodeEnded is a stream that the server has ended in good order.
	CodeEnded = "connection.ended"
	// CodeRejected is a request for a stream that the server turned down, and may accept later.
	CodeRejected = "connect.rejected"
)

// HasEnded reports whether an error is the orderly end of a stream.
func HasEnded(err error) bool { return err != nil && diag.From(err, "").Code == CodeEnded }

// Lost is the finding for a connection that broke.
func Lost(server string, reason any) *diag.Finding {
	return diag.Errorf("connection.lost", "the connection to %s was lost: %v", server, reason).WithHint("messages may have been missed; see the server's log")
}

// TooLarge is the finding for a message past MaxMessageBytes.
func TooLarge(what string) *diag.Finding {
	return diag.Errorf("limit.exceeded", "%s is larger than the limit of %d MiB", what, MaxMessageBytes>>20)
}

// Buffer holds the latest messages of one connection. A link fills it.
type Buffer struct {
	hub *Hub

	mu    sync.Mutex
	kept  []*wire.Message
	first int64 // the position of kept[0]
	bytes int
	// lost holds, by topic, the position after the last message that was let go, so that a busy topic does not fail
	// the reader of a quiet one. Before lostAll, nothing is known.
	lost    map[string]int64
	lostAll int64
	echoes  echoes
	failure *diag.Finding
	// changed is closed at the next message or failure. It is nil while nobody waits.
	changed chan struct{}
}

// Add takes a message that has arrived.
func (b *Buffer) Add(m *wire.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure != nil {
		return
	}
	if m.Value == nil { // only Kafka has tombstones
		m.Value = []byte{}
	}
	m.Time, m.Partition, m.Log = time.Now(), wire.Unset, b.hub.log
	var own bool
	if m.Offset, own = b.takeEcho(m); !own {
		m.Offset = b.hub.nextOffset()
	}
	b.kept, b.bytes = append(b.kept, m), b.bytes+size(m)
	for len(b.kept) > MaxKept || b.bytes > maxKeptBytes {
		b.dropOldest()
	}
	b.wake()
}

func size(m *wire.Message) int {
	total := len(m.Topic) + len(m.Value)
	for _, h := range m.Headers {
		total += len(h.Name) + len(h.Value)
	}
	return total
}

func (b *Buffer) dropOldest() {
	if b.lost == nil || len(b.lost) > maxLostTopics {
		b.lost, b.lostAll = map[string]int64{}, b.first
	}
	oldest := b.kept[0]
	b.first++
	b.lost[oldest.Topic], b.bytes = b.first, b.bytes-size(oldest)
	b.kept[0], b.kept = nil, b.kept[1:]
}

// Fail says why no more will come. The first reason stands.
func (b *Buffer) Fail(reason *diag.Finding) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure == nil {
		b.failure = reason
	}
	b.wake()
}

// Err is why no more will come, or nil.
func (b *Buffer) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err()
}

// err gives each caller a finding of its own to put a place on.
func (b *Buffer) err() error {
	if b.failure == nil {
		return nil
	}
	return new(*b.failure)
}

func (b *Buffer) wake() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (b *Buffer) end() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.first + int64(len(b.kept))
}
