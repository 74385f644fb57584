package kafkatest_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/kafka/kafkatest"
)

func TestOnlyATopicThatIsCompactedNowNeedsKeys(t *testing.T) {
	ctx, c := bounded(t), kafkatest.New(t, kafkatest.Options{Topics: []kafkatest.Topic{{Name: "t"}}})
	for _, key := range []kmsg.Key{kmsg.IncrementalAlterConfigs, kmsg.DeleteTopics} {
		c.Intercept(key, func(kmsg.Request) kmsg.Response { // another client's records come just before the change
			c.RequireKeys()
			return nil
		})
	}
	admin := kadm.NewClient(connect(t, c))
	expect := func(step string, want error) {
		t.Helper()
		if err := connect(t, c).ProduceSync(ctx, &kgo.Record{Topic: "t"}).FirstErr(); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", step, err, want)
		}
	}
	if _, err := admin.CreateTopic(ctx, 1, 1, map[string]*string{"cleanup.policy": new("compact")}, "t"); !errors.Is(err, kerr.TopicAlreadyExists) {
		t.Fatal(err)
	}
	expect("after a creation that failed", nil)

	_, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, "t")
	check(t, err)
	expect("once it is compacted", kerr.InvalidRecord)

	_, err = admin.DeleteTopic(ctx, "t")
	check(t, err)
	check(t, c.CreateTopic(kafkatest.Topic{Name: "t"}))
	expect("once it is replaced", nil)
}
