package mqtt

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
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

func (s *session) logIn() error {
	s.queue(&packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, CleanStart: true, KeepAlive: s.KeepAlive, ClientID: cmp.Or(s.ClientID, "apigenie"+rand.Text()[:15]),
		UsernameFlag: s.Username != "", Username: s.Username, PasswordFlag: s.Password != "", Password: []byte(s.Password),
		Properties: &packets.Properties{ReceiveMaximum: new(uint16(math.MaxUint16))},
	})
	_, err := s.unwritten.WriteTo(s.conn)
	var start []byte
	if err == nil {
		start, err = s.in.Peek(2)
	}
	var packet packets.Packet
	switch {
	case err != nil || start[0] != packets.CONNACK<<4:
	case start[1] == 2: // as a broker that knows only 3.1.1 also refuses 5
		packet, err = readLegacy(s.in)
	default:
		packet, err = s.read()
	}
	answer, ok := packet.(*packets.Connack)
	switch {
	case wire.IsTLSAlert(err):
		return wire.ConnectError(s.Host, err)
	case !ok || err != nil:
		return diag.Errorf("connect.failed", "%s did not answer as an MQTT broker: %v", s.Host, cmp.Or(err, errors.New("it sent something else"))).
			WithHint("check the port, and whether it wants mqtts://, ws://, a client certificate or version: 3.1.1")
	case answer.ReasonCode != packets.ConnackSuccess:
		return s.refused(answer)
	}
	limits, window := answer.Properties, uint16(math.MaxUint16)
	if s.Legacy {
		window = legacyWindow
	}
	s.maxQoS, s.maxPacket = *cmp.Or(limits.MaximumQOS, new(byte(2))), int(*cmp.Or(limits.MaximumPacketSize, new(uint32(maxPacket))))
	s.window, s.KeepAlive = make(chan struct{}, max(*cmp.Or(limits.ReceiveMaximum, &window), 1)), *cmp.Or(limits.ServerKeepAlive, &s.KeepAlive)
	return nil
}

func (s *session) refused(answer *packets.Connack) error {
	finding := diag.Errorf("connect.failed", "%s refused the connection: %s", s.Host, objection(answer.ReasonCode, answer.Reason(), answer.Properties))
	switch answer.ReasonCode {
	case packets.ConnackBadUsernameOrPassword, packets.ConnackNotAuthorized:
		finding.Code, finding.Hint = "connect.auth", "check the username and password headers, or APIGENIE_MQTT_USERNAME and APIGENIE_MQTT_PASSWORD"
	case packets.ConnackUnsupportedProtocolVersion:
		finding.Hint = "try the other version: there are 5 and 3.1.1"
	}
	return finding
}

// objection words a reason code, and is "" for one of success.
func objection(code byte, meaning string, properties *packets.Properties) string {
	if code < packets.ConnackUnspecifiedError {
		return ""
	}
	name, _, _ := strings.Cut(meaning, " - ")
	text := strings.TrimSpace(fmt.Sprintf("%s (0x%02X)", name, code))
	if properties != nil && properties.ReasonString != "" {
		text += ": " + properties.ReasonString
	}
	return text
}

// Read notes each sign of life, since a large message may hold a ping's answer up for long.
func (s *session) Read(p []byte) (int, error) {
	defer s.unheard.Store(0)
	return s.conn.Read(p)
}

// read refuses a packet that is too large before it makes room for it.
func (s *session) read() (packets.Packet, error) {
	var length uint64
	for size, digits := 2, 0; digits == 0; size++ {
		header, err := s.in.Peek(size)
		if err != nil {
			return nil, err
		}
		length, digits = binary.Uvarint(header[1:])
	}
	if length > maxPacket {
		return nil, feed.TooLarge("a message from " + s.Host)
	}
	if s.Legacy {
		return readLegacy(s.in)
	}
	packet, err := packets.ReadPacket(s.in)
	if err != nil {
		return nil, err
	}
	return packet.Content, nil
}

func isHangUp(err error) bool {
	op, _ := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || op != nil && op.Op == "read" && !op.Timeout()
}

func (s *session) listen() {
	defer close(s.over)
	defer s.conn.Close()
	var err error
	for err == nil {
		var packet packets.Packet
		if packet, err = s.read(); err == nil {
			err = s.handle(packet)
		}
	}
	if finding, ok := errors.AsType[*diag.Finding](err); ok {
		s.buffer.Fail(finding)
	} else if isHangUp(err) {
		s.buffer.Fail(feed.Lost(s.Host, "the broker closed it").
			WithHint("it does that when it stops, when another client takes the client-id, and for a message that it will not take"))
	} else {
		s.buffer.Fail(feed.Lost(s.Host, err))
	}
}

func (s *session) handle(packet packets.Packet) error {
	switch p := packet.(type) {
	case *packets.Publish:
		if p.Topic == "" { // nobody would read it
			return errors.New("it sent a message with no topic, though it was allowed no aliases")
		}
		if (p.QoS < 2 || !s.unreleased[p.PacketID]) && !s.isCopy(p) {
			s.buffer.Add(toMessage(p))
		}
		switch p.QoS {
		case 1:
			s.queue(&packets.Puback{PacketID: p.PacketID})
		case 2:
			s.unreleased[p.PacketID] = true
			s.queue(&packets.Pubrec{PacketID: p.PacketID})
		}
	case *packets.Pubrel:
		delete(s.unreleased, p.PacketID)
		s.queue(&packets.Pubcomp{PacketID: p.PacketID})
	case *packets.Puback:
		s.answer(p.PacketID, objection(p.ReasonCode, p.Reason(), p.Properties))
	case *packets.Pubrec:
		if refusal := objection(p.ReasonCode, p.Reason(), p.Properties); refusal != "" {
			s.answer(p.PacketID, refusal)
		} else {
			s.queue(&packets.Pubrel{PacketID: p.PacketID})
		}
	case *packets.Pubcomp:
		s.answer(p.PacketID, objection(p.ReasonCode, p.Reason(), p.Properties))
	case *packets.Suback:
		if len(p.Reasons) != 1 {
			return errors.New("it answered a subscription with no verdict")
		}
		s.answer(p.PacketID, objection(p.Reasons[0], p.Reason(0), p.Properties))
	case *packets.Unsuback:
		if len(p.Reasons) == 0 {
			return errors.New("it answered the end of a subscription with no verdict")
		}
		worst := slices.Index(p.Reasons, slices.Max(p.Reasons))
		s.answer(p.PacketID, objection(p.Reasons[worst], p.Reason(worst), p.Properties))
	case *packets.Pingresp:
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.pings) > 0 {
			close(s.pings[0])
			s.pings = s.pings[1:]
		}
	case *packets.Disconnect:
		return errors.New("the broker said " + cmp.Or(objection(p.ReasonCode, p.Reason(), p.Properties), "goodbye"))
	default:
		return fmt.Errorf("it sent a %T", packet)
	}
	return nil
}

func (s *session) answer(id uint16, refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answered := s.awaited[id]; answered != nil {
		delete(s.awaited, id)
		answered <- refusal
		<-s.window
	}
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
