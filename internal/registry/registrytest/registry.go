// Package registrytest runs a schema registry with Confluent's API inside the process. It keeps its schemas in
// memory, or a file, and does not check that a new version is compatible with the earlier ones.
package registrytest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"apigenie/internal/wire"
)

// Config is how a registry is served. The zero Config takes a free port on loopback, and asks for no credentials.
type Config struct {
	Address string
	// Authorization is the exact header that every request must carry.
	Authorization string
	// Journal, if set, is the file that keeps the schemas for the next registry that is given it.
	Journal string
}

// Registry is a running registry.
type Registry struct {
	store    *srfake.Registry
	server   *http.Server
	journal  *journal
	url      string
	requests atomic.Int64
	stopped  chan struct{}
}

// Start returns once the registry takes connections.
func Start(config Config) (*Registry, error) {
	listener, err := wire.Listen(cmp.Or(config.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot start the schema registry: %w", err)
	}
	r := &Registry{
		store: srfake.NewRegistry(srfake.WithAuth(config.Authorization)),
		url:   "http://" + listener.Addr().String(), stopped: make(chan struct{}),
	}
	if config.Journal != "" {
		if err := r.openJournal(config.Journal, config.Authorization); err != nil {
			_ = listener.Close()
			return nil, fmt.Errorf("cannot read the stored schemas: %w", err)
		}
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
	if r.journal != nil && (isRegistration(request) || request.Method == http.MethodPut || request.Method == http.MethodDelete) {
		r.journal.keep(w, request, r.route)
	} else {
		r.route(w, request)
	}
}

func isRegistration(request *http.Request) bool {
	path := request.URL.EscapedPath()
	return request.Method == http.MethodPost && strings.HasSuffix(path, "/versions") && !strings.Contains(path, "/compatibility/")
}

func (r *Registry) route(w http.ResponseWriter, request *http.Request) {
	switch {
	case isRegistration(request):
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
	if <-r.stopped; r.journal != nil {
		_ = r.journal.file.Close()
	}
}
