package main

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/measure"
)

// effort is what a process took for a number of records or requests.
type effort struct {
	count     int64
	cpu, wall float64
	megabytes float64
	output    []byte
}

// spend runs a command under GNU time, because a child of this process would report this one's peak as its own.
func (b *bench) spend(count int64, argv ...string) effort {
	usage := b.file("usage", "")
	command, e := exec.Command("time", append([]string{"-o", usage, "-f", "%U %S %e %M"}, argv...)...), effort{count: count}
	var stderr bytes.Buffer
	var err error
	command.Stderr = &stderr
	if e.output, err = command.Output(); err != nil {
		log.Panicf("%s: %v\n%s", strings.Join(argv, " "), err, &stderr)
	}
	var user, system float64
	must(fmt.Sscan(string(must(os.ReadFile(usage))), &user, &system, &e.wall, &e.megabytes))
	e.cpu, e.megabytes = user+system, e.megabytes/1000
	return e
}

// medianEfforts does each piece of work five times, in turn, and keeps its median in work for a second of processor time.
func medianEfforts(works ...func() effort) []effort {
	const rounds = 5
	all, result := make([][]effort, len(works)), make([]effort, len(works))
	for range rounds {
		for i, work := range works {
			all[i] = append(all[i], work())
		}
	}
	for i, efforts := range all {
		slices.SortFunc(efforts, func(a, b effort) int { return cmp.Compare(float64(a.count)/a.cpu, float64(b.count)/b.cpu) })
		result[i] = efforts[rounds/2]
	}
	return result
}

// loading is a load test as a piece of work.
func (b *bench) loading(text string) func() effort {
	return func() effort {
		e, _ := b.ourLoad(text)
		return e
	}
}

func (b *bench) ourLoad(text string, flags ...string) (effort, *measure.Result) {
	e := b.spend(0, append([]string{b.apigenie, "load", b.file("load.http", text), "--report", "json"}, flags...)...)
	result := &measure.Result{}
	check(json.Unmarshal(e.output, result))
	e.count = result.Scenarios[0].Flow(result.Scenarios[0].Counts)
	return e, result
}

// outdo prints how many times as much we do in a second of processor time, and holds that to a least figure.
func (b *bench) outdo(work string, ours effort, other string, theirs effort, least float64) {
	rate := func(e effort) string {
		return fmt.Sprintf("%9.0f /cpu-s %8.0f /s", float64(e.count)/e.cpu, float64(e.count)/e.wall)
	}
	if other == "" {
		fmt.Printf("%-34s %s\n", work, rate(ours))
		return
	}
	times, verdict := float64(ours.count)/ours.cpu/(float64(theirs.count)/theirs.cpu), "met"
	if times < least {
		b.missed, verdict = true, "MISSED"
	}
	fmt.Printf("%-34s %s   %-10s %s   %.2f times (at least %g: %s)\n", work, rate(ours), other, rate(theirs), times, least, verdict)
}

// payload is JSON of a size, once the 36 characters of an id stand in it.
func payload(id string, size int) string {
	return fmt.Sprintf(`{"id": "%s", "sku": "A-1", "note": "%s"}`, id, strings.Repeat("x", size-72))
}

// produce compares generators at full speed, with acks=all.
func (b *bench) produce() {
	for size, least := range map[int]float64{100: 2, 1000: 1} {
		topic, count := fmt.Sprintf("%sproduce%d", b.prefix, size), int64(300_000_000/size)
		remove := b.topics(topic)
		var lines bytes.Buffer
		for range count {
			lines.WriteString(payload(rand.Text()+"0123456789", size) + "\n")
		}
		region := fmt.Sprintf("# @load max for 2s\nKAFKA %s\ntopic: %s\n\n%s\n", b.broker, topic, payload("{{$uuid}}", size))
		b.ourLoad(region) // Java needs this to compile its hot paths
		work := fmt.Sprintf("produce %d bytes", size)
		kcat := []string{"kcat", "-P", "-b", b.broker, "-t", topic, "-X", "acks=all", "-l", b.file("lines", lines.String())}
		efforts := medianEfforts(b.loading(region), func() effort { return b.spend(count, kcat...) })
		ours := efforts[0]
		b.outdo(work, ours, "kcat", efforts[1], least)
		b.outdo(work, ours, "perf tool", b.spend(3*count, "scripts/kafka/kafka.sh", "java", "org.apache.kafka.tools.ProducerPerformance",
			"--topic", topic, "--num-records", fmt.Sprint(3*count), "--record-size", fmt.Sprint(size), "--throughput", "-1",
			"--producer-props", "bootstrap.servers="+b.broker, "acks=all", "batch.size=262144", "linger.ms=5"), 2)
		if size == 100 {
			read := b.loading(fmt.Sprintf("# @load max for 2s\n# @from earliest\nKAFKA %s\nsubscribe: %s\n", b.broker, topic))
			kcat := fmt.Sprintf("exec kcat -C -q -b %s -t %s -o beginning -c %d -X fetch.wait.max.ms=1 >/dev/null", b.broker, topic, count)
			efforts := medianEfforts(read, func() effort { return b.spend(count, "sh", "-c", kcat) })
			b.outdo("consume 100 bytes", efforts[0], "kcat", efforts[1], 2)
		}
		remove()
	}
}

