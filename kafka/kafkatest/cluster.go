// Package kafkatest runs a Kafka cluster inside the process, for tests in which any client may take part.
//
//	cluster := kafkatest.New(t, kafkatest.Options{Topics: []kafkatest.Topic{{Name: "orders", Partitions: 3}}})
//	startService(t, cluster.Addr())
//	err := cluster.Send(t.Context(), "orders", []byte("o-1"), []byte(`{"sku": "A"}`))
//	receipt, err := cluster.Consume(ctx, "receipts")
//
// It is built on kfake, which speaks the protocol, and mends what other clients need mended.
package kafkatest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/diag"
)

// Cluster is a running cluster. It is safe for concurrent use.
type Cluster struct {
	options   Options
	fake      *kfake.Cluster
	listeners []*listener
	data      *dataDir
	// owner is who the cluster's own clients log in as.
	owner         User
	createsTopics bool
	// started is closed once requests may be served.
	started    chan struct{}
	clients    clients
	memory     memory
	compaction compaction
	closing    sync.Once
}

// TB is what New needs of a testing.TB.
type TB interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// New starts a cluster that is closed when the test ends.
func New(tb TB, options Options) *Cluster {
	tb.Helper()
	c, err := Start(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(c.Close)
	return c
}

// Start returns a cluster that is ready for clients. The caller closes it.
func Start(options Options) (*Cluster, error) {
	c := &Cluster{options: options, owner: User{Name: "kafkatest-" + rand.Text(), Password: rand.Text()}, started: make(chan struct{})}
	c.compaction.faults = map[string]*kfake.FaultHandle{}
	if err := c.start(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start() error {
	settings, err := c.options.settings()
	if err == nil && c.options.DataDir != "" {
		c.data, err = openDataDir(c.options.DataDir)
	}
	if err != nil {
		return err
	}
	if c.fake, err = kfake.NewCluster(c.fakeOptions(settings)...); err != nil {
		return diag.From(fmt.Errorf("cannot start the broker: %w", err), "broker.failed")
	}
	c.watchPolicies()
	if c.data != nil {
		if err := errors.Join(c.data.forgetOptions(), c.adoptStoredTopics()); err != nil {
			return err
		}
	}
	for _, topic := range c.options.Topics {
		if has := len(c.fake.PartitionInfos(topic.Name)); c.data == nil || has == 0 {
			err = c.CreateTopic(topic)
		} else if has < topic.Partitions {
			err = diag.Errorf("topic.invalid", "%s has %s in %s, not %d", topic.Name, diag.Count(has, "partition"), c.options.DataDir, topic.Partitions).
				WithHint("add partitions with a Kafka client, or use another directory")
		}
		if err != nil {
			return err
		}
	}
	close(c.started)
	return nil
}

// Addr is the host:port at which the first broker listens.
func (c *Cluster) Addr() string { return c.listeners[0].address }

// Advertised lists the host:port that each broker tells clients to use.
func (c *Cluster) Advertised() []string {
	addresses := make([]string, len(c.listeners))
	for i, l := range c.listeners {
		addresses[i] = l.advertised
	}
	return addresses
}

// StopBroker ends the connections of a broker, counted from 0, and refuses new ones. Its partitions move to the brokers
// that still run, if any do. The groups and transactions that it coordinates wait for it.
func (c *Cluster) StopBroker(broker int) error {
	if broker < 0 || broker >= len(c.listeners) {
		return fmt.Errorf("there is no broker %d", broker)
	}
	c.listeners[broker].stop()
	var running []int32
	for node, l := range c.listeners {
		if l.isRunning() {
			running = append(running, int32(node))
		}
	}
	topics, err := c.topics()
	for i := 0; i < len(topics) && len(running) > 0; i++ {
		for _, p := range c.fake.PartitionInfos(topics[i]) {
			if !c.listeners[p.Leader].isRunning() {
				err = errors.Join(err, c.fake.MoveTopicPartition(topics[i], p.Partition, running[int(p.Partition)%len(running)]))
			}
		}
	}
	return err
}

// RestartBroker starts a broker again at its address, with all its records. It stops it first if it is running.
func (c *Cluster) RestartBroker(broker int) error {
	if err := c.StopBroker(broker); err != nil {
		return err
	}
	return c.listeners[broker].open()
}

// Intercept lets a test answer requests of one kind in the brokers' place. Answering nil leaves a request to them.
func (c *Cluster) Intercept(key kmsg.Key, answer func(kmsg.Request) kmsg.Response) {
	c.fake.ControlKey(int16(key), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.fake.KeepControl()
		response := answer(request)
		return response, nil, response != nil
	})
}

// MoveLeaders gives each partition another leader, at random.
func (c *Cluster) MoveLeaders() { c.fake.ShufflePartitionLeaders() }

// Disconnect ends every connection, as a restart would.
func (c *Cluster) Disconnect() {
	for _, l := range c.listeners {
		l.disconnect()
	}
}

// StoreButTimeOut has the brokers store the next records that they are sent, and answer that they did not in time.
func (c *Cluster) StoreButTimeOut() {
	c.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut})
}

// Close stops the brokers and ends their connections.
func (c *Cluster) Close() {
	c.closing.Do(func() {
		c.clients.close()
		if c.fake != nil {
			c.fake.Close()
		}
		for _, l := range c.listeners {
			l.stop()
		}
		if c.data != nil {
			c.data.close()
		}
	})
}

// request asks the brokers as the owner.
func (c *Cluster) request(request kmsg.Request) (kmsg.Response, error) {
	client, err := c.client(asking)
	if err != nil {
		return nil, err
	}
	return client.Request(context.Background(), request)
}
