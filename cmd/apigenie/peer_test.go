package main

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"apigenie/internal/brokertest"
	"apigenie/internal/registry/registrytest"
	"apigenie/kafka/kafkatest"
)

// peer is the other party of a script. It is on franz-go, so that apigenie is never only talking to itself.
type peer struct {
	site    *site
	broker  brokertest.Broker
	address string

	registry    *registrytest.Registry
	transaction *kgo.Client
	cluster     *kafkatest.Cluster
	mu          sync.Mutex
	cleanups    []func()
}

type peerKey struct{}

func peerOf(ts *testscript.TestScript) *peer { return ts.Value(peerKey{}).(*peer) }

func (p *peer) onClose(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

func (p *peer) close() {
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
}

// context bounds a step that would otherwise hang the test.
func (p *peer) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	p.onClose(cancel)
	return ctx
}

func (p *peer) client(options ...kgo.Opt) *kgo.Client {
	defaults := []kgo.Opt{
		kgo.SeedBrokers(p.address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(20 * time.Millisecond), kgo.FetchMaxWait(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }), kgo.UnknownTopicRetries(500), kgo.DisableClientMetrics(),
	}
	client, err := kgo.NewClient(append(defaults, options...)...)
	if err != nil {
		panic(err)
	}
	p.onClose(client.Close)
	return client
}

// admin works on the SASL listener if the arguments start with -sasl.
func (p *peer) admin(args []string) (*kadm.Client, []string) {
	if len(args) > 0 && args[0] == "-sasl" {
		login := plain.Auth{User: brokertest.Admin.Name, Pass: brokertest.Admin.Password}
		return kadm.NewClient(p.client(kgo.SeedBrokers(p.broker.SASL), kgo.SASL(login.AsMechanism()))), args[1:]
	}
	return kadm.NewClient(p.client()), args
}

// until polls a condition that a broker reaches in its own time.
func until(ts *testscript.TestScript, what string, holds func() bool) {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting for %s", what)
		}
	}
}

// topic [-sasl] NAME PARTITIONS [SETTING=VALUE]... creates a topic.
func createTopic(ts *testscript.TestScript, _ bool, args []string) {
	p := peerOf(ts)
	admin, args := p.admin(args)
	partitions, err := strconv.Atoi(args[1])
	ts.Check(err)
	settings := map[string]*string{}
	for _, setting := range args[2:] {
		name, text, _ := strings.Cut(setting, "=")
		settings[name] = &text
	}
	_, err = admin.CreateTopic(p.context(), int32(partitions), 1, settings, args[0])
	ts.Check(err)
	until(ts, "the topic's leaders", func() bool {
		ends, err := admin.ListEndOffsets(p.context(), args[0])
		return err == nil && ends.Error() == nil && len(ends[args[0]]) == partitions
	})
}

// bytesOf reads "null", "0x" and hex, or text.
func bytesOf(text string) []byte {
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		data, _ := hex.AppendDecode([]byte{}, []byte(digits))
		return data
	}
	if text == "null" {
		return nil
	}
	return []byte(text)
}

