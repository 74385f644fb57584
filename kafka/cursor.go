package kafka

import (
	"cmp"
	"math"
	"slices"
	"time"

	"apigenie/internal/wire"
)

// cursor is a reader's place in one partition.
type cursor struct {
	topic, log string
	partition  int32
	leader     string // "" while it is in doubt

	start, next int64
	end         int64 // where a sealed reader stops
	// As of the last answer: what may be read, and what was written. An open transaction keeps them apart.
	readable, written int64

	queue     []*wire.Message // fetched, and not yet merged
	polled    bool            // the broker has let us read here
	wait      time.Duration   // of the next poll
	fetchSize int32           // set once a batch did not fit
}

func (c *cursor) unfinished() bool { return !c.polled || c.next < c.end }

// ready counts the queued messages that lie before the end.
func (c *cursor) ready() int {
	n, _ := slices.BinarySearchFunc(c.queue, c.end, func(m *wire.Message, end int64) int { return cmp.Compare(m.Offset, end) })
	return n
}

// behind reports whether the partition may hold an earlier record that has not been fetched.
func (c *cursor) behind() bool {
	return len(c.queue) == 0 && c.leader != "" && (!c.polled || c.next < min(c.readable, c.end))
}

func (c *cursor) status() wire.PartitionStatus {
	s := wire.PartitionStatus{Partition: c.partition, Start: c.start, Next: min(c.next, c.end), End: c.end}
	if c.end == math.MaxInt64 {
		s.End = max(c.written, c.next)
	}
	if len(c.queue) > 0 {
		s.Next = min(c.queue[0].Offset, c.end)
	}
	s.Blocked = c.polled && c.readable < c.written && c.readable <= s.Next && s.Next < s.End
	return s
}

// merge takes the queued messages in order of time, as far as no partition could still give an earlier one.
// So the first N records of a backlog are the same on every run, however the answers were cut.
func merge(cursors []*cursor) []*wire.Message {
	var ready []*cursor
	for _, c := range cursors {
		if c.behind() {
			return nil
		}
		if c.ready() > 0 {
			ready = append(ready, c)
		}
	}
	var merged []*wire.Message
	for len(ready) > 1 {
		earliest := 0
		for i, c := range ready {
			if c.queue[0].Time.Before(ready[earliest].queue[0].Time) {
				earliest = i
			}
		}
		c := ready[earliest]
		if merged, c.queue = append(merged, c.queue[0]), c.queue[1:]; len(c.queue) == 0 || c.queue[0].Offset >= c.end {
			if c.behind() {
				return merged
			}
			ready = slices.Delete(ready, earliest, earliest+1)
		}
	}
	if len(ready) == 1 {
		c, n := ready[0], ready[0].ready()
		merged, c.queue = append(merged, c.queue[:n]...), slices.Clone(c.queue[n:])
	}
	return merged
}

// takeAll takes the queued messages of one partition after another.
func takeAll(cursors []*cursor) (all []*wire.Message) {
	for _, c := range cursors {
		n := c.ready()
		all, c.queue = append(all, c.queue[:n]...), slices.Clone(c.queue[n:])
	}
	return all
}
