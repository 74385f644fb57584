package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"apigenie/internal/brokertest"
)

func TestTheProxyPassesALoginAndStoresNone(t *testing.T) {
	broker, file := brokertest.Start(t), filepath.Join(t.TempDir(), "proxied.jsonl")
	proxy := startDaemon(t, "record", "kafkas://"+broker.SASLTLS, "--ca-cert", broker.CA, "--proxy", "0", "--where", "key == kept", "-o", file)
	pass(t, "KAFKA "+proxy.address+"\ntopic: "+broker.Prefix+".proxied\nusername: alice\npassword: alice-secret\n\nother\n===\n# @key kept\nhello")
	_ = proxy.Process.Kill() // what a client was told is stored is in the file already
	if text := read(t, file); strings.Contains(text, "alice") || strings.Contains(text, "other") || !strings.HasSuffix(text, `"side":"produced","key":"kept","value":"hello"}`+"\n") {
		t.Error(text)
	}
}

func TestTheProxyListensWithTLS(t *testing.T) {
	brokertest.RequireReal(t) // for its certificates
	broker := brokertest.Start(t)
	proxy := startDaemon(t, "record", broker.Plain, "--proxy", "0", "--count", "1", "-o", filepath.Join(t.TempDir(), "one.jsonl"),
		"--tls-cert", filepath.Join(filepath.Dir(broker.CA), "broker.pem"))
	region := "KAFKA kafkas://" + proxy.address + "\ntopic: " + broker.Prefix + ".secure\n\nhello"
	if code, stdout, _ := execute(t, region, "run", "-"); code != 1 {
		t.Fatalf("a client that does not trust the certificate gave exit %d\n%s", code, stdout)
	}
	if warning, _ := bufio.NewReader(proxy.output).ReadString('\n'); !strings.Contains(warning, "TLS handshake failed") {
		t.Error(warning)
	}
	pass(t, region, "--ca-cert", broker.CA)
	if summary, _ := io.ReadAll(proxy.output); proxy.Wait() != nil || !strings.Contains(string(summary), "secure: 1 produced") {
		t.Errorf("%s", summary)
	}
}

func TestTheLastRecordOfACountIsAcknowledged(t *testing.T) {
	broker := brokertest.Start(t)
	proxy := startDaemon(t, "record", broker.Plain, "--proxy", "0", "--count", "1", "-o", filepath.Join(t.TempDir(), "one.jsonl"))
	pass(t, "KAFKA "+proxy.address+"\ntopic: "+broker.Prefix+".counted\n\nhello")
	if summary, _ := io.ReadAll(proxy.output); proxy.Wait() != nil || !strings.Contains(string(summary), "counted: 1 produced") {
		t.Errorf("%s", summary)
	}
}

func TestJavaTrafficIsRecordedAndReplayed(t *testing.T) {
	source := os.Getenv("APIGENIE_TEST_CLUSTER")
	if brokertest.RequireReal(t); source == "" {
		t.Skip("it needs scripts/kafka/cluster.sh too")
	}
	target, dir := brokertest.Start(t), t.TempDir()
	topic, proxied, tapped := target.Prefix+".traffic", filepath.Join(dir, "proxied.jsonl"), filepath.Join(dir, "tapped.jsonl")
	if _, err := kadm.NewClient(franz(t, source)).CreateTopic(t.Context(), 3, 3, nil, topic); err != nil {
		t.Fatal(err)
	}
	java := func(args ...string) string {
		return string(tool(t, nil, kafkaScript, append([]string{"java", "../../scripts/kafka/Traffic.java"}, args...)...))
	}
	apigenie := func(args ...string) { tool(t, nil, "apigenie", args...) }

	proxy := startDaemon(t, "record", source, "--proxy", "0", "-o", proxied)
	java("play", proxy.address, topic)
	_ = proxy.Process.Signal(os.Interrupt)
	summary, _ := io.ReadAll(proxy.output)
	for _, want := range []string{"15 fetched", "15 produced", "classic: 1 commit, 1 rebalance, lag ", "consumer: 1 commit, ", "15 records of aborted transactions"} {
		if !strings.Contains(string(summary), want) {
			t.Errorf("no %q in\n%s", want, summary)
		}
	}
	apigenie("record", source, "--topic", topic, "--from", "earliest", "--until", "end", "-o", tapped)

	dump := []string{"dump", source, topic}
	for name, args := range map[string][]string{"tapped": {tapped}, "fetched": {proxied, "--side", "fetched"}, "produced": {proxied, "--side", "produced"}} {
		copied, again := topic+"."+name, filepath.Join(dir, name+".again")
		apigenie(append([]string{"replay", "--to", target.Plain, "--create-topics", "--rename", topic + "=" + copied}, args...)...)
		dump = append(dump, target.Plain, copied)
		// Java's consumer does not show the codecs, nor that nothing follows.
		apigenie("record", target.Plain, "--topic", copied, "--from", "earliest", "--until", "end", "-o", again)
		text, err := os.ReadFile(again)
		for part, want := range map[string]int{`"topic"`: 15, `"gzip","key"`: 3, `"snappy","key"`: 3, `"lz4","key"`: 3, `"zstd","key"`: 3} {
			if got := strings.Count(string(text), part); got != want {
				t.Errorf("%s: %d of %s: %v", name, got, part, err)
			}
		}
	}
	if lines := strings.Split(strings.TrimSpace(java(dump...)), "\n"); len(lines) != 4 || len(slices.Compact(slices.Clone(lines))) != 1 {
		t.Errorf("Java read\n%s", strings.Join(lines, "\n"))
	}
}