// checked tells what pairing, assertions and a contract cost, and whether memory stays flat.
func (b *bench) checked() {
	in, out := b.prefix+"checked.in", b.prefix+"checked.out"
	defer b.topics(in, out)()
	region := func(directives, headers, assertions string) string {
		return fmt.Sprintf("# @load max for 2s\n%sKAFKA %s\ntopic: %s\n%s\n%s\n\n%s", directives, b.broker, in, headers, payload("{{$uuid}}", 100), assertions)
	}
	paired := func(assertions string) string {
		return region("# @property correlationId {{$uuid}}\n# @match header correlationId\n", "subscribe: "+out+"\n", assertions)
	}
	flat := func(work, text string) {
		short, _ := b.ourLoad(text)
		long, _ := b.ourLoad(text, "--duration", "20s")
		fmt.Printf("%-34s %.0f MB in 2 s, %.0f MB in 20 s%s%s\n", work, short.megabytes, long.megabytes, b.verdict(long.megabytes/short.megabytes, 1.2), b.verdict(long.megabytes, 200))
	}
	stop := b.respond(in, out)
	spec := b.file("load.yaml", fmt.Sprintf(exchangeSpec, in, out))
	for _, test := range [][]string{{"with @match", ""}, {"and an assertion", "?? body $[0].sku == A-1\n"}, {"and --spec", "?? body $[0].sku == A-1\n", "--spec", spec}} {
		ours, _ := b.ourLoad(paired(test[1]), test[2:]...)
		b.outdo(test[0], ours, "", effort{}, 0)
	}
	flat("memory with @match", paired(""))
	stop()
	flat("memory at full speed", region("", "", ""))
}

func (b *bench) httpLoad() {
	server := web()
	defer server.Close()
	ours, _ := b.ourLoad("# @load 32 users for 5s" + fmt.Sprintf(strings.TrimPrefix(httpRegion, "###"), server.URL, 7))
	k6 := b.spend(0, "k6", "run", "-q", "--address", "", b.file("load.js", fmt.Sprintf(k6Script, "vus: 32, duration: '5s'", server.URL)))
	k6.count = must(strconv.ParseInt(string(regexp.MustCompile(`http_reqs\.*: (\d+)`).FindSubmatch(k6.output)[1]), 10, 64))
	b.outdo("HTTP, two assertions", ours, "k6", k6, 2)
}

// breakpoint searches for the rate of a service that takes a known time for each record.
func (b *bench) breakpoint() {
	const capacity = 730
	in, out := b.prefix+"slow.in", b.prefix+"slow.out"
	defer b.topics(in, out)()
	var free time.Time
	defer b.respond(in, out, func() {
		if idle := time.Now().Add(-10 * time.Millisecond); free.Before(idle) { // which makes up for late wake-ups
			free = idle
		}
		free = free.Add(time.Second / capacity)
		time.Sleep(time.Until(free))
	})()
	_, result := b.ourLoad(fmt.Sprintf("# @load 200/s\n# @match key\n# @threshold reply p99 < 200\nKAFKA %s\ntopic: %s\nsubscribe: %s\nkey: {{$uuid}}\n\nx\n", b.broker, in, out),
		"--breakpoint", "--duration", "5s")
	off := max(result.Breakpoint.Rate/capacity-1, 1-result.Breakpoint.Rate/capacity)
	fmt.Printf("%-34s found %g/s in %d steps, %.1f%% off%s\n", fmt.Sprintf("a service of %d/s", capacity), result.Breakpoint.Rate, len(result.Breakpoint.Steps), 100*off, b.verdict(off, 0.1))
}
