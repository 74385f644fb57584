package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/record"
	"apigenie/internal/recording"
	"apigenie/internal/wire"
	"apigenie/kafka/proxy"
	"apigenie/regions"
)

type recordFlags struct {
	remoteFlags
	serverTLSFlags
	output, from, until, proxy string
	count                      int64
	duration                   duration
	force                      bool
}

func (p *process) recordCommand() *cobra.Command {
	var f recordFlags
	command := &cobra.Command{
		Use:   "record URL -o FILE",
		Short: "Save the records of topics, or with --proxy what one application produces and fetches",
		Example: "  apigenie record kafka://localhost:9092 --topic orders --from 1h --until end -o orders.jsonl\n" +
			"  apigenie record kafka://localhost:9092 --proxy 9192 -o billing.jsonl",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("count") && f.count < 1 {
				return usage("--count must be above 0")
			}
			return p.record(command.Context(), &f, args[0])
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "write to `FILE`, or with - to standard output")
	flags.BoolVar(&f.force, "force", false, "replace the file if it exists")
	f.registerSelection(flags)
	flags.StringVar(&f.from, "from", "now", "start at this `TIME`: now, earliest, so long ago (5m), or ISO 8601")
	flags.StringVar(&f.until, "until", "", "stop at this `TIME`: end (what the topics hold now), so long ago, or ISO 8601")
	flags.Int64Var(&f.count, "count", 0, "stop after `N` records")
	flags.Var(&f.duration, "duration", "stop after so long")
	flags.StringVar(&f.proxy, "proxy", "", "listen on `[HOST:]PORT` for an application, and record what passes between it and the cluster")
	f.registerTLS(flags)
	f.registerConnection(flags)
	command.MarkFlagsMutuallyExclusive("proxy", "from")
	command.MarkFlagsMutuallyExclusive("proxy", "until")
	return command
}

// parseMoment reads a time, or how long ago it was. A bare number is a time, as a record's is.
func parseMoment(flag, text, words string) (time.Time, error) {
	if moment, err := regions.ParseTime(text); err == nil {
		return moment, nil
	} else if ago, err := regions.ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, usage("%s takes %s, a length such as 5m, or a time such as 2030-01-01T12:00:00Z, not %q", flag, words, text)
}

// capture is a source of records that is ready to give them.
type capture struct {
	partitions map[string]int
	ready      string
	run        func(*record.Sink) error
	summarize  func()
}

func (p *process) record(ctx context.Context, f *recordFlags, url string) error {
	switch {
	case f.output == "":
		return usage("record needs a file to write, named with -o")
	case f.proxy == "" && len(f.topics) == 0:
		return usage("record needs --topic, or --proxy")
	case f.proxy == "" && f.serverCert+f.serverKey != "":
		return usage("--tls-cert and --tls-key are for --proxy")
	}
	cluster, err := f.open(p, url, nil)
	if err != nil {
		return err
	}
	defer cluster.close()
	defer collectLazily(20)()
	ctx = interruptible(ctx)
	start := p.startTap
	if f.proxy != "" {
		start = p.startProxy
	}
	source, err := start(ctx, f, cluster)
	if err != nil {
		return err
	}
	// Only now, so that --force does not give up a recording for a cluster that cannot be reached.
	out, finish := p.stdout, func() error { return nil }
	if f.output != "-" {
		file, err := createFile(f.output, f.force, private)
		if err != nil {
			return err
		}
		out, finish = file, file.Close
	}
	sink, err := p.capture(source, cluster, f, out)
	var findings diag.List
	if err = cmp.Or(err, finish()); err != nil {
		findings.Add(diag.From(err, "read.failed"))
	} else if sink.Written == 0 && sink.Seen > 0 {
		findings.Add(diag.Errorf("filter.empty", "the filter selects none of the %s seen", diag.Count(int(sink.Seen), "record")))
	} else if sink.Written == 0 {
		findings.Add(diag.Errorf("recording.empty", "no record came"))
	}
	console := p.console(p.stderr)
	console.Note("%s in %s", diag.Count(int(sink.Written), "record"), f.output)
	for _, stream := range slices.SortedFunc(maps.Keys(sink.Counts), func(a, b record.Stream) int {
		return cmp.Or(cmp.Compare(a.Side, b.Side), cmp.Compare(a.Topic, b.Topic))
	}) {
		console.Note("  %s: %s", stream.Topic, strings.TrimSpace(strconv.FormatInt(sink.Counts[stream], 10)+" "+string(stream.Side)))
	}
	source.summarize()
	switch console.Findings(append(cluster.unjudged(), findings...)); {
	case ctx.Err() != nil:
		return exitInterrupted
	case findings.HasErrors():
		return exitFailed
	}
	return nil
}

