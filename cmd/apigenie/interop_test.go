package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"apigenie/internal/brokertest"
	"apigenie/kafka"
)

func tool(t *testing.T, stdin []byte, name string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stdin, command.Stderr = bytes.NewReader(stdin), &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, &stderr)
	}
	return out
}

func pass(t *testing.T, file string, args ...string) string {
	t.Helper()
	code, stdout, stderr := execute(t, file, append([]string{"run", "-"}, args...)...)
	if code != 0 {
		t.Fatalf("exit %d\n%s%s", code, stdout, stderr)
	}
	return stdout
}

func TestKcatAgreesOnEveryByte(t *testing.T) {
	brokertest.RequireReal(t)
	broker := brokertest.Start(t)
	payload := make([]byte, 4*256)
	for i := range payload {
		payload[i] = byte(i)
	}
	path := filepath.Join(t.TempDir(), "payload.bin")
	if err := os.WriteFile(path, payload, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, codec := range kafka.Compressions {
		ours, theirs := broker.Prefix+".ours."+codec, broker.Prefix+".theirs."+codec
		pass(t, fmt.Sprintf("# @property a 1\n# @property a ü\n# @property b {{$null}}\nKAFKA %s\ntopic: %s\nkey: {{$hex ff00}}\n"+
			"timestamp: 1700000000123\ncompression: %s\n\n< %s\n===\n# @key {{$null}}\n{{$null}}\n===\n# @key\n", broker.Plain, ours, codec, path))
		got := tool(t, nil, "kcat", "-b", broker.Plain, "-C", "-t", ours, "-c", "3", "-q", "-f", "%T %K:%k %h %S:%s|")
		const headers = " a=1,a=ü,b=NULL "
		want := "1700000000123 2:\xff\x00" + headers + "1024:" + string(payload) + "|1700000000123 -1:" + headers + "-1:|1700000000123 0:" + headers + "0:|"
		if string(got) != want {
			t.Errorf("%s: kcat read %q", codec, got)
		}

		tool(t, nil, "kcat", "-b", broker.Plain, "-P", "-t", theirs, "-z", codec, "-k", "kü", "-H", "a=1", "-H", "a=2", "-H", "b", path)
		pass(t, fmt.Sprintf("# @from earliest\n# @expect 1\nKAFKA %s\ntopic: %s\n\n?? body == [\"0x%x\"]\n?? records $[0].key == kü\n"+
			`?? records $[0].headers == {"a": "2", "b": null}`, broker.Plain, theirs, payload))
	}
}

func TestKeysLandWhereJavaPutsThem(t *testing.T) {
	brokertest.RequireReal(t)
	broker, random := brokertest.Start(t), rand.New(rand.NewPCG(1, 2))
	topic := broker.Prefix + ".keys"
	keys := make([]string, 1000)
	file := fmt.Sprintf("KAFKA %s\ntopic: %s\n\n", broker.Plain, topic)
	for i := range keys {
		key := make([]byte, random.IntN(40))
		for j := range key {
			key[j] = byte(random.Uint32())
		}
		keys[i] = hex.EncodeToString(key)
		file += fmt.Sprintf("===\n# @key {{$hex %s}}\nx\n", keys[i])
	}
	java := strings.Fields(string(tool(t, []byte(strings.Join(keys, "\n")+"\n"),
		projectRoot+"/scripts/kafka/kafka.sh", "java", projectRoot+"/scripts/kafka/Partitions.java", broker.Plain, topic, "12")))

	var report struct {
		Regions []struct {
			Sent []struct{ Partition json.Number }
		}
	}
	if err := json.Unmarshal([]byte(pass(t, file, "--report", "json")), &report); err != nil {
		t.Fatal(err)
	}
	sent := report.Regions[0].Sent
	if len(sent) != len(keys) || len(java) != len(keys) {
		t.Fatalf("we sent %d and Java %d of %d", len(sent), len(java), len(keys))
	}
	for i, record := range sent {
		if string(record.Partition) != java[i] {
			t.Errorf("key %s went to %s, and Java's to %s", keys[i], record.Partition, java[i])
		}
	}
}
