package kafkatest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

// Record is a record that was consumed. A nil key or value is null, which is not empty.
type Record struct {
	Partition  int32
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header
}

// Header is a record's header.
type Header struct {
	Name  string
	Value []byte
}

// Send stores a record, and creates its topic if the cluster does that on first use. A key picks the partition as the
// Java producer does. It may be nil.
func (c *Cluster) Send(ctx context.Context, topic string, key, value []byte, headers ...Header) error {
	client, err := c.client(sending)
	if err != nil {
		return err
	}
	record := &kgo.Record{Topic: topic, Key: key, Value: value}
	for _, h := range headers {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	if err := client.ProduceSync(ctx, record).FirstErr(); err != nil {
		return fmt.Errorf("cannot send to %s: %w", topic, err)
	}
	return nil
}

// Consume returns the topic's next committed record that no earlier call has returned, from the oldest on. It waits for
// one until ctx ends.
func (c *Cluster) Consume(ctx context.Context, topic string) (Record, error) {
	client, err := c.client(topic)
	for err == nil {
		fetches := client.PollRecords(ctx, 1)
		if records := fetches.Records(); len(records) > 0 {
			r := records[0]
			record := Record{Partition: r.Partition, Offset: r.Offset, Time: r.Timestamp, Key: r.Key, Value: r.Value}
			for _, h := range r.Headers {
				record.Headers = append(record.Headers, Header{h.Key, h.Value})
			}
			return record, nil
		}
		err = fetches.Err()
	}
	return Record{}, fmt.Errorf("no record from %s: %w", topic, err)
}

// The clients that consume no topic. A send may wait for a request to be answered, so they are two.
const sending, asking = "(sending)", "(asking)"

// clients are the cluster's own, by the topic that each consumes.
type clients struct {
	mu      sync.Mutex
	byTopic map[string]*kgo.Client
	closed  bool
}

// client consumes a topic, or is one of those two. It reaches the brokers inside the process, whatever they advertise and whether or
// not they are stopped.
func (c *Cluster) client(topic string) (*kgo.Client, error) {
	c.clients.mu.Lock()
	defer c.clients.mu.Unlock()
	if c.clients.closed {
		return nil, net.ErrClosed
	} else if client := c.clients.byTopic[topic]; client != nil {
		return client, nil
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(c.listeners[0].advertised), kgo.MetadataMinAge(10 * time.Millisecond), kgo.DisableClientMetrics(),
		kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }),
		kgo.Dialer(func(_ context.Context, _, address string) (net.Conn, error) {
			return c.listeners[max(slices.Index(c.Advertised(), address), 0)].dial()
		}),
	}
	if topic == sending {
		options = append(options, kgo.AllowAutoTopicCreation())
	} else if topic != asking { // it looks often for a topic that does not exist yet
		options = append(options, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.MetadataMaxAge(50*time.Millisecond))
	}
	if len(c.options.Users) > 0 {
		options = append(options, kgo.SASL(plain.Auth{User: c.owner.Name, Pass: c.owner.Password}.AsMechanism()))
	}
	client, err := kgo.NewClient(options...)
	if c.clients.byTopic == nil {
		c.clients.byTopic = map[string]*kgo.Client{}
	}
	if err == nil {
		c.clients.byTopic[topic] = client
	}
	return client, err
}

func (c *clients) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	for _, client := range c.byTopic {
		client.Close()
	}
}
