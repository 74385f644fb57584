package regions

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"apigenie/internal/wire"
)

// meter notes when things happen to a conversation under load. A nil one does nothing.
type meter struct {
	stamp func(*wire.Message)
	// onStored, if set, is called after each send.
	onStored     func()
	conn         wire.Conn
	began, acked time.Time
	sent         []*wire.Message
	arrivals     []time.Time
}

func (m *meter) sending(messages []*wire.Message) {
	if m == nil {
		return
	}
	if m.began.IsZero() {
		m.began = time.Now()
	}
	for i := 0; i < len(messages) && m.stamp != nil; i++ {
		m.stamp(messages[i])
	}
}

func (m *meter) stored(conn wire.Conn, messages []*wire.Message, acks wire.Acks) {
	if m == nil {
		return
	}
	if m.sent = append(m.sent, messages...); m.acked.IsZero() && len(messages) > 0 && acks != wire.AcksNone {
		m.acked = time.Now()
	}
	if m.conn = conn; m.onStored != nil {
		m.onStored()
	}
}

func (m *meter) counted() {
	if m != nil {
		m.arrivals = append(m.arrivals, time.Now())
	}
}

// stampHeader carries the time that a record was due, for a scenario of the same run that reads it.
const stampHeader = "apigenie-ts"

// stamps writes and reads that header. Its prefix tells this process's clock from any other's.
type stamps struct{ prefix []byte }

// Link has the scenarios that send to a topic stamp their records, if one of the others reads it.
func Link(scenarios []*Scenario) {
	shared := &stamps{prefix: []byte(rand.Text()[:8] + "-")}
	for _, reader := range scenarios {
		if _, reads := reader.driver.(*listeners); !reads {
			continue
		}
		for _, sender := range scenarios {
			if c := sender.first; c != nil && c.parts > 0 && subscribes(reader.first.subscriptions, c.topic) {
				sender.stamps, reader.stamps, reader.feeders = shared, shared, append(reader.feeders, sender)
			}
		}
	}
}

func (s *stamps) put(m *wire.Message, due time.Duration) {
	text := append(make([]byte, 0, 24), s.prefix...)
	m.Headers = append(m.Headers, wire.Header{Name: stampHeader, Value: strconv.AppendInt(text, due.Microseconds(), 10)})
}

// take removes the header, which no contract knows of. OK is false unless it is this run's.
func (s *stamps) take(m *wire.Message) (due time.Duration, ok bool) {
	text, found := m.Header(stampHeader)
	if !found {
		return 0, false
	}
	if m.Headers = slices.DeleteFunc(m.Headers, func(h wire.Header) bool { return h.Name == stampHeader }); s == nil {
		return 0, false
	}
	number, own := bytes.CutPrefix(text, s.prefix)
	micros, err := strconv.ParseInt(string(number), 10, 64)
	return time.Duration(micros) * time.Microsecond, own && err == nil
}
