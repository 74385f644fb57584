package kafka

import (
	"context"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Route implements wire.Conn: by murmur2 of the key, as the Java producer does, and in turn without a key.
func (c *Cluster) Route(ctx context.Context, messages ...*wire.Message) error {
	for len(messages) > 0 {
		name := messages[0].Topic
		if t := c.cached(name); t != nil {
			same := slices.IndexFunc(messages, func(m *wire.Message) bool { return m.Topic != name })
			if same < 0 {
				same = len(messages)
			}
			if err := c.route(messages[:same], int32(len(t.leaders))); err != nil {
				return err
			}
			messages = messages[same:]
		} else if err := c.Prepare(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// hasher is sarama's murmur2, which is slow to make.
type hasher struct {
	sarama.Partitioner
	key     sarama.ByteEncoder
	message sarama.ProducerMessage
}

var hashers = sync.Pool{New: func() any {
	h := &hasher{Partitioner: sarama.NewMurmur2Partitioner("")}
	h.message.Key = &h.key
	return h
}}

// route takes the messages of one topic.
func (c *Cluster) route(messages []*wire.Message, count int32) error {
	name, keyless := messages[0].Topic, 0
	h := hashers.Get().(*hasher)
	defer hashers.Put(h)
	for _, m := range messages {
		switch {
		case m.Partition >= count:
			return diag.Errorf("partition.missing", "%s has no partition %d", name, m.Partition).
				WithHint("it has %s, numbered from 0", diag.Count(int(count), "partition"))
		case m.Partition != wire.Unset:
		case m.Key != nil:
			if m.Partition, h.key = 0, m.Key; count > 1 {
				m.Partition, _ = h.Partition(&h.message, count)
			}
		default:
			keyless++
		}
	}
	c.mu.Lock()
	turn := c.turns[name] % count
	c.turns[name] = (turn + int32(keyless)) % count
	c.mu.Unlock()
	for i := 0; keyless > 0; i++ {
		if m := messages[i]; m.Partition == wire.Unset {
			m.Partition, turn, keyless = turn, (turn+1)%count, keyless-1
		}
	}
	return nil
}
