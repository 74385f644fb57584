package kafkatest_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"apigenie/kafka/kafkatest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func connect(t *testing.T, c *kafkatest.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.Advertised()...), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestSendAndConsume(t *testing.T) {
	ctx, c := bounded(t), kafkatest.New(t, kafkatest.Options{Brokers: 3, Users: []kafkatest.User{{Name: "ann", Password: "secret"}}})
	check(t, c.CreateTopic(kafkatest.Topic{Name: "made", Partitions: 4, Replicas: 2}))
	check(t, c.Send(ctx, "new", []byte("k"), []byte("first"), kafkatest.Header{Name: "h", Value: []byte("1")}))
	check(t, c.Send(ctx, "new", nil, []byte("second")))
	if r, err := c.Consume(ctx, "new"); err != nil || string(r.Key)+string(r.Value)+r.Headers[0].Name != "kfirsth" {
		t.Fatal(r, err)
	}
	if r, err := c.Consume(ctx, "new"); err != nil || r.Key != nil || string(r.Value) != "second" || r.Offset != 1 {
		t.Fatal(r, err)
	}
	ended, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := c.Consume(ended, "new"); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	topics, err := kadm.NewClient(connect(t, c, kgo.SASL(plain.Auth{User: "ann", Pass: "secret"}.AsMechanism()))).ListTopics(ctx)
	if made := topics["made"].Partitions; err != nil || len(made) != 4 || made.NumReplicas() != 2 {
		t.Fatal(made, err)
	}
}

func TestStopAndRestart(t *testing.T) {
	for _, brokers := range []int{1, 3} {
		ctx, c := bounded(t), kafkatest.New(t, kafkatest.Options{Brokers: brokers, Topics: []kafkatest.Topic{{Name: "t"}}})
		client := connect(t, c, kgo.DefaultProduceTopic("t"))
		for broker, address := range c.Advertised() {
			check(t, client.ProduceSync(ctx, kgo.StringRecord("before")).FirstErr())
			check(t, c.StopBroker(broker))
			if _, err := net.Dial("tcp", address); err == nil {
				t.Fatal("a stopped broker takes connections")
			}
			if brokers > 1 {
				check(t, client.ProduceSync(ctx, kgo.StringRecord("meanwhile")).FirstErr())
			}
			check(t, c.RestartBroker(broker))
		}
		last := kgo.StringRecord("after")
		if check(t, client.ProduceSync(ctx, last).FirstErr()); last.Offset != map[int]int64{1: 1, 3: 6}[brokers] {
			t.Fatal(last.Offset)
		}
	}
}

func TestAWrongLoginIsRefusedAsOne(t *testing.T) {
	c := kafkatest.New(t, kafkatest.Options{Users: []kafkatest.User{{Name: "ann", Password: "secret"}}})
	for _, login := range []sasl.Mechanism{
		plain.Auth{User: "ann", Pass: "wrong"}.AsMechanism(), scram.Auth{User: "ann", Pass: "wrong"}.AsSha512Mechanism(), scram.Auth{User: "bob", Pass: "x"}.AsSha256Mechanism(),
	} {
		if err := connect(t, c, kgo.SASL(login)).Ping(bounded(t)); !errors.Is(err, kerr.SaslAuthenticationFailed) {
			t.Errorf("%s: %v", login.Name(), err)
		}
	}
}

func TestOtherProtocolsAreHungUpOn(t *testing.T) {
	c := kafkatest.New(t, kafkatest.Options{})
	for _, request := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x0a\x7f\x00\x00\x00\x00\x00\x00\x01\xff\xff", strings.Repeat("\x00", 12)} {
		conn, err := net.Dial("tcp", c.Addr())
		check(t, err)
		_, _ = io.WriteString(conn, request)
		if answer, _ := io.ReadAll(conn); len(answer) > 0 {
			t.Errorf("%q was answered", request)
		}
		_ = conn.Close()
	}
	check(t, connect(t, c).Ping(bounded(t)))
	_, port, _ := net.SplitHostPort(c.Addr())
	number, _ := strconv.Atoi(port)
	if _, err := kafkatest.Start(kafkatest.Options{Port: number}); err == nil || !strings.Contains(err.Error(), "port "+port+" of 127.0.0.1 is in use") {
		t.Fatal(err)
	}
}

func TestTheLargestPartitionMakesRoom(t *testing.T) {
	var dropped atomic.Value
	ctx, c := bounded(t), kafkatest.New(t, kafkatest.Options{MemoryLimit: 1 << 20, Dropped: func(topic string) { dropped.Store(topic) }})
	check(t, c.Send(ctx, "small", nil, []byte("kept")))
	for range 40 {
		check(t, c.Send(ctx, "large", nil, make([]byte, 100<<10)))
	}
	if r, err := c.Consume(ctx, "large"); err != nil || r.Offset < 30 || r.Offset > 33 || dropped.Load() != "large" {
		t.Fatal(r.Offset, dropped.Load(), err)
	}
	if r, err := c.Consume(ctx, "small"); err != nil || string(r.Value) != "kept" {
		t.Fatal(r, err)
	}
}

func TestDataDirOfVersion1OpensWhole(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/version1")))
	ctx, c := bounded(t), kafkatest.New(t, kafkatest.Options{DataDir: dir})
	for _, want := range []string{"a=1", "b=2"} {
		if r, err := c.Consume(ctx, "orders"); err != nil || string(r.Key)+"="+string(r.Value) != want || r.Partition != 1 {
			t.Fatal(r, err)
		}
	}
	commits, err := kadm.NewClient(connect(t, c)).FetchOffsets(ctx, "billing")
	if err != nil || commits["orders"][1].At != 2 {
		t.Fatal(commits, err)
	}
}
