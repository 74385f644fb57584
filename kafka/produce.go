package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Compressions lists the codecs that a message may name.
var Compressions = []string{"none", "gzip", "snappy", "lz4", "zstd"}

const (
	maxBatchBytes   = 512 << 10
	maxRequestBytes = 16 << 20
	maxRecordBytes  = 80 << 20 // sarama builds no request over 100 MiB
)

// Route implements wire.Conn: by murmur2 of the key, as the Java producer does, and in turn without a key.
func (c *Cluster) Route(ctx context.Context, m *wire.Message) error {
	t := c.cached(m.Topic)
	if t == nil {
		if err := c.Prepare(ctx, m.Topic); err != nil {
			return err
		}
		return c.Route(ctx, m)
	}
	count := int32(len(t.leaders))
	switch {
	case m.Partition >= count:
		return diag.Errorf("partition.missing", "%s has no partition %d", m.Topic, m.Partition).
			WithHint("it has %s, numbered from 0", diag.Count(int(count), "partition"))
	case m.Partition != wire.Unset:
	case m.Key != nil:
		m.Partition, _ = sarama.NewMurmur2Partitioner(m.Topic).Partition(&sarama.ProducerMessage{Key: sarama.ByteEncoder(m.Key)}, count)
	default:
		c.mu.Lock()
		defer c.mu.Unlock()
		m.Partition = c.turns[m.Topic] % count
		c.turns[m.Topic] = m.Partition + 1
	}
	return nil
}

// queue is the messages that wait for one partition.
type queue struct {
	topic     string
	partition int32
	log       string
	messages  []*wire.Message
	limit     int // how many may share a batch
	batch     int // how many are in the request under way
}

// Send implements wire.Conn. It repeats a batch only when the broker has certainly not stored it.
func (c *Cluster) Send(ctx context.Context, messages []*wire.Message, acks wire.Acks) ([]*wire.Message, error) {
	var queues []*queue
	var names []string
	byPartition := map[wire.Place]*queue{}
	for _, m := range messages {
		if size(m) > maxRecordBytes {
			return nil, diag.Errorf("limit.exceeded", "a record of %d bytes is over the limit of %d MiB", size(m), maxRecordBytes>>20)
		}
		key := wire.Place{Log: m.Topic, Partition: m.Partition}
		if byPartition[key] == nil {
			byPartition[key] = &queue{topic: m.Topic, partition: m.Partition, limit: len(messages)}
			if queues = append(queues, byPartition[key]); !slices.Contains(names, m.Topic) {
				names = append(names, m.Topic)
			}
		}
		byPartition[key].messages, m.Log = append(byPartition[key].messages, m), ""
	}
	err := c.retry(ctx, func(again bool) error {
		topics, err := c.describe(ctx, names, lookup{fresh: again})
		for err == nil && len(queues) > 0 {
			err = c.sendRound(ctx, topics, queues, acks)
			queues = slices.DeleteFunc(queues, func(q *queue) bool { return len(q.messages) == 0 })
		}
		return err
	})
	if err != nil {
		return slices.DeleteFunc(slices.Clone(messages), func(m *wire.Message) bool { return m.Log == "" }), err
	}
	return messages, nil
}

// sendRound sends one batch for each partition.
func (c *Cluster) sendRound(ctx context.Context, topics map[string]*topic, queues []*queue, acks wire.Acks) error {
	byLeader := map[string][]*queue{}
	for _, q := range queues {
		t := topics[q.topic]
		if t == nil {
			return transient{Finding: diag.Errorf("topic.missing", "the topic %s does not exist", q.topic)}
		}
		leader, err := t.leader(q.partition)
		if err != nil {
			return err
		}
		byLeader[leader], q.log = append(byLeader[leader], q), t.log
	}
	return each(byLeader, func(leader string, queues []*queue) error {
		request := &sarama.ProduceRequest{Version: produceVersion, Timeout: 30_000, RequiredAcks: requiredAcks[acks]}
		for i, total := 0, 0; i < len(queues); i++ {
			batch, bytes := queues[i].nextBatch()
			request.AddBatch(queues[i].topic, queues[i].partition, batch)
			if total += bytes; total > maxRequestBytes {
				queues = queues[:i+1]
			}
		}
		var response *sarama.ProduceResponse
		err := c.call(ctx, leader, func(b *sarama.Broker) (err error) {
			response, err = b.Produce(request)
			return err
		})
		if err != nil {
			return certain(err)
		}
		for _, q := range queues {
			err = worse(err, certain(q.settle(response)))
		}
		return err
	})
}

