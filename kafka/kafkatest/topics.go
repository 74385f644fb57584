package kafkatest

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/diag"
)

// CreateTopic creates a topic that does not exist yet.
func (c *Cluster) CreateTopic(topic Topic) error {
	var err error
	switch {
	case topic.Partitions > MaxPartitions:
		err = fmt.Errorf("%d partitions are over the limit of %d", topic.Partitions, MaxPartitions)
	case topic.Replicas > len(c.listeners):
		err = fmt.Errorf("%d replicas need as many brokers, and the cluster has %d", topic.Replicas, len(c.listeners))
	case topic.Replicas > 0:
		err = c.createReplicated(topic)
	default:
		if err = c.fake.CreateTopic(topic.Name, int32(topic.Partitions), topic.Config); err == nil && len(topic.Config) > 0 {
			c.compaction.consider(topic.Name)
		}
	}
	if err != nil {
		return diag.Errorf("topic.invalid", "cannot create the topic %s: %v", topic.Name, err)
	}
	return nil
}

// createReplicated goes by a request, since kfake's own method takes no replication factor.
func (c *Cluster) createReplicated(topic Topic) error {
	wanted := kmsg.CreateTopicsRequestTopic{Topic: topic.Name, NumPartitions: int32(cmp.Or(topic.Partitions, -1)), ReplicationFactor: int16(topic.Replicas)}
	for name, text := range topic.Config {
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &text})
	}
	response, err := c.request(&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{wanted}})
	if err != nil {
		return err
	}
	for _, created := range response.(*kmsg.CreateTopicsResponse).Topics {
		err = errors.Join(err, kerr.ErrorForCode(created.ErrorCode))
	}
	return err
}

// createOnFirstUse leaves a name that is refused for the brokers to call unknown.
func (c *Cluster) createOnFirstUse(request *kmsg.MetadataRequest) {
	for _, topic := range request.Topics {
		if request.AllowAutoTopicCreation && topic.Topic != nil {
			_ = c.fake.CreateTopic(*topic.Topic, 0, nil)
		}
	}
}

func (c *Cluster) topics() (names []string, _ error) {
	response, err := c.request(kmsg.NewPtrMetadataRequest())
	if err != nil {
		return nil, err
	}
	for _, topic := range response.(*kmsg.MetadataResponse).Topics {
		names = append(names, *topic.Topic)
	}
	return names, nil
}

func (c *Cluster) adoptStoredTopics() error {
	names, err := c.topics()
	for _, name := range names {
		c.compaction.consider(name)
	}
	return err
}
