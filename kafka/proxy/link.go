package proxy

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/diag"
	"apigenie/kafka/frame"
)

// watched lists the requests that are decoded. All others pass as bytes.
var watched = []kmsg.Key{
	kmsg.ApiVersions, kmsg.Metadata, kmsg.FindCoordinator, kmsg.DescribeCluster, kmsg.Produce, kmsg.Fetch, kmsg.EndTxn,
	kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.SyncGroup, kmsg.ConsumerGroupHeartbeat,
}

// lastAnswers is how long a broker may take over what a client sent just before it left.
const lastAnswers = 5 * time.Second

// link is one client's connection, and the one made for it.
type link struct {
	proxy          *Proxy
	client, broker net.Conn
	// positions is where each partition is being fetched from. In a fetch session, a request names only those that moved.
	positions map[partition]int64

	mu      sync.Mutex
	pending map[int32]asked
	left    bool
}

type asked struct {
	header  frame.Header
	request kmsg.Request
}

func newLink(p *Proxy, client, broker net.Conn) *link {
	return &link{proxy: p, client: client, broker: broker, positions: map[partition]int64{}, pending: map[int32]asked{}}
}

func (l *link) run() {
	hangUp := func() { _, _ = l.client.Close(), l.broker.Close() }
	defer context.AfterFunc(l.proxy.life, hangUp)()
	var requests sync.WaitGroup
	requests.Go(func() {
		l.report(l.passRequests(), "a client")
		l.mu.Lock()
		l.left = true
		l.mu.Unlock()
		if _ = l.broker.SetDeadline(time.Now().Add(lastAnswers)); l.isOver() {
			hangUp()
		}
	})
	l.report(l.passResponses(), "the broker at "+l.broker.RemoteAddr().String())
	hangUp()
	requests.Wait()
}

// isOver reports whether the client has left, with nothing on its way that a broker may yet store.
func (l *link) isOver() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.pending {
		if a.header.Key == kmsg.Produce || a.header.Key == kmsg.EndTxn {
			return false
		}
	}
	return l.left
}

// report tells why a link ended, unless a side only hung up.
func (l *link) report(err error, who string) {
	if errors.Is(err, frame.ErrNotKafka) {
		l.proxy.warn(diag.Errorf("proxy.protocol", "cannot understand %s: %v", who, err).
			WithHint("a client speaks to the proxy without TLS unless --tls-cert is given, and kafkas:// is for a cluster with TLS"))
	} else if finding, ok := errors.AsType[*diag.Finding](err); ok {
		l.proxy.warn(finding)
	}
}

func (l *link) passRequests() error {
	for {
		whole, err := frame.Read(l.client)
		if err != nil {
			return err
		}
		header, err := frame.ParseHeader(whole)
		if err != nil {
			return err
		}
		var request kmsg.Request
		switch {
		case header.Key == kmsg.SASLHandshake && header.Version == 0:
			return diag.Unsupported("a login by version 0 of SaslHandshake, from before Kafka 1.0,")
		case header.Key == kmsg.ShareFetch:
			return diag.Unsupported("recording a share group")
		case slices.Contains(watched, header.Key):
			if request, err = header.Request(whole); err != nil && header.Key != kmsg.ApiVersions { // which a broker answers in any version
				return frame.ErrNotKafka
			}
		}
		produce, _ := request.(*kmsg.ProduceRequest)
		unanswered := produce != nil && produce.Acks == 0
		if request != nil && !unanswered {
			l.mu.Lock()
			l.pending[header.ID] = asked{header, request}
			l.mu.Unlock()
		}
		if _, err := l.broker.Write(whole); err != nil {
			return err
		} else if unanswered {
			l.endIf(l.proxy.traffic.note(request, nil, nil))
		}
	}
}

func (l *link) passResponses() error {
	for !l.isOver() {
		whole, err := frame.Read(l.broker)
		if err != nil {
			return err
		}
		l.mu.Lock()
		a, isWatched := l.pending[frame.ResponseID(whole)]
		l.mu.Unlock()
		var last error
		if isWatched {
			response, err := a.header.Response(whole)
			if err != nil {
				return frame.ErrNotKafka
			}
			last = l.proxy.traffic.note(a.request, response, l.positions)
			if changed, err := l.rewrite(response); err != nil {
				return err
			} else if changed {
				whole = a.header.Answer(response)
			}
			l.mu.Lock()
			delete(l.pending, a.header.ID)
			l.mu.Unlock()
		}
		if _, err := l.client.Write(whole); err != nil {
			_ = l.client.Close() // which passRequests notices
		}
		l.endIf(last) // only now, so that the client hears of the last record that it stored
	}
	return nil
}

func (l *link) endIf(err error) {
	if err != nil {
		l.proxy.end(err)
	}
}

// rewrite changes the addresses in an answer, and holds the client to the versions that can be decoded here.
func (l *link) rewrite(response kmsg.Response) (changed bool, err error) {
	standIn := func(host *string, port *int32) {
		changed, err = true, errors.Join(err, l.proxy.standIn(host, port, l.client.LocalAddr()))
	}
	switch r := response.(type) {
	case *kmsg.ApiVersionsResponse:
		for i, offered := range r.ApiKeys {
			if slices.Contains(watched, kmsg.Key(offered.ApiKey)) {
				r.ApiKeys[i].MaxVersion, changed = min(offered.MaxVersion, kmsg.RequestForKey(offered.ApiKey).MaxVersion()), true
			}
		}
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			standIn(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	case *kmsg.DescribeClusterResponse:
		for i := range r.Brokers {
			standIn(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	case *kmsg.FindCoordinatorResponse:
		standIn(&r.Host, &r.Port)
		for i := range r.Coordinators {
			standIn(&r.Coordinators[i].Host, &r.Coordinators[i].Port)
		}
	case *kmsg.ProduceResponse: // these two name a partition's new leader
		for i := range r.Brokers {
			standIn(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	case *kmsg.FetchResponse:
		for i := range r.Brokers {
			standIn(&r.Brokers[i].Host, &r.Brokers[i].Port)
		}
	}
	return changed, err
}
