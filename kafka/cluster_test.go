package kafka_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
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

func TestOneDroppedRequestIsNoCallForALogin(t *testing.T) {
	cluster, conn := start(t)
	var requests atomic.Int32
	cluster.Intercept(kmsg.Metadata, func(kmsg.Request) kmsg.Response {
		if requests.Add(1) == 1 {
			cluster.Disconnect()
		}
		return nil
	})
	if topics, err := conn.Topics(t.Context()); err != nil || !slices.Contains(topics, "t") || requests.Load() != 2 {
		t.Errorf("got %v, %v after %d requests", topics, err, requests.Load())
	}
}

func TestASendWithoutAcksAvoidsADeadConnection(t *testing.T) {
	cluster, conn := start(t, "a")
	cluster.Disconnect()
	if _, err := conn.Send(t.Context(), []*wire.Message{{Topic: "t", Value: []byte("b"), Time: time.Now()}}, wire.AcksNone); err != nil {
		t.Fatal(err)
	}
	if values, err := readAll(t, conn); err != nil || !slices.Equal(values, []string{"a", "b"}) {
		t.Errorf("got %q, %v", values, err)
	}
}

// Such an answer has no offset, so the record could not be told from others' when it is read.
func TestADuplicateSequenceIsUncertainAndNotRepeated(t *testing.T) {
	cluster, conn := start(t)
	var sends atomic.Int32
	cluster.Intercept(kmsg.Produce, func(request kmsg.Request) kmsg.Response {
		partition := kmsg.ProduceResponseTopicPartition{BaseOffset: -1, ErrorCode: kerr.DuplicateSequenceNumber.Code}
		if sends.Add(1) == 1 {
			partition.ErrorCode = kerr.RequestTimedOut.Code
		}
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
		return response
	})
	if err := send(t, conn, "a"); diag.From(err, "").Code != "send.uncertain" || sends.Load() != 2 {
		t.Errorf("got %v after %d sends", err, sends.Load())
	}
}

func TestSealTakesInATopicThatHasJustCome(t *testing.T) {
	cluster, conn := start(t)
	member, err := conn.Join(t.Context(), []wire.Mark{{Topic: "late"}}, wire.MemberOptions{Group: "g"})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	if err := cluster.CreateTopic(kafkatest.Topic{Name: "late"}); err != nil {
		t.Fatal(err)
	}
	if err := member.Seal(t.Context()); err != nil {
		t.Fatal(err)
	}
	if status := member.Status()[0]; len(status.Partitions) == 0 || status.Elsewhere > 0 {
		t.Errorf("got %+v", status)
	}
}

func TestAGroupsErrorCodesAreReported(t *testing.T) {
	cluster, conn := start(t, "a")
	cluster.Intercept(kmsg.ConsumerGroupDescribe, func(request kmsg.Request) kmsg.Response {
		response := request.ResponseKind().(*kmsg.ConsumerGroupDescribeResponse)
		response.Groups = []kmsg.ConsumerGroupDescribeResponseGroup{{Group: "g", ErrorCode: kerr.GroupAuthorizationFailed.Code}}
		return response
	})
	// Kafka 2.3 has no such request.
	if _, state, err := conn.Assigned(t.Context(), "g"); !brokertest.IsOld() && diag.From(err, "").Code != "group.denied" {
		t.Errorf("got %s, %v", state, err)
	}

	cluster.Intercept(kmsg.OffsetCommit, func(request kmsg.Request) kmsg.Response {
		response := request.ResponseKind().(*kmsg.OffsetCommitResponse)
		response.Topics = []kmsg.OffsetCommitResponseTopic{{Topic: "t", Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.UnknownServerError.Code}}}}
		return response
	})
	member, err := conn.Join(t.Context(), []wire.Mark{{Topic: "t"}}, wire.MemberOptions{Group: "g"})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	member.Done(&wire.Message{Topic: "t"})
	if err := member.Commit(t.Context()); err == nil || !strings.Contains(err.Error(), "UNKNOWN_SERVER_ERROR") {
		t.Errorf("got %v", err)
	}
}

