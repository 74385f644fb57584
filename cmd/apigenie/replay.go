package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/generate"
	"apigenie/internal/measure"
	"apigenie/internal/recording"
	"apigenie/internal/replay"
	"apigenie/kafka"
	"apigenie/reporter"
)

type replayFlags struct {
	remoteFlags
	replay.Options
	to, side, speed, match, report, http string
	renames, ignores, specs              []string
	compare                              bool
	timeout, settle                      duration
}

func (p *process) replayCommand() *cobra.Command {
	var f replayFlags
	command := &cobra.Command{
		Use:   "replay FILE --to URL",
		Short: "Send a recording again, check it against a contract, or compare a service's output with the recorded",
		Example: "  apigenie replay orders.jsonl --to kafka://localhost:9092 --restamp\n" +
			"  apigenie replay billing.jsonl --to kafka://localhost:9092 --compare --ignore 'body $.issuedAt'",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			for flag, needs := range map[string][]string{
				"compare": {"output-topic", "match", "ignore", "timeout", "settle"}, "to": {"compare", "speed", "restamp", "create-topics"},
			} {
				if i := slices.IndexFunc(needs, command.Flags().Changed); i >= 0 && !command.Flags().Changed(flag) {
					return usage("--%s needs --%s", needs[i], flag)
				}
			}
			return p.replay(command.Context(), &f, args[0])
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.to, "to", "", "send to the cluster at this `URL`")
	flags.StringVar(&f.side, "side", "", "of a proxy's recording, take this `SIDE`: fetched, produced or all")
	f.registerSelection(flags)
	flags.StringArrayVar(&f.renames, "rename", nil, "use another topic, as `OLD=NEW` (repeatable)")
	flags.StringVar(&f.speed, "speed", "max", "send at this `MULTIPLE` of the recorded pace: 1 for that pace, or max")
	flags.BoolVar(&f.Restamp, "restamp", false, "give each record the time of sending")
	flags.BoolVar(&f.Repartition, "repartition", false, "place records by key, and not in their recorded partitions")
	flags.BoolVar(&f.CreateTopics, "create-topics", false, "create missing topics, with the recorded number of partitions")
	flags.BoolVar(&f.AllowOld, "force", false, "send records that are older than the topic's retention; replace the file of --http")
	flags.StringArrayVar(&f.specs, "spec", nil, "first check the records against the AsyncAPI document in `FILE` (repeatable)")
	flags.BoolVar(&f.compare, "compare", false, "send the recorded input, and compare the service's output with the recorded")
	flags.StringSliceVar(&f.Outputs, "output-topic", nil, "the service's output is the topic `NAME` (repeatable; default: all that it produced)")
	flags.StringVar(&f.match, "match", "key", "pair output by this `PART`: key, value, header NAME or body PATH")
	flags.StringArrayVar(&f.ignores, "ignore", nil, "do not compare this `PART` (repeatable)")
	flags.Var(&f.timeout, "timeout", "give up on missing output when none of it has come for so long (default 10s)")
	flags.Var(&f.settle, "settle", "when all output has come, wait so long for more (default 1s)")
	flags.StringVar(&f.http, "http", "", "write the records as regions to the .http `FILE`, and send nothing")
	flags.StringVar(&f.report, "report", "", "write the verdict, as `json[=FILE]`")
	f.registerConnection(flags)
	command.MarkFlagsMutuallyExclusive("compare", "side")
	command.MarkFlagsMutuallyExclusive("http", "to")
	command.MarkFlagsOneRequired("to", "spec", "http")
	return command
}

