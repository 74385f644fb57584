// Command service is the shop of asyncapi.yaml as a real Kafka application, on franz-go, with the HTTP API that the
// manual's request files call.
// With -break it gets its confirmations wrong in one way, to show what apigenie then reports.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	orders        = "shop.orders"
	confirmations = "shop.confirmations"
	shipments     = "shop.shipments"
	partitions    = 3
)

// item is the value of a record of shop.orders. Only one that came through the API has an id.
type item struct {
	SKU     string `json:"sku"`
	OrderID string `json:"orderId"`
}

func main() {
	broker := flag.String("broker", "localhost:9092", "the broker's host:port")
	address := flag.String("listen", "localhost:8080", "the HTTP API's host:port")
	fault := flag.String("break", "", "payload, header, key, partition or silence")
	flag.Parse()
	log.Fatal(serve(context.Background(), *broker, *address, *fault))
}

func serve(ctx context.Context, broker, address, fault string) error {
	// It reads from the start and passes over old orders, so that none can slip by while it looks up its offsets.
	// Its polls are short because the first may cover only some partitions, and hold up the others.
	started := time.Now().Truncate(time.Millisecond)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(50*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := createTopics(ctx, kadm.NewClient(client)); err != nil {
		return err
	}
	client.AddConsumeTopics(orders)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	web := &api{client: client}
	go func() { log.Fatal(http.Serve(listener, web.routes())) }()
	fmt.Println("listening on", listener.Addr())
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for _, order := range fetches.Records() {
			if order.Timestamp.Before(started) {
				continue
			}
			if err := client.ProduceSync(ctx, answers(order, fault)...).FirstErr(); err != nil {
				return err
			}
			web.accepted.Store(string(order.Key), nil)
		}
	}
}

func createTopics(ctx context.Context, admin *kadm.Client) error {
	// Confirmations have a partition more than the contract says, for -break partition to use.
	for topic, count := range map[string]int32{orders: partitions, confirmations: partitions + 1, shipments: partitions} {
		if _, err := admin.CreateTopic(ctx, count, 1, nil, topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
	}
	return nil
}

func answers(order *kgo.Record, fault string) []*kgo.Record {
	var ordered item
	err := json.Unmarshal(order.Value, &ordered)
	answer := func(topic string, fields map[string]any) *kgo.Record {
		if fields["sku"] = ordered.SKU; ordered.OrderID != "" {
			fields["orderId"] = ordered.OrderID
		}
		value, _ := json.Marshal(fields) // strings and booleans always encode
		return &kgo.Record{Topic: topic, Partition: order.Partition, Key: order.Key, Headers: order.Headers, Value: value}
	}
	confirmation := answer(confirmations, map[string]any{"accepted": err == nil})
	shipment := answer(shipments, map[string]any{"trackingId": rand.Text()})
	switch fault {
	case "payload":
		confirmation.Value = []byte(`{"accepted": true, "sku": 1}`)
	case "header":
		confirmation.Headers = append([]kgo.RecordHeader{{Key: "attempt", Value: []byte("first")}}, order.Headers...)
	case "key":
		confirmation.Key = []byte("anonymous")
	case "partition":
		confirmation.Partition = partitions
	case "silence":
		return []*kgo.Record{shipment}
	}
	return []*kgo.Record{confirmation, shipment}
}
