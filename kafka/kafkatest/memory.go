package kafkatest

import (
	"cmp"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// memory counts towards Options.MemoryLimit.
type memory struct {
	mu sync.Mutex
	// used is what the partitions held when they were last measured, and all that has been produced since.
	used int64
}

// makeRoom is called before records come in, so that a fast producer waits for it.
func (c *Cluster) makeRoom(coming int) {
	limit := c.options.MemoryLimit
	if limit == 0 {
		return
	}
	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	if c.memory.used += int64(coming); c.memory.used <= limit {
		return
	}
	topics, _ := c.topics() // which fails only as the cluster closes
	type partition struct {
		topic string
		*kfake.PartitionInfo
	}
	var partitions []partition
	c.memory.used = int64(coming)
	for _, topic := range topics {
		for _, p := range c.fake.PartitionInfos(topic) {
			partitions, c.memory.used = append(partitions, partition{topic, p}), c.memory.used+p.NumBytes
		}
	}
	// Going some way under the limit spares measuring at every request.
	for over := c.memory.used > limit; over && c.memory.used > limit-limit/8 && len(partitions) > 0; {
		p := slices.MaxFunc(partitions, func(a, b partition) int { return cmp.Compare(a.NumBytes, b.NumBytes) })
		if p.NumBytes == 0 || c.fake.DeleteRecords(p.topic, p.Partition, p.LogStartOffset+(p.HighWatermark-p.LogStartOffset)/16+1) != nil {
			return
		}
		after := cmp.Or(c.fake.PartitionInfo(p.topic, p.Partition), &kfake.PartitionInfo{})
		if c.options.Dropped != nil {
			c.options.Dropped(p.topic)
		}
		c.memory.used -= p.NumBytes - after.NumBytes
		*p.PartitionInfo = *after
	}
}