// A broker may take longer to restart than a send waits, and a load test or a mock has to read on after it.
func TestAReaderOutwaitsABrokerThatSendsHaveGivenUpOn(t *testing.T) {
	cluster, conn := start(t)
	member, err := conn.Join(t.Context(), []wire.Mark{{Topic: "t"}}, wire.MemberOptions{Group: "g"})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	cluster.Close()
	for err == nil || diag.From(err, "").Code != "connect.refused" {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err = conn.Send(ctx, []*wire.Message{{Topic: "t", Time: time.Now()}}, wire.AcksLeader)
		cancel()
	}
	ctx, cancel := context.WithTimeout(t.Context(), 700*time.Millisecond) // which takes in a heartbeat
	defer cancel()
	if _, err := member.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestASendThatMayHaveBeenStoredIsNotRepeatedWithoutIdempotence(t *testing.T) {
	for code, offset := range map[*kerr.Error]int64{kerr.RequestTimedOut: -1, kerr.NetworkException: -1, kerr.KafkaStorageError: -1, kerr.NotLeaderForPartition: 7} {
		cluster, conn := start(t)
		var sends atomic.Int32
		cluster.Intercept(kmsg.Produce, func(request kmsg.Request) kmsg.Response {
			if sends.Add(1) > 1 {
				return nil
			}
			response := request.ResponseKind().(*kmsg.ProduceResponse)
			response.Topics = []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code.Code, BaseOffset: offset}}}}
			return response
		})
		_, err := conn.Send(t.Context(), []*wire.Message{{Topic: "t", Time: time.Now()}}, wire.AcksLeader)
		if err == nil || diag.From(err, "").Code != "send.uncertain" || sends.Load() != 1 {
			t.Errorf("%s: got %v after %d sends", code.Message, err, sends.Load())
		}
	}
}

func TestAMemberWhoseCoordinatorMovesWhileItJoinsGetsItsPartitions(t *testing.T) {
	cluster, conn := start(t)
	var syncs atomic.Int32
	cluster.Intercept(kmsg.SyncGroup, func(request kmsg.Request) kmsg.Response {
		refusals, n := []*kerr.Error{kerr.NotCoordinator, kerr.RebalanceInProgress}, int(syncs.Add(1))
		if n > len(refusals) {
			return nil
		}
		response := request.ResponseKind().(*kmsg.SyncGroupResponse)
		response.ErrorCode = refusals[n-1].Code
		return response
	})
	member, err := conn.Join(t.Context(), []wire.Mark{{Topic: "t"}}, wire.MemberOptions{Group: "g"})
	check(t, err)
	defer member.Close()
	if status := member.Status()[0]; len(status.Partitions) != 1 {
		t.Errorf("got %+v", status)
	}
}

// Apache Kafka refuses to renew a session twice in a second, which a token near its end asks for.
func TestASessionThatCannotBeRenewedYetIsReplaced(t *testing.T) {
	brokertest.RequireReal(t)
	if brokertest.IsOld() {
		t.Skip("it has no OAUTHBEARER")
	}
	var logins atomic.Int32
	conn := kafka.New(kafka.Config{
		Bootstrap: []string{brokertest.Start(t).SASL}, ConnectTimeout: time.Minute, Mechanism: kafka.OAuthBearer,
		Token: func(context.Context) (string, error) {
			logins.Add(1)
			now, encode := float64(time.Now().UnixMilli())/1000, base64.RawURLEncoding.EncodeToString
			return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"alice","exp":%.3f}`, now+0.95)) + ".", nil
		},
	})
	defer conn.Close()
	var err error
	for ctx := bounded(t); err != nil || logins.Load() < 5; time.Sleep(20 * time.Millisecond) {
		// On a busy machine, such a token may run out on its way.
		if _, err = conn.Mark(ctx, []string{"absent"}, wire.From{}); err != nil && (ctx.Err() != nil || !strings.Contains(err.Error(), "refused the")) {
			t.Fatal(err)
		}
	}
}

func TestASendAvoidsAConnectionThatWasClosedForBeingIdle(t *testing.T) {
	cluster, conn := start(t, "a")
	conn.Idle(10 * time.Minute)
	cluster.Disconnect()
	_, err := conn.Send(t.Context(), []*wire.Message{{Topic: "t", Time: time.Now()}}, wire.AcksLeader)
	check(t, err)
}
