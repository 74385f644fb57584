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
