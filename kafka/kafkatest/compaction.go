package kafkatest

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const cleanupPolicy = "cleanup.policy"

// watchCreation applies requireKeys to the topics that clients create.
func (c *Cluster) watchCreation() {
	c.Intercept(kmsg.CreateTopics, func(request kmsg.Request) kmsg.Response {
		for _, topic := range request.(*kmsg.CreateTopicsRequest).Topics {
			for _, setting := range topic.Configs {
				if setting.Name == cleanupPolicy && setting.Value != nil {
					c.requireKeys(topic.Topic, *setting.Value)
				}
			}
		}
		return nil
	})
}

// requireKeys makes a compacted topic refuse a record without a key, as Apache Kafka does and kfake does not.
func (c *Cluster) requireKeys(topic, policy string) {
	if !strings.Contains(policy, "compact") {
		return
	}
	c.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.InvalidRecord, Count: -1, When: func(request kmsg.Request) bool {
		return slices.ContainsFunc(request.(*kmsg.ProduceRequest).Topics, func(t kmsg.ProduceRequestTopic) bool {
			// Newer requests name a topic by its id, and only one that is alone in its request can then be told.
			return (t.Topic == topic || len(request.(*kmsg.ProduceRequest).Topics) == 1) && slices.ContainsFunc(t.Partitions, hasKeylessRecord)
		})
	}})
}

func hasKeylessRecord(partition kmsg.ProduceRequestTopicPartition) bool {
	var batch kmsg.RecordBatch
	if batch.ReadFrom(partition.Records) != nil {
		return false
	}
	records, _ := kfake.BatchRecords(batch)
	return slices.ContainsFunc(records, func(r kmsg.Record) bool { return r.Key == nil })
}
