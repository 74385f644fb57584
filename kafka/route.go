package kafka

import (
	"context"
	"sync"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Route implements wire.Conn: by murmur2 of the key, as the Java producer does, and in turn without a key.
func (c *Cluster) Route(ctx context.Context, messages ...*wire.Message) error {
	for len(messages) > 0 {
		var err error
		if t := c.cached(messages[0].Topic); t != nil {
			messages, err = c.route(messages, int32(len(t.leaders)))
		} else {
			err = c.Prepare(ctx, messages[0].Topic)
		}
		if err != nil {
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

// route takes messages for as long as they are of one topic, and returns the rest.
func (c *Cluster) route(messages []*wire.Message, count int32) ([]*wire.Message, error) {
	name, h := messages[0].Topic, hashers.Get().(*hasher)
	defer hashers.Put(h)
	c.mu.Lock()
	defer c.mu.Unlock()
	turn := c.turns[name] % count
	defer func() { c.turns[name] = turn }()
	for i, m := range messages {
		switch {
		case m.Topic != name:
			return messages[i:], nil
		case m.Partition >= count:
			return nil, diag.Errorf("partition.missing", "%s has no partition %d", name, m.Partition).
				WithHint("it has %s, numbered from 0", diag.Count(int(count), "partition"))
		case m.Partition != wire.Unset:
		case m.Key != nil && count > 1:
			h.key = m.Key
			m.Partition, _ = h.Partition(&h.message, count)
		default:
			if m.Partition, turn = turn, turn+1; turn == count {
				turn = 0
			}
		}
	}
	return nil, nil
}