var codecs = map[string]kgo.CompressionCodec{
	"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// produce [-key K] [-partition N] [-time MS] [-header NAME=VALUE]... [-codec C] [-transaction] TOPIC VALUE...
func produce(ts *testscript.TestScript, _ bool, args []string) {
	p, template, flags := peerOf(ts), kgo.Record{}, flag.NewFlagSet("produce", flag.ContinueOnError)
	key, partition, at := flags.String("key", "null", ""), flags.Int("partition", 0, ""), flags.Int64("time", 0, "")
	codec, transactional := flags.String("codec", "", ""), flags.Bool("transaction", false, "")
	flags.Func("header", "", func(header string) error {
		name, text, _ := strings.Cut(header, "=")
		template.Headers = append(template.Headers, kgo.RecordHeader{Key: name, Value: bytesOf(text)})
		return nil
	})
	ts.Check(flags.Parse(args))
	template.Topic, template.Key, template.Partition = flags.Arg(0), bytesOf(*key), int32(*partition)
	if *at != 0 {
		template.Timestamp = time.UnixMilli(*at)
	}
	client := p.client(kgo.ProducerBatchCompression(codecs[*codec]))
	if *transactional {
		if p.transaction == nil {
			p.transaction = p.client(kgo.TransactionalID(rand.Text()))
			ts.Check(p.transaction.BeginTransaction())
		}
		client = p.transaction
	}
	for _, text := range flags.Args()[1:] {
		record := template
		record.Value = bytesOf(text)
		ts.Check(client.ProduceSync(p.context(), &record).FirstErr())
	}
}

// commit ends the open transaction, and ! commit aborts it. Either returns once the markers are in the log.
func endTransaction(ts *testscript.TestScript, abort bool, topics []string) {
	p := peerOf(ts)
	ts.Check(p.transaction.EndTransaction(p.context(), kgo.TransactionEndTry(!abort)))
	p.transaction = nil
	admin, _ := p.admin(nil)
	until(ts, "the transaction's end", func() bool {
		stable, err := admin.ListCommittedOffsets(p.context(), topics...)
		ends, endsErr := admin.ListEndOffsets(p.context(), topics...)
		return err == nil && endsErr == nil && stable[topics[0]][0].Offset == ends[topics[0]][0].Offset
	})
}

func (p *peer) count(topic string) (records int64) {
	admin, _ := p.admin(nil)
	defer admin.Close()
	ends, _ := admin.ListEndOffsets(p.context(), topic)
	ends.Each(func(o kadm.ListedOffset) { records += max(o.Offset, 0) })
	return records
}

// await TOPIC N waits until a topic has N records, or with N+ at least so many.
func await(ts *testscript.TestScript, _ bool, args []string) {
	number, orMore := strings.CutSuffix(args[1], "+")
	want, err := strconv.ParseInt(number, 10, 64)
	ts.Check(err)
	until(ts, "records on "+args[0], func() bool {
		count := peerOf(ts).count(args[0])
		return count == want || orMore && count > want
	})
}

// consume TOPIC prints each record: partition, codec, time, key, headers and value, with Go's quoting.
func consume(ts *testscript.TestScript, _ bool, args []string) {
	p := peerOf(ts)
	quote := func(data []byte) string {
		if data == nil {
			return "null"
		}
		return strconv.Quote(string(data))
	}
	fmt.Fprint(ts.Stdout(), "")
	client := p.client(kgo.ConsumeTopics(args[0]))
	for left := p.count(args[0]); left > 0; {
		fetches := client.PollFetches(p.context())
		ts.Check(fetches.Err())
		for _, r := range fetches.Records() {
			fmt.Fprintf(ts.Stdout(), "p%d c%d t%d key=%s", r.Partition, r.Attrs.CompressionType(), r.Timestamp.UnixMilli(), quote(r.Key))
			for _, h := range r.Headers {
				fmt.Fprintf(ts.Stdout(), " %s=%s", h.Key, quote(h.Value))
			}
			fmt.Fprintf(ts.Stdout(), " value=%s\n", quote(r.Value))
			left--
		}
	}
}

// echoer FROM TO [TIMES] copies each record's key, headers and value at once, but for its own copies.
func startEchoer(ts *testscript.TestScript, _ bool, args []string) {
	p, times := peerOf(ts), 1
	if len(args) > 2 {
		times, _ = strconv.Atoi(args[2])
	}
	client := p.client(kgo.ConsumeTopics(args[0]))
	go func() {
		own := map[string]bool{}
		place := func(r *kgo.Record) string { return fmt.Sprint(r.Topic, r.Partition, r.Offset) }
		for fetches := client.PollFetches(context.Background()); !fetches.IsClientClosed(); fetches = client.PollFetches(context.Background()) {
			for _, r := range fetches.Records() {
				for i := 0; i < times && !own[place(r)]; i++ {
					echo := &kgo.Record{Topic: args[1], Key: r.Key, Headers: r.Headers, Value: r.Value}
					client.ProduceSync(context.Background(), echo)
					own[place(echo)] = true
				}
			}
		}
	}()
}

// allow TOPIC OPERATION... gives the guest rights on a topic of the SASL listener.
func allow(ts *testscript.TestScript, _ bool, args []string) {
	p := peerOf(ts)
	admin, _ := p.admin([]string{"-sasl"})
	rights := map[string]kadm.ACLOperation{"Read": kadm.OpRead, "Write": kadm.OpWrite, "Describe": kadm.OpDescribe}
	for _, name := range args[1:] {
		acl := kadm.NewACLs().Topics(args[0]).ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:" + brokertest.Guest.Name).AllowHosts("*").Operations(rights[name])
		_, err := admin.CreateACLs(p.context(), acl)
		ts.Check(err)
		until(ts, "the ACL", func() bool {
			found, err := admin.DescribeACLs(p.context(), acl)
			return err == nil && len(found) > 0 && len(found[0].Described) > 0
		})
	}
}

// groups [-sasl] prints the consumer groups.
func listGroups(ts *testscript.TestScript, _ bool, args []string) {
	admin, _ := peerOf(ts).admin(args)
	groups, err := admin.ListGroups(peerOf(ts).context())
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), strings.Join(groups.Groups(), "\n"))
}

