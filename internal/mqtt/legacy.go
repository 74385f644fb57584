package mqtt

import (
	"fmt"
	"io"

	"github.com/eclipse/paho.golang/packets"
	legacy "github.com/eclipse/paho.mqtt.golang/packets"
)

// The session speaks in the packets of version 5. These functions turn them into those of 3.1.1, and back.

func writeLegacy(w io.Writer, packet packets.Packet) error {
	header := func(kind, qos byte) legacy.FixedHeader { return legacy.FixedHeader{MessageType: kind, Qos: qos} }
	var old legacy.ControlPacket
	switch p := packet.(type) {
	case *packets.Connect:
		old = &legacy.ConnectPacket{
			FixedHeader: header(legacy.Connect, 0), ProtocolName: p.ProtocolName, ProtocolVersion: 4, CleanSession: true, Keepalive: p.KeepAlive,
			ClientIdentifier: p.ClientID, UsernameFlag: p.UsernameFlag || p.PasswordFlag, Username: p.Username, PasswordFlag: p.PasswordFlag, Password: p.Password,
		}
	case *packets.Publish:
		old = &legacy.PublishPacket{
			MessageType: legacy.Publish, Qos: p.QoS, Retain: p.Retain, TopicName: p.Topic, MessageID: p.PacketID, Payload: p.Payload,
		}
	case *packets.Subscribe:
		only := p.Subscriptions[0]
		old = &legacy.SubscribePacket{FixedHeader: header(legacy.Subscribe, 1), MessageID: p.PacketID, Topics: []string{only.Topic}, Qoss: []byte{only.QoS}}
	case *packets.Unsubscribe:
		old = &legacy.UnsubscribePacket{FixedHeader: header(legacy.Unsubscribe, 1), MessageID: p.PacketID, Topics: p.Topics}
	case *packets.Puback:
		old = &legacy.PubackPacket{FixedHeader: header(legacy.Puback, 0), MessageID: p.PacketID}
	case *packets.Pubrec:
		old = &legacy.PubrecPacket{FixedHeader: header(legacy.Pubrec, 0), MessageID: p.PacketID}
	case *packets.Pubrel:
		old = &legacy.PubrelPacket{FixedHeader: header(legacy.Pubrel, 1), MessageID: p.PacketID}
	case *packets.Pubcomp:
		old = &legacy.PubcompPacket{FixedHeader: header(legacy.Pubcomp, 0), MessageID: p.PacketID}
	case *packets.Pingreq:
		old = legacy.NewControlPacket(legacy.Pingreq)
	default:
		old = legacy.NewControlPacket(legacy.Disconnect)
	}
	return old.Write(w)
}

func readLegacy(r io.Reader) (packets.Packet, error) {
	old, err := legacy.ReadPacket(r)
	if err != nil {
		return nil, err
	}
	none := &packets.Properties{}
	switch p := old.(type) {
	case *legacy.ConnackPacket:
		return &packets.Connack{ReasonCode: connackCode(p.ReturnCode), Properties: none}, nil
	case *legacy.PublishPacket:
		return &packets.Publish{Topic: p.TopicName, Payload: p.Payload, QoS: p.Qos, Retain: p.Retain, PacketID: p.MessageID, Properties: none}, nil
	case *legacy.SubackPacket:
		return &packets.Suback{PacketID: p.MessageID, Reasons: p.ReturnCodes}, nil
	case *legacy.UnsubackPacket:
		return &packets.Unsuback{PacketID: p.MessageID, Reasons: []byte{0}}, nil
	case *legacy.PubackPacket:
		return &packets.Puback{PacketID: p.MessageID}, nil
	case *legacy.PubrecPacket:
		return &packets.Pubrec{PacketID: p.MessageID}, nil
	case *legacy.PubrelPacket:
		return &packets.Pubrel{PacketID: p.MessageID}, nil
	case *legacy.PubcompPacket:
		return &packets.Pubcomp{PacketID: p.MessageID}, nil
	case *legacy.PingrespPacket:
		return &packets.Pingresp{}, nil
	}
	return nil, fmt.Errorf("it sent a %T", old)
}

// connackCode is version 5's code for one of 3.1.1.
func connackCode(code byte) byte {
	codes := [...]byte{
		packets.ConnackSuccess, packets.ConnackUnsupportedProtocolVersion, packets.ConnackInvalidClientID,
		packets.ConnackServerUnavailable, packets.ConnackBadUsernameOrPassword, packets.ConnackNotAuthorized, packets.ConnackUnspecifiedError,
	}
	return codes[min(int(code), len(codes)-1)]
}
