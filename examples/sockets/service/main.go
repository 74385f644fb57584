// Command service is the chat of asyncapi.yaml: it confirms what is said on a WebSocket, and announces it as an event.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// listeners holds a channel for each open stream of events.
var listeners sync.Map

func main() {
	address := flag.String("listen", "localhost:8090", "the host and port")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("/rooms/{room}", chat)
	http.HandleFunc("/events", events)
	fmt.Println("listening on", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

func chat(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	for said := map[string]any{}; wsjson.Read(r.Context(), conn, &said) == nil && said != nil; clear(said) {
		said["room"] = r.PathValue("room")
		data, _ := json.Marshal(said)
		for listener := range listeners.Range {
			select {
			case listener.(chan []byte) <- data:
			default: // it is too far behind
			}
		}
		_ = conn.Write(r.Context(), websocket.MessageText, data)
	}
}

func events(w http.ResponseWriter, r *http.Request) {
	news := make(chan []byte, 1000)
	listeners.Store(news, nil)
	defer listeners.Delete(news)
	w.Header().Set("Content-Type", "text/event-stream")
	for id := 1; http.NewResponseController(w).Flush() == nil; id++ {
		select {
		case data := <-news:
			fmt.Fprintf(w, "event: said\nid: %d\ndata: %s\n\n", id, data)
		case <-r.Context().Done():
			return
		}
	}
}
