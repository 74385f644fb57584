package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"apigenie/internal/secret"
)

// The kinds of secret that main.http uses, those that come from the process, and those of single commands.
var (
	fileSecrets = strings.Fields(`private dotenv header basic url query proxy cookie form field takenbearer jar client httpbearer jetbrains
		jetbrainsbearer aws awsbearer socket property sasl registry scram registryurl jaas userinfo rdkafka registrybearer kafkaclient
		kafkabearer fixedbearer keystore truststore mqtt mqtturl`)
	processSecrets = []string{"envkey", "flag", "envsasl", "envcert", "envmqtt"}
	allSecrets     = slices.Concat(fileSecrets, processSecrets, []string{"server", "prometheus", "name"})
)

// audit is a project with planted secrets, whose commands' output is searched for them.
type audit struct {
	*testing.T
	*secretWorld
	dir         string
	environment map[string]string
	files       map[string]string
}

// plant writes the project, with each line that holds a secret passed through change.
func (a *audit) plant(change func(line string) string) {
	archive, err := txtar.ParseFile("testdata/runs/planted.files")
	if err != nil {
		a.Fatal(err)
	}
	a.files = map[string]string{}
	for _, file := range archive.Files {
		a.files[file.Name] = string(file.Data)
	}
	logins, _, _ := strings.Cut(a.files["main.http"], "### mirror")
	refs := strings.ReplaceAll(strings.Join(regexp.MustCompile(`(?m)^### \w+$`).FindAllString(logins, -1), "\n"), "###", "# @ref")
	a.files["wrong.http"] = a.files["main.http"] + a.files["wrong.http"]
	for name, text := range a.files {
		text = strings.NewReplacer("«REFS»", refs, "«KINDS»", strings.Join(fileSecrets, "/")).Replace(text)
		a.files[name] = regexp.MustCompile(`.*hush.*`).ReplaceAllStringFunc(string(a.fill([]byte(text))), change)
		a.write(name, []byte(a.files[name]))
	}
	for name, store := range a.stores {
		a.write(name, store)
	}
}

func (a *audit) write(name string, data []byte) {
	if err := os.WriteFile(filepath.Join(a.dir, name), data, 0o600); err != nil {
		a.Fatal(err)
	}
}

func (a *audit) search(where, text string) {
	a.Helper()
	var shown []string
	example := ""
	for _, kind := range allSecrets {
		for _, trace := range traces(kind) {
			if at := strings.Index(text, trace); at >= 0 {
				shown, example = append(shown, kind), text[max(at-100, 0):min(at+60, len(text))]
				break
			}
		}
	}
	if shown != nil {
		a.Errorf("%s shows the secrets %s, as in %q", where, shown, example)
	}
}

// execute runs a command line, in which ./ is the project and _ a space within an argument.
func (a *audit) execute(ctx context.Context, out io.Writer, line string) int {
	args := strings.Fields(line)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(string(a.fill([]byte(strings.ReplaceAll(arg, "_", " ")))), "./", a.dir+"/")
	}
	getenv := func(name string) (string, bool) { text, ok := a.environment[name]; return text, ok }
	return (&process{stdout: out, stderr: out, getenv: getenv, secrets: &secret.Set{}}).execute(ctx, args)
}

// run searches what a command prints, and the files that it writes as ./out.*, of which none may be empty.
func (a *audit) run(want int, line string) {
	a.Helper()
	var out bytes.Buffer
	if code := a.execute(a.Context(), &out, line); code != want || out.Len() == 0 {
		a.Errorf("%s: exit %d, want %d\n%.6000s", line, code, want, &out)
	}
	a.search(line, out.String())
	for _, name := range regexp.MustCompile(`out\.\w+`).FindAllString(line, -1) {
		text := read(a.T, filepath.Join(a.dir, name))
		if a.search(line+": "+name, text); text == "" {
			a.Errorf("%s: %s is empty", line, name)
		}
	}
}

