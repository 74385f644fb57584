package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"apigenie/internal/brokertest"
	"apigenie/internal/secret"
)

const projectRoot = "../.."

// execute runs the command in this process.
func execute(t *testing.T, stdin string, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	noEnvironment := func(string) (string, bool) { return "", false }
	p := &process{stdin: strings.NewReader(stdin), stdout: &out, stderr: &errs, getenv: noEnvironment, secrets: &secret.Set{}}
	return p.execute(t.Context(), args), out.String(), errs.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func build(t *testing.T, pkg string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "program.exe")
	if out, err := exec.Command("go", "build", "-o", binary, pkg).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// TestDocumentedCommands runs each --embedded command of the README and the manual, and every example is in one.
func TestDocumentedCommands(t *testing.T) {
	pages, examples := manual(t), exampleFiles(t)
	t.Chdir(t.TempDir()) // some write reports
	writeFiles(t, ".", examples)
	command := regexp.MustCompile(`(?m)^(?:go run \./cmd/apigenie|apigenie) ((?:run|load) --embedded .*examples/.*)$`)
	var run string
	for name, text := range pages {
		for _, match := range command.FindAllStringSubmatch(text, -1) {
			if code, stdout, stderr := execute(t, "", strings.Fields(match[1])...); code != 0 || !strings.Contains(stdout, ", 0 failed") {
				t.Errorf("%s: %s: exit %d\n%s%s", name, match[1], code, stdout, stderr)
			}
			run += match[1] + " "
		}
	}
	for example := range examples {
		if strings.HasSuffix(example, ".http") && !strings.Contains(run, example+" ") && !slices.Contains(examplesWithServers, example) {
			t.Errorf("no documented command runs %s", example)
		}
	}
	if !strings.Contains(pages["README.md"], examples["examples/shop/shop.http"]) {
		t.Error("the README does not show examples/shop/shop.http as it is")
	}
}

// TestShopService runs the shop example against its service, right and then broken in five ways.
func TestShopService(t *testing.T) {
	broker, service := brokertest.Start(t), build(t, projectRoot+"/examples/shop/service")
	file := strings.ReplaceAll(read(t, projectRoot+"/examples/shop/shop.http"), "localhost:9092", broker.Plain)
	for _, test := range []struct{ fault, file, code string }{
		{"", file, ""},
		{"payload", file, "message.payload.invalid"},
		{"header", file, "message.headers.invalid"},
		{"key", file, "message.key.invalid"},
		{"partition", file, "message.partition.invalid"},
		{"silence", strings.Replace(file, "10000", "1000", 1), "expect.timeout"},
		{"silence", strings.Replace(file, "# @expect 1\n# @timeout 10000", "# @timeout 1000", 1), "reply.missing"},
	} {
		t.Run(test.fault, func(t *testing.T) {
			running := exec.CommandContext(t.Context(), service, "-broker", broker.Plain, "-listen", "127.0.0.1:0", "-break", test.fault)
			output, _ := running.StdoutPipe()
			if err := running.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = running.Wait() })
			if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
				t.Fatal("the service did not start:", err)
			}
			code, stdout, stderr := execute(t, test.file, "run", "-", "--spec", projectRoot+"/examples/shop/asyncapi.yaml", "--report", "json")
			var report struct {
				Regions []struct{ Findings []struct{ Code string } }
			}
			if err := json.Unmarshal([]byte(stdout), &report); err != nil {
				t.Fatal(err, stderr)
			}
			var codes []string
			for _, region := range report.Regions {
				for _, finding := range region.Findings {
					codes = append(codes, finding.Code)
				}
			}
			if want := strings.Fields(test.code); code != len(want) || !slices.Equal(codes, want) || len(report.Regions) != 2 {
				t.Errorf("exit %d with %v, want %v\n%s", code, codes, want, stderr)
			}
		})
	}
}
