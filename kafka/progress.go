package kafka

import (
	"cmp"
	"context"
	"math"

	"github.com/IBM/sarama"

	"apigenie/internal/wire"
)

type topicPartition struct {
	topic     string
	partition int32
}

// progress is how far a member has got in a partition.
type progress struct {
	next int64
	// ceiling is the first record that was skipped or held, which no commit passes.
	ceiling int64
	// dirty is whether records were dealt with since the last commit.
	dirty bool
}

// resume returns where reading goes on, given the first record that the group has not read.
func (p *progress) resume(mark, unread int64, hasCommit, skipBacklog bool) int64 {
	if unread > p.ceiling { // another member has been past it
		p.ceiling = math.MaxInt64
	}
	if hasCommit && skipBacklog && unread < mark {
		p.ceiling = min(p.ceiling, unread)
	}
	// Nothing is read twice if a commit came too late.
	if p.next = max(p.next, unread); !hasCommit || skipBacklog {
		p.next = max(p.next, mark)
	}
	return p.next
}

func (m *member) Done(message *wire.Message) {
	if p := m.progress[topicPartition{message.Topic, message.Partition}]; p != nil {
		p.next, p.dirty = message.Offset+1, true
	}
}

func (m *member) Hold(message *wire.Message) {
	if p := m.progress[topicPartition{message.Topic, message.Partition}]; p != nil {
		p.ceiling = min(p.ceiling, message.Offset)
	}
}

func (m *member) Commit(ctx context.Context) error {
	request := &sarama.OffsetCommitRequest{Version: 6, ConsumerGroup: m.options.Group, ConsumerGroupGeneration: m.generation, ConsumerID: m.id}
	var due []*progress
	for at, p := range m.progress {
		if p.dirty {
			request.AddBlockWithLeaderEpoch(at.topic, at.partition, min(p.next, p.ceiling), -1, 0, "")
			due = append(due, p)
		}
	}
	if len(due) == 0 {
		return nil
	}
	err := m.ask(ctx, func(b *sarama.Broker) (code sarama.KError, err error) {
		response, err := b.CommitOffset(request)
		if err != nil {
			return code, err
		}
		for _, partitions := range response.Errors {
			for _, refusal := range partitions {
				code = cmp.Or(code, refusal)
			}
		}
		return code, nil
	})
	for _, p := range due {
		p.dirty = err != nil
	}
	return err
}
