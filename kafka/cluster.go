package kafka

import (
	"context"
	"errors"
	"fmt"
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
	config Config
	scram  func() sarama.SCRAMClient

	// life ends with Close. Polls that outlive their reader run under it, and tasks waits for them.
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	mu      sync.Mutex
	idle    map[string][]*connection
	reached map[string]bool // addresses that have answered, which are worth waiting for when they stop
	source  string          // the address that last gave metadata
	brokers []string
	topics  map[string]*topic
	turns   map[string]int32 // each topic's next partition for a record without a key
}

var _ wire.Conn = (*Cluster)(nil)

// New returns a cluster that connects when it is first used.
func New(config Config) *Cluster {
	configureSarama()
	c := &Cluster{
		config: config, scram: newScram(config.Credentials),
		idle: map[string][]*connection{}, reached: map[string]bool{}, topics: map[string]*topic{}, turns: map[string]int32{},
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

// call runs a request on a connection of its own.
func (c *Cluster) call(ctx context.Context, address string, request func(*sarama.Broker) error) error {
	conn, err := c.borrow(ctx, address)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.socket.Close() })
	err = request(conn.broker)
	intact := stop()
	if err != nil || !intact {
		conn.close()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		if c.reached[address] = true; intact {
			c.idle[address] = append(c.idle[address], conn)
		}
		return nil
	case !intact:
		return transient{diag.Errorf("broker.silent", "%s did not answer in time", address), true}
	case errors.Is(err, sarama.ErrUnsupportedVersion):
		return diag.Errorf("connect.failed", "%s does not offer the requests of a broker", address).
			WithHint("use a broker's listener, not a controller's, and Kafka 2.3 or later")
	case !isConnectionLoss(err):
		return diag.Errorf("broker.corrupt", "the exchange with %s could not be understood: %v", address, err)
	case !c.reached[address] && c.config.Mechanism == "":
		return diag.Errorf("connect.auth", "%s closed the connection at the first request, as a broker does that wants a login", address).
			WithHint("set the username and password headers, or APIGENIE_KAFKA_USERNAME and APIGENIE_KAFKA_PASSWORD")
	default:
		c.dropIdle(address) // they are most likely dead too
		return transient{diag.Errorf("connection.lost", "the connection to %s was lost: %v", address, err), true}
	}
}

func (c *Cluster) borrow(ctx context.Context, address string) (*connection, error) {
	c.mu.Lock()
	if idle := c.idle[address]; len(idle) > 0 {
		defer c.mu.Unlock()
		c.idle[address] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	reached, source := c.reached[address], c.source
	c.mu.Unlock()

	conn, err := c.connect(ctx, address)
	if err == nil {
		return conn, nil
	}
	finding := diag.From(err, "connect.failed")
	switch {
	case reached:
		lost := diag.Errorf("connection.lost", "the connection to %s was lost, and cannot be made again", address)
		lost.Details = []string{finding.Message}
		return nil, transient{Finding: lost}
	case source != "" && !slices.Contains(c.config.Bootstrap, address):
		advertised := diag.Errorf("connect.advertised", "%s answered, but it advertises a broker at %s, which cannot be reached", source, address)
		advertised.Details = []string{finding.Message}
		return nil, advertised.WithHint("set the broker's advertised.listeners to an address that works from here")
	default:
		return nil, finding
	}
}

// staggerTime is the head start of one server over the next.
const staggerTime = 150 * time.Millisecond

// callAny runs a request that is safe to repeat on the first server that answers. A server that is down costs
// staggerTime at most.
func callAny[T any](ctx context.Context, c *Cluster, request func(*sarama.Broker) (T, error)) (T, error) {
	c.mu.Lock()
	var addresses []string
	for _, address := range slices.Concat([]string{c.source}, c.config.Bootstrap, c.brokers) {
		if address != "" && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	c.mu.Unlock()

	type answer struct {
		index    int
		response T
		err      error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers, failures := make(chan answer, len(addresses)), make([]error, len(addresses))
	for started, failed := 0, 0; failed < len(addresses); {
		var stagger <-chan time.Time
		if started < len(addresses) {
			a := answer{index: started}
			c.tasks.Go(func() {
				a.err = c.call(ctx, addresses[a.index], func(b *sarama.Broker) (err error) {
					a.response, err = request(b)
					return err
				})
				answers <- a
			})
			if started++; started < len(addresses) {
				stagger = time.After(staggerTime)
			}
		}
		select {
		case <-stagger:
		case a := <-answers:
			if a.err == nil {
				c.mu.Lock()
				c.source = addresses[a.index]
				c.mu.Unlock()
				return a.response, nil
			}
			failures[a.index] = a.err
			failed++
		}
	}
	var none T
	if first, ok := errors.AsType[*diag.Finding](failures[0]); ok {
		for _, other := range failures[1:] {
			if !strings.Contains(other.Error(), "advertises") {
				first.Details = append(first.Details, other.Error())
			}
		}
	}
	return none, failures[0]
}

// retry repeats an attempt for as long as it fails in a way that may pass, and ctx lasts.
// Again tells the attempt that what it knows of the cluster may be out of date.
func (c *Cluster) retry(ctx context.Context, attempt func(again bool) error) error {
	var last error
	for pause, again := minPause, false; ; pause, again = min(2*pause, maxPause), true {
		err := attempt(again)
		if !isTransient(err) {
			return err
		}
		if last == nil || ctx.Err() == nil { // an attempt that was cut short says least about the cause
			last = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			// What stayed away this long is not waited for again.
			c.mu.Lock()
			defer c.mu.Unlock()
			for address := range c.reached {
				if len(c.idle[address]) == 0 && errors.Is(ctx.Err(), context.DeadlineExceeded) {
					delete(c.reached, address)
				}
			}
			return last
		}
	}
}

// The pauses between attempts.
const (
	minPause = 2 * time.Millisecond
	maxPause = 100 * time.Millisecond
)

// each runs f for every leader at once, and returns the error that matters most.
func each[T any](byLeader map[string]T, f func(leader string, work T) error) error {
	errs := make(chan error, len(byLeader))
	for leader, work := range byLeader {
		if len(byLeader) == 1 {
			return f(leader, work)
		}
		go func() { errs <- f(leader, work) }()
	}
	var worst error
	for range byLeader {
		worst = worse(worst, <-errs)
	}
	return worst
}

func partitionName(topic string, partition int32) string {
	return fmt.Sprintf("%s[%d]", topic, partition)
}
