package kafka

import (
	"context"
	"errors"
	"slices"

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

// Send implements wire.Conn. It repeats a batch that may have been stored only under an idempotent producer, whose
// repeats the broker drops.
func (c *Cluster) Send(ctx context.Context, messages []*wire.Message, acks wire.Acks) ([]*wire.Message, error) {
	var queues []*queue
	var names []string
	var ofTopic []*queue // by partition
	byTopic := map[string][]*queue{}
	for i, m := range messages {
		if size(m) > maxRecordBytes {
			return nil, diag.Errorf("limit.exceeded", "a record of %d bytes is over the limit of %d MiB", size(m), maxRecordBytes>>20)
		}
		if i == 0 || m.Topic != messages[i-1].Topic {
			if ofTopic = byTopic[m.Topic]; ofTopic == nil {
				names = append(names, m.Topic)
			}
		}
		if missing := int(m.Partition) + 1 - len(ofTopic); missing > 0 {
			ofTopic = append(ofTopic, make([]*queue, missing)...)
			byTopic[m.Topic] = ofTopic
		}
		q := ofTopic[m.Partition]
		if q == nil {
			q = &queue{topic: m.Topic, partition: m.Partition, limit: len(messages)}
			ofTopic[m.Partition], queues = q, append(queues, q)
		}
		q.messages, m.Log = append(q.messages, m), ""
	}
	s := &sending{cluster: c, topics: names, queues: queues, acks: acks}
	if err := s.run(ctx); err != nil {
		return slices.DeleteFunc(slices.Clone(messages), func(m *wire.Message) bool { return m.Log == "" }), err
	}
	return messages, nil
}

// sending is the work of one Send.
type sending struct {
	cluster  *Cluster
	topics   []string
	queues   []*queue // those that are not empty
	acks     wire.Acks
	producer *producer
}

func (s *sending) run(ctx context.Context) error {
	err := s.cluster.retry(ctx, func(again bool) error {
		topics, err := s.cluster.describe(ctx, s.topics, lookup{fresh: again})
		if err == nil && s.producer == nil && s.acks == wire.AcksAll {
			s.producer, err = s.cluster.borrowProducer(ctx)
		}
		for err == nil && len(s.queues) > 0 {
			err = s.round(ctx, topics)
			s.queues = slices.DeleteFunc(s.queues, func(q *queue) bool { return len(q.messages) == 0 })
		}
		if slices.ContainsFunc(s.queues, func(q *queue) bool { return q.forgotten }) {
			s.producer = nil
		}
		if uncertain := s.uncertain(); uncertain != nil && s.producer == nil {
			return uncertain
		}
		return err
	})
	if uncertain := s.uncertain(); uncertain != nil {
		return uncertain
	}
	if err == nil && s.producer != nil {
		s.cluster.returnProducer(s.producer)
	}
	return err
}

func (s *sending) uncertain() error {
	for _, q := range s.queues {
		if q.doubt != nil {
			return diag.Errorf("send.uncertain", "the send to %s was not acknowledged: %s", partitionName(q.topic, q.partition), q.doubt.Message).
				WithHint("the broker may or may not have stored it, but not twice")
		}
	}
	return nil
}

// round sends one batch for each partition.
func (s *sending) round(ctx context.Context, topics map[string]*topic) error {
	byLeader := map[string][]*queue{}
	for _, q := range s.queues {
		t := topics[q.topic]
		if t == nil {
			return transient{Finding: diag.Errorf("topic.missing", "the topic %s does not exist", q.topic)}
		}
		leader, err := t.leader(q.partition)
		if err != nil {
			return err
		}
		if byLeader[leader], q.log, q.forgotten = append(byLeader[leader], q), t.log, false; s.producer != nil {
			q.sequence = s.producer.sequences[wire.Place{Log: q.log, Partition: q.partition}]
		}
	}
	err := each(byLeader, func(leader string, queues []*queue) error { return s.request(ctx, leader, queues) })
	for i := 0; i < len(s.queues) && s.producer != nil; i++ {
		s.producer.sequences[wire.Place{Log: s.queues[i].log, Partition: s.queues[i].partition}] = s.queues[i].sequence
	}
	return err
}

func (s *sending) request(ctx context.Context, leader string, queues []*queue) error {
	if s.acks == wire.AcksNone {
		if err := s.cluster.checkConnection(ctx, leader); err != nil {
			return err
		}
	}
	request := &sarama.ProduceRequest{Version: produceVersion, Timeout: 30_000, RequiredAcks: requiredAcks[s.acks]}
	records := slabs.Get().(*slab)
	defer records.release()
	for i, total := 0, 0; i < len(queues); i++ {
		batch, bytes := queues[i].nextBatch(records)
		if s.producer != nil {
			batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = s.producer.id, s.producer.epoch, queues[i].sequence
		}
		request.AddBatch(queues[i].topic, queues[i].partition, batch)
		if total += bytes; total > maxRequestBytes {
			queues = queues[:i+1]
		}
	}
	var response *sarama.ProduceResponse
	lost := s.cluster.call(ctx, leader, func(b *sarama.Broker) (err error) {
		response, err = b.Produce(request)
		return err
	})
	var worst error
	for _, q := range queues {
		err := lost
		if err == nil {
			err = q.settle(response)
		}
		if t, ok := errors.AsType[transient](err); ok && t.uncertain {
			q.doubt = t.Finding
		}
		if s.producer != nil && lost == nil && err != nil {
			err = s.checkProducer(q, response, err)
		}
		worst = worse(worst, err)
	}
	return worst
}

// checkProducer turns a refusal of the producer, and not of the records, into a reason to go on with another or none.
func (s *sending) checkProducer(q *queue, response *sarama.ProduceResponse, refusal error) error {
	block := response.GetBlock(q.topic, q.partition)
	if block == nil {
		return refusal
	}
	switch block.Err {
	case sarama.ErrClusterAuthorizationFailed, sarama.ErrUnsupportedForMessageFormat:
		s.cluster.refuseIdempotence()
	case sarama.ErrUnknownProducerID, sarama.ErrOutOfOrderSequenceNumber, sarama.ErrInvalidProducerEpoch:
	default:
		return refusal
	}
	q.forgotten = true
	return transient{Finding: diag.From(refusal, "")}
}

var requiredAcks = [...]sarama.RequiredAcks{wire.AcksAll: sarama.WaitForAll, wire.AcksLeader: sarama.WaitForLocal, wire.AcksNone: sarama.NoResponse}
