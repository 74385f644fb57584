package kafka

import "time"

// Idle makes it seem that the connections have not been used for so long.
func (c *Cluster) Idle(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conns := range c.idle {
		for _, conn := range conns {
			conn.used = conn.used.Add(-d)
		}
	}
}
