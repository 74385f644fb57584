package kafka

import (
	"context"
	"slices"

	"apigenie/internal/wire"
)

// Warm implements wire.Conn. It makes a producer for each sender, and a connection to each leader.
func (c *Cluster) Warm(ctx context.Context, name string, acks wire.Acks, senders int) error {
	for i := 0; i < senders && acks == wire.AcksAll; i++ {
		p, err := c.borrowProducer(ctx)
		if p == nil {
			if err != nil {
				return err
			}
			break
		}
		defer c.returnProducer(p)
	}
	var leaders []string
	if t := c.cached(name); t != nil {
		leaders = slices.Compact(slices.Sorted(slices.Values(t.leaders)))
	}
	for _, leader := range leaders {
		// A few more, for the readers and lookups that borrow from the same pool.
		for i := 0; i < senders+2 && leader != ""; i++ {
			conn, err := c.borrow(ctx, leader)
			if isTransient(err) { // a send waits for it
				break
			} else if err != nil {
				return err
			}
			defer c.putBack(conn)
		}
	}
	return nil
}

func (c *Cluster) putBack(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reached[conn.address], c.idle[conn.address] = true, append(c.idle[conn.address], conn)
}

// Partitions is how many a topic had when it was last looked up, or 0.
func (c *Cluster) Partitions(name string) int32 {
	if t := c.cached(name); t != nil {
		return int32(len(t.leaders))
	}
	return 0
}