// options completes the options from the flags that need parsing.
func (f *replayFlags) options() (o replay.Options, err error) {
	o = f.Options
	o.Only, o.Patience, o.Rename = f.topics, f.patience(), map[string]string{}
	switch side := recording.Side(f.side); side {
	case recording.Fetched, recording.Produced:
		o.Side = side
	case "all", "":
		o.AllSides = side == "all" || f.to+f.http == ""
	default:
		return o, usage("--side is fetched, produced or all, not %q", f.side)
	}
	if f.speed != "max" {
		if o.Speed, err = strconv.ParseFloat(strings.TrimSuffix(f.speed, "x"), 64); err != nil || !(o.Speed > 0) || math.IsInf(o.Speed, 0) {
			return o, usage("--speed is max, or a number above 0, not %q", f.speed)
		}
	}
	for _, rename := range f.renames {
		old, name, ok := strings.Cut(rename, "=")
		if !ok || o.Rename[old] != "" {
			return o, usage("--rename takes OLD=NEW, once for each topic, not %q", rename)
		} else if o.Rename[old], err = name, kafka.CheckTopic(name); err != nil {
			return o, err
		}
	}
	if format, _, _ := strings.Cut(f.report, "="); f.report != "" && format != "json" {
		return o, usage("--report takes json or json=FILE")
	} else if f.report == "json" && f.http == "-" {
		return o, usage("--report and --http cannot both take standard output")
	}
	if !f.compare {
		return o, nil
	}
	o.Compare = &replay.Comparison{Timeout: cmp.Or(time.Duration(f.timeout), 10*time.Second), Settle: cmp.Or(time.Duration(f.settle), time.Second)}
	o.Compare.Match, err = replay.ParsePlace(f.match)
	for _, text := range f.ignores {
		place, mistake := replay.ParsePlace(text)
		o.Compare.Ignore, err = append(o.Compare.Ignore, place), cmp.Or(err, mistake)
	}
	return o, err
}

// openRecording gives a file as it is now, to be read more than once. What comes from a pipe is first copied to one.
func (p *process) openRecording(path string) (_ *io.SectionReader, release func(), _ error) {
	in := p.stdin
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, diag.From(err, "file.unreadable")
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(file, 0, info.Size()), func() { _ = file.Close() }, nil
		}
		defer file.Close()
		in = file
	}
	file, err := os.CreateTemp("", "apigenie-recording")
	if err != nil {
		return nil, nil, diag.From(err, "file.unwritable")
	}
	_ = os.Remove(file.Name()) // so that not even a kill leaves the records behind; Windows allows it only once closed
	release = func() { _, _ = file.Close(), os.Remove(file.Name()) }
	// The heading is read first, so that an endless stream of something else does not fill the disk.
	if _, err = recording.NewReader(io.TeeReader(in, file), path); err == nil {
		_, err = io.Copy(file, in)
	}
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err = cmp.Or(err, seekErr); err != nil {
		release()
		return nil, nil, diag.From(err, "file.unreadable")
	}
	return io.NewSectionReader(file, 0, size), release, nil
}

func (p *process) replay(ctx context.Context, f *replayFlags, path string) error {
	p.inputs = newInputs()
	p.inputs.note(path)
	contract, err := p.loadContract(f.specs)
	if err != nil {
		return err
	}
	// With nothing to send, the cluster is never reached.
	cluster, err := f.open(p, cmp.Or(f.to, "kafka://localhost:9092"), contract)
	if err != nil {
		return err
	}
	defer cluster.close()
	options, err := f.options()
	if err != nil {
		return err
	}
	if options.Contract, options.Secrets = contract, p.secrets; len(f.where) > 0 {
		options.Passes = cluster.filter.Passes
	}
	options.Codecs, options.Acks, options.Read = cluster.Codecs, cluster.Acks, cluster.Read
	file, release, err := p.openRecording(path)
	if err != nil {
		return err
	}
	defer release()
	_, verdictPath, _ := strings.Cut(f.report, "=")
	for _, written := range []string{verdictPath, f.http} {
		if p.inputs.has(written) {
			return usage("%s is the recording or another input, and would be lost", written)
		}
	}
	defer collectLazily(20)()

	ctx = interruptible(ctx)
	r := replay.New(path, file, options)
	code := p.play(ctx, f, r, cluster)
	r.Findings = append(cluster.unjudged(), r.Findings...)
	if code == 0 && r.Findings.HasErrors() {
		code = exitFailed
	}
	if r.Passed = code == 0; ctx.Err() != nil && !r.Passed {
		code = exitInterrupted
	}
	if code == exitUnusable {
		p.console(p.stderr).Findings(r.Findings)
	} else {
		showVerdict(p.console(p.forPeople(f.report == "json" || f.http == "-")), &r.Verdict)
	}
	if f.report != "" {
		if err := p.writeVerdict(&r.Verdict, verdictPath); err != nil {
			return diag.From(err, "file.unwritable")
		}
	}
	return code
}

