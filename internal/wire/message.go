// Package wire is what the exchange asks of a transport: messages, connections, marks and readers.
package wire

import (
	"bytes"
	"slices"
	"time"
)

// Unset is the partition of a message that has not been routed or whose protocol has none, and
// the offset of one that has no known place.
const Unset = -1

// Header is one header of a message. A nil value is null, which is not empty.
type Header struct {
	Name  string
	Value []byte
	// Builtin is whether it stands for a field of the protocol's own, and so is none of the application's headers.
	Builtin bool
}

// The names of the builtin headers.
const (
	QoS             = "qos"
	Retain          = "retain"
	ResponseTopic   = "responseTopic"
	CorrelationData = "correlationData"
	ContentType     = "contentType"
	MessageExpiry   = "messageExpiryInterval"
	PayloadFormat   = "payloadFormatIndicator"

	Frame       = "frame"
	Subprotocol = "subprotocol"

	EventName = "event"
	EventID   = "id"
)

// Message is one record. A nil key or value is null, which is not empty.
type Message struct {
	Topic      string
	Partition  int32
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header // in order, with repeats

	// Compression is the codec of the message's batch; "" is none.
	Compression string
	// Log tells this topic from one of the same name on another cluster, or from before it was deleted.
	// It is the same by whichever address the cluster is reached.
	Log string
}

// Place identifies a stored message.
type Place struct {
	Log       string
	Partition int32
	Offset    int64
}

// Place is where the message is stored.
func (m *Message) Place() Place { return Place{m.Log, m.Partition, m.Offset} }

// Header returns the last header with exactly this name.
func (m *Message) Header(name string) ([]byte, bool) {
	for _, h := range slices.Backward(m.Headers) {
		if h.Name == name {
			return h.Value, true
		}
	}
	return nil, false
}

// Builtin returns the value of a builtin header, or "".
func (m *Message) Builtin(name string) string {
	for _, h := range slices.Backward(m.Headers) {
		if h.Builtin && h.Name == name {
			return string(h.Value)
		}
	}
	return ""
}

// AddBuiltin adds a builtin header, unless its text is empty.
func (m *Message) AddBuiltin(name, text string) {
	if text != "" {
		m.Headers = append(m.Headers, Header{Name: name, Value: []byte(text), Builtin: true})
	}
}

// Detach copies the message out of the buffer that it was read into, so that keeping it does not keep its whole batch.
func (m *Message) Detach() *Message {
	clone := *m
	clone.Key, clone.Value, clone.Headers = bytes.Clone(m.Key), bytes.Clone(m.Value), slices.Clone(m.Headers)
	for i, h := range clone.Headers {
		clone.Headers[i].Value = bytes.Clone(h.Value)
	}
	return &clone
}
