package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
)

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
	// While any of them may come back, so may the cluster.
	if i := slices.IndexFunc(failures, isTransient); i > 0 {
		return none, failures[i]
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
					c.reached[address] = false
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
