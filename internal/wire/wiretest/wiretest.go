// Package wiretest holds every transport to what the exchange relies on.
package wiretest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"testing"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Fixture is a new server with one topic, and a connection to it that has not been used.
type Fixture struct {
	Conn  wire.Conn
	Topic string
	// Emit has another party send a message. It returns when the server has it.
	Emit func(value string)
	// Answer has the other party answer each message that does not start with "re " at once, with "re " before it.
	// It is nil if Conn cannot send.
	Answer func()
	// Break takes the server away, without a farewell.
	Break func()
}

type trial struct {
	*testing.T
	Fixture
	ctx context.Context
}

// Run runs the suite, with a new fixture for each case.
func Run(t *testing.T, start func(*testing.T) Fixture) {
	for name, test := range map[string]func(trial){
		"an instant reply": instantReply, "own messages": ownMessages, "an early event": earlyEvent, "readers share a mark": sharedMark,
		"order": order, "cancelling": cancelling, "the end": sealing, "a lost connection": lostConnection,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			f := start(t)
			defer f.Conn.Close()
			test(trial{t, f, ctx})
		})
	}
}

// OnBroker is the fixture of a server on which the other party is a client like any other.
func OnBroker(t *testing.T, topic string, connect func() wire.Conn, kill func()) Fixture {
	other := trial{t, Fixture{Conn: connect(), Topic: topic}, t.Context()}
	t.Cleanup(other.Conn.Close)
	return Fixture{Conn: connect(), Topic: topic, Break: kill, Emit: func(value string) { other.send(value) }, Answer: func() {
		reader, done := other.watch(other.mark()), make(chan struct{})
		t.Cleanup(func() { <-done })
		go func() {
			defer close(done)
			defer reader.Close()
			for messages, err := reader.Next(other.ctx); err == nil; messages, err = reader.Next(other.ctx) {
				for _, m := range messages {
					if !isAnswer(m) {
						_, _ = other.store("re " + string(m.Value)) // the test misses it
					}
				}
			}
		}()
	}}
}

func isAnswer(m *wire.Message) bool { return len(m.Value) > 3 && string(m.Value[:3]) == "re " }

func (t trial) check(err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func (t trial) mark() []wire.Mark {
	marks, err := t.Conn.Mark(t.ctx, []string{t.Topic}, wire.From{})
	t.check(err)
	return marks
}

func (t trial) watch(marks []wire.Mark) wire.Reader {
	reader := t.Conn.NewReader(wire.ReadOptions{})
	reader.Watch(marks...)
	return reader
}

func (t trial) store(value string) (*wire.Message, error) {
	m := &wire.Message{Topic: t.Topic, Partition: wire.Unset, Offset: wire.Unset, Value: []byte(value), Time: time.Now()}
	if err := errors.Join(t.Conn.Prepare(t.ctx, t.Topic), t.Conn.Route(t.ctx, m)); err != nil {
		return nil, err
	}
	_, err := t.Conn.Send(t.ctx, []*wire.Message{m}, wire.AcksAll)
	return m, err
}

func (t trial) send(value string) *wire.Message {
	m, err := t.store(value)
	t.check(err)
	return m
}

// expect reads until it has these values, and no others, among the messages that are not at our own places.
func (t trial) expect(reader wire.Reader, own []*wire.Message, want ...string) {
	t.Helper()
	var got []string
	for len(got) < len(want) {
		messages, err := reader.Next(t.ctx)
		t.check(err)
		for _, m := range messages {
			if !slices.ContainsFunc(own, func(sent *wire.Message) bool { return sent.Place() == m.Place() }) {
				got = append(got, string(m.Value))
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func (t trial) needSending() {
	if t.Answer == nil {
		t.Skip("only the server sends")
	}
}

func instantReply(t trial) {
	t.needSending()
	t.Answer()
	for i := range 50 {
		reader := t.watch(t.mark())
		t.expect(reader, []*wire.Message{t.send(strconv.Itoa(i))}, "re "+strconv.Itoa(i))
		reader.Close()
	}
}

// ownMessages has the other party send just what we did, which must count.
func ownMessages(t trial) {
	t.needSending()
	reader := t.watch(t.mark())
	defer reader.Close()
	own := []*wire.Message{t.send("same"), t.send("same")}
	if own[0].Place() == own[1].Place() {
		t.Fatal("two messages have one place")
	}
	t.Emit("same")
	t.Emit("last")
	t.expect(reader, own, "same", "last")
}

// earlyEvent comes after the mark, and before there is a reader. One from before the mark must not be read.
func earlyEvent(t trial) {
	first := t.watch(t.mark())
	defer first.Close()
	t.Emit("stale")
	t.expect(first, nil, "stale")
	marks := t.mark()
	t.Emit("early")
	reader := t.watch(marks)
	defer reader.Close()
	t.expect(reader, nil, "early")
}

func sharedMark(t trial) {
	marks := t.mark()
	t.Emit("a")
	var places []wire.Place
	for range 2 {
		reader := t.watch(marks)
		messages, err := reader.Next(t.ctx)
		t.check(err)
		places = append(places, messages[0].Place())
		reader.Close()
	}
	if places[0] != places[1] {
		t.Errorf("one message is at %v", places)
	}
}

func order(t trial) {
	reader, want := t.watch(t.mark()), make([]string, 100)
	defer reader.Close()
	for i := range want {
		want[i] = strconv.Itoa(i)
		t.Emit(want[i])
	}
	t.expect(reader, nil, want...)
}

func cancelling(t trial) {
	reader := t.watch(t.mark())
	defer reader.Close()
	waiting, cancel := context.WithTimeout(t.ctx, 20*time.Millisecond)
	defer cancel()
	if messages, err := reader.Next(waiting); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, %v", messages, err)
	}
	t.Emit("later")
	t.expect(reader, nil, "later")
}

func sealing(t trial) {
	reader := t.watch(t.mark())
	defer reader.Close()
	t.check(reader.Seal(t.ctx))
	if messages, err := reader.Next(t.ctx); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, %v", messages, err)
	}
	t.Emit("after")
	t.expect(reader, nil, "after")
}

// lostConnection does what @expect 0 does: it waits, and then makes sure of the end. One of the two must fail.
func lostConnection(t trial) {
	reader := t.watch(t.mark())
	defer reader.Close()
	t.Break()
	waiting, cancel := context.WithTimeout(t.ctx, time.Second)
	defer cancel()
	_, err := reader.Next(waiting)
	if errors.Is(err, context.DeadlineExceeded) {
		sealing, cancel := context.WithTimeout(t.ctx, 300*time.Millisecond)
		defer cancel()
		err = reader.Seal(sealing)
	}
	if _, named := errors.AsType[*diag.Finding](err); !named {
		t.Fatalf("got %v, want a finding", err)
	}
}
