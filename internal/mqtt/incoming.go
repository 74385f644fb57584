package mqtt

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/eclipse/paho.golang/packets"

	"apigenie/internal/diag"
	"apigenie/internal/feed"
)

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
