package kafka_test

import (
	"testing"
	"time"

	"apigenie/internal/brokertest"
	"apigenie/internal/wire"
	"apigenie/internal/wire/wiretest"
	"apigenie/kafka"
	"apigenie/kafka/kafkatest"
)

func TestConformance(t *testing.T) {
	wiretest.Run(t, func(t *testing.T) wiretest.Fixture {
		cluster := brokertest.Embedded(t, kafkatest.Options{Topics: []kafkatest.Topic{{Name: "t", Partitions: 1}}})
		return wiretest.OnBroker(t, "t", func() wire.Conn {
			return kafka.New(kafka.Config{Bootstrap: []string{cluster.Addr()}, ConnectTimeout: 10 * time.Second})
		}, cluster.Close)
	})
}
