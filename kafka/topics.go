package kafka

import (
	"context"
	"net"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
)

// Bootstrap lists the addresses at which the cluster is first reached.
func (c *Cluster) Bootstrap() []string { return c.config.Bootstrap }

// Dial connects to a broker, with TLS if the cluster has it, and says nothing to it.
func (c *Cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.ConnectTimeout)
	defer cancel()
	return c.dial(ctx, address)
}

// TopicSettings returns the named settings of a topic.
func (c *Cluster) TopicSettings(ctx context.Context, name string, settings ...string) (map[string]string, error) {
	found := map[string]string{}
	return found, c.retry(ctx, func(bool) error {
		response, err := callAny(ctx, c, func(b *sarama.Broker) (*sarama.DescribeConfigsResponse, error) {
			return b.DescribeConfigs(&sarama.DescribeConfigsRequest{Version: 1, Resources: []*sarama.ConfigResource{
				{Type: sarama.TopicResource, Name: name, ConfigNames: settings},
			}})
		})
		if err != nil {
			return err
		} else if len(response.Resources) != 1 {
			return incomplete("the settings of " + name)
		}
		for _, entry := range response.Resources[0].Configs {
			found[entry.Name] = entry.Value
		}
		return describing.refusal(sarama.KError(response.Resources[0].ErrorCode), "the settings of "+name)
	})
}

// CreateTopic creates a topic with the cluster's own replication and settings, and waits until it can be sent to.
func (c *Cluster) CreateTopic(ctx context.Context, name string, partitions int) error {
	cluster, err := c.metadata(ctx, []string{name}, false)
	if err != nil {
		return err
	}
	address := c.config.Bootstrap[0]
	for _, broker := range cluster.Brokers {
		if broker.ID() == cluster.ControllerID {
			address = broker.Addr()
		}
	}
	var response *sarama.CreateTopicsResponse
	if err := c.call(ctx, address, func(b *sarama.Broker) (err error) {
		response, err = b.CreateTopics(&sarama.CreateTopicsRequest{Version: 4, Timeout: 30 * time.Second, TopicDetails: map[string]*sarama.TopicDetail{
			name: {NumPartitions: int32(partitions), ReplicationFactor: -1},
		}})
		return err
	}); err != nil {
		return err
	}
	if refusal := response.TopicErrors[name]; refusal != nil && refusal.Err != sarama.ErrNoError {
		return diag.Errorf("topic.missing", "the cluster did not create the topic %s: %v", name, refusal)
	}
	return c.retry(ctx, func(bool) error {
		found, err := c.describe(ctx, []string{name}, lookup{fresh: true})
		if err == nil && found[name] == nil {
			return transient{Finding: diag.Errorf("topic.missing", "the topic %s was created, but does not appear", name)}
		}
		return err
	})
}