// play leaves what went wrong among the replay's findings, and returns exitUnusable if that was a refusal to start.
func (p *process) play(ctx context.Context, f *replayFlags, r *replay.Replay, cluster *remote) exit {
	err := r.Survey(ctx)
	switch {
	case err != nil:
	case r.Findings.HasErrors():
		return exitFailed
	case f.http != "":
		err = p.writeRegions(ctx, f, r, cluster.URL)
	case f.to != "":
		refusals, err := r.Prepare(ctx, cluster.Cluster)
		if r.Findings.Add(refusals...); err != nil {
			r.Findings.Add(diag.From(err, "connect.failed"))
		} else if len(refusals) > 0 {
			return exitUnusable
		} else {
			r.Run(ctx, cluster.Cluster)
		}
	}
	if err != nil {
		r.Findings.Add(diag.From(err, "file.unwritable"))
		return exitUnusable
	}
	return 0
}

func (p *process) writeRegions(ctx context.Context, f *replayFlags, r *replay.Replay, broker string) error {
	messages, err := r.Input(ctx)
	if err != nil {
		return err
	}
	text, err := generate.Recorded(broker, messages)
	switch {
	case err != nil:
		return err
	case len(text) > diag.MaxFileSize:
		return diag.Errorf("limit.exceeded", "the regions would be over the limit of %d MiB for a .http file", diag.MaxFileSize>>20).WithHint("take a part of the recording")
	case f.http == "-":
		_, err = io.WriteString(p.stdout, text)
		return err
	}
	return writeSuite(f.http, text, f.AllowOld, private)
}

func showVerdict(console *reporter.Console, v *replay.Verdict) {
	if console.Findings(v.Findings); v.Omitted > 0 {
		console.Note("and %d more like these", v.Omitted)
	}
	if c := v.Checks; c != nil {
		console.Note("contract: %d checked, %d invalid", c.Checked, c.Invalid)
	}
	for _, t := range v.Topics {
		console.Note("%s: %d sent, %d failed, %s/s; ack p50 %s, p95 %s, p99 %s, max %s ms", t.Name, t.Sent, t.Failed, measure.Figure(t.Rate),
			measure.Figure(t.Ack.P50), measure.Figure(t.Ack.P95), measure.Figure(t.Ack.P99), measure.Figure(t.Ack.Max))
	}
	if d := v.Diff; d != nil {
		console.Note("output: %d same, %d changed, %d missing, %d extra, %d reordered", d.Same, d.Changed, d.Missing, d.Extra, d.Reordered)
	}
	outcome := map[bool]string{true: "passed", false: "failed"}[v.Passed]
	if len(v.Topics) == 0 {
		outcome += ", and nothing was sent"
	}
	console.Note("%s: %s", diag.Count(v.Selected, "record"), outcome)
}

func (p *process) writeVerdict(v *replay.Verdict, path string) error {
	text, err := json.MarshalIndent(struct {
		*replay.Verdict
		Findings []reporter.Finding `json:"findings"`
	}{v, reporter.Redactor{Secrets: p.secrets}.Findings(v.Findings)}, "", "  ")
	if text = append(text, '\n'); err != nil {
		return err
	} else if path != "" {
		return os.WriteFile(path, text, 0o666)
	}
	_, err = p.stdout.Write(text)
	return err
}
