package main

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"apigenie/assert"
	"apigenie/internal/brokertest"
	"apigenie/internal/expr"
	"apigenie/regions"
)

// projectFiles reads the files that match, by their paths from the project's root.
func projectFiles(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(projectRoot), pattern)
		if len(names) == 0 {
			t.Fatal("nothing matches", pattern)
		}
		for _, name := range names {
			files[name] = strings.ReplaceAll(read(t, filepath.Join(projectRoot, name)), "\r", "")
		}
	}
	return files
}

func manual(t *testing.T) map[string]string { return projectFiles(t, "README.md", "docs/*.md") }

func exampleFiles(t *testing.T) map[string]string { return projectFiles(t, "examples/*/*.*") }

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")

// blocks returns a page's code in one language.
func blocks(page, language string) (found []string) {
	for _, match := range fence.FindAllStringSubmatch(page, -1) {
		if match[1] == language {
			found = append(found, match[2])
		}
	}
	return found
}

// TestTheManualIsComplete looks for everything in the tables on the pages that explain, which the reference does not.
func TestTheManualIsComplete(t *testing.T) {
	pages := manual(t)
	var explained string
	for name, page := range pages {
		if name != "docs/reference.md" {
			explained += page
		}
	}
	var names []string
	for _, d := range regions.Directives {
		if d.Example != "" || d.Flag {
			names = append(names, "@"+d.Name)
		}
	}
	for _, method := range []string{"KAFKA", "MQTT", "WS", "SSE"} {
		table, _ := regions.HeadersOf(method)
		for _, h := range table {
			names = append(names, "`"+h.Name)
		}
	}
	for _, operator := range assert.Operators {
		names = append(names, "`"+operator.Names[0]+"`")
	}
	for _, function := range expr.Functions {
		if !strings.HasPrefix(function.Names[0], "$random.") { // the names of sample data explain themselves
			names = append(names, function.Names[0])
		}
	}
	for _, name := range names {
		if !strings.Contains(explained, name) {
			t.Errorf("the manual does not explain %s", name)
		}
	}
	commands, _, _ := strings.Cut(pages["docs/running.md"], "\n## ")
	for _, command := range commandNames(t) {
		if command != "help" && !regexp.MustCompile("`"+command+"[ `]").MatchString(commands) {
			t.Errorf("docs/running.md does not list %s", command)
		}
	}
}

func commandNames(t *testing.T) (names []string) {
	_, completions, _ := execute(t, "", "__complete", "")
	for line := range strings.Lines(completions) {
		if name, _, ok := strings.Cut(line, "\t"); ok {
			names = append(names, name)
		}
	}
	if !slices.Contains(names, "run") {
		t.Fatal("no commands in", completions)
	}
	return names
}

func TestTheManualsRequestFilesCompile(t *testing.T) {
	for name, page := range manual(t) {
		for _, block := range blocks(page, "http") {
			// The files that a snippet names are not there.
			_, stdout, stderr := execute(t, block, "check", "-")
			if !strings.Contains(stdout, " 0 warnings") || strings.Count(stdout, ": error ") != strings.Count(stdout, ": error file.unreadable") {
				t.Errorf("%s:\n%s\n%s%s", name, block, stdout, stderr)
			}
		}
	}
}