const everyReport = " --report json=./out.json --report junit=./out.xml --report html=./out.html"

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	a := &audit{T: t, secretWorld: newSecretWorld(t), dir: t.TempDir(), environment: map[string]string{"GITHUB_ACTIONS": "true"}}
	asWritten := func(line string) string { return line }
	a.plant(asWritten)
	a.proveTheSearch("run ./main.http --env dev", fileSecrets)
	a.runFiles(0)
	for _, detail := range []string{"-q", "", "-v"} {
		a.run(1, "run ./wrong.http --env dev "+detail+everyReport)
	}
	a.run(1, "load ./wrong.http --env dev"+everyReport)
	a.run(1, "report ./out.json --report html=./out.html --report junit=./out.xml")
	a.run(0, "load ./main.http --env dev"+everyReport)
	const queried = "report ./out.json --prometheus http://ann:‹prometheus›@«WEB»/prometheus --query up --report html=./out.html --report json=./out.queried"
	a.run(0, queried)
	a.run(0, "check ./wrong.http --env dev --json")
	a.run(0, "check --spec ./api.yaml --json")
	a.run(0, "generate --spec ./api.yaml --invalid")
	a.mock()
	a.recordAndReplay(0)
	a.edit(true)

	// Every server now turns its secret down, and quotes the request.
	a.refusing.Store(true)
	a.plant(asWritten)
	a.runFiles(1)
	a.run(1, "load ./main.http --env dev"+everyReport)
	a.run(1, queried)
	a.run(1, "mock ./standin.http --env dev")
	a.recordAndReplay(1)
	a.edit(false)

	// Every line that holds a secret is now quoted for a mistake.
	for _, mistake := range []func(string) string{
		func(line string) string { return line + " {{" }, func(line string) string { return "{{nope}} " + line },
		func(line string) string {
			return regexp.MustCompile(`: | ?= |^([\w.]+)=`).ReplaceAllString(line, "$1 ")
		},
	} {
		a.plant(mistake)
		for _, line := range []string{"check ./wrong.http", "check ./wrong.http --env dev --json", "run ./wrong.http" + everyReport, "mock ./standin.http"} {
			a.run(2, line)
		}
		a.edit(false)
	}
	a.plant(asWritten)
	a.write("api.yaml", []byte(strings.Replace(a.files["api.yaml"], "{protocol", "[protocol", 1)))
	a.run(2, "generate --spec ./api.yaml")
}

// proveTheSearch has a run that passes show its secrets, so that each is known to reach the output, and to be found there.
func (a *audit) proveTheSearch(line string, kinds []string) {
	var out bytes.Buffer
	if code := a.execute(a.Context(), &out, line+" -v --show-secrets"); code != 0 {
		a.Fatalf("%s: exit %d\n%.20000s", line, code, &out)
	}
	for _, kind := range kinds {
		if i := slices.IndexFunc(traces(kind), func(trace string) bool { return !strings.Contains(out.String(), trace) }); i >= 0 {
			a.Errorf("the secret %s is never in play as %s", kind, traces(kind)[i])
		}
		for _, spelling := range spellings(planted(kind)) {
			if !slices.ContainsFunc(traces(kind), func(trace string) bool { return strings.Contains(spelling, trace) }) {
				a.Errorf("%s would not be found", spelling)
			}
		}
	}
}

func (a *audit) runFiles(want int) {
	fromProcess := *a
	fromProcess.environment = map[string]string{
		"SIGNING_KEY": planted("envkey"), "APIGENIE_CLIENT_CERT_PASSWORD": planted("envcert"), "APIGENIE_KAFKA_USERNAME": "envsasl",
		"APIGENIE_KAFKA_PASSWORD": planted("envsasl"), "APIGENIE_MQTT_USERNAME": "ann", "APIGENIE_MQTT_PASSWORD": planted("envmqtt"),
	}
	line := "run ./process.http --secret given=«flag» --client-cert ./flag.p12 --insecure --secret word=" + stem("name") + " "
	if want == 0 {
		fromProcess.proveTheSearch(line, processSecrets)
	}
	for _, detail := range []string{"-q", "", "-v"} {
		// A mirror could give away only what the servers have issued.
		a.run(want, "run ./main.http --env dev "+map[int]string{1: "--name mirror "}[want]+detail+everyReport)
		fromProcess.run(want, line+detail+everyReport)
	}
}

