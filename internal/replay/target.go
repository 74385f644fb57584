package replay

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// maxCreatedPartitions keeps a damaged recording from loading a cluster with partitions.
const maxCreatedPartitions = 10_000

// lastSecond ends 2261. sarama counts in nanoseconds, and would wrap a later time round.
const lastSecond = 9214646399

// Prepare makes sure that a cluster can keep the input as it was recorded. Refusals are the reasons that it cannot, and
// the error is for a cluster that could not be asked.
func (r *Replay) Prepare(ctx context.Context, cluster *kafka.Cluster) (refusals diag.List, _ error) {
	names := slices.Sorted(maps.Keys(r.inputs))
	ctx, cancel := context.WithTimeout(ctx, r.Patience+time.Duration(len(names))*time.Second)
	defer cancel()
	marks, err := cluster.Mark(ctx, names, wire.From{})
	if err != nil {
		return nil, err
	}
	// No topic is created until those that exist have been accepted.
	var missing []string
	for _, mark := range marks {
		name, in := mark.Topic, r.inputs[mark.Topic]
		if in.overLine > 0 && !r.Restamp {
			refusals.Add(diag.Errorf("limit.exceeded", "%s:%d: the timestamp is after 2261, and cannot be sent", r.File, in.overLine).
				WithHint("its producer may not have counted in milliseconds; pass --restamp to give the records the time of sending"))
		}
		if len(mark.Offsets) > 0 {
			refusals.Add(r.checkTopic(ctx, cluster, name, len(mark.Offsets))...)
		} else if missing = append(missing, name); in.partitions > 1 && !r.Repartition && !r.CreateTopics {
			refusals.Add(diag.Errorf("topic.missing", "the topic %s does not exist, and its records need %d partitions", name, in.partitions).
				WithHint("create it, or pass --create-topics or --repartition"))
		} else if r.CreateTopics && max(in.partitions, in.had) > maxCreatedPartitions {
			refusals.Add(diag.Errorf("limit.exceeded", "%s would need more than the limit of %d partitions", name, maxCreatedPartitions))
		}
	}
	if r.Compare != nil {
		refusals.Add(r.checkLoops()...)
	}
	for i := 0; i < len(missing) && len(refusals) == 0; i++ {
		in := r.inputs[missing[i]]
		if r.CreateTopics {
			err = cluster.CreateTopic(ctx, missing[i], max(in.partitions, in.had))
		} else {
			err = cluster.Prepare(ctx, missing[i])
		}
		if err != nil {
			return nil, err
		}
		refusals.Add(r.checkTopic(ctx, cluster, missing[i], in.partitions)...)
	}
	return refusals, nil
}

func (r *Replay) checkTopic(ctx context.Context, cluster *kafka.Cluster, name string, partitions int) (refusals diag.List) {
	in := r.inputs[name]
	if partitions < in.partitions && !r.Repartition {
		refusals.Add(diag.Errorf("partition.missing", "%s has %s, and its records need %d", name, diag.Count(partitions, "partition"), in.partitions).
			WithHint("add partitions, or pass --repartition to place the records by key"))
	}
	const retention, policy, stamps, compression = "retention.ms", "cleanup.policy", "message.timestamp.type", "compression.type"
	settings, err := cluster.TopicSettings(ctx, name, retention, policy, stamps, compression)
	if err != nil {
		if !r.Restamp && !r.AllowOld {
			r.warn(diag.Errorf("retention.unknown", "cannot tell whether %s would soon delete old records: %v", name, err))
		}
		return refusals
	}
	if codec := settings[compression]; codec != "" && codec != "producer" {
		r.warn(diag.Errorf("replay.changed", "%s stores every record as %s, whatever its codec was", name, codec))
	}
	kept, err := strconv.ParseInt(settings[retention], 10, 64)
	switch age := time.Since(in.oldest); {
	case r.Restamp || in.oldest.IsZero():
	case settings[stamps] == "LogAppendTime":
		r.warn(diag.Errorf("replay.changed", "%s gives every record a timestamp of its own", name))
	case !r.AllowOld && err == nil && kept >= 0 && age.Milliseconds() > kept && strings.Contains(settings[policy], "delete"):
		refusals.Add(diag.Errorf("retention.exceeded", "%s would soon delete records from %s, since its retention is %s",
			name, in.oldest.UTC().Format(time.RFC3339), time.Duration(kept)*time.Millisecond).
			WithHint("pass --restamp to give them the time of sending, or --force to send them as they are"))
	}
	return refusals
}
