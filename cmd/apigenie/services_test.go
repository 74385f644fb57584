package main

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"apigenie/internal/auth/authtest"
	"apigenie/internal/registry/registrytest"
)

// member [-after T] [-modern] [-latest T] GROUP FROM TO starts a service that joins a group, copies each record, and
// commits. -modern uses the consumer protocol of Kafka 4. With -latest it starts at the ends, which it looks up T after it has its partitions.
func startMember(ts *testscript.TestScript, _ bool, args []string) {
	p, flags := peerOf(ts), flag.NewFlagSet("member", flag.ContinueOnError)
	after, modern := flags.Duration("after", 0, ""), flags.Bool("modern", false, "")
	latest := flags.Duration("latest", 0, "")
	ts.Check(flags.Parse(args))
	ctx := p.context()
	options := []kgo.Opt{
		kgo.ConsumerGroup(flags.Arg(0)), kgo.Balancers(kgo.RangeBalancer()), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(100 * time.Millisecond),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
	}
	if *latest > 0 {
		type offsets = map[string]map[int32]kgo.Offset
		options = append(options, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()), kgo.AdjustFetchOffsetsFn(func(ctx context.Context, o offsets) (offsets, error) {
			slow, cancel := context.WithTimeout(ctx, *latest)
			defer cancel()
			<-slow.Done()
			return o, ctx.Err()
		}))
	}
	if *modern {
		options = append(options, kgo.ServerSideBalancer())
	}
	go func() {
		time.Sleep(*after) // it is a service that is slow to start
		client := p.client(append(options, kgo.ConsumeTopics(flags.Arg(1)))...)
		for fetches := client.PollFetches(ctx); !fetches.IsClientClosed() && ctx.Err() == nil; fetches = client.PollFetches(ctx) {
			for _, r := range fetches.Records() {
				client.ProduceSync(ctx, &kgo.Record{Topic: flags.Arg(2), Key: r.Key, Headers: r.Headers, Value: r.Value})
			}
			_ = client.CommitUncommittedOffsets(ctx) // a script that needs the commit waits for it
		}
	}()
}

// committed GROUP prints the group's commits.
func printCommits(ts *testscript.TestScript, _ bool, args []string) {
	admin, _ := peerOf(ts).admin(nil)
	commits, err := admin.FetchOffsets(peerOf(ts).context(), args[0])
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), "")
	for _, commit := range commits.Sorted() {
		fmt.Fprintf(ts.Stdout(), "%s[%d]=%d\n", commit.Topic, commit.Partition, commit.At)
	}
}

// commitat GROUP TOPIC OFFSET commits for partition 0.
func commitAt(ts *testscript.TestScript, _ bool, args []string) {
	admin, _ := peerOf(ts).admin(nil)
	offset, err := strconv.ParseInt(args[2], 10, 64)
	ts.Check(err)
	offsets := kadm.Offsets{}
	offsets.AddOffset(args[1], 0, offset, -1)
	ts.Check(admin.CommitAllOffsets(peerOf(ts).context(), args[0], offsets))
}

// grow TOPIC PARTITIONS adds partitions.
func growTopic(ts *testscript.TestScript, _ bool, args []string) {
	admin, _ := peerOf(ts).admin(nil)
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	_, err = admin.UpdatePartitions(peerOf(ts).context(), count, args[0])
	ts.Check(err)
	until(ts, "the new partitions", func() bool {
		ends, err := admin.ListEndOffsets(peerOf(ts).context(), args[0])
		return err == nil && ends.Error() == nil && len(ends[args[0]]) == count
	})
}

// drop TOPIC deletes a topic.
func dropTopic(ts *testscript.TestScript, _ bool, args []string) {
	admin, _ := peerOf(ts).admin(nil)
	_, err := admin.DeleteTopic(peerOf(ts).context(), args[0])
	ts.Check(err)
	until(ts, "the topic to go", func() bool {
		topics, err := admin.ListTopics(peerOf(ts).context())
		return err == nil && !topics.Has(args[0])
	})
}

// disturb keeps moving the leaders of the script's own cluster, and cutting its connections.
func disturb(ts *testscript.TestScript, _ bool, _ []string) {
	p, stopped := peerOf(ts), make(chan struct{})
	ctx, stop := context.WithCancel(context.Background())
	p.onClose(func() {
		stop()
		<-stopped
	})
	go func() {
		defer close(stopped)
		for round := 0; ctx.Err() == nil; round++ {
			if p.cluster.MoveLeaders(); round%3 == 2 {
				p.cluster.Disconnect()
			}
			time.Sleep(30 * time.Millisecond)
		}
	}()
}

// registry [AUTHORIZATION] starts a schema registry as $REGISTRY. Once it runs, registry prints how many requests it has had.
func startRegistry(ts *testscript.TestScript, _ bool, args []string) {
	p := peerOf(ts)
	if p.registry != nil {
		fmt.Fprintln(ts.Stdout(), p.registry.Requests())
		return
	}
	var err error
	p.registry, err = registrytest.Start(registrytest.Config{Authorization: append(args, "")[0]})
	ts.Check(err)
	p.onClose(p.registry.Close)
	ts.Setenv("REGISTRY", p.registry.URL())
}

// issuer LIFETIME starts a token endpoint for the client alice, as $ISSUER.
func startIssuer(ts *testscript.TestScript, _ bool, args []string) {
	lifetime, err := time.ParseDuration(args[0])
	ts.Check(err)
	server := httptest.NewServer(&authtest.Issuer{ClientID: "alice", ClientSecret: "client-s3cret", Lifetime: lifetime})
	peerOf(ts).onClose(server.Close)
	ts.Setenv("ISSUER", server.URL+"/token")
}
