package feed

import (
	"context"
	"io"
	"slices"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

const maxBatch = 1000

// reader goes through the buffer once, and takes what any of its marks wants.
type reader struct {
	conn    *Conn
	watches []*watch
	// sealed is whether end is where io.EOF is due.
	sealed bool
	end    int64
	// retained holds the topics whose retained message was taken. It comes again for each who asks.
	retained map[string]bool
}

type watch struct {
	filter        string
	start, next   int64
	wantsRetained bool
}

// NewReader returns a reader that watches nothing yet.
func (c *Conn) NewReader(wire.ReadOptions) wire.Reader {
	return &reader{conn: c, retained: map[string]bool{}}
}

// Watch reads a mark without offsets from the start of the connection.
func (r *reader) Watch(marks ...wire.Mark) {
	for _, mark := range marks {
		w := &watch{filter: mark.Topic, start: mark.Offsets[livePosition]}
		if w.next, w.wantsRetained = mark.Offsets[retainedPosition]; !w.wantsRetained {
			w.next = w.start
		}
		r.watches = append(r.watches, w)
	}
}

func (r *reader) Next(ctx context.Context) ([]*wire.Message, error) {
	for ctx.Err() == nil {
		messages, changed, err := r.poll()
		if changed == nil {
			return messages, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// poll returns messages, an error, or else a channel to wait on.
func (r *reader) poll() (messages []*wire.Message, changed <-chan struct{}, err error) {
	b := &r.conn.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	end := b.first + int64(len(b.kept))
	if r.sealed {
		end = r.end
	}
	at := end
	for _, w := range r.watches {
		if w.next < b.first && b.hasLost(w) {
			return nil, nil, diag.Errorf("limit.exceeded", "messages on %s were dropped before they could be read: a connection keeps %d, or %d MiB", w.filter, MaxKept, maxKeptBytes>>20).
				WithHint("read fewer topics, or start later with # @from")
		}
		at = min(at, w.next)
	}
	for at = max(at, b.first); at < end && len(messages) < maxBatch; at++ {
		if m := b.kept[at-b.first]; r.wants(m, at) {
			own := *m
			own.Headers = slices.Clone(m.Headers)
			messages = append(messages, &own)
		}
	}
	for _, w := range r.watches {
		w.next = max(w.next, at)
	}
	switch {
	case len(messages) > 0:
		return messages, nil, nil
	case b.failure != nil:
		return nil, nil, b.err()
	case r.sealed:
		r.sealed = false
		return nil, nil, io.EOF
	case b.changed == nil:
		b.changed = make(chan struct{})
	}
	return nil, b.changed, nil
}

func (b *Buffer) hasLost(w *watch) bool {
	for topic, after := range b.lost {
		if after > w.next && wire.Covers(w.filter, topic) {
			return true
		}
	}
	return b.lostAll > w.next
}

func (r *reader) wants(m *wire.Message, at int64) bool {
	retained, wanted := isRetained(m), false
	for _, w := range r.watches {
		if retained && !w.wantsRetained || !retained && at < w.start || !wire.Covers(w.filter, m.Topic) {
			continue
		}
		if at < w.next && at >= w.start { // it was read before a later watch went back
			return false
		}
		wanted = wanted || at >= w.next
	}
	if wanted && retained {
		wanted, r.retained[m.Topic] = !r.retained[m.Topic], true
	}
	return wanted
}

func (r *reader) Seal(ctx context.Context) error {
	if err := r.conn.Sync(ctx); err != nil {
		return err
	}
	r.sealed, r.end = true, r.conn.buffer.end()
	return nil
}

func (r *reader) Status() []wire.TopicStatus {
	statuses := make([]wire.TopicStatus, len(r.watches))
	for i, w := range r.watches {
		statuses[i] = wire.TopicStatus{Topic: w.filter, Partitions: []wire.PartitionStatus{{Partition: wire.Unset, Start: w.start, Next: w.next, End: r.end}}}
	}
	return statuses
}

func (r *reader) Close() {}
