package proxy

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Summary is what passed besides the records that were reported.
type Summary struct {
	Groups []Group
	// Aborted and Undecided count the produced records whose transactions were aborted, or are still open.
	Aborted, Undecided int
}

// Group is what the clients did in a consumer group.
type Group struct {
	Name    string
	Commits int
	// Rebalances counts the times that partitions were assigned, the first included.
	Rebalances int
	// Lag is by topic: the ends that the last fetches saw, less the last commits, where there are both.
	Lag map[string]int64
}

type group struct {
	commits     int
	generations map[int32]bool
	committed   map[partition]int64
}

func (t *traffic) group(name string) *group {
	if t.groups[name] == nil {
		t.groups[name] = &group{generations: map[int32]bool{}, committed: map[partition]int64{}}
	}
	return t.groups[name]
}

// commit counts one that stored any offset.
func (g *group) commit(offsets map[partition]int64) {
	if maps.Copy(g.committed, offsets); len(offsets) > 0 {
		g.commits++
	}
}

func (t *traffic) noteGroup(request kmsg.Request, response kmsg.Response) {
	offsets := map[partition]int64{}
	switch q := request.(type) {
	case *kmsg.SyncGroupRequest:
		if response.(*kmsg.SyncGroupResponse).ErrorCode == 0 {
			t.group(q.Group).generations[q.Generation] = true
		}
	case *kmsg.ConsumerGroupHeartbeatRequest:
		if r := response.(*kmsg.ConsumerGroupHeartbeatResponse); r.ErrorCode == 0 && r.Assignment != nil && r.MemberEpoch > 0 {
			t.group(q.Group).generations[r.MemberEpoch] = true
		}
	case *kmsg.OffsetCommitRequest:
		for _, topic := range q.Topics {
			for _, p := range topic.Partitions {
				offsets[partition{t.name(topic.Topic, topic.TopicID), p.Partition}] = p.Offset
			}
		}
		for _, topic := range response.(*kmsg.OffsetCommitResponse).Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					delete(offsets, partition{t.name(topic.Topic, topic.TopicID), p.Partition})
				}
			}
		}
		t.group(q.Group).commit(offsets)
	case *kmsg.TxnOffsetCommitRequest:
		for _, topic := range q.Topics {
			for _, p := range topic.Partitions {
				offsets[partition{t.name(topic.Topic, topic.TopicID), p.Partition}] = p.Offset
			}
		}
		for _, topic := range response.(*kmsg.TxnOffsetCommitResponse).Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					delete(offsets, partition{t.name(topic.Topic, topic.TopicID), p.Partition})
				}
			}
		}
		open := t.transaction(q.ProducerID, q.ProducerEpoch)
		open.commits = append(open.commits, func() { t.group(q.Group).commit(offsets) })
	}
}

func (t *traffic) summary() Summary {
	s := Summary{Aborted: t.aborted}
	for _, open := range t.transactions {
		s.Undecided += len(open.messages)
	}
	for _, name := range slices.Sorted(maps.Keys(t.groups)) {
		g, lag := t.groups[name], map[string]int64{}
		for p, offset := range g.committed {
			if l := t.log(p); l.endKnown {
				lag[p.topic] += max(l.end-offset, 0)
			}
		}
		s.Groups = append(s.Groups, Group{Name: name, Commits: g.commits, Rebalances: len(g.generations), Lag: lag})
	}
	return s
}
