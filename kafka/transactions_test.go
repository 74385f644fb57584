package kafka_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"apigenie/internal/brokertest"
	"apigenie/internal/wire"
)

// Producers take turns, so transactions overlap each other, the mark and the ends of answers. With so many partitions,
// some batches are larger than a partition's share of a fetch.
func TestExactlyWhatWasCommittedAfterTheMarkIsRead(t *testing.T) {
	ctx, broker := t.Context(), brokertest.Start(t)
	topic, conn := broker.Prefix+".t", connect(t, broker.Plain)
	if brokertest.IsReal() && brokertest.IsOld() {
		t.Skip("it has no default replication factor")
	}
	check(t, conn.CreateTopic(ctx, topic, 24))
	producers, open := make([]*kgo.Client, 3), make([][]string, 3)
	for i := range producers {
		var err error
		producers[i], err = kgo.NewClient(kgo.SeedBrokers(broker.Plain), kgo.TransactionalID(fmt.Sprint(topic, i)), kgo.DisableClientMetrics(),
			kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
		check(t, err)
		defer producers[i].Close()
		check(t, producers[i].BeginTransaction())
	}
	var marks []wire.Mark
	var want []string
	end := func(i int, commit bool) {
		if check(t, producers[i].EndTransaction(ctx, kgo.TransactionEndTry(commit))); commit {
			want = append(want, open[i]...)
		}
		open[i] = nil
		check(t, producers[i].BeginTransaction())
	}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 60 {
		i := random.IntN(len(producers))
		record := &kgo.Record{Topic: topic, Partition: random.Int32N(3), Key: fmt.Append(nil, step), Value: make([]byte, random.IntN(500<<10))}
		check(t, producers[i].ProduceSync(ctx, record).FirstErr())
		if marks != nil {
			open[i] = append(open[i], string(record.Key))
		} else if step == 10 {
			var err error
			marks, err = conn.Mark(ctx, []string{topic}, wire.From{})
			check(t, err)
		}
		if random.IntN(5) == 0 {
			end(i, random.IntN(2) == 0)
		}
	}
	for i := range producers {
		end(i, i == 0)
	}

	reader := conn.NewReader(wire.ReadOptions{})
	defer reader.Close()
	reader.Watch(marks...)
	var got []string
	err := reader.Seal(ctx)
	for patience := bounded(t); err == nil; {
		var messages []*wire.Message
		messages, err = reader.Next(patience)
		for _, m := range messages {
			got = append(got, string(m.Key))
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !errors.Is(err, io.EOF) || len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}
