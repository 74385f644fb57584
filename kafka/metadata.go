package kafka

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
)

const (
	// metadataAge is how long a topic's partitions are taken to stay as they were.
	metadataAge = time.Second
	// longestLag is how long older news of a topic is put down to a broker that lags. After that, the cluster is taken
	// to have been restored.
	longestLag = 10 * time.Second
)

// topic is what the cluster said of a topic. It does not change.
type topic struct {
	name    string
	log     string
	leaders []string // by partition; "" while there is none
	epochs  []int32  // of the leaders
	hasID   bool     // without which a new topic of the same name has the same log
	asOf    time.Time
}

func newTopic(described *sarama.TopicMetadata, cluster string, addresses map[int32]string) *topic {
	t := &topic{
		name: described.Name, log: cluster + "/" + described.Name + "/" + string(described.Uuid[:]), hasID: described.Uuid != sarama.Uuid{},
		leaders: make([]string, len(described.Partitions)), epochs: make([]int32, len(described.Partitions)), asOf: time.Now(),
	}
	for _, partition := range described.Partitions {
		if 0 <= partition.ID && int(partition.ID) < len(t.leaders) {
			t.leaders[partition.ID], t.epochs[partition.ID] = addresses[partition.Leader], partition.LeaderEpoch
		}
	}
	return t
}

// lagsBehind reports whether t lacks a partition or a change of leader that is already known. The ends that it
// leads to would leave records out.
func (t *topic) lagsBehind(known *topic) bool {
	if known == nil || !t.hasID || t.log != known.log || t.asOf.Sub(known.asOf) > longestLag {
		return false
	}
	for partition, epoch := range known.epochs {
		if partition >= len(t.epochs) || 0 <= t.epochs[partition] && t.epochs[partition] < epoch {
			return true
		}
	}
	return false
}

func (t *topic) leader(partition int32) (string, error) {
	if int(partition) >= len(t.leaders) || t.leaders[partition] == "" {
		return "", transient{Finding: diag.Errorf("broker.unavailable", "%s has no leader", partitionName(t.name, partition))}
	}
	return t.leaders[partition], nil
}

// lookup is how to ask for metadata.
type lookup struct {
	fresh  bool // not from the cache
	create bool // let the cluster create a topic on first use
}

// describe returns the named topics that exist.
func (c *Cluster) describe(ctx context.Context, names []string, how lookup) (map[string]*topic, error) {
	found := make(map[string]*topic, len(names))
	var unknown []string
	for _, name := range names {
		if t := c.cached(name); t != nil && !how.fresh && time.Since(t.asOf) < metadataAge {
			found[name] = t
		} else {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) == 0 {
		return found, nil
	}
	response, err := c.metadata(ctx, unknown, how.create)
	if err != nil {
		return nil, err
	}
	addresses := map[int32]string{}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.brokers = nil
	for _, broker := range response.Brokers {
		addresses[broker.ID()] = broker.Addr()
		c.brokers = append(c.brokers, broker.Addr())
	}
	cluster := ""
	if response.ClusterID != nil {
		cluster = *response.ClusterID
	}
	for _, described := range response.Topics {
		known := c.topics[described.Name]
		delete(c.topics, described.Name)
		if described.Err != sarama.ErrUnknownTopicOrPartition {
			err = worse(err, describing.refusal(described.Err, "the topic "+described.Name))
		}
		if described.Err != sarama.ErrNoError || len(described.Partitions) == 0 {
			continue
		}
		t := newTopic(described, cluster, addresses)
		if t.lagsBehind(known) {
			t = known
		}
		c.topics[t.name], found[t.name] = t, t
	}
	return found, err
}

func (c *Cluster) cached(name string) *topic {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.topics[name]
}

// Partitions is how many a topic had when it was last looked up, or 0.
func (c *Cluster) Partitions(name string) int32 {
	if t := c.cached(name); t != nil {
		return int32(len(t.leaders))
	}
	return 0
}

func (c *Cluster) metadata(ctx context.Context, names []string, create bool) (*sarama.MetadataResponse, error) {
	return callAny(ctx, c, func(b *sarama.Broker) (*sarama.MetadataResponse, error) {
		response, err := b.GetMetadata(&sarama.MetadataRequest{Version: metadataVersion, Topics: names, AllowAutoTopicCreation: create})
		if err == nil && len(response.Brokers) == 0 { // it would call every topic unknown
			return nil, transient{Finding: diag.Errorf("broker.unavailable", "%s is still starting, and knows of no brokers yet", b.Addr())}
		}
		return response, err
	})
}

// Topics implements wire.Conn.
func (c *Cluster) Topics(ctx context.Context) ([]string, error) {
	response, err := c.metadata(ctx, nil, false)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, described := range response.Topics {
		if !described.IsInternal {
			names = append(names, described.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Prepare implements wire.Conn. A cluster calls a topic unknown both while it creates it and when it never will,
// so after a moment it is asked which.
func (c *Cluster) Prepare(ctx context.Context, name string, toRead ...string) error {
	// Usually they all exist. A refusal is left for the call that needs the topic to report.
	if names := slices.DeleteFunc(slices.Clone(toRead), func(other string) bool { return other == name }); len(names) > 0 {
		if _, err := c.describe(ctx, append(names, name), lookup{}); err != nil && strings.HasPrefix(diag.From(err, "").Code, "connect.") {
			return err
		}
	}
	start, asked := time.Now(), false
	return c.retry(ctx, func(again bool) error {
		found, err := c.describe(ctx, []string{name}, lookup{fresh: again, create: true})
		if err != nil || found[name] != nil {
			return err
		}
		missing := diag.Errorf("topic.missing", "the topic %s does not exist, and the cluster did not create it", name).WithHint("create it first")
		if !asked && time.Since(start) > 200*time.Millisecond {
			asked = true
			others, _ := c.Topics(ctx)
			collides := func(other string) bool {
				return other != name && strings.ReplaceAll(other, "_", ".") == strings.ReplaceAll(name, "_", ".")
			}
			if slices.ContainsFunc(others, collides) || c.refusesToCreate(ctx) {
				return missing.Suggesting(name, others)
			}
		}
		if time.Since(start) > c.config.ConnectTimeout {
			return missing
		}
		return transient{Finding: missing}
	})
}

// refusesToCreate is false if the setting cannot be read.
func (c *Cluster) refusesToCreate(ctx context.Context) bool {
	const setting = "auto.create.topics.enable"
	response, err := c.metadata(ctx, nil, false)
	if err != nil {
		return false
	}
	broker, refuses := response.Brokers[0], false
	request := &sarama.DescribeConfigsRequest{Version: 1, Resources: []*sarama.ConfigResource{
		{Type: sarama.BrokerResource, Name: strconv.Itoa(int(broker.ID())), ConfigNames: []string{setting}},
	}}
	_ = c.call(ctx, broker.Addr(), func(b *sarama.Broker) error {
		described, err := b.DescribeConfigs(request)
		refuses = err == nil && len(described.Resources) == 1 && slices.ContainsFunc(described.Resources[0].Configs,
			func(e *sarama.ConfigEntry) bool { return e.Name == setting && e.Value == "false" })
		return err
	})
	return refuses
}

func incomplete(what string) error {
	return transient{Finding: &diag.Finding{Code: "broker.corrupt", Message: fmt.Sprintf("the broker's answer leaves out %s", what)}, uncertain: true}
}
