package proxy

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// traffic follows what all links carry.
type traffic struct {
	options      *Options
	decompressor kgo.Decompressor

	mu sync.Mutex
	// Newer requests name a topic by the id that metadata gave.
	names        map[[16]byte]string
	ids          map[string][16]byte
	logs         map[partition]*log
	transactions map[int64]*transaction // open, by producer
	heldBytes    int
	aborted      int
	groups       map[string]*group
}

type partition struct {
	topic  string
	number int32
}

// log is what has been seen of a partition.
type log struct {
	produced, fetched spans
	// end is as of the last fetch.
	end      int64
	endKnown bool
}

func newTraffic(options *Options) *traffic {
	return &traffic{
		options: options, decompressor: kgo.DefaultDecompressor(), names: map[[16]byte]string{}, ids: map[string][16]byte{},
		logs: map[partition]*log{}, transactions: map[int64]*transaction{}, groups: map[string]*group{},
	}
}

func (t *traffic) name(topic string, id [16]byte) string { return cmp.Or(topic, t.names[id]) }

func (t *traffic) log(p partition) *log {
	if t.logs[p] == nil {
		t.logs[p] = &log{}
	}
	return t.logs[p]
}

// note takes a request with its answer, which is nil for a produce with acks=0.
func (t *traffic) note(request kmsg.Request, response kmsg.Response, positions map[partition]int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch q := request.(type) {
	case *kmsg.MetadataRequest:
		t.learnTopics(response.(*kmsg.MetadataResponse))
	case *kmsg.ProduceRequest:
		answer, _ := response.(*kmsg.ProduceResponse)
		return t.produce(q, answer)
	case *kmsg.FetchRequest:
		return t.fetch(q, response.(*kmsg.FetchResponse), positions)
	case *kmsg.EndTxnRequest:
		return t.endTransaction(q, response.(*kmsg.EndTxnResponse))
	default:
		t.noteGroup(request, response)
	}
	return nil
}

func (t *traffic) learnTopics(response *kmsg.MetadataResponse) {
	for _, topic := range response.Topics {
		if topic.Topic == nil || topic.TopicID == [16]byte{} {
			continue
		}
		if old, known := t.ids[*topic.Topic]; known && old != topic.TopicID { // created again, with new records at the old offsets
			for p := range t.logs {
				if p.topic == *topic.Topic {
					delete(t.logs, p)
				}
			}
		}
		t.names[topic.TopicID], t.ids[*topic.Topic] = *topic.Topic, topic.TopicID
	}
}

// decode reads the records from an offset on, without markers, and without aborted records under read_committed.
func (t *traffic) decode(p partition, data *kmsg.FetchResponseTopicPartition, from int64, isolation kgo.IsolationLevel) (records []*kgo.Record, next int64, _ error) {
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Topic: p.topic, Partition: p.number, Offset: from, IsolationLevel: isolation}, data, t.decompressor, nil)
	if p.topic == "" && len(decoded.Records) > 0 {
		return nil, 0, diag.Errorf("proxy.protocol", "a client uses the id of a topic that it did not look up through this proxy").WithHint("start the proxy first, and then the client")
	} else if decoded.Err != nil {
		return nil, 0, diag.Errorf("proxy.protocol", "cannot read the records of %s[%d]: %v", p.topic, p.number, decoded.Err)
	}
	return decoded.Records, next, nil
}

func message(r *kgo.Record) *wire.Message {
	m := &wire.Message{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Key: r.Key, Value: r.Value}
	if r.Timestamp.UnixMilli() >= 0 {
		m.Time = r.Timestamp
	}
	if codec := int(r.Attrs.CompressionType()); codec > 0 && codec < len(kafka.Compressions) {
		m.Compression = kafka.Compressions[codec]
	}
	for _, h := range r.Headers {
		m.Headers = append(m.Headers, wire.Header{Name: h.Key, Value: h.Value})
	}
	return m
}