// With --help a command parses its flags, and does nothing more.
func TestTheManualsCommandsParse(t *testing.T) {
	commandLine := regexp.MustCompile("(?m)(?:^ *(?:- )?(?:\\./|go run \\./cmd/)?|`)apigenie ([a-z][^`#&\n]*)")
	word := regexp.MustCompile(`'[^']*'|\S+`)
	texts := projectFiles(t, "README.md", "docs/*.md", "examples/ci/*")
	var help string
	for _, command := range commandNames(t) {
		_, texts[command+" --help"], _ = execute(t, "", command, "--help")
		help += texts[command+" --help"]
	}
	for name, text := range texts {
		code := text
		if strings.HasSuffix(name, ".md") {
			code = strings.Join(append(blocks(text, "sh"), regexp.MustCompile("`apigenie [^`]+`").FindAllString(text, -1)...), "\n")
		}
		for _, match := range commandLine.FindAllStringSubmatch(code, -1) {
			args := word.FindAllString(match[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], "'")
			}
			if exitCode, _, stderr := execute(t, "", slices.Insert(args, 1, "--help")...); exitCode != 0 {
				t.Errorf("%s: apigenie %s\n%s", name, match[1], stderr)
			}
		}
		// Those two pages also name the flags of other programs.
		if name != "docs/coming-from.md" && name != "docs/development.md" {
			for _, match := range regexp.MustCompile("`(--[a-z-]+)").FindAllStringSubmatch(text, -1) {
				if !regexp.MustCompile(match[1] + `[ \[]`).MatchString(help) {
					t.Errorf("%s: no command has %s", name, match[1])
				}
			}
		}
	}
}

func TestTheManualsDataIsRead(t *testing.T) {
	pages, examples := manual(t), exampleFiles(t)
	for name, page := range pages {
		for _, block := range blocks(page, "json") {
			decoder := jsontext.NewDecoder(strings.NewReader(block))
			var err error
			for err == nil {
				err = decoder.SkipValue()
			}
			if !errors.Is(err, io.EOF) {
				t.Errorf("%s: %v\n%s", name, err, block)
			}
		}
	}
	goVersion := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, projectRoot+"/go.mod"))[1]
	for name, text := range projectFiles(t, "README.md", "docs/install.md", "Dockerfile", "examples/ci/*") {
		if !regexp.MustCompile(`(Go |golang:|go-version: ")` + regexp.QuoteMeta(goVersion) + `\b`).MatchString(text) {
			t.Errorf("%s does not ask for Go %s", name, goVersion)
		}
		if strings.HasSuffix(name, ".yml") {
			if err := yaml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}

	_, ca := brokertest.ServerTLS(t)
	t.Chdir(t.TempDir())
	writeFiles(t, ".", map[string]string{
		"apigenie.yaml":        blocks(pages["docs/running.md"], "yaml")[0],
		"http-client.env.json": blocks(pages["docs/files.md"], "json")[0],
		"recording.jsonl":      blocks(pages["docs/recording.md"], "json")[0],
		"api/orders.yaml":      examples["examples/shop/asyncapi.yaml"],
		"api/payments.yaml":    "asyncapi: 3.0.0\ninfo: {title: Payments, version: '1'}\n",
		"service.http":         examples["examples/shop/service.http"],
		"certs/ca.pem":         read(t, ca),
		"shop.http":            strings.ReplaceAll(examples["examples/shop/shop.http"], "kafka://localhost:9092", "{{broker}}"),
	})
	for _, args := range [][]string{{"run", "--embedded", "shop.http"}, {"replay", "recording.jsonl", "--http", "recorded.http"}} {
		if code, stdout, stderr := execute(t, "", args...); code != 0 {
			t.Errorf("%s: exit %d\n%s%s", args, code, stdout, stderr)
		}
	}
}

func TestTheManualsGoCompiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "snippet_test.go")
	writeFiles(t, "", map[string]string{file: `package snippet
import ("context"; "testing"; "apigenie/kafka/kafkatest")
func snippet(ctx context.Context, t *testing.T, startService func(*testing.T, string)) {
` + blocks(manual(t)["docs/broker.md"], "go")[0] + "_, _ = receipt, err\n}"})
	if out, err := exec.Command("go", "vet", file).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheManualsLinksLead(t *testing.T) {
	pages := manual(t)
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):]+)\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^a-z0-9_ -]`)
	for name, page := range pages {
		if name != "README.md" && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			_, err := os.Stat(filepath.Join(projectRoot, target))
			if err != nil || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(fence.ReplaceAllString(pages[target], ""), -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s leads nowhere", name, match[1])
			}
		}
	}
}
