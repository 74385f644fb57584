package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"apigenie/internal/brokertest"
)

// daemon is a command that has said that it is ready.
type daemon struct {
	*exec.Cmd
	address string
	output  io.Reader
}

func startDaemon(t *testing.T, args ...string) *daemon {
	t.Helper()
	d := &daemon{Cmd: exec.CommandContext(t.Context(), "apigenie", args...)}
	pipe, err := d.StdoutPipe()
	if d.Stderr = d.Stdout; err == nil {
		err = d.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Wait() })
	output := bufio.NewReader(pipe)
	line, _ := output.ReadString('\n')
	if _, err := fmt.Sscanf(strings.Replace(line, "kafkas:", "kafka:", 1), "ready: kafka://%s", &d.address); err != nil {
		t.Fatalf("%v: %s", args, line)
	}
	d.output = output
	return d
}

func franz(t *testing.T, servers string, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(servers, ",")...), kgo.DisableClientMetrics(), kgo.MetadataMinAge(10*time.Millisecond))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestAcknowledgedRecordsSurviveAKill(t *testing.T) {
	dir := t.TempDir()
	for round := range int64(3) {
		broker := startDaemon(t, "broker", "--port", "0", "--data-dir", dir)
		client := franz(t, broker.address, kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0))
		for i := range int64(20) {
			record := &kgo.Record{Topic: "first-use", Value: fmt.Append(nil, round*20+i)}
			if err := client.ProduceSync(t.Context(), record).FirstErr(); err != nil || record.Offset != round*20+i {
				t.Fatal(round, record.Offset, err)
			}
		}
		admin := kadm.NewClient(client)
		if commits, _ := admin.FetchOffsets(t.Context(), "g"); commits["first-use"][0].At != round {
			t.Fatal(round, commits)
		}
		if err := admin.CommitAllOffsets(t.Context(), "g", kadm.Offsets{"first-use": {0: {Topic: "first-use", At: round + 1}}}); err != nil {
			t.Fatal(err)
		}
		_, _ = broker.Process.Kill(), broker.Wait()
	}
	broker := startDaemon(t, "broker", "--port", "0", "--data-dir", dir)
	pass(t, "# @from earliest\n# @expect 60\nKAFKA "+broker.address+"\nsubscribe: first-use\n\n?? body $[19] == 19\n?? body $[59] == 59")
}

func TestSchemasOfVersion1KeepTheirIDs(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../kafka/kafkatest/testdata/version1")); err != nil {
		t.Fatal(err)
	}
	tool(t, []byte("GET {{$processEnv SCHEMA_REGISTRY_URL}}/subjects/orders-value/versions/1\n\n?? body id == 1\n?? body schema contains string"),
		"apigenie", "broker", "--data-dir", dir, "--", "apigenie", "run", "-")
}

const kafkaScript = "../../scripts/kafka/kafka.sh"

func TestOtherClientsWorkAgainstTheBroker(t *testing.T) {
	brokertest.RequireReal(t)
	for _, mechanism := range []string{"", "PLAIN", "SCRAM-SHA-512"} {
		t.Run("login="+mechanism, func(t *testing.T) {
			t.Parallel()
			args, properties, librdkafka := []string{"broker", "--port", "0", "--brokers", "2"}, "enable.metrics.push=false\n", ""
			if mechanism != "" {
				args = append(args, "--user", "ann:secret")
				librdkafka = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=" + mechanism + "\n"
				properties += librdkafka + `sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="ann" password="secret";`
				librdkafka += "sasl.username=ann\nsasl.password=secret\n"
			}
			servers, dir := startDaemon(t, args...).address, t.TempDir()
			save := func(name, text string) string {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
				return filepath.Join(dir, name)
			}
			text := strings.Repeat("hello", 100) + "\n"
			expect := func(client string, got []byte) {
				if string(got) != text {
					t.Errorf("%s read %q", client, got)
				}
			}
			config := save("kcat.conf", librdkafka)
			tool(t, []byte(text), "kcat", "-F", config, "-b", servers, "-P", "-t", "kcat", "-z", "gzip")
			expect("kcat", tool(t, nil, "kcat", "-F", config, "-b", servers, "-G", "g", "-o", "beginning", "-c", "1", "-q", "kcat"))
			if _, recorded, _ := execute(t, "", "record", servers, "--config", config, "--topic", "kcat", "--from", "earliest", "--count", "1", "-o", "-"); !strings.Contains(recorded, `"gzip"`) {
				t.Errorf("kcat did not compress: %s", recorded)
			}
			if python != "" {
				expect("confluent-kafka", tool(t, []byte(text), python, "testdata/broker/client.py", servers, mechanism))
			}
			if kafkajs := os.Getenv("APIGENIE_TEST_KAFKAJS"); kafkajs != "" {
				expect("kafkajs", tool(t, []byte(text), "node", "testdata/broker/client.js", kafkajs, servers, mechanism))
			}
			if mechanism != "PLAIN" { // Java takes seconds to start
				common := []string{"--bootstrap-server", servers, "--topic", "java", "--command-config", save("java.properties", properties)}
				tool(t, []byte(text), kafkaScript, append([]string{"java", "org.apache.kafka.tools.ConsoleProducer"}, common...)...)
				expect("the console consumer", tool(t, nil, kafkaScript, append([]string{
					"java", "org.apache.kafka.tools.consumer.ConsoleConsumer", "--group", "console", "--from-beginning", "--max-messages", "1",
				}, common...)...))
			}
		})
	}
}