func (t *traffic) produce(request *kmsg.ProduceRequest, response *kmsg.ProduceResponse) error {
	answers := map[partition]kmsg.ProduceResponseTopicPartition{}
	for i := 0; response != nil && i < len(response.Topics); i++ {
		for _, answer := range response.Topics[i].Partitions {
			answers[partition{t.name(response.Topics[i].Topic, response.Topics[i].TopicID), answer.Partition}] = answer
		}
	}
	for _, topic := range request.Topics {
		for _, sent := range topic.Partitions {
			p := partition{t.name(topic.Topic, topic.TopicID), sent.Partition}
			answer, answered := answers[p]
			if response == nil {
				answer.BaseOffset = wire.Unset
			} else if !answered || answer.ErrorCode != 0 {
				continue
			}
			if err := t.stored(p, sent.Records, answer); err != nil {
				return err
			}
		}
	}
	return nil
}

// stored takes a batch that a broker accepted. One that is sent again is given the offsets that it had.
func (t *traffic) stored(p partition, batch []byte, answer kmsg.ProduceResponseTopicPartition) error {
	records, _, err := t.decode(p, &kmsg.FetchResponseTopicPartition{Partition: p.number, RecordBatches: batch}, 0, kgo.ReadUncommitted())
	seen := &t.log(p).produced
	if err != nil || len(records) == 0 || seen.has(answer.BaseOffset) {
		return err
	}
	messages := make([]*wire.Message, len(records))
	for i, r := range records {
		if r.Offset = wire.Unset; answer.BaseOffset >= 0 {
			r.Offset = answer.BaseOffset + int64(i)
		}
		if answer.LogAppendTime > 0 {
			r.Timestamp = time.UnixMilli(answer.LogAppendTime)
		}
		messages[i] = message(r)
	}
	if answer.BaseOffset >= 0 {
		seen.add(answer.BaseOffset, answer.BaseOffset+int64(len(records)))
	}
	if first := records[0]; first.Attrs.IsTransactional() {
		return t.hold(first.ProducerID, first.ProducerEpoch, messages)
	}
	return t.options.Produced(messages)
}

func (t *traffic) fetch(request *kmsg.FetchRequest, response *kmsg.FetchResponse, positions map[partition]int64) error {
	for _, topic := range request.Topics {
		for _, wanted := range topic.Partitions {
			positions[partition{t.name(topic.Topic, topic.TopicID), wanted.Partition}] = wanted.FetchOffset
		}
	}
	isolation := kgo.ReadUncommitted()
	if request.IsolationLevel == 1 {
		isolation = kgo.ReadCommitted()
	}
	var messages []*wire.Message
	for _, topic := range response.Topics {
		for _, data := range topic.Partitions {
			if data.ErrorCode != 0 {
				continue
			}
			p := partition{t.name(topic.Topic, topic.TopicID), data.Partition}
			records, next, err := t.decode(p, &data, positions[p], isolation)
			if err != nil {
				return err
			}
			l := t.log(p)
			for _, r := range records {
				if !l.fetched.has(r.Offset) {
					messages = append(messages, message(r))
				}
			}
			l.end, l.endKnown = data.HighWatermark, true
			l.fetched.add(positions[p], next)
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return t.options.Fetched(messages)
}

// spans is a set of offsets, as runs in order.
type spans []span

type span struct{ from, to int64 }

// reaching is the index of the first run that ends at an offset or after it.
func (s spans) reaching(offset int64) int {
	i, _ := slices.BinarySearchFunc(s, offset, func(run span, offset int64) int { return cmp.Compare(run.to, offset) })
	return i
}

func (s spans) has(offset int64) bool {
	i := s.reaching(offset + 1)
	return i < len(s) && s[i].from <= offset
}

func (s *spans) add(from, to int64) {
	if from >= to {
		return
	}
	first := s.reaching(from)
	last := first
	for ; last < len(*s) && (*s)[last].from <= to; last++ {
		from, to = min(from, (*s)[last].from), max(to, (*s)[last].to)
	}
	*s = slices.Replace(*s, first, last, span{from, to})
}
