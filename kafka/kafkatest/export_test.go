package kafkatest

// RequireKeys does what the start of a produce request does.
func (c *Cluster) RequireKeys() { c.requireKeys() }