var requiredAcks = [...]sarama.RequiredAcks{wire.AcksAll: sarama.WaitForAll, wire.AcksLeader: sarama.WaitForLocal, wire.AcksNone: sarama.NoResponse}

// certain makes a failure final if a second attempt could store the records twice.
func certain(err error) error {
	if t, ok := errors.AsType[transient](err); ok && t.uncertain {
		finding := diag.Errorf("send.uncertain", "the send was not acknowledged: %s", t.Message)
		return finding.WithHint("the broker may or may not have stored it, so it was not sent again")
	}
	return err
}

func size(m *wire.Message) int {
	const overhead = 16
	bytes := len(m.Key) + len(m.Value) + overhead
	for _, h := range m.Headers {
		bytes += len(h.Name) + len(h.Value) + overhead
	}
	return bytes
}

func (q *queue) nextBatch() (batch *sarama.RecordBatch, bytes int) {
	first := q.messages[0]
	batch = &sarama.RecordBatch{
		Version: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, PartitionLeaderEpoch: -1,
		Codec: sarama.CompressionCodec(max(slices.Index(Compressions, first.Compression), 0)), CompressionLevel: sarama.CompressionLevelDefault,
		FirstTimestamp: first.Time, MaxTimestamp: first.Time,
	}
	for i, m := range q.messages {
		if i > 0 && (i == q.limit || bytes+size(m) > maxBatchBytes || m.Compression != first.Compression) {
			break
		}
		record := &sarama.Record{
			Key: m.Key, Value: m.Value, OffsetDelta: int64(i),
			TimestampDelta: time.Duration(m.Time.UnixMilli()-first.Time.UnixMilli()) * time.Millisecond,
		}
		for _, h := range m.Headers {
			record.Headers = append(record.Headers, &sarama.RecordHeader{Key: []byte(h.Name), Value: h.Value})
		}
		if m.Time.After(batch.MaxTimestamp) {
			batch.MaxTimestamp = m.Time
		}
		batch.Records, batch.LastOffsetDelta, bytes = append(batch.Records, record), int32(i), bytes+size(m)
	}
	q.batch = len(batch.Records)
	return batch, bytes
}

// settle applies the broker's answer to the batch under way. With acks=0 there is none.
func (q *queue) settle(response *sarama.ProduceResponse) error {
	block := &sarama.ProduceResponseBlock{Offset: wire.Unset}
	if response != nil {
		if block = response.GetBlock(q.topic, q.partition); block == nil {
			return incomplete(partitionName(q.topic, q.partition))
		}
	}
	if (block.Err == sarama.ErrMessageSizeTooLarge || block.Err == sarama.ErrMessageSetSizeTooLarge) && q.batch > 1 {
		q.limit = q.batch / 2 // the limit is on the batch, and each record alone may fit
		return nil
	}
	if block.Err != sarama.ErrNoError {
		err := writing.refusal(block.Err, partitionName(q.topic, q.partition))
		if finding, ok := err.(*diag.Finding); ok && len(block.RecordErrors) > 0 && block.RecordErrors[0].BatchIndexErrorMessage != nil { //nolint:errorlint // refusal does not wrap
			finding.Details = []string{*block.RecordErrors[0].BatchIndexErrorMessage}
		}
		return err
	}
	for i, m := range q.messages[:q.batch] {
		if m.Log, m.Offset = q.log, block.Offset; m.Offset != wire.Unset {
			m.Offset += int64(i)
		}
		if !block.Timestamp.IsZero() { // the topic stamps its records itself
			m.Time = block.Timestamp
		}
	}
	q.messages = q.messages[q.batch:]
	return nil
}
