package mqtt

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/wire"
)

const (
	// legacyWindow is how many messages may be unacknowledged where the broker cannot say. It is Mosquitto's limit.
	legacyWindow = 20
	// maxUnwritten is how many bytes may wait for the socket before a publisher does.
	maxUnwritten = 1 << 20
	// maxPacket leaves room for a topic and properties.
	maxPacket = feed.MaxMessageBytes + 1<<18
	// maxUnheard is how many keep-alive periods a broker may leave a ping unanswered.
	maxUnheard = 2
	farewell   = 250 * time.Millisecond
)

// session is a feed.Link. One goroutine reads and one writes, so that neither ever waits for the other.
type session struct {
	Config
	conn   net.Conn
	in     *bufio.Reader
	buffer *feed.Buffer
	// unheard is how many pings have kept the connection alive since the broker last sent a byte.
	unheard atomic.Int32
	// What the broker allows.
	maxQoS    byte
	maxPacket int
	// window holds a token for each packet that awaits its answer.
	window chan struct{}
	// These are signalled when there is something to write, and when it has been taken.
	queued, taken chan struct{}
	// over is closed once the buffer has failed.
	over chan struct{}
	// unreleased holds the ids of the messages of QoS 2 that have been taken, and must not be again.
	unreleased map[uint16]bool
	subscriptions

	mu        sync.Mutex
	unwritten bytes.Buffer
	lastID    uint16
	awaited   map[uint16]chan string // each gets the broker's objection, or ""
	pings     []chan string
}

// Dial is a feed.Dial.
func (c Config) Dial(ctx context.Context, into *feed.Buffer) (feed.Link, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{
		Config: c, conn: conn, buffer: into, awaited: map[uint16]chan string{}, unreleased: map[uint16]bool{},
		queued: make(chan struct{}, 1), taken: make(chan struct{}, 1), over: make(chan struct{}),
	}
	s.in = bufio.NewReaderSize(s, 32<<10)
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = s.logIn(); !stop() || err != nil {
		_ = conn.Close()
		return nil, cmp.Or(err, ctx.Err())
	}
	go s.listen()
	go s.write()
	return s, nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *session) queue(packet packets.Packet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.encode(packet)
}

// encode returns a packet's size. It cannot fail: the buffer grows, and toPacket has checked what users write.
func (s *session) encode(packet packets.Packet) int {
	before := s.unwritten.Len()
	if s.Legacy {
		_ = writeLegacy(&s.unwritten, packet)
	} else {
		_, _ = packet.WriteTo(&s.unwritten)
	}
	signal(s.queued)
	return s.unwritten.Len() - before
}

// write sends all that has been queued at once, and keeps the connection alive. When the socket breaks, the reader
// finds out why.
func (s *session) write() {
	var batch bytes.Buffer
	for ticks := time.Tick(time.Duration(s.KeepAlive) * time.Second); ; {
		select {
		case <-s.over:
			return
		case <-ticks:
			if s.unheard.Add(1) > maxUnheard {
				s.buffer.Fail(feed.Lost(s.Host, "the broker stopped answering pings"))
				_ = s.conn.Close()
				return
			}
			s.ping()
		case <-s.queued:
			s.mu.Lock()
			batch, s.unwritten = s.unwritten, batch
			s.mu.Unlock()
			signal(s.taken)
			if _, err := batch.WriteTo(s.conn); err != nil {
				return
			}
		}
	}
}

func (s *session) ping() <-chan string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pings = append(s.pings, make(chan string))
	s.encode(&packets.Pingreq{})
	return s.pings[len(s.pings)-1]
}

// await prefers an answer that has come to the end of the connection or of ctx.
func await[T any](ctx context.Context, s *session, c <-chan T) (answer T, err error) {
	select {
	case answer = <-c:
		return answer, nil
	case <-s.over:
	case <-ctx.Done():
	}
	select {
	case answer = <-c:
		return answer, nil
	default:
		return answer, cmp.Or(s.buffer.Err(), ctx.Err())
	}
}

func (s *session) Sync(ctx context.Context) error {
	_, err := await(ctx, s, s.ping())
	return err
}

// request queues a packet. If id is not nil, the packet gets one there, and the channel gets the broker's answer.
func (s *session) request(ctx context.Context, packet packets.Packet, id *uint16, what string) (<-chan string, error) {
	if id != nil {
		select {
		case s.window <- struct{}{}:
		case <-s.over:
			return nil, s.buffer.Err()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id != nil && (*id == 0 || s.awaited[*id] != nil) {
		s.lastID++
		*id = s.lastID
	}
	if size := s.encode(packet); size > s.maxPacket {
		if s.unwritten.Truncate(s.unwritten.Len() - size); id != nil {
			<-s.window
		}
		return nil, diag.Errorf("limit.exceeded", "%s takes %d bytes, and the limit of %s is %d", what, size, s.Host, s.maxPacket)
	}
	if id == nil {
		return nil, nil
	}
	s.awaited[*id] = make(chan string, 1)
	return s.awaited[*id], nil
}

func (s *session) isBackedUp() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unwritten.Len() > maxUnwritten
}

func (s *session) Publish(ctx context.Context, m *wire.Message) (func(context.Context) error, error) {
	p, err := toPacket(m, min(1, s.maxQoS), s.Legacy)
	for err == nil && s.isBackedUp() {
		_, err = await(ctx, s, s.taken)
	}
	switch {
	case err != nil:
		return nil, err
	case p.QoS > s.maxQoS:
		return nil, diag.Errorf("send.refused", "%s takes no qos above %d", s.Host, s.maxQoS)
	case p.QoS == 0:
		_, err = s.request(ctx, p, nil, "the message for "+p.Topic)
		return nil, err
	}
	answered, err := s.request(ctx, p, &p.PacketID, "the message for "+p.Topic)
	return func(ctx context.Context) error {
		refusal, err := await(ctx, s, answered)
		if refusal != "" {
			return diag.Errorf("send.refused", "%s refused the message for %s: %s", s.Host, p.Topic, refusal)
		}
		return err
	}, err
}

// Close gives the broker a moment to take what is left and hang up.
func (s *session) Close() {
	s.queue(&packets.Disconnect{})
	select {
	case <-s.over:
	case <-time.After(farewell):
		_ = s.conn.Close()
	}
}
