package mqtt

import (
	"cmp"
	"crypto/rand"
	"errors"
	"math"

	"github.com/eclipse/paho.golang/packets"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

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
