package main

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"apigenie/internal/brokertest"
)

type testKey struct{}

// nodeModules is where httpyac is installed, along with the ws module that it uses.
var nodeModules, _, _ = strings.Cut(os.Getenv("APIGENIE_TEST_HTTPYAC"), ".bin")

var socketServer, _ = filepath.Abs("testdata/sockets/server.js")

// startMosquitto fills in $MQTT, $MQTTS, $MQTTWS, $MQTTLOGIN, $MQTTMUTUAL and $PEM, and sets $PORT to the plain one.
func startMosquitto(ts *testscript.TestScript, _ bool, _ []string) {
	m := brokertest.StartMosquitto(ts.Value(testKey{}).(testing.TB))
	_, port, _ := net.SplitHostPort(m.Plain)
	ts.Setenv("PORT", port)
	ts.Setenv("PEM", m.Certificate)
	fillIn(ts, "$MQTTS", m.TLS, "$MQTTWS", m.WebSocket, "$MQTTLOGIN", m.Login, "$MQTTMUTUAL", m.Mutual, "$MQTT", m.Plain, "$PEM", m.Certificate)
}

// startSockets starts server.js, and fills in $NODE with its host and port.
func startSockets(ts *testscript.TestScript, _ bool, _ []string) {
	fillIn(ts, "$NODE", startServer(ts.Value(testKey{}).(testing.TB), "node", socketServer, filepath.Join(nodeModules, "ws")))
}

// startServer runs a program until the test ends, and returns the last word of its first line.
func startServer(tb testing.TB, program string, args ...string) string {
	server := exec.CommandContext(tb.Context(), program, args...)
	output, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = server.Wait() })
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		tb.Fatal(program, "did not start:", err)
	}
	return strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:])
}

// examplesWithServers cannot run with --embedded alone.
var examplesWithServers = []string{"examples/mqtt/thermostat.http", "examples/sockets/websocket.http", "examples/sockets/sse.http"}

func TestExamplesWithServers(t *testing.T) {
	service := startServer(t, build(t, projectRoot+"/examples/sockets/service"), "-listen", "127.0.0.1:0")
	t.Chdir(projectRoot)
	manual := read(t, "docs/mqtt.md") + read(t, "docs/websocket.md") + read(t, "docs/sse.md")
	for _, example := range examplesWithServers {
		t.Run(filepath.Base(example), func(t *testing.T) {
			address := "server=" + service
			if strings.Contains(example, "mqtt") {
				address = "broker=" + brokertest.StartMosquitto(t).Plain
			}
			if code, stdout, stderr := execute(t, "", "run", example, "--var", address); code != 0 || !strings.Contains(manual, "apigenie run "+example+"\n") {
				t.Errorf("exit %d, or no page runs it\n%s%s", code, stdout, stderr)
			}
		})
	}
}
