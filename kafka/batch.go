package kafka

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// queue is the messages that wait for one partition.
type queue struct {
	topic     string
	partition int32
	log       string
	messages  []*wire.Message
	limit     int           // how many may share a batch
	batch     int           // how many are in the request under way
	sequence  int32         // of the batch, under an idempotent producer
	forgotten bool          // the broker has refused the producer
	doubt     *diag.Finding // why the batch may have been stored already
}

func size(m *wire.Message) int {
	const overhead = 16
	bytes := len(m.Key) + len(m.Value) + overhead
	for _, h := range m.Headers {
		bytes += len(h.Name) + len(h.Value) + overhead
	}
	return bytes
}

func (q *queue) nextBatch(s *slab) (batch *sarama.RecordBatch, bytes int) {
	first := q.messages[0]
	batch = &sarama.RecordBatch{
		Version: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, PartitionLeaderEpoch: -1,
		Codec: sarama.CompressionCodec(max(slices.Index(Compressions, first.Compression), 0)), CompressionLevel: sarama.CompressionLevelDefault,
		FirstTimestamp: first.Time, MaxTimestamp: first.Time,
	}
	start, firstMillis := len(s.pointers), first.Time.UnixMilli()
	for i, m := range q.messages {
		more := size(m)
		if i > 0 && (i == q.limit || bytes+more > maxBatchBytes || m.Compression != first.Compression || m.Time.IsZero() != first.Time.IsZero()) {
			break
		}
		record := s.add(m)
		if record.OffsetDelta, bytes = int64(i), bytes+more; m.Time != first.Time {
			record.TimestampDelta = time.Duration(m.Time.UnixMilli()-firstMillis) * time.Millisecond
			if m.Time.After(batch.MaxTimestamp) {
				batch.MaxTimestamp = m.Time
			}
		}
	}
	batch.Records = s.pointers[start:]
	q.batch, batch.LastOffsetDelta = len(batch.Records), int32(len(batch.Records)-1)
	return batch, bytes
}

// slab holds the records of one request. Reusing them halves the cost of a small record.
type slab struct {
	pointers []*sarama.Record
	headers  []*sarama.RecordHeader
}

var slabs = sync.Pool{New: func() any { return &slab{} }}

func (s *slab) add(m *wire.Message) *sarama.Record {
	start := len(s.headers)
	for _, h := range m.Headers {
		header := reuse(&s.headers)
		header.Key, header.Value = append(header.Key[:0], h.Name...), h.Value
	}
	record := reuse(&s.pointers)
	record.Key, record.Value, record.Headers, record.TimestampDelta = m.Key, m.Value, s.headers[start:], 0
	return record
}

// reuse lengthens a list by an item that it held before, or else by a new one.
func reuse[T any](list *[]*T) *T {
	n := len(*list)
	if *list = slices.Grow(*list, 1)[:n+1]; (*list)[n] == nil {
		(*list)[n] = new(T)
	}
	return (*list)[n]
}

func (s *slab) release() {
	s.pointers, s.headers = s.pointers[:0], s.headers[:0]
	slabs.Put(s)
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
		if t, ok := errors.AsType[transient](err); ok && block.Offset > 0 { // a leader that stepped down after it had appended; 0 may mean none
			return transient{t.Finding, true}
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
	q.messages, q.sequence, q.doubt = q.messages[q.batch:], nextSequence(q.sequence, q.batch), nil
	return nil
}
