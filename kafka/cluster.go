package kafka

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Cluster is the wire.Conn of Kafka. Each request borrows a connection for itself, so a send never queues behind a
// long poll, and one exchange after another needs only one connection to each broker.
type Cluster struct {
	config       Config
	coordinators sync.Map // group to address

	// life ends with Close. Polls that outlive their reader run under it, and tasks waits for them.
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	mu            sync.Mutex
	idle          map[string][]*connection
	reached       map[string]bool // addresses that have answered, and whether they are still worth waiting for when they stop
	source        string          // the address that last gave metadata
	brokers       []string
	topics        map[string]*topic
	producers     []*producer // idle
	noIdempotence bool
	turns         map[string]int32 // each topic's next partition for a record without a key
}

var _ wire.Conn = (*Cluster)(nil)

// New returns a cluster that connects when it is first used.
func New(config Config) *Cluster {
	configureSarama()
	config.scram = newScram(config.Credentials)
	c := &Cluster{
		config: config,
		idle:   map[string][]*connection{}, reached: map[string]bool{}, topics: map[string]*topic{}, turns: map[string]int32{},
	}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Close implements wire.Conn.
func (c *Cluster) Close() {
	c.end()
	c.tasks.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	for address := range c.idle {
		c.dropIdle(address)
	}
}

func (c *Cluster) dropIdle(address string) {
	for _, conn := range c.idle[address] {
		conn.close()
	}
	delete(c.idle, address)
}

// errHungUp is a broker that closed the connection at the first request, when there was no login.
var errHungUp = errors.New("closed at the first request")

// call runs a request on a connection of its own.
func (c *Cluster) call(ctx context.Context, address string, request func(*sarama.Broker) error) error {
	// A broker that wants a login hangs up every time. First requests are all safe to repeat.
	for range 3 {
		if err := c.callOnce(ctx, address, request); !errors.Is(err, errHungUp) {
			return err
		}
	}
	return diag.Errorf("connect.auth", "%s closed the connection at the first request, as a broker does that wants a login", address).
		WithHint("set the username and password headers, or APIGENIE_KAFKA_USERNAME and APIGENIE_KAFKA_PASSWORD")
}

// checkConnection finds out that an idle connection has died, which a request that gets no answer never would.
func (c *Cluster) checkConnection(ctx context.Context, address string) error {
	return c.call(ctx, address, func(b *sarama.Broker) error {
		_, err := b.ApiVersions(&sarama.ApiVersionsRequest{})
		return err
	})
}

func (c *Cluster) callOnce(ctx context.Context, address string, request func(*sarama.Broker) error) error {
	conn, err := c.borrow(ctx, address)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, conn.close) // which also ends a wait that the broker asked for
	err = request(conn.broker)
	intact := stop()
	if err == nil && intact {
		c.putBack(conn)
		return nil
	}
	conn.close()

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.reached[address] = true
		return nil
	case !intact:
		return transient{diag.Errorf("broker.silent", "%s did not answer in time", address), true}
	case errors.As(err, new(*diag.Finding)): // the request's own, or no token could be had to log in again
		return err
	case errors.Is(err, sarama.ErrIllegalSASLState): // a broker renews a session once a second at most, and a new one needs none
		return transient{Finding: diag.Errorf("connect.auth", "%s refused to renew the session", address)}
	case errors.Is(err, sarama.ErrSASLAuthenticationFailed):
		return diag.Errorf("connect.auth", "%s refused the credentials when the session had to be renewed", address).
			WithHint("a fixed token does not outlast its expiry: set token-url for one that is renewed")
	case errors.Is(err, sarama.ErrUnsupportedVersion):
		return diag.Errorf("connect.failed", "%s does not offer the requests of a broker", address).
			WithHint("use a broker's listener, not a controller's, and Kafka 2.3 or later")
	case !isConnectionLoss(err):
		return diag.Errorf("broker.corrupt", "the exchange with %s could not be understood: %v", address, err)
	case c.source == "" && c.config.Mechanism == "":
		return errHungUp
	default:
		c.dropIdle(address) // they are most likely dead too
		return transient{diag.Errorf("connection.lost", "the connection to %s was lost: %v", address, err), true}
	}
}

// longestIdle is less than the time after which a broker or a load balancer closes a quiet connection. A send that
// found it closed could not be repeated without an idempotent producer.
const longestIdle = 3 * time.Minute

func (c *Cluster) putBack(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn.used = time.Now()
	c.reached[conn.address], c.idle[conn.address] = true, append(c.idle[conn.address], conn)
}

func (c *Cluster) borrow(ctx context.Context, address string) (*connection, error) {
	c.mu.Lock()
	if idle := c.idle[address]; len(idle) > 0 && time.Since(idle[len(idle)-1].used) > longestIdle {
		c.dropIdle(address)
	}
	if idle := c.idle[address]; len(idle) > 0 {
		defer c.mu.Unlock()
		c.idle[address] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	reached, wasReached := c.reached[address]
	source, brokers := c.source, c.brokers
	c.mu.Unlock()

	conn, err := c.connect(ctx, address)
	if err == nil {
		return conn, nil
	}
	finding := diag.From(err, "connect.failed")
	explained := func(f *diag.Finding) *diag.Finding {
		f.Details = []string{finding.Message}
		return f
	}
	switch {
	case source == "" || !strings.HasPrefix(finding.Code, "connect."):
		return nil, finding
	case reached:
		return nil, transient{Finding: explained(diag.Errorf("connection.lost", "the connection to %s was lost, and cannot be made again", address))}
	case !slices.Contains(c.config.Bootstrap, address):
		finding = explained(diag.Errorf("connect.advertised", "%s answered, but it advertises a broker at %s, which cannot be reached", source, address)).
			WithHint("set the broker's advertised.listeners to an address that works from here")
	}
	if anotherListens(ctx, brokers, address) { // so this one is likely down, and its partitions about to move
		return nil, transient{Finding: finding}
	}
	if wasReached {
		return nil, absent{finding}
	}
	return nil, finding
}

func anotherListens(ctx context.Context, brokers []string, except string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	return slices.ContainsFunc(brokers, func(address string) bool {
		if address == except {
			return false
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil && conn.Close() == nil
	})
}
