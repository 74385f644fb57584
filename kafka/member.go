package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/wire"
)

const (
	sessionTimeout    = 10 * time.Second // brokers allow 6 s to 5 min unless told otherwise
	heartbeatInterval = 500 * time.Millisecond
)

// errRebalance ends a generation.
var errRebalance = errors.New("the group is rebalancing")

// member is a reader that takes its partitions from a consumer group. It reads through a plain reader, which it
// replaces at each rebalance.
type member struct {
	cluster *Cluster
	options wire.MemberOptions
	marks   []wire.Mark
	reader  *reader

	id         string
	generation int32
	// current ends with the generation, and its cause says why.
	current   context.Context
	expire    context.CancelCauseFunc
	heartbeat sync.WaitGroup
	// known is the topics as they were when the generation began.
	known    map[string]*topic
	progress map[topicPartition]*progress // of each assigned partition
}

// Join implements wire.Groups.
func (c *Cluster) Join(ctx context.Context, marks []wire.Mark, options wire.MemberOptions) (wire.Member, error) {
	m := &member{cluster: c, options: options, marks: marks, expire: func(error) {}}
	if err := m.join(ctx); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *member) ask(ctx context.Context, request func(*sarama.Broker) (sarama.KError, error)) error {
	return m.cluster.askCoordinator(ctx, m.options.Group, joiningGroup, request)
}

// endsGeneration reports whether a code only means that the member must join again.
func endsGeneration(code sarama.KError) bool {
	return slices.Contains([]sarama.KError{sarama.ErrRebalanceInProgress, sarama.ErrIllegalGeneration, sarama.ErrUnknownMemberId, sarama.ErrMemberIdRequired}, code)
}

// join starts a generation.
func (m *member) join(ctx context.Context) error {
	m.stop()
	var assigned map[string][]int32
	for assigned == nil {
		err := m.cluster.retry(ctx, func(bool) (err error) {
			m.known, err = m.cluster.describe(ctx, namesOf(m.marks), lookup{fresh: true})
			return err
		})
		if err == nil {
			assigned, err = m.joinOnce(ctx)
		}
		if err != nil {
			return err
		}
	}
	starts := make([]wire.Mark, len(m.marks))
	for i, mark := range m.marks {
		starts[i] = wire.Mark{Topic: mark.Topic, Offsets: map[int32]int64{}, Log: mark.Log}
		for _, partition := range assigned[mark.Topic] {
			starts[i].Offsets[partition] = mark.Offsets[partition]
		}
	}
	commits, err := m.cluster.Committed(ctx, m.options.Group, starts)
	if err != nil {
		return err
	}
	oldest, err := m.cluster.Mark(ctx, namesOf(m.marks), wire.From{Earliest: true})
	if err != nil {
		return err
	}
	had := m.progress
	m.progress = map[topicPartition]*progress{}
	for i, start := range starts {
		for partition, mark := range start.Offsets {
			at := topicPartition{start.Topic, partition}
			p := cmp.Or(had[at], &progress{ceiling: math.MaxInt64})
			committed, hasCommit := commits[i].Offsets[partition]
			// What retention has removed is gone.
			m.progress[at], start.Offsets[partition] = p, p.resume(mark, max(committed, oldest[i].Offsets[partition]), hasCommit, m.options.SkipBacklog)
		}
	}
	m.reader = m.cluster.newReader(wire.ReadOptions{Uncommitted: m.options.Uncommitted, Unmerged: m.options.Unmerged, OnlyMarked: true})
	m.reader.Watch(starts...)
	m.current, m.expire = context.WithCancelCause(m.cluster.life)
	m.heartbeat.Go(func() { m.expire(m.beat(m.current)) })
	return nil
}

// beat keeps the member in the group, until the generation is over or a topic has other partitions than it knew of.
func (m *member) beat(ctx context.Context) error {
	request := &sarama.HeartbeatRequest{Version: 2, GroupId: m.options.Group, GenerationId: m.generation, MemberId: m.id}
	for ticks, names := time.Tick(heartbeatInterval), namesOf(m.marks); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		over := false
		err := m.ask(ctx, func(b *sarama.Broker) (sarama.KError, error) {
			response, err := b.Heartbeat(request)
			if over = err == nil && endsGeneration(response.Err); err != nil || over {
				return sarama.ErrNoError, err
			}
			return response.Err, nil
		})
		if isAbsent(err) {
			continue
		} else if err != nil {
			return err
		}
		now, err := m.cluster.describe(ctx, names, lookup{})
		if over || err == nil && m.isOutgrown(now) {
			return errRebalance
		}
	}
}

func (m *member) isOutgrown(now map[string]*topic) bool {
	return !maps.EqualFunc(now, m.known, func(a, b *topic) bool { return len(a.leaders) == len(b.leaders) })
}

// stop ends the generation on our side.
func (m *member) stop() {
	m.expire(errRebalance)
	if m.heartbeat.Wait(); m.reader != nil {
		m.reader.Close()
	}
}

// KeepUp joins again if the generation is over. A join is not given up halfway because the caller's wait has ended.
func (m *member) KeepUp(ctx context.Context) error {
	if m.current.Err() == nil {
		return nil
	}
	if cause := context.Cause(m.current); !errors.Is(cause, errRebalance) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sessionTimeout+m.cluster.config.ConnectTimeout)
	defer cancel()
	_ = m.Commit(ctx) // if the group has moved on, join takes care that nothing is read twice
	return m.join(ctx)
}

func (m *member) Watch(marks ...wire.Mark) {
	m.expire(errRebalance)
	m.heartbeat.Wait()
	m.marks = append(m.marks, marks...)
}

func (m *member) Next(ctx context.Context) ([]*wire.Message, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if m.reader.sealed { // it reads to its end what it was assigned
			return m.reader.Next(ctx)
		}
		if err := m.KeepUp(ctx); err != nil {
			return nil, err
		}
		reading, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(m.current, cancel)
		messages, err := m.reader.Next(reading)
		interrupted := err != nil && reading.Err() != nil
		stop()
		if cancel(); !interrupted {
			return messages, err
		}
	}
}

// Seal joins again for the topics and partitions that have come since the last heartbeat.
func (m *member) Seal(ctx context.Context) error {
	for {
		if err := m.KeepUp(ctx); err != nil {
			return err
		}
		if err := m.reader.Seal(ctx); err != nil {
			return err
		}
		if now, err := m.cluster.describe(ctx, namesOf(m.marks), lookup{}); err != nil || !m.isOutgrown(now) {
			return err
		}
		m.expire(errRebalance)
	}
}

func (m *member) Status() []wire.TopicStatus { return m.reader.Status() }

// Close leaves the group, so that the next member need not wait for this one's session to run out.
func (m *member) Close() {
	if m.stop(); m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(m.cluster.life, time.Second)
	defer cancel()
	_ = m.ask(ctx, func(b *sarama.Broker) (sarama.KError, error) {
		_, err := b.LeaveGroup(&sarama.LeaveGroupRequest{Version: 2, GroupId: m.options.Group, MemberId: m.id})
		return sarama.ErrNoError, err
	})
}

func namesOf(marks []wire.Mark) []string {
	names := make([]string, len(marks))
	for i, mark := range marks {
		names[i] = mark.Topic
	}
	return names
}
