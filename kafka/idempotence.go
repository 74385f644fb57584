package kafka

import (
	"context"
	"errors"
	"math"

	"github.com/IBM/sarama"

	"apigenie/internal/wire"
)

// producer is an identity under which a broker stores each batch once, however often it is sent. One Send has it at
// a time, since its batches must reach each partition in the order of their numbers.
type producer struct {
	id        int64
	epoch     int16
	sequences map[wire.Place]int32 // by partition
}

// borrowProducer returns nil if the cluster does not allow one.
func (c *Cluster) borrowProducer(ctx context.Context) (*producer, error) {
	c.mu.Lock()
	refused := c.noIdempotence
	if idle := c.producers; len(idle) > 0 {
		defer c.mu.Unlock()
		c.producers = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	c.mu.Unlock()
	if refused {
		return nil, nil
	}
	var p *producer
	err := c.retry(ctx, func(bool) error {
		response, err := callAny(ctx, c, func(b *sarama.Broker) (*sarama.InitProducerIDResponse, error) {
			response, err := b.InitProducerID(&sarama.InitProducerIDRequest{Version: 1, ProducerID: -1, ProducerEpoch: -1})
			if errors.Is(err, sarama.ErrUnsupportedVersion) {
				return &sarama.InitProducerIDResponse{Err: sarama.ErrUnsupportedVersion}, nil
			}
			return response, err
		})
		if err != nil {
			return err
		}
		if response.Err == sarama.ErrNoError {
			p = &producer{id: response.ProducerID, epoch: response.ProducerEpoch, sequences: map[wire.Place]int32{}}
		} else if err := writing.refusal(response.Err, "any topic"); isTransient(err) { // a new cluster is still loading
			return err
		}
		return nil
	})
	if p == nil && err == nil { // before Kafka 2.8 it takes a right on the whole cluster
		c.refuseIdempotence()
	}
	return p, err
}

func (c *Cluster) refuseIdempotence() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noIdempotence = true
}

func (c *Cluster) returnProducer(p *producer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.producers = append(c.producers, p)
}

// nextSequence wraps around as Kafka's does.
func nextSequence(sequence int32, records int) int32 {
	return int32((int64(sequence) + int64(records)) % (math.MaxInt32 + 1))
}
