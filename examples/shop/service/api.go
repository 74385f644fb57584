package main

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"
	"uuid"

	"github.com/twmb/franz-go/pkg/kgo"
)

// api is the shop's HTTP side. It has one customer, and lets anyone in.
type api struct {
	client *kgo.Client
	// accepted holds the keys of the orders that have been confirmed.
	accepted sync.Map
}

type object map[string]any

func (a *api) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /login", issue("session"))
	mux.HandleFunc("POST /session", issue("token"))
	mux.HandleFunc("POST /orders", a.place)
	mux.HandleFunc("GET /orders", a.list)
	mux.HandleFunc("GET /orders/{key}", a.find)
	return mux
}

func issue(field string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{field: rand.Text()}) }
}

func (a *api) place(w http.ResponseWriter, r *http.Request) {
	var ordered item
	if err := json.NewDecoder(r.Body).Decode(&ordered); err != nil || ordered.SKU == "" {
		reply(w, http.StatusBadRequest, object{"error": "an order is a JSON object with a sku"})
		return
	}
	ordered.OrderID = uuid.New().String()
	value, _ := json.Marshal(ordered) // strings always encode
	order := &kgo.Record{Topic: orders, Key: []byte("cust-1"), Value: value, Headers: []kgo.RecordHeader{{Key: "correlationId", Value: []byte(ordered.OrderID)}}}
	if err := a.client.ProduceSync(r.Context(), order).FirstErr(); err != nil {
		reply(w, http.StatusServiceUnavailable, object{"error": err.Error()})
		return
	}
	reply(w, http.StatusCreated, object{"id": ordered.OrderID})
}

func (a *api) list(w http.ResponseWriter, _ *http.Request) {
	all := []object{}
	for key := range a.accepted.Range {
		all = append(all, object{"key": key, "status": "accepted"})
	}
	reply(w, http.StatusOK, all)
}

func (a *api) find(w http.ResponseWriter, r *http.Request) {
	key := r.PathValue("key")
	if _, ok := a.accepted.Load(key); !ok {
		reply(w, http.StatusNotFound, object{"error": "no order has this key"})
		return
	}
	reply(w, http.StatusOK, object{"key": key, "status": "accepted"})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
