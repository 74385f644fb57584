// Package record captures records: from topics, or as a proxy sees them pass.
package record

import (
	"errors"
	"slices"

	"apigenie/internal/diag"
	"apigenie/internal/recording"
	"apigenie/internal/wire"
)

// ErrEnough ends a recording that has as many records as were asked for.
var ErrEnough = errors.New("enough records")

// Sink writes the records that are wanted. One goroutine uses it at a time.
type Sink struct {
	Writer *recording.Writer
	// Topics, if there are any, are the only ones wanted.
	Topics []string
	Passes func(*wire.Message) bool
	// Limit is 0 for none.
	Limit int64

	// Seen counts the records offered, and Written those that were wanted.
	Seen, Written int64
	Counts        map[Stream]int64
}

// Stream is one side of one topic.
type Stream struct {
	Topic string
	Side  recording.Side
}

// Add writes messages through to the file. The error is ErrEnough at the limit.
func (s *Sink) Add(messages []*wire.Message, side recording.Side) (err error) {
	if s.Counts == nil {
		s.Counts = map[Stream]int64{}
	}
	for i := 0; i < len(messages) && err == nil && !s.isFull(); {
		topic, before := messages[i].Topic, s.Written
		wanted := len(s.Topics) == 0 || slices.Contains(s.Topics, topic)
		for ; i < len(messages) && messages[i].Topic == topic && err == nil && !s.isFull(); i++ {
			if s.Seen++; wanted && s.Passes(messages[i]) {
				err = s.Writer.Add(messages[i], side)
				s.Written++
			}
		}
		if s.Written > before {
			s.Counts[Stream{topic, side}] += s.Written - before
		}
	}
	if err = errors.Join(err, s.Writer.Flush()); err != nil {
		return diag.From(err, "file.unwritable")
	} else if s.isFull() {
		return ErrEnough
	}
	return nil
}

func (s *Sink) isFull() bool { return s.Limit > 0 && s.Written >= s.Limit }
