package kafka

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// What a reader holds is bounded by readerBytes, shared among its partitions, or by one batch for each if that is more.
const (
	readerBytes       = 8 << 20
	minPartitionBytes = 16 << 10
	maxPartitionBytes = 1 << 20
	maxFetchBytes     = 64 << 20
)

func fetchRequest(cursors []*cursor, partitions int, wait time.Duration, isolation sarama.IsolationLevel) *sarama.FetchRequest {
	request := &sarama.FetchRequest{
		Version: fetchVersion, MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: maxFetchBytes, Isolation: isolation,
		SessionEpoch: -1, // no fetch session, which would take a place in the broker's cache
	}
	share := int32(min(max(readerBytes/partitions, minPartitionBytes), maxPartitionBytes))
	for _, c := range cursors {
		request.AddBlock(c.topic, c.partition, c.next, max(share, c.fetchSize), -1)
	}
	return request
}

// take queues the records that an answer has for the cursor's partition.
func (c *cursor) take(response *sarama.FetchResponse, isolation sarama.IsolationLevel) error {
	block := response.GetBlock(c.topic, c.partition)
	switch {
	case response.ErrorCode != 0:
		return reading.refusal(sarama.KError(response.ErrorCode), c.topic)
	case block == nil && response.ThrottleTime > 0:
		return nil
	case block == nil:
		return incomplete(partitionName(c.topic, c.partition))
	case block.Err != sarama.ErrNoError:
		return reading.refusal(block.Err, partitionName(c.topic, c.partition))
	}
	c.polled, c.wait = true, min(4*c.wait, longestPoll)
	c.written, c.readable = block.HighWaterMarkOffset, block.HighWaterMarkOffset
	var aborted []*sarama.AbortedTransaction
	if isolation == sarama.ReadCommitted {
		c.readable, aborted = block.LastStableOffset, block.AbortedTransactions
		slices.SortFunc(aborted, func(a, b *sarama.AbortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	}

	before, cut := c.next, block.Partial
	aborting := map[int64]bool{} // producers that are inside a transaction that was aborted
	for _, records := range block.RecordsSet {
		batch := records.RecordBatch
		if batch == nil {
			c.takeMessageSet(records.MsgSet, 0, nil)
			cut = cut || records.MsgSet.PartialTrailingMessage
			continue
		}
		if batch.PartialTrailingRecord {
			cut = true
			break
		}
		for ; len(aborted) > 0 && aborted[0].FirstOffset <= batch.LastOffset(); aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		if isAbortMarker(batch) {
			delete(aborting, batch.ProducerID)
		} else if !batch.Control && (!batch.IsTransactional || !aborting[batch.ProducerID]) {
			c.takeBatch(batch)
		}
		c.next = max(c.next, batch.LastOffset()+1)
	}
	if !cut {
		c.next = max(c.next, offsetAfterEmptyBatches(block))
	}
	if cut && c.next == before {
		// sarama reports a batch whose records are damaged as it does one that did not fit.
		if c.fetchSize >= maxFetchBytes {
			return diag.Errorf("broker.corrupt", "the batch at offset %d of %s is corrupt, or over the limit of %d MiB",
				c.next, partitionName(c.topic, c.partition), maxFetchBytes>>20)
		}
		c.fetchSize = max(4*c.fetchSize, maxPartitionBytes)
	}
	return nil
}

func isAbortMarker(batch *sarama.RecordBatch) bool {
	return batch.Control && len(batch.Records) > 0 && len(batch.Records[0].Key) >= 4 &&
		sarama.ControlRecordType(binary.BigEndian.Uint16(batch.Records[0].Key[2:])) == sarama.ControlRecordAbort
}

// offsetAfterEmptyBatches gets past the batches that compaction has emptied. sarama drops them from an answer, and
// keeps where they end in a field that it does not export.
func offsetAfterEmptyBatches(block *sarama.FetchResponseBlock) int64 {
	if len(block.RecordsSet) > 0 {
		return 0
	}
	if next := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset"); next.IsValid() && !next.IsNil() {
		return next.Elem().Int()
	}
	return 0
}

func (c *cursor) takeBatch(batch *sarama.RecordBatch) {
	messages := make([]wire.Message, len(batch.Records))
	c.queue = slices.Grow(c.queue, len(messages))
	for i, record := range batch.Records {
		m := &messages[i]
		m.Offset, m.Key, m.Value = batch.FirstOffset+record.OffsetDelta, record.Key, record.Value
		if m.Time = batch.MaxTimestamp; !batch.LogAppendTime && !batch.FirstTimestamp.IsZero() {
			m.Time = batch.FirstTimestamp.Add(record.TimestampDelta)
		}
		m.Headers = make([]wire.Header, len(record.Headers))
		for j, h := range record.Headers {
			m.Headers[j] = wire.Header{Name: string(h.Key), Value: h.Value}
		}
		c.push(m, batch.Codec)
	}
}

// takeMessageSet reads the format from before Kafka 0.11, which a topic may still be set to.
// A compressed set lies inside a wrapper, and from version 1 on its offsets are relative.
func (c *cursor) takeMessageSet(set *sarama.MessageSet, base int64, wrapper *sarama.Message) {
	for _, block := range set.Messages {
		if inner := block.Msg.Set; inner != nil {
			if base = 0; block.Msg.Version > 0 && len(inner.Messages) > 0 {
				base = block.Offset - inner.Messages[len(inner.Messages)-1].Offset
			}
			c.takeMessageSet(inner, base, block.Msg)
			continue
		}
		m, codec := &wire.Message{Offset: block.Offset, Key: block.Msg.Key, Value: block.Msg.Value, Time: block.Msg.Timestamp}, sarama.CompressionNone
		if wrapper != nil {
			if m.Offset, codec = m.Offset+base, wrapper.Codec; wrapper.LogAppendTime {
				m.Time = wrapper.Timestamp
			}
		}
		c.push(m, codec)
		c.next = max(c.next, m.Offset+1)
	}
}

// push queues a message, unless it only came along in the batch that holds the cursor's place.
func (c *cursor) push(m *wire.Message, codec sarama.CompressionCodec) {
	if m.Offset < c.next {
		return
	}
	m.Topic, m.Partition, m.Log = c.topic, c.partition, c.log
	if codec != sarama.CompressionNone {
		m.Compression = Compressions[codec]
	}
	c.queue = append(c.queue, m)
}