func (p *process) capture(source *capture, cluster *remote, f *recordFlags, out io.Writer) (sink *record.Sink, err error) {
	sink = &record.Sink{Topics: f.topics, Passes: cluster.filter.Passes, Limit: f.count}
	sink.Writer, err = recording.NewWriter(out, recording.Heading{Source: cluster.URL, Began: time.Now().UTC().Truncate(time.Second), Partitions: source.partitions})
	if err != nil {
		return sink, diag.From(err, "file.unwritable")
	}
	p.console(p.stderr).Note("ready: %s", source.ready)
	if err = source.run(sink); errors.Is(err, record.ErrEnough) {
		err = nil
	}
	return sink, err
}

// failure ends a command that was used rightly, and could not do its work.
func (p *process) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return exitInterrupted
	}
	p.console(p.stderr).Findings(diag.List{diag.From(err, "connect.failed")})
	return exitFailed
}

func (p *process) startTap(ctx context.Context, f *recordFlags, cluster *remote) (_ *capture, err error) {
	tap := &record.Tap{Conn: cluster.Cluster, Topics: f.topics, Read: cluster.Read, Duration: time.Duration(f.duration), Patience: f.patience(), Warn: p.warn}
	if tap.From.Earliest = f.from == "earliest"; !tap.From.Earliest && f.from != "now" {
		tap.From.Time, err = parseMoment("--from", f.from, "now, earliest")
	}
	if tap.ToEnd = f.until == "end"; tap.ToEnd {
		tap.Until = time.Now()
	} else if f.until != "" && err == nil {
		tap.Until, err = parseMoment("--until", f.until, "end")
	}
	if err != nil {
		return nil, err
	} else if f.until != "" && !tap.From.Earliest && !tap.Until.After(cmp.Or(tap.From.Time, time.Now())) {
		return nil, usage("--until %s is not after --from %s", f.until, f.from).WithHint("for what the topics hold already, pass --from earliest")
	}
	partitions, err := tap.Start(ctx)
	if err != nil {
		return nil, p.failure(ctx, err)
	}
	return &capture{
		partitions: partitions, ready: "recording " + strings.Join(f.topics, ", ") + " from " + cluster.URL,
		run: func(sink *record.Sink) error { return tap.Run(ctx, sink) }, summarize: func() {},
	}, nil
}

func (p *process) startProxy(ctx context.Context, f *recordFlags, cluster *remote) (_ *capture, err error) {
	var sink *record.Sink
	options := proxy.Options{
		Bootstrap: cluster.Bootstrap(), Dial: cluster.Dial, Warn: p.warn,
		Produced: func(messages []*wire.Message) error { return sink.Add(messages, recording.Produced) },
		Fetched:  func(messages []*wire.Message) error { return sink.Add(messages, recording.Fetched) },
	}
	host, port, err := net.SplitHostPort(f.proxy)
	if err != nil {
		port = f.proxy
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, usage("--proxy takes [HOST:]PORT, not %q", f.proxy)
	}
	options.Address = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	if options.TLS, err = f.serverTLS(p); err != nil {
		return nil, err
	}
	// Before listening, or a proxy that was pointed at its own address would find itself.
	for _, address := range options.Bootstrap {
		var conn net.Conn
		if conn, err = cluster.Dial(ctx, address); err == nil {
			_ = conn.Close()
			break
		}
	}
	if err != nil {
		return nil, p.failure(ctx, err)
	}
	between, err := proxy.Listen(options)
	if err != nil {
		return nil, err
	}
	var summary proxy.Summary
	return &capture{
		ready: kafkaURL(options.TLS != nil, between.Addr()) + " leads to " + cluster.URL,
		run: func(into *record.Sink) (err error) {
			running := ctx
			if sink = into; f.duration > 0 {
				var cancel context.CancelFunc
				running, cancel = context.WithTimeout(ctx, time.Duration(f.duration))
				defer cancel()
			}
			summary, err = between.Run(running)
			return err
		},
		summarize: func() { p.summarize(summary) },
	}, nil
}

func (p *process) summarize(s proxy.Summary) {
	console := p.console(p.stderr)
	for _, g := range s.Groups {
		parts := []string{diag.Count(g.Commits, "commit"), diag.Count(g.Rebalances, "rebalance")}
		for _, topic := range slices.Sorted(maps.Keys(g.Lag)) {
			parts = append(parts, "lag "+strconv.FormatInt(g.Lag[topic], 10)+" on "+topic)
		}
		console.Note("  group %s: %s", g.Name, strings.Join(parts, ", "))
	}
	if s.Aborted > 0 {
		console.Note("  left out: %s of aborted transactions", diag.Count(s.Aborted, "record"))
	}
	if s.Undecided > 0 {
		console.Note("  left out: %s of transactions that are still open", diag.Count(s.Undecided, "record"))
	}
}