// mock has a stand-in read and answer a record that holds its secrets.
func (a *audit) mock() {
	a.write("ask.http", a.fill(append([]byte("KAFKA «SASL»\nconfig: ./rdkafka.properties\ntopic: asked\n\n"), mirror("sasl", "private", "dotenv")...)))
	ctx, stop := context.WithCancel(a.Context())
	defer stop()
	output, input := io.Pipe()
	go func() {
		a.execute(ctx, input, "mock ./standin.http --env dev -v")
		_ = input.Close()
	}()
	shown := ""
	for lines := bufio.NewScanner(output); lines.Scan(); shown += lines.Text() + "\n" {
		if strings.HasPrefix(lines.Text(), "ready") && a.execute(ctx, io.Discard, "run ./ask.http") != 0 || strings.Contains(lines.Text(), "→") {
			stop()
		}
	}
	if a.search("mock", shown); !strings.Contains(shown, `"mine":"[redacted]"`) {
		a.Errorf("the mock did not answer:\n%s", shown)
	}
}

func (a *audit) recordAndReplay(want int) {
	for login, kinds := range map[string][]string{"-H username:_sasl -H password:_«sasl»": {"sasl"}, "--config ./java.properties": {"jaas", "userinfo"}} {
		// A recording keeps its records exactly, so only its heading can be searched if they hold secrets.
		recorded := map[int]string{0: "./out.jsonl", 1: "./none.jsonl"}[want]
		a.run(want, "record «SASL» --topic plain --from earliest --until end --force -o "+recorded+" "+login)
		a.run(want, "replay "+a.dir+"/out.jsonl --to «SASL» --report json=./out.json "+login)
		a.run(0, "replay ./out.jsonl --http ./out.http --force "+login)
		value, _ := json.Marshal(string(mirror(kinds...)))
		const record = `{"topic":%q,"partition":0,"side":%q,"key":%q,"value":%s}` + "\n"
		a.write("seen.jsonl", fmt.Appendf(nil, `{"format":"apigenie-recording","version":1}`+"\n"+record+record,
			"mirrors", "fetched", "k", value, "plain", "produced", planted(kinds[0]), value))
		a.run(1, "replay ./seen.jsonl --to «SASL» --compare --timeout 20 --report json=./out.json "+login)
		a.run(1, "replay ./seen.jsonl --spec ./api.yaml --report json=./out.json "+login)
	}
}

// edit asks the language server for all that it has to show of the project.
func (a *audit) edit(passes bool) {
	var files []string
	for name, text := range a.files {
		files = append(files, name, text)
	}
	for name, store := range a.stores {
		files = append(files, name, string(store))
	}
	c := startEditor(a.T, object{"showsResults": true}, files...)
	c.choose(object{"environment": "dev"})
	ask := func(method string, params any) string {
		var answer json.RawMessage
		c.call(method, params, &answer)
		a.search(method, string(answer))
		return string(answer)
	}
	if text := a.files["wrong.http"]; passes {
		c.run("main.http", a.files["main.http"], " 0 failed", "!error")
		c.open("wrong.http", text)
		c.expect(ask("workspace/executeCommand", lspCommand{Command: "apigenie.run", Arguments: []any{object{"uri": c.uri("wrong.http")}}}), "assert.failed")
		for _, reference := range []string{"mine}}", "DB_PASS}}", "login.ticket}}", "oauth2_clientSecret", "mirror.Plain[0]", "Plain[1]", "$auth"} {
			place := c.open("wrong.http", at(text, reference))
			ask("textDocument/hover", place)
			ask("textDocument/completion", place)
		}
	} else {
		line := c.open("wrong.http", at(text, "### mirror"))["position"].(lspPosition).Line + 1
		var answer json.RawMessage
		refusal := c.conn.Call(a.Context(), "workspace/executeCommand", lspCommand{Command: "apigenie.run", Arguments: []any{object{"uri": c.uri("wrong.http"), "line": line}}}, &answer)
		a.search("a run in the editor", fmt.Sprint(string(answer), refusal))
	}
	document := c.open("wrong.http", a.files["wrong.http"])
	for _, method := range []string{"textDocument/documentSymbol", "textDocument/codeLens", "apigenie/regions", "apigenie/environments"} {
		ask(method, document)
	}
	c.mu.Lock()
	heard := slices.Clone(c.heard)
	c.mu.Unlock()
	for _, message := range heard {
		text, _ := json.Marshal(message.Params)
		a.search(message.Method, string(text))
	}
	var diagnostics json.RawMessage
	c.await("textDocument/publishDiagnostics", &diagnostics, func() bool { return bytes.Contains(diagnostics, []byte("wrong.http")) })
	a.search("diagnostics", string(diagnostics))
}
