package regions

import (
	"context"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// moment is the marks for the regions that will read from one instant.
type moment struct {
	marks map[topicKey]markResult
	// whole holds the clusters of which every topic was marked, so that any other topic there is new.
	whole map[wire.Conn]bool
	// sockets holds how far each open socket had got.
	sockets map[wire.Conn]map[int32]int64
	// pending holds the readers that still need a response to know their cluster.
	pending []*Region
}

type markResult struct {
	mark wire.Mark
	err  error
}

func newMoment() *moment {
	return &moment{marks: map[topicKey]markResult{}, whole: map[wire.Conn]bool{}}
}

// readsSince is the region before which a region's reading starts, or nil if it does not start at an earlier one.
func (p *Plan) readsSince(region *Region) *Region {
	switch x := region.exchange; {
	case x == nil:
		return nil
	case x.from != nil:
		return x.from.before
	case x.startsByReading() && !region.StandIn && (x.socket == nil || x.parts == 0):
		return p.start
	default:
		return nil
	}
}

// markAhead takes the marks for the regions that will read from just before this one, and those that could not be
// taken earlier.
func (f *fileRun) markAhead(ctx context.Context, next *Region) {
	f.markAheadFor(ctx, next, f.plan.readers[next])
}

func (f *fileRun) markAheadFor(ctx context.Context, next *Region, readers []*Region) {
	if len(readers) > 0 {
		f.moments[next] = f.carried[next].clone()
		f.moments[next].sockets, f.moments[next].pending = f.sockets.now(), slices.Clone(readers)
		delete(f.carried, next)
		f.unmarked = append(f.unmarked, f.moments[next])
	}
	unreachable := map[wire.Conn]error{}
	f.unmarked = slices.DeleteFunc(f.unmarked, func(m *moment) bool {
		m.pending = slices.DeleteFunc(m.pending, func(reader *Region) bool {
			return reader.index < f.turn && !reader.referenced || f.markFor(ctx, m, reader, unreachable)
		})
		return len(m.pending) == 0
	})
}

// markFor reports whether a reader's marks are settled. If its topic needs a response, its record may come before
// that response does, so every topic of its cluster is marked.
func (f *fileRun) markFor(ctx context.Context, m *moment, reader *Region, unreachable map[wire.Conn]error) bool {
	if reader.exchange.socket != nil {
		return f.connectAhead(ctx, m, reader)
	}
	f.scope.Enter(reader.index)
	c, r := &conversation{region: reader, plan: reader.exchange}, &resolver{scope: f.scope}
	if c.endpoint, r.err = f.open(ctx, reader, f.scope, false); r.err != nil {
		return false
	}
	take := func(topics ...string) error {
		if err := unreachable[c.conn]; err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, f.session.ConnectTimeout)
		defer cancel()
		err := m.mark(ctx, c.conn, topics)
		if err != nil && strings.HasPrefix(diag.From(err, "").Code, "connect") {
			unreachable[c.conn] = err
		}
		return err
	}
	if !c.plan.assignedTopic {
		c.resolveTopics(r)
	}
	if (r.err != nil || c.plan.assignedTopic) && c.plan.mqtt != nil { // a broker cannot list its topics
		c.subscriptions = nil
		for _, filter := range c.plan.mqtt.coveringFilters(f.scope) {
			c.subscriptions = append(c.subscriptions, subscription{topic: filter})
		}
	} else if r.err != nil || c.plan.assignedTopic {
		if _, tried := m.whole[c.conn]; !tried {
			m.whole[c.conn] = take() == nil
		}
		return m.whole[c.conn]
	}
	for _, s := range c.subscriptions {
		if _, taken := m.marks[topicKey{c.conn, s.topic}]; !taken && !m.whole[c.conn] {
			if err := take(s.topic); err != nil {
				m.marks[topicKey{c.conn, s.topic}] = markResult{err: err}
			}
		}
	}
	return true
}

// mark takes the marks that the moment lacks: of these topics, or without any of all that the cluster has.
func (m *moment) mark(ctx context.Context, conn wire.Conn, topics []string) (err error) {
	if len(topics) == 0 {
		if topics, err = conn.Topics(ctx); err != nil {
			return err
		}
	}
	marks, err := conn.Mark(ctx, topics, wire.From{})
	if err != nil {
		return err
	}
	for _, mark := range marks {
		if _, taken := m.marks[topicKey{conn, mark.Topic}]; !taken {
			m.marks[topicKey{conn, mark.Topic}] = markResult{mark: mark}
		}
	}
	return nil
}

// find returns a topic's mark, which on MQTT may be that of a filter which covers it.
func (m *moment) find(c *conversation, topic string) (taken markResult, ok bool) {
	if taken, ok = m.marks[topicKey{c.conn, topic}]; ok || c.plan.mqtt == nil {
		return taken, ok
	}
	for key, wide := range m.marks {
		if key.conn == c.conn && wire.Covers(key.topic, topic) && (!ok || taken.err != nil) {
			taken, ok = wide, true
		}
	}
	return taken, ok
}

// marks finds where a conversation starts to read its topics.
func (f *fileRun) marks(ctx context.Context, c *conversation, topics []string) ([]wire.Mark, error) {
	for _, topic := range topics {
		// Such a record may even reach the log after a mark that was taken later.
		if f.unplaced[topic] && c.plan.isKafka() && c.earlier != nil {
			return nil, diag.Errorf("acks.unsafe", "an earlier region sent records to %s whose offsets are unknown, so they cannot be left out", topic).
				WithHint("send them with acks: 1 or all, or count them with an explicit @from")
		}
	}
	since := f.moments[f.plan.readsSince(c.region)]
	if since == nil && c.plan.socket != nil && c.region.opensItsOwn() {
		return c.markOpening(ctx)
	} else if since == nil {
		return c.conn.Mark(ctx, topics, c.plan.from.position())
	}
	var marks []wire.Mark
	var late []string
	for _, topic := range topics {
		key := topicKey{c.conn, topic}
		switch taken, ok := since.find(c, topic); {
		case taken.err != nil:
			return nil, taken.err
		case c.plan.socket != nil: // which has no offsets if it was opened since
			return []wire.Mark{{Topic: topic, Offsets: since.sockets[c.conn]}}, c.conn.Prepare(ctx, topic)
		case !ok && !since.whole[c.conn]:
			late = append(late, topic)
		case c.plan.from != nil || !c.plan.isKafka():
			marks = append(marks, wire.Mark{Topic: topic, Offsets: taken.mark.Offsets, Log: taken.mark.Log})
		default:
			marks = append(marks, f.moveOn(key, taken.mark))
		}
	}
	now, err := c.conn.Mark(ctx, late, wire.From{})
	return append(marks, now...), err
}
