package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"apigenie/internal/brokertest"
	"apigenie/internal/measure"
)

func loadResult(t *testing.T, file string, args ...string) *measure.Result {
	t.Helper()
	code, stdout, stderr := execute(t, file, append(args, "--report", "json")...)
	result, err := measure.Read([]byte(stdout))
	if code != 0 || err != nil {
		t.Fatalf("exit %d, %v\n%s", code, err, stderr)
	}
	return result
}

func TestLagAgreesWithKafkasOwnTool(t *testing.T) {
	brokertest.RequireReal(t)
	broker := brokertest.Start(t)
	result := loadResult(t, strings.NewReplacer("BROKER", broker.Plain, "NAME", broker.Prefix).Replace(
		"# @load 300/s for 2s\n# @consumer NAME\nKAFKA BROKER\ntopic: NAME\n\nx\n###\n# @load 100/s for 2s\nKAFKA BROKER\nsubscribe: NAME\ngroup: NAME\n"), "load", "-")
	described := tool(t, nil, projectRoot+"/scripts/kafka/kafka.sh", "java", "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
		"--bootstrap-server", broker.Plain, "--describe", "--group", broker.Prefix)
	want := fmt.Sprintf(`\s%d\s+%d\s+%d\s`, result.Scenarios[1].Received, result.Scenarios[0].Sent, *result.Lag[0].Final)
	if !regexp.MustCompile(want).Match(described) || result.Scenarios[0].Sent != 600 || *result.Lag[0].Final < 400 {
		t.Errorf("want %s in\n%s", want, described)
	}
}

func TestPrometheusScrapesAndAnswers(t *testing.T) {
	brokertest.RequireReal(t)
	dir, ours, theirs := t.TempDir(), brokertest.FreePort(t), brokertest.FreePort(t)
	config := fmt.Sprintf("scrape_configs: [{job_name: load, scrape_interval: 200ms, static_configs: [{targets: ['%s']}]}]", ours)
	if err := os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file=p.yaml", "--storage.tsdb.path=data", "--web.listen-address="+theirs)
	if server.Dir = dir; server.Start() != nil {
		t.Fatal("prometheus did not start")
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var targets struct{ Data struct{ ActiveTargets []any } }
		if response, err := http.Get("http://" + theirs + "/api/v1/targets"); err == nil {
			_ = json.NewDecoder(response.Body).Decode(&targets)
			_ = response.Body.Close()
		}
		if len(targets.Data.ActiveTargets) > 0 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("prometheus has no target")
		}
	}
	result := loadResult(t, "### a \"b\" \\\n# @load 50/s for 5s\n# @consumer g\nKAFKA localhost\ntopic: t\n\nx\n", "load", "-", "--embedded", "--metrics", ours,
		"--prometheus", "http://"+theirs, "--query", "apigenie_sent_total", "--query", "apigenie_consumer_lag",
		"--query", "histogram_quantile(0.99, apigenie_latency_seconds_bucket)", "--query", "sum(")
	if len(result.Queries) != 3 || !strings.Contains(fmt.Sprint(result.Findings), "parse error") {
		t.Fatalf("%+v\n%+v", result.Queries, result.Findings)
	}
	sent := result.Queries[0].Series[0]
	if last := sent.Points[len(sent.Points)-1][1]; last < 1 || last > 250 || !strings.Contains(sent.Name, `scenario=a "b" \`) {
		t.Errorf("%+v", sent)
	}
}

// TestTheJob holds the manifest to Kubernetes' schema, and runs its command once for each shard.
func TestTheJob(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no sh")
	}
	example, _ := filepath.Abs(projectRoot + "/examples/load")
	if python != "" {
		tool(t, nil, filepath.Join(filepath.Dir(python), "kubernetes-validate"), "--strict", example+"/job.yaml")
	}
	var command string
	path, _ := yaml.PathString("$.spec.template.spec.containers[0].args[0]")
	if err := path.Read(strings.NewReader(read(t, example+"/job.yaml")), &command); err != nil {
		t.Fatal(err)
	}
	// One machine has one such port, and one stand-in would answer the requests of all four.
	command, results := strings.Replace(command, "--metrics 0.0.0.0:9464", "--embedded", 1), t.TempDir()
	start, outcomes := time.Now().Add(3*time.Second).Truncate(time.Second), make(chan error)
	for index := range 4 {
		shard := exec.CommandContext(t.Context(), "sh", "-c", command)
		shard.Env = append(os.Environ(), "TEST="+example, "RESULTS="+results, "BROKER=localhost", "JOB_COMPLETION_INDEX="+strconv.Itoa(index), "START_AT="+start.Format(time.RFC3339))
		go func() { outcomes <- shard.Run() }()
	}
	for range 4 {
		if err := <-outcomes; err != nil {
			t.Error(err)
		}
	}
	files, _ := filepath.Glob(results + "/*.json")
	if whole := loadResult(t, "", append([]string{"report"}, files...)...); whole.Scenarios[0].Received != 1250 || whole.Started.Before(start) {
		t.Errorf("%d replies, from %s", whole.Scenarios[0].Received, whole.Started)
	}
}
