package regions

import (
	"context"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/wire"
)

// history is what a file has seen of its topics so far, which decides where its regions start to read and which
// records they leave out.
type history struct {
	// moments holds the instant before each region that a later one reads from.
	moments map[*Region]*moment
	dealt   map[wire.Place]reason
	// unplaced holds the topics that were sent records whose offsets are unknown.
	unplaced map[string]bool
}

// moment is the marks that were taken at one instant, for regions that read from there later.
type moment struct {
	time  time.Time
	marks map[topicKey]markResult
}

type topicKey struct {
	conn  wire.Conn
	topic string
}

type markResult struct {
	mark wire.Mark
	err  error
}

func newHistory() history {
	return history{moments: map[*Region]*moment{}, dealt: map[wire.Place]reason{}, unplaced: map[string]bool{}}
}

func (h *history) earlier(place wire.Place) reason { return h.dealt[place] }

// note remembers what a region produced and what it took as its response.
func (h *history) note(result *event.Result, acks wire.Acks) {
	for _, record := range result.Sent {
		if h.dealt[record.Place()] = producedEarlier; acks == wire.AcksNone {
			h.unplaced[record.Topic] = true
		}
	}
	for _, record := range result.Records {
		h.dealt[record.Place()] = max(h.dealt[record.Place()], takenEarlier)
	}
}

// readsSince is the region before which a region's reading starts, or nil if it does not start at an earlier one.
func (p *Plan) readsSince(region *Region) *Region {
	switch x := region.exchange; {
	case x == nil:
		return nil
	case x.from != nil:
		return x.from.before
	case x.startsByReading() && !region.StandIn:
		return p.Regions[0]
	default:
		return nil
	}
}

// markAhead takes the marks for the regions that will read from just before the one with this index.
func (f *fileRun) markAhead(ctx context.Context, index int) {
	next := f.plan.Regions[index]
	if len(f.plan.readers[next]) == 0 {
		return
	}
	now := &moment{time: time.Now(), marks: map[topicKey]markResult{}}
	f.moments[next] = now
	unreachable := map[wire.Conn]error{}
	for _, reader := range f.plan.readers[next] {
		f.scope.Enter(reader.index)
		c, r := &conversation{region: reader, plan: reader.exchange}, &resolver{scope: f.scope}
		c.endpoint, r.err = c.plan.kafka.open(f.session, f.scope)
		if c.resolveTopics(r); r.err != nil {
			continue // it needs a response first
		}
		for _, s := range c.subscriptions {
			key := topicKey{c.conn, s.topic}
			if _, taken := now.marks[key]; taken {
				continue
			}
			result := markResult{err: unreachable[c.conn]}
			if result.err == nil {
				result = f.markNow(ctx, key)
			}
			if now.marks[key] = result; result.err != nil && strings.HasPrefix(diag.From(result.err, "").Code, "connect") {
				unreachable[c.conn] = result.err
			}
		}
	}
}

func (f *fileRun) markNow(ctx context.Context, key topicKey) markResult {
	ctx, cancel := context.WithTimeout(ctx, f.session.ConnectTimeout)
	defer cancel()
	marks, err := key.conn.Mark(ctx, []string{key.topic}, wire.From{})
	if err != nil {
		return markResult{err: err}
	}
	return markResult{mark: marks[0]}
}

// marks finds where a conversation starts to read its topics.
func (f *fileRun) marks(ctx context.Context, c *conversation, topics []string) ([]wire.Mark, error) {
	since := f.moments[f.plan.readsSince(c.region)]
	for _, topic := range topics {
		// Such a record may even reach the log after a mark that was taken later.
		if f.unplaced[topic] && c.earlier != nil {
			return nil, unplaced(topic + " by an earlier region")
		}
	}
	if since == nil {
		return c.conn.Mark(ctx, topics, c.plan.from.position())
	}
	var marks []wire.Mark
	var late []string
	for _, topic := range topics {
		switch taken, ok := since.marks[topicKey{c.conn, topic}]; {
		case !ok:
			late = append(late, topic)
		case taken.err != nil:
			return nil, taken.err
		default:
			marks = append(marks, taken.mark)
		}
	}
	if len(late) == 0 {
		return marks, nil
	}
	// These were not known then, and their records may have come since. Their times tell which.
	timed, err := c.conn.Mark(ctx, late, wire.From{Time: since.time})
	return append(marks, timed...), err
}
