package mqtt

import (
	"math"
	"strconv"

	"github.com/eclipse/paho.golang/packets"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// toPacket puts a message's builtin headers in their fields, and makes user properties of the rest.
func toPacket(m *wire.Message, qos byte, isLegacy bool) (*packets.Publish, error) {
	p := &packets.Publish{Topic: m.Topic, Payload: m.Value, QoS: qos, Properties: &packets.Properties{}}
	for _, h := range m.Headers {
		if isLegacy && (!h.Builtin || h.Name != wire.QoS && h.Name != wire.Retain) {
			return nil, diag.Errorf("send.refused", "MQTT 3.1.1 has no properties, so %s cannot be sent", h.Name).WithHint("use version 5, or put it in the payload")
		}
		if err := set(p, h); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// CheckHeader refuses a header whose value its field cannot hold.
func CheckHeader(h wire.Header) error {
	return set(&packets.Publish{Properties: &packets.Properties{}}, h)
}

func set(p *packets.Publish, h wire.Header) error {
	text, to := string(h.Value), p.Properties
	number, notNumber := strconv.ParseUint(text, 10, 32)
	flag, notFlag := strconv.ParseBool(text)
	fits, want := isString(text), "UTF-8 text of at most 65535 bytes"
	switch {
	case !h.Builtin:
		to.User = append(to.User, packets.User{Key: h.Name, Value: text})
	case h.Name == wire.QoS:
		p.QoS, fits, want = byte(number), notNumber == nil && number <= 2, "0, 1 or 2"
	case h.Name == wire.Retain:
		p.Retain, fits, want = flag, notFlag == nil, "true or false"
	case h.Name == wire.ResponseTopic:
		to.ResponseTopic, fits, want = text, CheckTopic(text) == nil, "a topic without wildcards"
	case h.Name == wire.CorrelationData:
		to.CorrelationData, fits, want = h.Value, 0 < len(text) && len(text) <= math.MaxUint16, "from 1 to 65535 bytes"
	case h.Name == wire.ContentType:
		to.ContentType = text
	case h.Name == wire.MessageExpiry:
		to.MessageExpiry, fits, want = new(uint32(number)), notNumber == nil, "a number of seconds"
	case h.Name == wire.PayloadFormat:
		if to.PayloadFormat, fits, want = new(byte(0)), notFlag == nil, "0 or 1"; flag {
			*to.PayloadFormat = 1
		}
	}
	if !fits {
		return diag.Errorf("header.value.invalid", "%s must be %s", h.Name, want)
	}
	return nil
}

func toMessage(p *packets.Publish) *wire.Message {
	m, from := &wire.Message{Topic: p.Topic, Value: p.Payload}, p.Properties
	if m.AddBuiltin(wire.QoS, strconv.Itoa(int(p.QoS))); p.Retain {
		m.AddBuiltin(wire.Retain, "true")
	}
	m.AddBuiltin(wire.ResponseTopic, from.ResponseTopic)
	m.AddBuiltin(wire.CorrelationData, string(from.CorrelationData))
	if m.AddBuiltin(wire.ContentType, from.ContentType); from.MessageExpiry != nil {
		m.AddBuiltin(wire.MessageExpiry, strconv.FormatUint(uint64(*from.MessageExpiry), 10))
	}
	if from.PayloadFormat != nil {
		m.AddBuiltin(wire.PayloadFormat, strconv.Itoa(int(*from.PayloadFormat)))
	}
	for _, user := range from.User {
		m.Headers = append(m.Headers, wire.Header{Name: user.Key, Value: []byte(user.Value)})
	}
	return m
}
