package feed

import (
	"context"
	"runtime"
	"testing"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// idle is a link to a broker that does nothing, so that a test can fill the buffer itself.
type idle struct{}

func (idle) Subscribe(context.Context, string, bool) (bool, error) { return false, nil }
func (idle) Hears(string) (bool, bool)                             { return true, true }
func (idle) Sync(context.Context) error                            { return nil }
func (idle) Close()                                                {}
func (idle) Publish(context.Context, *wire.Message) (func(context.Context) error, error) {
	return nil, nil
}

func newIdle() *Conn {
	return NewHub().NewConn("idle", time.Minute, func(context.Context, *Buffer) (Link, error) { return idle{}, nil })
}

func watching(t *testing.T, c *Conn, filter string) wire.Reader {
	marks, err := c.Mark(t.Context(), []string{filter}, wire.From{})
	if err != nil {
		t.Fatal(err)
	}
	reader := c.NewReader(wire.ReadOptions{})
	reader.Watch(marks...)
	return reader
}

func TestOverflowFailsOnlyThoseWhoMissedSomething(t *testing.T) {
	for count, size := range map[int]int{MaxKept: 0, 5: MaxMessageBytes} {
		c, value := newIdle(), make([]byte, size)
		busy, quiet := watching(t, c, "busy/#"), watching(t, c, "quiet")
		for range count {
			c.buffer.Add(&wire.Message{Topic: "busy/1", Value: value})
		}
		c.buffer.Add(&wire.Message{Topic: "quiet"})
		if _, err := busy.Next(t.Context()); diag.From(err, "").Code != "limit.exceeded" {
			t.Errorf("the busy topic's reader got %v", err)
		}
		if messages, err := quiet.Next(t.Context()); len(messages) != 1 {
			t.Errorf("the quiet topic's reader got %v, %v", messages, err)
		}
	}
}

func TestTheSamePayloadWithAnotherIDIsNotOurs(t *testing.T) {
	c := newIdle()
	reader := watching(t, c, "t")
	with := func(id string) *wire.Message {
		m := &wire.Message{Topic: "t", Partition: wire.Unset, Value: []byte("same")}
		m.AddBuiltin(wire.CorrelationData, id)
		return m
	}
	sent, _ := c.Send(t.Context(), []*wire.Message{with("ours")}, wire.AcksAll)
	c.buffer.Add(with("theirs"))
	c.buffer.Add(with("ours"))
	if got, _ := reader.Next(t.Context()); got[0].Place() == sent[0].Place() || got[1].Place() != sent[0].Place() {
		t.Errorf("sent %v, and got %v and %v", sent[0].Place(), got[0].Place(), got[1].Place())
	}
}

func TestMessagesThatDoNotComeBackAreNotKept(t *testing.T) {
	c, value := newIdle(), make([]byte, 1<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := range 100 {
		value[0] = byte(i)
		if _, err := c.Send(t.Context(), []*wire.Message{{Topic: "t", Value: value}}, wire.AcksAll); err != nil {
			t.Fatal(err)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 10<<20 {
		t.Errorf("sending 100 MiB allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}
