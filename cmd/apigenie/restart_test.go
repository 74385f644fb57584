package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// TestRollingRestart runs 1,000 exchanges while each of three brokers restarts. Among them are 50 more that the
// service ignores, and that must not pass.
func TestRollingRestart(t *testing.T) {
	brokers := os.Getenv("APIGENIE_TEST_CLUSTER")
	if brokers == "" {
		t.Skip("needs three brokers: see scripts/kafka/cluster.sh")
	}
	const regions, ignoredEvery = 1050, 21
	prefix := "roll" + rand.Text()[:6]
	in, out := prefix+".in", prefix+".out"
	p := &peer{}
	t.Cleanup(p.close)
	seeds := kgo.SeedBrokers(strings.Split(brokers, ",")...)
	admin := kadm.NewClient(p.client(seeds))
	if created, err := admin.CreateTopics(t.Context(), 6, 3, nil, in, out); err != nil || created.Error() != nil {
		t.Fatal(err, created.Error())
	}

	var file strings.Builder
	for i := range regions {
		timeout := "2m"
		if i%ignoredEvery == 0 {
			timeout = "20ms"
		}
		fmt.Fprintf(&file, "###\n# @expect 1\n# @match key\n# @timeout %s\nKAFKA %s\ntopic: %s\nsubscribe: %s\nkey: %d\n\n%[5]d\n\n?? body == [%[5]d]\n", timeout, brokers, in, out, i)
	}
	service, restarted := p.client(seeds, kgo.ConsumeTopics(in), kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil))), make(chan error, 3)
	go func() {
		var restarting chan struct{}
		for fetches := service.PollFetches(t.Context()); t.Context().Err() == nil; fetches = service.PollFetches(t.Context()) {
			for _, r := range fetches.Records() {
				n, _ := strconv.Atoi(string(r.Key))
				if restarting != nil {
					// It answers slowly during a restart, so that each one is over within a third of the run.
					pause := time.After(40 * time.Millisecond)
					if n%(regions/3) == regions/3-1 {
						pause = nil
					}
					select {
					case <-restarting:
					case <-pause:
					}
				}
				if n%(regions/3) == 10 {
					restarting = make(chan struct{})
					go func(done chan struct{}) {
						defer close(done)
						restarted <- restart(t.Context(), admin, 1+n/(regions/3), in, out)
					}(restarting)
				}
				if n%ignoredEvery != 0 {
					service.ProduceSync(t.Context(), &kgo.Record{Topic: out, Key: r.Key, Value: r.Value})
				}
			}
		}
	}()

	_, stdout, stderr := execute(t, file.String(), "run", "-", "--report", "json", "-q")
	var report struct{ Regions []struct{ Status string } }
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || len(report.Regions) != regions || len(restarted) != 3 {
		t.Fatalf("%d regions and %d restarts: %v\n%s", len(report.Regions), len(restarted), err, stderr)
	}
	for range 3 {
		if err := <-restarted; err != nil {
			t.Fatal(err)
		}
	}
	p.address = strings.Split(brokers, ",")[0]
	stored, reader := map[string]int{}, p.client(seeds, kgo.ConsumeTopics(in))
	for left := p.count(in); left > 0; {
		fetches := reader.PollFetches(p.context())
		if err := fetches.Err(); err != nil {
			t.Fatal(err)
		}
		for _, r := range fetches.Records() {
			stored[string(r.Key)]++
			left--
		}
	}
	for i, region := range report.Regions {
		answered, copies := i%ignoredEvery != 0, stored[strconv.Itoa(i)]
		if (region.Status == "passed") != answered || copies > 1 || answered && copies == 0 {
			t.Errorf("exchange %d is %s, and was stored %d times", i, region.Status, copies)
		}
	}
	if t.Failed() {
		t.Log(stderr)
	}
}

// restart returns once the broker is back in step with the others, as an operator would wait for.
func restart(ctx context.Context, admin *kadm.Client, node int, topics ...string) error {
	if out, err := exec.CommandContext(ctx, projectRoot+"/scripts/kafka/cluster.sh", "restart", strconv.Itoa(node)).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		described, err := admin.ListTopics(ctx, topics...)
		inStep := err == nil
		described.EachPartition(func(p kadm.PartitionDetail) { inStep = inStep && len(p.ISR) == 3 })
		if inStep {
			break
		}
	}
	return ctx.Err()
}
