// Package kafkatest runs a Kafka cluster inside the process, on loopback. It is built on kfake, which speaks the
// protocol and keeps its records in memory.
package kafkatest

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Options describe a cluster. The zero value is one broker that creates topics of one partition on first use.
type Options struct {
	Brokers int
	Topics  []Topic
	// NoAutoCreate stops topics being created on first use.
	NoAutoCreate bool
	TLS          *tls.Config
	// Users switches on SASL and ACLs.
	Users []User
	// Advertise is the host:port that the brokers tell clients to use, in place of their own.
	Advertise string
	// RetainBytes, if set, is about how much each partition keeps. Otherwise all records stay in memory.
	RetainBytes int
	// Versions, if set, limits the brokers to the requests of an older Kafka.
	Versions *kversion.Versions
}

// Topic is a topic to create.
type Topic struct {
	Name       string
	Partitions int
	Config     map[string]string
}

// User can log in with PLAIN and both SCRAM mechanisms. One that is not Restricted may do anything.
type User struct {
	Name, Password string
	Restricted     bool
}

// Cluster is a running cluster.
type Cluster struct {
	fake      *kfake.Cluster
	listeners []*listener
	closing   sync.Once
}

// Start returns a cluster that is ready for clients.
func Start(options Options) (*Cluster, error) {
	c := &Cluster{}
	configs := map[string]string{"auto.create.topics.enable": strconv.FormatBool(!options.NoAutoCreate)}
	if options.RetainBytes > 0 {
		configs["log.retention.bytes"], configs["log.cleaner.backoff.ms"] = strconv.Itoa(options.RetainBytes), "100"
	}
	settings := []kfake.Opt{
		kfake.NumBrokers(max(options.Brokers, 1)), kfake.DefaultNumPartitions(1), kfake.ClusterID(rand.Text()[:22]),
		kfake.BrokerConfigs(configs),
		kfake.ListenFn(func(network, address string) (net.Listener, error) {
			l, err := listen(network, address, options.Advertise)
			if err == nil {
				c.listeners = append(c.listeners, l)
			}
			return l, err
		}),
	}
	if !options.NoAutoCreate {
		settings = append(settings, kfake.AllowAutoTopicCreation())
	}
	if options.Versions != nil {
		settings = append(settings, kfake.MaxVersions(options.Versions))
	}
	if options.TLS != nil {
		settings = append(settings, kfake.TLS(options.TLS))
	}
	for _, user := range options.Users {
		settings = append(settings, kfake.EnableSASL(), kfake.EnableACLs())
		for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
			if user.Restricted {
				settings = append(settings, kfake.User(mechanism, user.Name, user.Password))
			} else {
				settings = append(settings, kfake.Superuser(mechanism, user.Name, user.Password))
			}
		}
	}
	var err error
	if c.fake, err = kfake.NewCluster(settings...); err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker: %w", err)
	}
	c.watchCreation()
	for _, topic := range options.Topics {
		if err := c.CreateTopic(topic); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Addr is the host:port of the first broker.
func (c *Cluster) Addr() string { return c.listeners[0].Listener.Addr().String() }

// CreateTopic creates a topic, with one partition unless it says more.
func (c *Cluster) CreateTopic(topic Topic) error {
	if err := c.fake.CreateTopic(topic.Name, int32(max(topic.Partitions, 1)), topic.Config); err != nil {
		return fmt.Errorf("cannot create the topic %s: %w", topic.Name, err)
	}
	c.requireKeys(topic.Name, topic.Config[cleanupPolicy])
	return nil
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
	c.closing.Do(c.fake.Close)
	c.Disconnect()
}
