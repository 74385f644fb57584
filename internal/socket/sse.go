package socket

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"

	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/wire"
)

const eventStream = "text/event-stream"

type events struct {
	stream
	body io.Closer
}

// DialEvents is a feed.Dial for server-sent events.
func (c Config) DialEvents(ctx context.Context, into *feed.Buffer) (feed.Link, error) {
	response, err := c.open(ctx, http.Header{"Accept": {eventStream}, "Cache-Control": {"no-cache"}}, http.StatusOK, "the stream of events") //nolint:bodyclose // the link does
	if err != nil {
		return nil, err
	}
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != eventStream {
		return nil, refusal(response, diag.Errorf("connect.failed", "%s answered with %s, not %s", c.Server(), cmp.Or(kind, "no Content-Type"), eventStream))
	}
	if encoding := cmp.Or(response.Header.Get("Content-Encoding"), "identity"); encoding != "identity" {
		return nil, refusal(response, diag.Unsupported("a stream of events in "+encoding))
	}
	go func() {
		switch err := readEvents(response.Body, c.Topic, into.Add); {
		case err == nil:
			into.Fail(diag.Errorf(feed.CodeEnded, "%s ended the stream", c.Server()))
		case errors.Is(err, bufio.ErrTooLong):
			into.Fail(feed.TooLarge("an event from " + c.Server()))
		default:
			into.Fail(feed.Lost(c.Server(), err))
		}
	}()
	return events{body: response.Body}, nil
}

// readEvents follows the HTML standard, but for an event that the end cuts short, which is an error here.
func readEvents(r io.Reader, topic string, add func(*wire.Message)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, feed.MaxMessageBytes+len("data: \r\n"))
	lines.Split(splitLines())
	var data []byte
	var name, id string
	for first := true; lines.Scan(); first = false {
		line := lines.Bytes()
		if first {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		field, text, _ := bytes.Cut(line, []byte(":"))
		switch text = bytes.TrimPrefix(text, []byte(" ")); {
		case len(line) == 0:
			if data != nil {
				m := &wire.Message{Topic: topic, Value: data[:len(data)-1]}
				m.AddBuiltin(wire.EventName, cmp.Or(name, "message"))
				m.AddBuiltin(wire.EventID, id)
				add(m)
			}
			data, name = nil, ""
		case string(field) == "data":
			if data = append(append(data, text...), '\n'); len(data) > feed.MaxMessageBytes+1 {
				return bufio.ErrTooLong
			}
		case string(field) == "event":
			name = string(text)
		case string(field) == "id" && bytes.IndexByte(text, 0) < 0:
			id = string(text)
		}
	}
	if lines.Err() == nil && (data != nil || name != "") {
		return errors.New("the stream ended inside an event, before its blank line")
	}
	return lines.Err()
}

// splitLines ends a line at CR, LF or both. It does not wait to see what follows a CR, which may be long in coming.
func splitLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		if i := bytes.IndexAny(data[from:], "\r\n"); i >= 0 {
			afterCR, searched = data[from+i] == '\r', 0
			return from + i + 1, data[start : from+i], nil
		}
		if searched = len(data); atEOF && len(data) > start {
			searched = 0
			return len(data), data[start:], nil
		}
		return 0, nil, nil
	}
}

func (events) Publish(context.Context, *wire.Message) (func(context.Context) error, error) {
	return nil, diag.Errorf("send.refused", "only the server sends on a stream of events")
}

// Sync has nothing to ask with: the protocol has no ping.
func (events) Sync(context.Context) error { return nil }

func (e events) Close() { _ = e.body.Close() }
