package main

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"apigenie/assert"
	"apigenie/internal/brokertest"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// python has the packages of scripts/requirements.txt.
var python = os.Getenv("APIGENIE_TEST_PYTHON")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"apigenie": main})
}

// TestScripts runs the archives in testdata with the real command. In their files as in their scripts, $BROKER,
// $TLS, $SASL and $SASLTLS are listeners, $CLOSED is none, $HTTP is a web service, and $T starts a topic's name.
func TestScripts(t *testing.T) {
	dirs, err := filepath.Glob("testdata/*")
	if err != nil || len(dirs) == 0 {
		t.Fatal("no scripts", err)
	}
	for _, dir := range dirs {
		if filepath.ToSlash(dir) == dialectDir {
			continue
		}
		t.Run(filepath.Base(dir), func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Dir: dir, Setup: func(env *testscript.Env) error { return setUp(t, env) }, RequireExplicitExec: true,
				Condition: func(name string) (bool, error) {
					return map[string]bool{"real": brokertest.IsReal(), "old": brokertest.IsOld(), "python": python != "", "ws": nodeModules != ""}[name], nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"exits": exits, "repeat": repeat, "json": checkJSON, "xml": checkXML, "windows": saveAsWindows,
					"topic": createTopic, "produce": produce, "commit": endTransaction, "consume": consume, "await": await,
					"echoer": startEchoer, "allow": allow, "groups": listGroups, "topics": listTopics,
					"cluster": startCluster, "halt": haltCluster, "disturb": disturb, "grow": growTopic, "drop": dropTopic,
					"member": startMember, "committed": printCommits, "commitat": commitAt, "registry": startRegistry, "issuer": startIssuer,
					"web": startWeb, "mosquitto": startMosquitto, "sockets": startSockets,
				},
			})
		})
	}
}

func setUp(t *testing.T, env *testscript.Env) error {
	broker := brokertest.Start(t)
	p := &peer{broker: broker, address: broker.Plain}
	env.Values[peerKey{}], env.Values[testKey{}] = p, env.T()
	env.Defer(p.close)
	// A longer name comes before one that it starts with.
	variables := []string{
		"BROKER", broker.Plain, "TLS", broker.TLS, "SASLTLS", broker.SASLTLS, "SASL", broker.SASL, "MUTUAL", broker.Mutual,
		"CA", broker.CA, "KEYS", filepath.Dir(broker.CA),
		"CLOSED", brokertest.ClosedPort(t), "HTTP", p.serveHTTP(), "T", broker.Prefix,
	}
	for i := 0; i < len(variables); i += 2 {
		env.Setenv(variables[i], variables[i+1])
		variables[i] = "$" + variables[i]
	}
	env.Setenv("PYTHON", python)
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	// Otherwise the search for environments would go on up into the temporary folder.
	if err := os.MkdirAll(filepath.Join(env.WorkDir, "..", ".git"), 0o700); err != nil {
		return err
	}
	replacer := strings.NewReplacer(variables...)
	return filepath.WalkDir(env.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, []byte(replacer.Replace(string(text))), 0o600))
	})
}

// exits CODE ARGS... runs apigenie, which must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if failure, ok := errors.AsType[*exec.ExitError](ts.Exec("apigenie", args[1:]...)); ok {
		code = failure.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// repeat N ARGS... runs apigenie N times, each in a new process that must pass.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	times, err := strconv.Atoi(args[0])
	ts.Check(err)
	for range times {
		ts.Check(ts.Exec("apigenie", args[1:]...))
	}
}

// json FILE TEST... holds a JSON file to a ?? test of its body.
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	document, err := value.Parse([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	source := &diag.Source{Text: "body " + strings.Join(args[1:], " ")}
	test, findings := assert.Compile(source.Span(0, len(source.Text)), assert.OnHTTP)
	if len(findings) > 0 {
		ts.Fatalf("%v", findings)
	}
	bound, err := test.Bind(nil)
	ts.Check(err)
	if failure := bound.Check(&expr.Response{Body: document}); failure != nil {
		ts.Fatalf("%s: got %s %v", source.Text, failure.Actual, failure.Details)
	}
}

// xml FILE prints a well-formed file's elements, one on each line, with their paths, attributes and text.
func checkXML(ts *testscript.TestScript, _ bool, args []string) {
	decoder := xml.NewDecoder(strings.NewReader(ts.ReadFile(args[0])))
	var path []string
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return
		}
		ts.Check(err)
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, token.Name.Local)
			fmt.Fprint(ts.Stdout(), "\n", strings.Join(path, ">"))
			for _, attribute := range token.Attr {
				fmt.Fprintf(ts.Stdout(), " %s=%s", attribute.Name.Local, attribute.Value)
			}
		case xml.EndElement:
			path = path[:len(path)-1]
		case xml.CharData:
			fmt.Fprint(ts.Stdout(), strings.TrimSpace(string(token)))
		}
	}
}

// windows FILE... saves files again with a byte order mark, CRLF, trailing blanks and no final line break.
func saveAsWindows(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		text := "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(ts.ReadFile(name), "\n"), "\n", " \t\r\n")
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
	}
}
