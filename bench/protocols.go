package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"time"

	"github.com/coder/websocket"
)

// Each tool's file waits for one message and checks it. httpyac's ?? sees the last message, and ours all of them.
const (
	ourExchange   = "# @expect 1\n%s\n\n?? body $[0].sku == A-1\n"
	theirExchange = "%s\n%s\n\n?? body includes A-1\n"
	awaitEvent    = "{{@streaming\n  await new Promise(resolve => $requestClient.addEventListener('message', resolve));\n}}"
	item          = `{"sku": "A-1"}`
)

// protocols times one exchange on each of MQTT, WebSocket and SSE. It needs mosquitto and httpyac on the PATH.
func (b *bench) protocols() {
	server := httptest.NewServer(http.HandlerFunc(serveItem))
	defer server.Close()
	broker, stop := b.mosquitto()
	defer stop()
	for _, p := range []struct{ name, request, wait string }{
		{"MQTT", "MQTT mqtt://" + broker + "\npublish: in\nsubscribe: out\n\n" + item, "=== wait-for-server"},
		{"WebSocket", "WS ws://" + server.Listener.Addr().String() + "/\n\n" + item, "=== wait-for-server"},
		{"SSE", "SSE " + server.URL + "/\n", awaitEvent},
	} {
		ours, theirs := b.file("ours.http", fmt.Sprintf(ourExchange, p.request)), b.file("theirs.http", fmt.Sprintf(theirExchange, p.request, p.wait))
		times := medians(8, []string{b.apigenie, "run", ours}, b.httpyac(theirs))
		b.compare("1 exchange on "+p.name, times[0], "httpyac", times[1], 0.05)
	}
}

// serveItem echoes on a WebSocket, and otherwise sends one event.
func serveItem(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", item)
		check(http.NewResponseController(w).Flush())
		<-r.Context().Done()
		return
	}
	conn := must(websocket.Accept(w, r, nil))
	for kind, data, err := conn.Read(r.Context()); err == nil; kind, data, err = conn.Read(r.Context()) {
		check(conn.Write(r.Context(), kind, data))
	}
}

// mosquitto starts a broker, and a stand-in that answers on out what comes on in.
func (b *bench) mosquitto() (address string, stop func()) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address = free.Addr().String()
	check(free.Close())
	config := fmt.Sprintf("listener %d 127.0.0.1\nallow_anonymous true\n", free.Addr().(*net.TCPAddr).Port)
	var started []*exec.Cmd
	start := func(probe string, argv ...string) {
		command := exec.Command(argv[0], argv[1:]...)
		check(command.Start())
		started = append(started, command)
		file := b.file("probe.http", "MQTT "+address+"\ntopic: in\n"+probe)
		for tries := 0; exec.Command(b.apigenie, "run", file, "--timeout", "200").Run() != nil; time.Sleep(50 * time.Millisecond) {
			if tries++; tries == 50 {
				check(fmt.Errorf("%s did not start", argv[0]))
			}
		}
	}
	start("\nx", "mosquitto", "-c", b.file("mosquitto.conf", config))
	start("subscribe: out\n\nx\n\n?? body count == 1", b.apigenie, "mock", b.file("responder.http", "# @respond\nMQTT "+address+"\nsubscribe: in\ntopic: out\n\n{{record.value}}\n"))
	return address, func() {
		for _, command := range started {
			_, _ = command.Process.Kill(), command.Wait()
		}
	}
}
