// Command sarama is the least that a request-reply costs on sarama: BROKER TOPIC REPLY-TOPIC COUNT.
// It parses, checks and prints nothing.
package main

import (
	"log"
	"os"
	"strconv"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	metrics.UseNilMetrics = true
	config, broker, in, out := sarama.NewConfig(), sarama.NewBroker(os.Args[1]), os.Args[2], os.Args[3]
	config.Version = sarama.V2_8_0_0
	must(0, broker.Open(config))
	must(broker.GetMetadata(&sarama.MetadataRequest{Version: 7, Topics: []string{in, out}}))
	for i := range must(strconv.Atoi(os.Args[4])) {
		latest := &sarama.OffsetRequest{Version: 4}
		latest.AddBlock(out, 0, sarama.OffsetNewest, 1)
		offset := must(broker.GetAvailableOffsets(latest)).GetBlock(out, 0).Offset

		id := &sarama.RecordHeader{Key: []byte("correlationId"), Value: []byte(strconv.Itoa(i))}
		produce, now := &sarama.ProduceRequest{Version: 7, RequiredAcks: sarama.WaitForAll, Timeout: 10_000}, time.Now()
		produce.AddBatch(in, 0, &sarama.RecordBatch{
			Version: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, PartitionLeaderEpoch: -1, FirstTimestamp: now, MaxTimestamp: now,
			Records: []*sarama.Record{{Key: []byte("cust-1"), Value: []byte(`{"sku": "A-1"}`), Headers: []*sarama.RecordHeader{id}}},
		})
		if refusal := must(broker.Produce(produce)).GetBlock(in, 0).Err; refusal != sarama.ErrNoError {
			log.Fatal(refusal)
		}

		fetch := &sarama.FetchRequest{Version: 11, MaxWaitTime: 10_000, MinBytes: 1, MaxBytes: 1 << 20, SessionEpoch: -1, Isolation: sarama.ReadCommitted}
		fetch.AddBlock(out, 0, offset, 1<<20, -1)
		if len(must(broker.Fetch(fetch)).GetBlock(out, 0).RecordsSet) == 0 {
			log.Fatal("no reply")
		}
	}
}
