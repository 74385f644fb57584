package main

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// startMQTTPeer starts a broker for version 3.1.1 that is also the service behind it. It acknowledges every message and
// passes on none, but answers one on ask/N with N copies on told.
func startMQTTPeer(t *testing.T, admits func(password string) bool) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serveMQTT(conn, admits)
		}
	}()
	return listener.Addr().String()
}

func serveMQTT(conn net.Conn, admits func(password string) bool) {
	defer conn.Close()
	for {
		switch packet, _ := packets.ReadPacket(conn); p := packet.(type) {
		case *packets.ConnectPacket:
			verdict := map[bool]byte{false: packets.ErrRefusedNotAuthorised}[admits(string(p.Password))]
			_ = (&packets.ConnackPacket{MessageType: packets.Connack, ReturnCode: verdict}).Write(conn)
		case *packets.SubscribePacket:
			_ = (&packets.SubackPacket{MessageType: packets.Suback, MessageID: p.MessageID, ReturnCodes: p.Qoss}).Write(conn)
		case *packets.PingreqPacket:
			_ = packets.NewControlPacket(packets.Pingresp).Write(conn)
		case *packets.PublishPacket:
			copies, _ := strconv.Atoi(strings.TrimPrefix(p.TopicName, "ask/"))
			for range copies {
				_ = (&packets.PublishPacket{MessageType: packets.Publish, TopicName: "told", Payload: p.Payload}).Write(conn)
			}
			_ = (&packets.PubackPacket{MessageType: packets.Puback, MessageID: p.MessageID}).Write(conn)
		default:
			return
		}
	}
}
