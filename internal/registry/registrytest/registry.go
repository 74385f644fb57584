// Package registrytest runs a schema registry with Confluent's API inside the process. It keeps its schemas in
// memory, and does not check that a new version is compatible with the earlier ones.
package registrytest

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// Config is how a registry is served. The zero Config takes a free port on loopback, and asks for no credentials.
type Config struct {
	Address string
	// Authorization is the exact header that every request must carry.
	Authorization string
}

// Registry is a running registry.
type Registry struct {
	store    *srfake.Registry
	server   *http.Server
	url      string
	requests atomic.Int64
	stopped  chan struct{}
}

// Start returns once the registry takes connections.
func Start(config Config) (*Registry, error) {
	listener, err := net.Listen("tcp", cmp.Or(config.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot start the schema registry: %w", err)
	}
	r := &Registry{
		store: srfake.NewRegistry(srfake.WithAuth(config.Authorization)),
		url:   "http://" + listener.Addr().String(), stopped: make(chan struct{}),
	}
	r.server = &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: time.Minute}
	go func() {
		defer close(r.stopped)
		_ = r.server.Serve(listener) // it ends when Close is called
	}()
	return r, nil
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.requests.Add(1)
	switch path := request.URL.EscapedPath(); {
	case request.Method == http.MethodPost && strings.HasSuffix(path, "/versions") && !strings.Contains(path, "/compatibility/"):
		r.serveRegistration(w, request)
	case request.URL.Query().Get("format") == "serialized":
		r.serveSerialized(w, request)
	default:
		r.store.Handler().ServeHTTP(w, request)
	}
}

// URL is the registry's address.
func (r *Registry) URL() string { return r.url }

// Requests counts the requests so far.
func (r *Registry) Requests() int { return int(r.requests.Load()) }

// Close stops the registry and ends its connections.
func (r *Registry) Close() {
	_ = r.server.Close()
	<-r.stopped
}
