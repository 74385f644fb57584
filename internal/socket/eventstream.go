package socket

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"apigenie/internal/feed"
	"apigenie/internal/wire"
)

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
