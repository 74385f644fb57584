package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// recording sets record beside kcat's JSON output, and replay beside one kcat piped into another.
func (b *bench) recording() {
	const count = 1_000_000
	in, piped, replayed := b.prefix+"recording.in", b.prefix+"recording.piped", b.prefix+"recording.replayed"
	defer b.topics(in, piped, replayed)()
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, `k%d|{"id":%d,"customer":"c-%06d","sku":"ABC-123","amount":12.5,"note":"lorem ipsum dolor sit amet"}`+"\n", i, i, i%9999)
	}
	execute([]string{"kcat", "-b", b.broker, "-P", "-t", in, "-K|", "-l", b.file("records.txt", text.String())})
	file, consume := filepath.Join(b.dir, "recording.jsonl"), fmt.Sprintf("kcat -b %s -C -t %s -e -q ", b.broker, in)
	report := func(work string, ours []string, other, script string) {
		efforts := medianEfforts(func() effort { return b.spend(count, ours...) }, func() effort { return b.spend(count, "sh", "-c", script) })
		b.outdo(work, efforts[0], other, efforts[1], 2)
		fmt.Printf("%-34s %9.0f MB%s\n", "", efforts[0].megabytes, b.verdict(efforts[0].megabytes, 100))
	}
	report("record", []string{b.apigenie, "record", b.broker, "--topic", in, "--from", "earliest", "--until", "end", "--force", "-o", file},
		"kcat -C -J", consume+"-J >"+filepath.Join(b.dir, "kcat.json"))
	report("replay", []string{b.apigenie, "replay", file, "--to", b.broker, "--rename", in + "=" + replayed},
		"kcat pipe", fmt.Sprintf("%s-K'|' | kcat -b %s -P -t %s -K'|'", consume, b.broker, piped))
}

// ready times a broker from the start of its process to the line that says that it serves. Apache Kafka's storage is
// formatted beforehand.
func (b *bench) ready() {
	ours := make([]time.Duration, 11)
	for i := range ours {
		ours[i] = untilLine("ready:", b.apigenie, "broker", "--port", "0", "--topic", "orders:3")
	}
	slices.Sort(ours)
	kafka := func(action string) []string {
		return []string{"env", "KAFKA_PORT=19392", "scripts/kafka/kafka.sh", action}
	}
	execute(kafka("start"))
	execute(kafka("stop"))
	state := strings.TrimSpace(string(must(exec.Command("env", "KAFKA_PORT=19392", "bash", "-c", `eval "$(scripts/kafka/kafka.sh env)"; dirname "$APIGENIE_TEST_KAFKA_CA"`).Output())))
	theirs := untilLine("Kafka Server started", "scripts/kafka/kafka.sh", "java", "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
		"kafka.Kafka", filepath.Join(state, "server.properties"))
	b.compare("broker, until it is ready", ours[len(ours)/2], "Apache Kafka", theirs, 0.01)
}

func untilLine(text string, argv ...string) time.Duration {
	began := time.Now()
	defer serve(text, argv...)()
	return time.Since(began)
}
