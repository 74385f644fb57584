package kafka

import (
	"context"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Mark implements wire.Conn. The end of a partition is its high watermark, not its last stable offset, so that old
// records behind an open transaction lie before the mark.
func (c *Cluster) Mark(ctx context.Context, names []string, from wire.From) ([]wire.Mark, error) {
	return c.mark(ctx, names, from, false)
}

// outageGrace is how long the end of a wait holds on when no broker answers. A change of leader may take longer.
const outageGrace = 2 * time.Second

func (c *Cluster) mark(ctx context.Context, names []string, from wire.From, sealing bool) ([]wire.Mark, error) {
	marks := make([]wire.Mark, len(names))
	began := time.Now()
	err := c.retry(ctx, func(again bool) error {
		topics, err := c.describe(ctx, names, lookup{fresh: sealing || again})
		if sealing && isTransient(err) && time.Since(began) > outageGrace {
			return diag.From(err, "")
		}
		if err != nil {
			return err
		}
		when := sarama.OffsetNewest
		if from.Earliest {
			when = sarama.OffsetOldest
		}
		offsets, err := c.listOffsets(ctx, topics, when)
		if err != nil {
			return err
		}
		if !from.Time.IsZero() {
			// The ends were taken first, so a record that comes between the two requests is not skipped.
			timed, err := c.listOffsets(ctx, topics, max(from.Time.UnixMilli(), 0))
			if err != nil {
				return err
			}
			for name, partitions := range timed {
				for partition, offset := range partitions {
					if offset >= 0 {
						offsets[name][partition] = offset
					}
				}
			}
		}
		for i, name := range names {
			marks[i] = wire.Mark{Topic: name, Offsets: offsets[name]}
			if t := topics[name]; t != nil {
				marks[i].Log = t.log
			}
		}
		return nil
	})
	return marks, err
}

// listOffsets asks every partition's leader for the offset at a time.
func (c *Cluster) listOffsets(ctx context.Context, topics map[string]*topic, when int64) (map[string]map[int32]int64, error) {
	type query struct {
		request  *sarama.OffsetRequest
		response *sarama.OffsetResponse
	}
	queries := map[string]*query{}
	for _, t := range topics {
		for partition := range int32(len(t.leaders)) {
			leader, err := t.leader(partition)
			if err != nil {
				return nil, err
			}
			if queries[leader] == nil {
				queries[leader] = &query{request: &sarama.OffsetRequest{Version: offsetsVersion, IsolationLevel: sarama.ReadUncommitted}}
			}
			queries[leader].request.AddBlock(t.name, partition, when, 1)
		}
	}
	err := each(queries, func(leader string, q *query) error {
		return c.call(ctx, leader, func(b *sarama.Broker) (err error) {
			q.response, err = b.GetAvailableOffsets(q.request)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	offsets := make(map[string]map[int32]int64, len(topics))
	for _, t := range topics {
		offsets[t.name] = make(map[int32]int64, len(t.leaders))
		for i, leader := range t.leaders {
			block := queries[leader].response.GetBlock(t.name, int32(i))
			if block == nil {
				return nil, incomplete(partitionName(t.name, int32(i)))
			}
			if block.Err != sarama.ErrNoError {
				return nil, describing.refusal(block.Err, "the offsets of "+partitionName(t.name, int32(i)))
			}
			offsets[t.name][int32(i)] = block.Offset
		}
	}
	return offsets, nil
}
