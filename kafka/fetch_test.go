package kafka_test

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/brokertest"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka"
	"apigenie/kafka/kafkatest"
)

// start returns a cluster whose topic t holds the values, and a connection to it.
func start(t *testing.T, values ...string) (*kafkatest.Cluster, *kafka.Cluster) {
	t.Helper()
	cluster := brokertest.Embedded(t, kafkatest.Options{Topics: []kafkatest.Topic{{Name: "t", Config: map[string]string{"max.message.bytes": "9000000"}}}})
	conn := connect(t, cluster.Addr())
	for _, text := range values {
		if err := send(t, conn, text); err != nil {
			t.Fatal(err)
		}
	}
	return cluster, conn
}

func send(t *testing.T, conn wire.Conn, text string) error {
	_, err := conn.Send(t.Context(), []*wire.Message{{Topic: "t", Value: []byte(text), Time: time.Now()}}, wire.AcksAll)
	return err
}

func readAll(t *testing.T, conn wire.Conn) (values []string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	marks, err := conn.Mark(ctx, []string{"t"}, wire.From{Earliest: true})
	if err != nil {
		return nil, err
	}
	reader := conn.NewReader(wire.ReadOptions{})
	defer reader.Close()
	reader.Watch(marks...)
	for err = reader.Seal(ctx); err == nil; {
		var messages []*wire.Message
		messages, err = reader.Next(ctx)
		for _, m := range messages {
			values = append(values, string(m.Value))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return values, err
}

// answerFirstOffset serves batches in place of what the topic holds at offset 0.
func answerFirstOffset(cluster *kafkatest.Cluster, batches []byte) {
	cluster.Intercept(kmsg.Fetch, func(request kmsg.Request) kmsg.Response {
		if request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset > 0 {
			return nil
		}
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.LastStableOffset, partition.RecordBatches = 2, 2, batches
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{partition}}}
		return response
	})
}

func batch(count int32, records []byte) []byte {
	data := (&kmsg.RecordBatch{Magic: 2, Length: int32(49 + len(records)), ProducerID: -1, NumRecords: count, Records: records}).AppendTo(nil)
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func TestACorruptBatchIsAnError(t *testing.T) {
	badChecksum := batch(0, nil)
	badChecksum[len(badChecksum)-10]++
	for name, data := range map[string][]byte{"checksum": badChecksum, "records cut short": batch(1, []byte{20, 0, 0})} {
		cluster, conn := start(t, "a", "b")
		answerFirstOffset(cluster, data)
		if values, err := readAll(t, conn); err == nil || diag.From(err, "").Code != "broker.corrupt" {
			t.Errorf("%s: read %q with error %v", name, values, err)
		}
	}
}

func TestReadingGetsPastWhatCompactionEmptied(t *testing.T) {
	cluster, conn := start(t, "gone", "kept")
	answerFirstOffset(cluster, batch(0, nil))
	if values, err := readAll(t, conn); err != nil || !slices.Equal(values, []string{"kept"}) {
		t.Errorf("read %q with error %v", values, err)
	}
}

func TestTheOldMessageFormatIsRead(t *testing.T) {
	cluster, conn := start(t, "replaced", "new")
	old := (&kmsg.MessageV1{Magic: 1, MessageSize: 22 + 3, Value: []byte("old")}).AppendTo(nil)
	binary.BigEndian.PutUint32(old[12:], crc32.ChecksumIEEE(old[16:]))
	answerFirstOffset(cluster, old)
	if values, err := readAll(t, conn); err != nil || !slices.Equal(values, []string{"old", "new"}) {
		t.Errorf("read %q with error %v", values, err)
	}
}

func TestARecordLargerThanAFetchIsRead(t *testing.T) {
	want := []string{"a", strings.Repeat("b", 5<<20), "c"}
	_, conn := start(t, want...)
	if values, err := readAll(t, conn); err != nil || !slices.Equal(values, want) {
		t.Errorf("read %d records with error %v", len(values), err)
	}
}

func TestASendIsNeverStoredTwice(t *testing.T) {
	for _, idempotent := range []bool{true, false} {
		cluster, conn := start(t)
		cluster.Intercept(kmsg.InitProducerID, func(request kmsg.Request) kmsg.Response {
			if idempotent {
				return nil
			}
			response := request.ResponseKind().(*kmsg.InitProducerIDResponse)
			response.ErrorCode = kerr.ClusterAuthorizationFailed.Code
			return response
		})
		cluster.StoreButTimeOut()
		if err := send(t, conn, "a"); idempotent && err != nil || !idempotent && (err == nil || diag.From(err, "").Code != "send.uncertain") {
			t.Errorf("idempotent %v: %v", idempotent, err)
		}
		if err := send(t, conn, "b"); err != nil {
			t.Fatal(err)
		}
		if values, err := readAll(t, conn); err != nil || !slices.Equal(values, []string{"a", "b"}) {
			t.Errorf("idempotent %v: read %q with error %v", idempotent, values, err)
		}
	}
}

func TestASendThatWasRefusedForNowIsRepeated(t *testing.T) {
	for _, code := range []*kerr.Error{kerr.NotLeaderForPartition, kerr.NotEnoughReplicas, kerr.UnknownProducerID, kerr.ClusterAuthorizationFailed} {
		cluster, conn := start(t, "a")
		var attempts atomic.Int32
		cluster.Intercept(kmsg.Produce, func(request kmsg.Request) kmsg.Response {
			if attempts.Add(1) > 1 {
				return nil
			}
			response := request.ResponseKind().(*kmsg.ProduceResponse)
			response.Topics = []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code.Code}}}}
			return response
		})
		err := send(t, conn, "b")
		if values, _ := readAll(t, conn); err != nil || !slices.Equal(values, []string{"a", "b"}) {
			t.Errorf("%s: read %q after error %v", code.Message, values, err)
		}
	}
}

func TestAThrottledReaderLosesNothing(t *testing.T) {
	cluster, conn := start(t, "a")
	interceptFirst(cluster, 2, kmsg.Fetch, func(request kmsg.Request) kmsg.Response {
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = 50
		return response
	})
	if values, err := readAll(t, conn); err != nil || !slices.Equal(values, []string{"a"}) {
		t.Errorf("read %q with error %v", values, err)
	}
}

func TestALogThatWasCutUnderTheReaderIsAnError(t *testing.T) {
	_, conn := start(t, "a")
	reader := conn.NewReader(wire.ReadOptions{})
	defer reader.Close()
	reader.Watch(wire.Mark{Topic: "t", Offsets: map[int32]int64{0: 5}})
	if _, err := reader.Next(t.Context()); err == nil || !strings.Contains(diag.From(err, "").Hint, "may have been missed") {
		t.Error(err)
	}
}
