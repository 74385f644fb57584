package feed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Link is one protocol's open connection. It adds what arrives to its buffer, and fails the buffer when it breaks.
// It is safe for concurrent use.
type Link interface {
	// Subscribe returns once the server will send what matches a filter, and reports whether it already did.
	// Retained asks for what the server has kept.
	Subscribe(ctx context.Context, filter string, retained bool) (already bool, err error)
	// Hears reports whether a message that is sent to a topic will arrive here, and whether with its headers.
	Hears(topic string) (hears, withHeaders bool)
	// Publish sends a message after those before it. Acknowledged waits for the server's verdict, if it gives one.
	Publish(ctx context.Context, m *wire.Message) (acknowledged func(context.Context) error, err error)
	// Sync returns once all that the server had sent is in the buffer.
	Sync(ctx context.Context) error
	Close()
}

// Dial opens a link.
type Dial func(ctx context.Context, into *Buffer) (Link, error)

// Conn is a wire.Conn that dials when it is first used. It never dials again, since what came between would be missed.
type Conn struct {
	wire.NoGroups
	server  string
	dial    Dial
	timeout time.Duration
	buffer  Buffer
	dialing sync.Mutex
	link    atomic.Pointer[Link]
	// sending keeps messages in the order in which they were announced.
	sending sync.Mutex
	// published counts the messages that were sent, and confirmed those of them before a ping that was answered.
	published, confirmed atomic.Int64
}

// NewConn returns a connection to a server, which gets timeout to accept it.
func (h *Hub) NewConn(server string, timeout time.Duration, dial Dial) *Conn {
	c := &Conn{server: server, dial: dial, timeout: timeout, buffer: Buffer{hub: h}}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.conns = append(h.conns, c)
	return c
}

func (c *Conn) open(ctx context.Context) (link Link, isNew bool, err error) {
	c.dialing.Lock()
	defer c.dialing.Unlock()
	if link := c.link.Load(); link != nil {
		return *link, false, nil
	}
	if err := c.buffer.Err(); err != nil {
		return nil, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if link, err = c.dial(ctx, &c.buffer); err != nil && ctx.Err() != nil {
		return nil, false, wire.ConnectError(c.server, ctx.Err())
	} else if err != nil {
		return nil, false, err
	}
	c.link.Store(&link)
	return link, true, nil
}

// Prepare connects.
func (c *Conn) Prepare(ctx context.Context, _ string, _ ...string) error {
	_, _, err := c.open(ctx)
	return err
}

// Warm connects.
func (c *Conn) Warm(ctx context.Context, topic string, _ wire.Acks, _ int) error {
	return c.Prepare(ctx, topic)
}

// Topics connects, and lists none.
func (c *Conn) Topics(ctx context.Context) ([]string, error) { return nil, c.Prepare(ctx, "") }

// Route has no partition to pick. It refuses a message that cannot be sent at all.
func (c *Conn) Route(_ context.Context, messages ...*wire.Message) error {
	for _, m := range messages {
		if len(m.Value) > MaxMessageBytes {
			return TooLarge("the message for " + m.Topic)
		}
		if m.Value == nil {
			m.Value = []byte{}
		}
	}
	return nil
}

// Send sends all the messages before it waits for any to be acknowledged.
func (c *Conn) Send(ctx context.Context, messages []*wire.Message, _ wire.Acks) (sent []*wire.Message, err error) {
	link, _, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	hub := c.buffer.hub
	verdicts := make([]func(context.Context) error, 0, len(messages))
	c.sending.Lock()
	for _, m := range messages {
		if err = c.buffer.Err(); err != nil {
			break
		}
		hub.announce(m)
		var verdict func(context.Context) error
		if verdict, err = link.Publish(ctx, m); err != nil {
			hub.retract(m)
			break
		}
		c.published.Add(1)
		verdicts = append(verdicts, verdict)
	}
	if c.sending.Unlock(); HasEnded(err) {
		err = diag.Errorf("send.refused", "%v before the message was sent", err)
	}
	for i, verdict := range verdicts {
		var refusal error
		if verdict != nil {
			refusal = verdict(ctx)
		}
		if refusal == nil {
			messages[i].Log, sent = hub.log, append(sent, messages[i])
			continue
		}
		if ctx.Err() == nil { // otherwise it may yet come back
			hub.retract(messages[i])
		}
		if err == nil {
			err = refusal
		}
	}
	return sent, c.explain(err, "take the message")
}

// explain names what a server did not do in time.
func (c *Conn) explain(err error, task string) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return diag.Errorf("connection.silent", "%s did not %s in time", c.server, task).WithHint("the connection may be broken; see the server's log")
	}
	return err
}

// The keys of a mark's offsets: where reading starts, and where retained messages do, if they were asked for.
const (
	livePosition = iota
	retainedPosition
)

// Mark subscribes. A connection that it has to open is marked at its start. The earliest messages are those that
// the server has retained.
func (c *Conn) Mark(ctx context.Context, topics []string, from wire.From) ([]wire.Mark, error) {
	marks := make([]wire.Mark, len(topics))
	start := c.buffer.end()
	for i, topic := range topics {
		link, isNew, err := c.open(ctx)
		if err != nil {
			return nil, err
		}
		already, err := link.Subscribe(ctx, topic, from.Earliest)
		if err == nil && already && !isNew {
			err = c.Sync(ctx)
		}
		if err != nil {
			return nil, c.explain(err, "confirm the subscription to "+topic)
		}
		marks[i] = wire.Mark{Topic: topic, Offsets: map[int32]int64{livePosition: start}}
		if already && !isNew {
			marks[i].Offsets[livePosition] = c.buffer.end()
		}
		if from.Earliest {
			marks[i].Offsets[retainedPosition] = start
		}
	}
	return marks, nil
}

// Now is the offsets of a mark after what has arrived so far. It does not ask the server.
func (c *Conn) Now() map[int32]int64 { return map[int32]int64{livePosition: c.buffer.end()} }

// Sync fails unless all that the server has sent has arrived. A stream that has ended in good order is complete.
func (c *Conn) Sync(ctx context.Context) error {
	link, _, err := c.open(ctx)
	if err == nil && c.buffer.Err() == nil {
		published := c.published.Load()
		if err = link.Sync(ctx); err == nil {
			c.confirmed.Store(published)
		}
	}
	switch failure := c.buffer.Err(); {
	case failure == nil:
		return c.explain(err, "answer a ping")
	case HasEnded(failure):
		return nil
	default:
		return failure
	}
}

// Confirm fails unless the server has read all that was sent. An orderly end does not show that: the server may have
// been closing already.
func (c *Conn) Confirm(ctx context.Context) error {
	published := c.published.Load()
	if c.confirmed.Load() >= published {
		return nil
	}
	if err := c.Sync(ctx); err != nil || c.confirmed.Load() >= published || c.buffer.Err() == nil {
		return err
	}
	return diag.Errorf("send.uncertain", "%v, and may not have read the last message", c.buffer.Err()).
		WithHint("if that message makes it close, say so with # @property closes true")
}

// AwaitEnd fails unless the server ends the stream in good order.
func (c *Conn) AwaitEnd(ctx context.Context) error {
	_, err := c.NewReader(wire.ReadOptions{}).Next(ctx) // it watches nothing
	if HasEnded(err) {
		return nil
	}
	return c.explain(err, "close the connection")
}

// Close ends the connection for good.
func (c *Conn) Close() {
	c.buffer.Fail(Lost(c.server, "a later region opened another"))
	c.dialing.Lock()
	defer c.dialing.Unlock()
	if link := c.link.Load(); link != nil {
		(*link).Close()
	}
}
