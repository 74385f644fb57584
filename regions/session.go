package regions

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"apigenie/internal/auth"
	"apigenie/internal/clientconfig"
	"apigenie/internal/event"
	"apigenie/internal/registry"
	"apigenie/internal/secret"
	"apigenie/internal/web"
	"apigenie/kafka"
)

// Options are a session's settings.
type Options struct {
	Sink    event.Sink
	Secrets *secret.Set
	TLS     *tls.Config
	// Timeout replaces the default for regions without a @timeout.
	Timeout        time.Duration
	ConnectTimeout time.Duration
	// Broker, if set, is the host:port that every KAFKA region goes to, without TLS or credentials.
	Broker string
	// Registry, if set, gives the URL of the registry that takes the place of every other.
	Registry func() (string, error)
	// Saved, if set, is told of each file that a >> line writes.
	Saved func(path string)
	// Bail skips every region after the first that does not pass.
	Bail bool
	// Live reports what a stand-in reads and sends as it happens, for one that runs until it is stopped.
	Live bool
}

// Session owns what outlives a region: connections, and the stand-ins that are listening. Files may run in it at the
// same time.
type Session struct {
	Options
	web          *web.Client
	identities   shared[auth.TLS, *tls.Config]
	issued       shared[auth.OAuth, *auth.OAuthTokens]
	clusters     shared[clusterAccess, *kafka.Cluster]
	registries   shared[registryAccess, *registry.Client]
	tokens       shared[clientconfig.Bearer, auth.TokenSource]
	failed       atomic.Bool
	lane         *lane
	coverage     *coverage
	applications []*Application
	// lost is closed when a stand-in can no longer read.
	lost chan struct{}
	lose func()

	// settling is held by the file that has paused the mocks.
	settling sync.Mutex

	mu       sync.Mutex
	standIns []*standIn
	// invalid holds a digest of each record that was sent in breach of the contract on purpose.
	// A load test sends them without end, so only the latest two sets of maxInvalid are kept.
	invalid, olderInvalid map[recordDigest]bool
}

// NewSession returns a session that has no connections yet.
func NewSession(options Options) *Session {
	options.ConnectTimeout = cmp.Or(options.ConnectTimeout, 10*time.Second)
	lost := make(chan struct{})
	return &Session{
		lane: newLane(options.Sink), coverage: newCoverage(), lost: lost, lose: sync.OnceFunc(func() { close(lost) }),
		Options: options, web: web.NewClient(options.TLS, options.ConnectTimeout, options.Secrets),
		invalid: map[recordDigest]bool{},
	}
}

// Close ends the session's connections.
func (s *Session) Close() {
	s.web.Close()
	for _, cluster := range s.clusters.made {
		cluster.Close()
	}
	for _, client := range s.registries.made {
		client.Close()
	}
}

// Run runs a file's regions in order, and tells the sink of each. When ctx ends, the rest are skipped.
func (s *Session) Run(ctx context.Context, plan *Plan) {
	f := s.newFileRun(plan)
	f.run(ctx)
	f.endStandIns(ctx)
}

// Serve starts a file of stand-ins. They answer until stop is called, which reports those that have something to say.
// OK is false if one could not start.
func (s *Session) Serve(ctx context.Context, plan *Plan) (stop func(), ok bool) {
	f := s.newFileRun(plan)
	f.quiet = true
	f.run(ctx)
	return func() { f.endStandIns(ctx) }, !f.cutShort && !slices.Contains(slices.Collect(maps.Values(f.statuses)), event.Errored)
}

// Lost is closed when a stand-in has stopped for good.
func (s *Session) Lost() <-chan struct{} { return s.lost }

func (s *Session) timeout(fallback time.Duration) time.Duration { return cmp.Or(s.Timeout, fallback) }

func (s *Session) addStandIn(added *standIn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.standIns = append(s.standIns, added)
}

func (s *Session) removeStandIn(ended *standIn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.standIns = slices.DeleteFunc(s.standIns, func(other *standIn) bool { return other == ended })
}

// standInTroubles tells of the stand-ins that have failed, which may be why a region got no answer.
func (s *Session) standInTroubles(asking *Region) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines []string
	for _, other := range s.standIns {
		if trouble := other.trouble.Load(); trouble != nil && other.region != asking {
			lines = append(lines, fmt.Sprintf("the stand-in at %s:%d has failed: %s", other.region.File, other.region.Line, trouble.Message))
		}
	}
	return lines
}