// topics prints the topics.
func listTopics(ts *testscript.TestScript, _ bool, args []string) {
	admin, _ := peerOf(ts).admin(args)
	topics, err := admin.ListTopics(peerOf(ts).context())
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), strings.Join(topics.Names(), "\n"))
}

// cluster [-brokers N] [-advertise ADDRESS] [-strict] starts an embedded cluster of the script's own, as $OWN.
// The peer then works on that one.
func startCluster(ts *testscript.TestScript, _ bool, args []string) {
	p, options, flags := peerOf(ts), kafkatest.Options{}, flag.NewFlagSet("cluster", flag.ContinueOnError)
	flags.IntVar(&options.Brokers, "brokers", 1, "")
	flags.StringVar(&options.Advertise, "advertise", "", "")
	flags.BoolVar(&options.NoAutoCreate, "strict", false, "")
	ts.Check(flags.Parse(args))
	var err error
	p.cluster, err = kafkatest.Start(options)
	ts.Check(err)
	p.onClose(p.cluster.Close)
	p.address = p.cluster.Addr()
	ts.Setenv("OWN", p.address)
}

// halt stops the script's own cluster.
func haltCluster(ts *testscript.TestScript, _ bool, _ []string) { peerOf(ts).cluster.Close() }

// serveHTTP starts a web service. POST /emit/TOPIC puts its body on the topic before it answers, /echo answers
// with what it was sent, and /count/NAME with how often it has been asked.
func (p *peer) serveHTTP() string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /emit/{topic}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := p.client().ProduceSync(r.Context(), &kgo.Record{Topic: r.PathValue("topic"), Value: body}).FirstErr(); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.WriteHeader(http.StatusCreated)
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		for name, values := range r.Header {
			w.Header()["Got-"+name] = values
		}
		w.Header().Set("Got-Query", r.URL.RawQuery)
		_, _ = io.Copy(w, r.Body)
	})
	var counts sync.Map
	mux.HandleFunc("/count/{name}", func(w http.ResponseWriter, r *http.Request) {
		counter, _ := counts.LoadOrStore(r.PathValue("name"), new(atomic.Int64))
		count := counter.(*atomic.Int64).Add(1)
		fmt.Fprintf(w, `{"count": %d, "few": %t}`, count, count < 3)
	})
	stall := sync.OnceFunc(func() { time.Sleep(600 * time.Millisecond) })
	mux.HandleFunc("/stall", func(http.ResponseWriter, *http.Request) { stall() })
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	server := httptest.NewServer(mux)
	p.onClose(server.Close)
	return server.URL
}
