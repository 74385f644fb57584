package kafkatest

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const cleanupPolicy = "cleanup.policy"

// compaction makes a compacted topic refuse a record without a key, as Apache Kafka does and kfake does not.
type compaction struct {
	// candidates holds the topics whose settings have been named. Stale is whether any may have changed since.
	candidates sync.Map
	stale      atomic.Bool

	mu     sync.Mutex
	faults map[string]*kfake.FaultHandle
}

func (c *compaction) consider(topic string) {
	c.candidates.Store(topic, true)
	c.stale.Store(true)
}

// watchPolicies notes the requests that may change a topic's policy. Only the brokers know whether one did.
func (c *Cluster) watchPolicies() {
	for _, key := range []kmsg.Key{kmsg.CreateTopics, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs} {
		c.Intercept(key, func(request kmsg.Request) kmsg.Response {
			switch r := request.(type) {
			case *kmsg.CreateTopicsRequest:
				for _, topic := range r.Topics {
					if len(topic.Configs) > 0 {
						c.compaction.consider(topic.Topic)
					}
				}
			case *kmsg.AlterConfigsRequest:
				for _, resource := range r.Resources {
					c.compaction.consider(resource.ResourceName)
				}
			case *kmsg.IncrementalAlterConfigsRequest:
				for _, resource := range r.Resources {
					c.compaction.consider(resource.ResourceName)
				}
			}
			return nil
		})
	}
}

// requireKeys is called before records come in.
func (c *Cluster) requireKeys() {
	k := &c.compaction
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.stale.Swap(false) {
		return
	}
	for name := range k.candidates.Range {
		switch topic := name.(string); {
		case isCompacted(c.fake.TopicInfo(topic)) == (k.faults[topic] != nil):
		case k.faults[topic] == nil:
			k.faults[topic] = c.fake.Fault(refusingKeyless(topic))
		default:
			k.faults[topic].Remove()
			delete(k.faults, topic)
		}
	}
}

func isCompacted(topic *kfake.TopicInfo) bool {
	return topic != nil && topic.Configs[cleanupPolicy] != nil && strings.Contains(*topic.Configs[cleanupPolicy], "compact")
}

func refusingKeyless(topic string) kfake.Fault {
	return kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.InvalidRecord, Count: -1, When: func(request kmsg.Request) bool {
		topics := request.(*kmsg.ProduceRequest).Topics
		return slices.ContainsFunc(topics, func(t kmsg.ProduceRequestTopic) bool {
			// Newer requests name a topic by its id, and only one that is alone in its request can then be told.
			return (t.Topic == topic || len(topics) == 1) && slices.ContainsFunc(t.Partitions, hasKeylessRecord)
		})
	}}
}

func hasKeylessRecord(partition kmsg.ProduceRequestTopicPartition) bool {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(partition.Records) != nil {
		return false
	}
	records, _ := kfake.BatchRecords(batch)
	return slices.ContainsFunc(records, func(r kmsg.Record) bool { return r.Key == nil })
}
