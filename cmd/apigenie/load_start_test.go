package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"apigenie/internal/brokertest"
	"apigenie/internal/secret"
)

// Connections are there before the first request, and nothing is sent to make them.
func TestConnectingIsNoPartOfTheFirstRequests(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		var made, requests atomic.Int64
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if requests.Add(1); r.ProtoMajor == 2 != http2 {
				t.Errorf("the request came in %s", r.Proto)
			}
		}))
		server.EnableHTTP2, server.Config.ConnState = http2, func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				made.Add(1)
			}
		}
		server.StartTLS()
		defer server.Close()
		const file = "# @load %s for 100ms\n# @no-reject-unauthorized\n%sGET %s\n"
		// No iteration of this one gets as far as its request.
		execute(t, fmt.Sprintf(file, "3 users", "{{\n  throw new Error('no request');\n}}\n", server.URL), "load", "-")
		if made.Load() != 3 || requests.Load() != 0 {
			t.Errorf("%d connections and %d requests before the start", made.Load(), requests.Load())
		}
		if sent := loadResult(t, fmt.Sprintf(file, "1 users", "", server.URL), "load", "-").Scenarios[0].Sent; sent != requests.Load() || made.Load() != 4 {
			t.Errorf("%d requests of %d, and %d connections", requests.Load(), sent, made.Load())
		}
	}
}

// cue is an output that tells when a text has been written to it.
type cue struct {
	text string
	seen func()
}

func (c cue) Write(p []byte) (int, error) {
	if strings.Contains(string(p), c.text) {
		c.seen()
	}
	return len(p), nil
}

// startLoad returns once a load test has shown a text. Wait returns its exit code.
func startLoad(ctx context.Context, t *testing.T, file, text string, args ...string) (wait func() int) {
	t.Helper()
	seen, code := make(chan struct{}), make(chan int, 1)
	out := cue{text, sync.OnceFunc(func() { close(seen) })}
	p := &process{stdin: strings.NewReader(file), stdout: out, stderr: out, getenv: func(string) (string, bool) { return "", false }, secrets: &secret.Set{}}
	go func() { code <- p.execute(ctx, append([]string{"load", "-"}, args...)) }()
	select {
	case <-seen:
	case code := <-code:
		t.Fatalf("exit %d before %q", code, text)
	}
	return func() int { return <-code }
}

// The service starts only once the run is seen to wait for its replies, and has caught up when that ends.
func TestTheFinalLagIsThatAtTheEndOfTheLoad(t *testing.T) {
	t.Parallel()
	broker := brokertest.Start(t)
	file := strings.NewReplacer("BROKER", broker.Plain, "NAME", broker.Prefix).Replace("# @load 100/s for 100ms\n# @match key\n# @timeout 60s\n" +
		"# @consumer NAME\n# @threshold lag final == 10\nKAFKA BROKER\ntopic: NAME\nsubscribe: NAME.out\nkey: {{$uuid}}\n\nx\n")
	wait := startLoad(t.Context(), t, file, "finishing")
	p := &peer{address: broker.Plain}
	defer p.close()
	service := p.client(kgo.ConsumerGroup(broker.Prefix), kgo.ConsumeTopics(broker.Prefix), kgo.DisableAutoCommit(), kgo.AllowAutoTopicCreation())
	for left := 10; left > 0; {
		records := service.PollFetches(p.context()).Records()
		if err := service.CommitRecords(p.context(), records...); err != nil || len(records) == 0 {
			t.Fatal(len(records), err)
		}
		for _, r := range records {
			service.Produce(p.context(), &kgo.Record{Topic: broker.Prefix + ".out", Key: r.Key, Value: r.Value}, nil)
			left--
		}
	}
	if code := wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
}

// A reader that waits for --start-at keeps its place in the group when another joins.
func TestAReaderThatWaitsTakesPartInRebalances(t *testing.T) {
	t.Parallel()
	broker := brokertest.Start(t)
	head := "KAFKA " + broker.Plain + "\n"
	execute(t, head+"topic: "+broker.Prefix+"\n\nx\n", "run", "-")
	file := "# @load 1 users\n" + head + "subscribe: " + broker.Prefix + "\ngroup: " + broker.Prefix + "\n"
	ctx, stop := context.WithCancel(t.Context())
	later := time.Now().Add(time.Hour).Format(time.RFC3339)
	first, second := startLoad(ctx, t, file, "waiting", "--start-at", later), startLoad(ctx, t, file, "waiting", "--start-at", later)
	p := &peer{address: broker.Plain}
	defer p.close()
	admin, _ := p.admin(nil)
	groups, err := admin.DescribeGroups(p.context(), broker.Prefix)
	if members := len(groups[broker.Prefix].Members); err != nil || members != 2 {
		t.Errorf("%d members, %v", members, err)
	}
	if stop(); first() != 130 || second() != 130 {
		t.Error("they were not interrupted")
	}
}
