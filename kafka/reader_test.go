package kafka_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/brokertest"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka"
	"apigenie/kafka/frame"
	"apigenie/kafka/kafkatest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, address string) *kafka.Cluster {
	conn := kafka.New(kafka.Config{Bootstrap: []string{address}, ConnectTimeout: time.Minute})
	t.Cleanup(conn.Close)
	return conn
}

// bounded ends before a request to a silent broker is given up.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// describe answers a request for metadata: the topic t has a partition for each leader, in the given epoch.
func describe(request kmsg.Request, epoch int32, leaders ...string) kmsg.Response {
	response := request.ResponseKind().(*kmsg.MetadataResponse)
	topic := kmsg.MetadataResponseTopic{Topic: new("t"), TopicID: [16]byte{1}}
	for i, address := range leaders {
		host, port, _ := net.SplitHostPort(address)
		number, _ := strconv.ParseInt(port, 10, 32)
		response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: int32(i), Host: host, Port: int32(number)})
		topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: int32(i), Leader: int32(i), LeaderEpoch: epoch})
	}
	if len(leaders) == 0 {
		topic.ErrorCode = kerr.UnknownTopicOrPartition.Code
	}
	response.Topics = []kmsg.MetadataResponseTopic{topic}
	return response
}

// A topic that is taken to be missing is read from its start, so its old records would count.
func TestABrokerThatKnowsNothingYetIsNotBelieved(t *testing.T) {
	cluster, _ := start(t, "old")
	interceptFirst(cluster, 2, kmsg.Metadata, func(request kmsg.Request) kmsg.Response {
		return describe(request, 0)
	})
	if marks, err := connect(t, cluster.Addr()).Mark(bounded(t), []string{"t"}, wire.From{}); err != nil || marks[0].Offsets[0] != 1 {
		t.Errorf("got %v, %v", marks, err)
	}
}

func TestALaggingBrokerDoesNotCutTheEndShort(t *testing.T) {
	if brokertest.IsOld() {
		t.Skip("without ids, it may as well be a new topic of the same name")
	}
	options := kafkatest.Options{Topics: []kafkatest.Topic{{Name: "t", Partitions: 2}}}
	cluster, deposed := brokertest.Embedded(t, options), brokertest.Embedded(t, options)
	var stale atomic.Pointer[[]string]
	cluster.Intercept(kmsg.Metadata, func(request kmsg.Request) kmsg.Response {
		if leaders := stale.Load(); leaders != nil {
			return describe(request, 3-int32(len(*leaders)), *leaders...)
		}
		return describe(request, 2, cluster.Addr(), cluster.Addr())
	})
	for name, leaders := range map[string][]string{"fewer partitions": {cluster.Addr()}, "an earlier leader": {deposed.Addr(), deposed.Addr()}} {
		stale.Store(nil)
		ctx, conn := bounded(t), connect(t, cluster.Addr())
		marks, err := conn.Mark(ctx, []string{"t"}, wire.From{})
		check(t, err)
		reader := conn.NewReader(wire.ReadOptions{})
		defer reader.Close()
		reader.Watch(marks...)
		_, err = conn.Send(ctx, []*wire.Message{{Topic: "t", Partition: 1, Time: time.Now()}}, wire.AcksLeader)
		check(t, err)
		stale.Store(&leaders)
		check(t, reader.Seal(ctx))
		if messages, err := reader.Next(ctx); len(messages) != 1 {
			t.Errorf("%s: got %v, %v", name, messages, err)
		}
	}
}

