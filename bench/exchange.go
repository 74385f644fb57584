package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (b *bench) client(options ...kgo.Opt) *kgo.Client {
	defaults := []kgo.Opt{kgo.SeedBrokers(b.broker), kgo.ProducerLinger(0), kgo.MetadataMinAge(50 * time.Millisecond), kgo.DisableClientMetrics()}
	return must(kgo.NewClient(append(defaults, options...)...))
}

// topics creates topics of one partition, and returns what deletes them.
func (b *bench) topics(names ...string) (remove func()) {
	admin := kadm.NewClient(b.client())
	check(must(admin.CreateTopics(context.Background(), 1, 1, nil, names...)).Error())
	return func() {
		must(admin.DeleteTopics(context.Background(), names...))
		admin.Close()
	}
}

// respond echoes each record, after any work, until stop is called.
func (b *bench) respond(from, to string, work ...func()) (stop func()) {
	client, ctx := b.client(kgo.ConsumeTopics(from)), context.Background()
	go func() {
		for fetches := client.PollFetches(ctx); !fetches.IsClientClosed(); fetches = client.PollFetches(ctx) {
			for _, r := range fetches.Records() {
				for _, each := range work {
					each()
				}
				client.Produce(ctx, &kgo.Record{Topic: to, Key: r.Key, Headers: r.Headers, Value: r.Value}, nil)
			}
		}
	}()
	return client.Close
}

const exchangeRegion = `### Exchange %%d
# @expect 1
# @property correlationId {{$uuid}}
KAFKA %s
topic: %s
subscribe: %s
%skey: cust-1

{"sku": "A-1"}

?? body $[0].sku == A-1

`

func exchanges(count int, broker, in, out, headers string) string {
	return numbered(count, fmt.Sprintf(exchangeRegion, broker, in, out, headers))
}

// kcatScript does the same by hand: BROKER TOPIC REPLY-TOPIC [PRODUCER-OPTIONS CONSUMER-OPTIONS].
const kcatScript = `set -e
offset=$(kcat -b "$1" -Q -t "$3:0:-1")
echo '{"sku": "A-1"}' | kcat -b "$1" -P -t "$2" -k cust-1 -H correlationId=$$ $4
reply=$(kcat -b "$1" -C -t "$3" -p 0 -o "${offset##* }" -c 1 -q $5)
[ "$reply" = '{"sku": "A-1"}' ]
`

func (b *bench) exchange() {
	in, out := b.prefix+"in", b.prefix+"out"
	defer b.topics(in, out)()
	defer b.respond(in, out)()
	bareLoop := b.build("./bench/bare/sarama")
	ours := func(count int, flags ...string) []string {
		return append([]string{b.apigenie, "run", b.file(fmt.Sprintf("exchange%d.http", count), exchanges(count, b.broker, in, out, ""))}, flags...)
	}
	bare := func(count int) []string { return []string{bareLoop, b.broker, in, out, strconv.Itoa(count)} }
	spec := b.file("exchange.yaml", fmt.Sprintf(exchangeSpec, in, out))
	for range 20 { // Java needs this long to compile its hot paths
		execute(bare(500))
	}

	kcat := []string{"sh", b.file("kcat.sh", kcatScript), b.broker, in, out}
	tuned := append(slices.Clip(kcat), "-X linger.ms=0", "-X fetch.wait.max.ms=1")
	one := medians(101, ours(1), ours(1, "--spec", spec), bare(1), kcat, tuned)
	b.compare("1 request-reply", one[0], "kcat script", one[3], 0.5)
	b.compare("1 request-reply with a contract", one[1], "kcat script", one[3], 0.5)
	b.compare("1 request-reply", one[0], "kcat with no waits", one[4], 0.5)
	b.compare("1 request-reply", one[0], "bare sarama", one[2], 0)
	many := medians(21, ours(200), ours(200, "--spec", spec, "--report", "json="+b.file("report.json", "")), bare(200))
	b.compare("200 in one file", many[0], "bare sarama loop", many[2], 1.5)
	b.compare("200 with a contract and a JSON report", many[1], "bare sarama loop", many[2], 0)
	most := medians(3, ours(5000), bare(5000))
	b.compare("5,000 in one file", most[0], "bare sarama loop", most[1], 0)
}

const exchangeSpec = `asyncapi: 3.0.0
channels:
  in: {address: %s, messages: {m: {$ref: '#/components/messages/Item'}}}
  out: {address: %s, messages: {m: {$ref: '#/components/messages/Item'}}}
operations:
  echo: {action: receive, channel: {$ref: '#/channels/in'}, reply: {channel: {$ref: '#/channels/out'}}}
components:
  messages:
    Item:
      correlationId: {location: '$message.header#/correlationId'}
      payload: {type: object, required: [sku], properties: {sku: {type: string, pattern: '^[A-Z]-[0-9]+$'}}}
`

// backlog finds one record behind 500,000 others of 400 bytes.
func (b *bench) backlog() {
	const others = 500_000
	topic := b.prefix + "backlog"
	defer b.topics(topic)()
	client := b.client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(5*time.Millisecond))
	defer client.Close()
	for i := range others + 1 {
		value := fmt.Appendf(nil, `{"id": "%07d", "customer": {"name": "Ada", "tier": 3}, "items": [1, 2, 3], "note": "%0311d"}`, i, i)
		client.Produce(context.Background(), &kgo.Record{Topic: topic, Value: value}, func(_ *kgo.Record, err error) { check(err) })
	}
	check(client.Flush(context.Background()))

	file := b.file("backlog.http", fmt.Sprintf("# @from earliest\n# @where body id == %07d\n# @expect 1\n# @timeout 2m\nKAFKA %s\ntopic: %s\n", others, b.broker, topic))
	ours := []string{b.apigenie, "run", file}
	kcat := fmt.Sprintf(`kcat -b %s -C -t %s -o beginning -c %d -q -X fetch.wait.max.ms=1 -X queued.max.messages.kbytes=1000000 -X queued.min.messages=1000000 | grep -F '"id": "%07d"'`, b.broker, topic, others+1, others)
	times := medians(5, ours, []string{"sh", "-c", kcat})
	b.compare("1 record behind 500,000", times[0], "kcat | grep", times[1], 0)

	megabytes := b.spend(0, ours...).megabytes
	fmt.Printf("%-52s %9.0f MB%s\n", "its peak memory", megabytes, b.verdict(megabytes, 100))
}
