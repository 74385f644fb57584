package proxy_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka/kafkatest"
	"apigenie/kafka/proxy"
)

func TestEachRecordIsReportedOnce(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	cluster := kafkatest.New(t, kafkatest.Options{Brokers: 3, Users: []kafkatest.User{{Name: "ann", Password: "secret"}}, Topics: []kafkatest.Topic{{Name: "t", Partitions: 2}}})
	var produced, fetched []string
	into := func(list *[]string) func([]*wire.Message) error {
		return func(messages []*wire.Message) error {
			for _, m := range messages {
				*list = append(*list, fmt.Sprintf("%s%d@%d=%s", m.Topic, m.Partition, m.Offset, m.Value))
			}
			return nil
		}
	}
	p, err := proxy.Listen(proxy.Options{
		Address: "127.0.0.1:0", Bootstrap: []string{cluster.Addr()}, Produced: into(&produced), Fetched: into(&fetched),
		Dial: func(_ context.Context, address string) (net.Conn, error) { return net.Dial("tcp", address) },
		Warn: func(f *diag.Finding) { t.Error(f) },
	})
	check(err)
	done := make(chan proxy.Summary)
	go func() {
		summary, err := p.Run(ctx)
		if done <- summary; err != nil {
			t.Error(err)
		}
	}()
	connect := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(p.Addr()), kgo.DefaultProduceTopic("t"), kgo.DisableClientMetrics(),
			kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int { return func(*kgo.Record, int) int { return 1 } })),
			kgo.MetadataMinAge(10*time.Millisecond), kgo.FetchMaxWait(50*time.Millisecond), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
			kgo.SASL(scram.Auth{User: "ann", Pass: "secret"}.AsSha256Mechanism()),
			kgo.Dialer(func(_ context.Context, network, address string) (net.Conn, error) {
				if slices.Contains(cluster.Advertised(), address) {
					t.Errorf("the client went round the proxy, to %s", address)
				}
				return net.Dial(network, address)
			}))...)
		check(err)
		t.Cleanup(client.Close)
		return client
	}

	producer := connect()
	cluster.StoreButTimeOut()
	check(producer.ProduceSync(ctx, kgo.StringRecord("retried")).FirstErr())
	cluster.MoveLeaders()
	check(producer.ProduceSync(ctx, kgo.StringRecord("moved")).FirstErr())
	transactional := connect(kgo.TransactionalID("x"))
	for _, text := range []string{"aborted", "committed", "open"} {
		check(transactional.BeginTransaction())
		if check(transactional.ProduceSync(ctx, kgo.StringRecord(text)).FirstErr()); text != "open" {
			check(transactional.EndTransaction(ctx, text == "committed"))
		}
	}
	for _, group := range []string{"first", "second"} {
		consumer := connect(kgo.ConsumerGroup(group), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit())
		var records []*kgo.Record
		for len(records) < 3 {
			fetches := consumer.PollFetches(ctx)
			check(fetches.Err())
			records = append(records, fetches.Records()...)
		}
		check(consumer.CommitRecords(ctx, records[0]))
		consumer.Close()
	}
	stop()

	summary, want := <-done, []string{"t1@0=retried", "t1@1=moved", "t1@4=committed"}
	if !slices.Equal(produced, want) || !slices.Equal(fetched, want) {
		t.Errorf("produced %v and fetched %v", produced, fetched)
	}
	if got := fmt.Sprint(summary); got != "{[{first 1 1 map[t:6]} {second 1 1 map[t:6]}] 1 1}" {
		t.Error(got)
	}
}