// From version 11 on, a broker that has become a follower answers from its own copy of the log, however short that is.
func TestAFormerLeaderIsNotReadFrom(t *testing.T) {
	cluster, conn := start(t, "a")
	interceptFirst(cluster, 1, kmsg.Fetch, func(request kmsg.Request) kmsg.Response {
		partition := kmsg.FetchResponseTopicPartition{ErrorCode: kerr.NotLeaderForPartition.Code, RecordBatches: []byte{}}
		if request.GetVersion() >= 11 {
			partition.ErrorCode = kerr.OffsetOutOfRange.Code
		}
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return response
	})
	if values, err := readAll(t, conn); err != nil || !slices.Equal(values, []string{"a"}) {
		t.Errorf("read %q with error %v", values, err)
	}
}

func TestAReaderLeavesASilentLeaderForTheNext(t *testing.T) {
	cluster, _ := start(t, "a")
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer frozen.Close()
	var asked atomic.Bool
	go func() {
		if conn, err := frozen.Accept(); err == nil {
			defer conn.Close()
			_, _ = frame.Read(conn)
			asked.Store(true)
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	cluster.Intercept(kmsg.Metadata, func(request kmsg.Request) kmsg.Response {
		if asked.Load() {
			return describe(request, 2, cluster.Addr())
		}
		return describe(request, 1, frozen.Addr().String())
	})
	reader := connect(t, cluster.Addr()).NewReader(wire.ReadOptions{})
	defer reader.Close()
	reader.Watch(wire.Mark{Topic: "t"})
	if messages, err := reader.Next(bounded(t)); len(messages) != 1 {
		t.Errorf("got %v, %v", messages, err)
	}
}

// The mark's offsets would skip the first records of the new topic.
func TestAMarkDoesNotOutliveItsTopic(t *testing.T) {
	if brokertest.IsOld() {
		t.Skip("topics have no ids")
	}
	ctx, broker := bounded(t), brokertest.Start(t)
	topic := broker.Prefix + ".t"
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Plain), kgo.DisableClientMetrics())
	check(t, err)
	defer client.Close()
	fill := func() *kafka.Cluster {
		conn := connect(t, broker.Plain)
		check(t, conn.CreateTopic(ctx, topic, 1))
		_, err := conn.Send(ctx, []*wire.Message{{Topic: topic, Time: time.Now()}}, wire.AcksAll)
		check(t, err)
		return conn
	}
	marks, err := fill().Mark(ctx, []string{topic}, wire.From{})
	check(t, err)
	_, err = kadm.NewClient(client).DeleteTopic(ctx, topic)
	check(t, err)
	for names := []string{topic}; slices.Contains(names, topic); check(t, err) {
		names, err = connect(t, broker.Plain).Topics(ctx)
	}
	conn := fill()
	member, err := conn.Join(ctx, marks, wire.MemberOptions{Group: topic})
	check(t, err)
	alone := conn.NewReader(wire.ReadOptions{})
	alone.Watch(marks...)
	for _, reader := range []wire.Reader{alone, member} {
		defer reader.Close()
		if err := reader.Seal(ctx); err == nil || !strings.Contains(err.Error(), "deleted and created again") {
			t.Errorf("got %v", err)
		}
	}
}

func TestADamagedLogIsNotBlamedOnKeys(t *testing.T) {
	cluster, conn := start(t, "a")
	cluster.Intercept(kmsg.Fetch, func(request kmsg.Request) kmsg.Response {
		partition := kmsg.FetchResponseTopicPartition{ErrorCode: kerr.CorruptMessage.Code, RecordBatches: []byte{}}
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return response
	})
	if _, err := readAll(t, conn); err == nil || errors.Is(err, context.DeadlineExceeded) || diag.From(err, "").Hint != "" {
		t.Errorf("got %#v", err)
	}
}

// interceptFirst answers so many requests of a kind, and leaves the rest to the broker.
func interceptFirst(cluster *kafkatest.Cluster, count int32, key kmsg.Key, answer func(kmsg.Request) kmsg.Response) {
	var requests atomic.Int32
	cluster.Intercept(key, func(request kmsg.Request) kmsg.Response {
		if requests.Add(1) > count {
			return nil
		}
		return answer(request)
	})
}
