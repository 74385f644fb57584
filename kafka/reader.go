package kafka

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// A poll cannot be taken back, and one that outlives its reader keeps a connection from the next. So polls start
// short, and grow only as the reader waits.
const (
	firstPoll   = 5 * time.Millisecond
	longestPoll = 320 * time.Millisecond
)

// reader fetches only when it is asked for messages and has none, so it holds at most one answer for each partition.
type reader struct {
	cluster    *Cluster
	isolation  sarama.IsolationLevel
	marks      []wire.Mark
	cursors    []*cursor
	known      map[string]int // how many of each topic's partitions have a cursor
	sealed     bool
	onlyMarked bool
	merge      func([]*cursor) []*wire.Message

	// Requests run in goroutines of the cluster's. Each hands back a function that applies its answer.
	answers chan func() error
	closed  chan struct{}
	closing sync.Once
	polling map[string]bool // by leader

	refreshing bool
	refreshAt  time.Time
	pause      time.Duration // before the next refresh, while a topic is missing or a leader is in doubt
}

// NewReader implements wire.Conn.
func (c *Cluster) NewReader(options wire.ReadOptions) wire.Reader { return c.newReader(options) }

func (c *Cluster) newReader(options wire.ReadOptions) *reader {
	r := &reader{
		cluster: c, onlyMarked: options.OnlyMarked, isolation: sarama.ReadCommitted, known: map[string]int{}, polling: map[string]bool{},
		answers: make(chan func() error, 1), closed: make(chan struct{}), pause: minPause, merge: merge,
	}
	if options.Unmerged {
		r.merge = takeAll
	}
	if options.Uncommitted {
		r.isolation = sarama.ReadUncommitted
	}
	return r
}

func (r *reader) Watch(marks ...wire.Mark) {
	r.marks = append(r.marks, marks...)
	r.refreshAt = time.Now().Add(metadataAge)
	_ = r.adoptCached() // a topic that was replaced is reported by the first refresh
	if r.unsettled() {
		r.refreshAt = time.Now()
	}
}

func (r *reader) adoptCached() error {
	topics := map[string]*topic{}
	for _, mark := range r.marks {
		topics[mark.Topic] = r.cluster.cached(mark.Topic)
	}
	return r.adopt(topics)
}

// adopt follows the partitions to their leaders. One that the mark does not have is new, and read from its start.
func (r *reader) adopt(topics map[string]*topic) error {
	for _, mark := range r.marks {
		t := topics[mark.Topic]
		for ; t != nil && r.known[t.name] < len(t.leaders); r.known[t.name]++ {
			partition := int32(r.known[t.name])
			if _, marked := mark.Offsets[partition]; r.onlyMarked && !marked {
				continue
			}
			c := &cursor{topic: t.name, log: cmp.Or(mark.Log, t.log), partition: partition, start: mark.Offsets[partition], end: math.MaxInt64, wait: firstPoll}
			if c.next = c.start; r.sealed {
				c.end = 0 // it came after the end
			}
			r.cursors = append(r.cursors, c)
		}
	}
	for _, c := range r.cursors {
		if t := topics[c.topic]; t != nil {
			if t.log != c.log {
				return diag.Errorf("read.failed", "the topic %s was deleted and created again while it was being read", c.topic)
			}
			c.leader, _ = t.leader(c.partition)
		}
	}
	return nil
}

func (r *reader) unsettled() bool {
	return len(r.known) < len(r.marks) || slices.ContainsFunc(r.cursors, func(c *cursor) bool { return c.leader == "" })
}

func (r *reader) Next(ctx context.Context) ([]*wire.Message, error) {
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if messages := r.merge(r.cursors); len(messages) > 0 {
			return messages, nil
		}
		if r.sealed && !slices.ContainsFunc(r.cursors, (*cursor).unfinished) {
			r.unseal()
			return nil, io.EOF
		}
		r.startPolls()
		var refresh <-chan time.Time
		if !r.refreshing {
			refresh = time.After(time.Until(r.refreshAt))
		}
		select {
		case <-ctx.Done():
		case <-refresh:
			r.startRefresh()
		case apply := <-r.answers:
			if err := apply(); isTransient(err) || isAbsent(err) {
				// It is tried again for as long as the caller waits. If it lasts, Seal or the end that is never reached shows it.
				r.refreshAt = time.Now().Add(r.pause)
			} else if err != nil {
				return nil, err
			}
		}
	}
}

// background runs a request without holding up the reader.
func (r *reader) background(request func(ctx context.Context) (apply func() error)) {
	r.cluster.tasks.Go(func() {
		ctx, cancel := context.WithTimeout(r.cluster.life, r.cluster.config.ConnectTimeout+30*time.Second)
		defer cancel()
		select {
		case r.answers <- request(ctx):
		case <-r.closed:
		case <-r.cluster.life.Done():
		}
	})
}

func (r *reader) startRefresh() {
	r.refreshing = true
	names := namesOf(r.marks)
	r.background(func(ctx context.Context) func() error {
		topics, err := r.cluster.describe(ctx, names, lookup{fresh: true})
		return func() error {
			r.refreshing, r.pause, r.refreshAt = false, min(r.pause*3/2, maxPause), time.Now().Add(metadataAge)
			if err = worse(err, r.adopt(topics)); r.unsettled() {
				r.refreshAt = time.Now().Add(r.pause)
			}
			return err
		}
	})
}

func (r *reader) startPolls() {
	byLeader := map[string][]*cursor{}
	for _, c := range r.cursors {
		if c.leader != "" && !r.polling[c.leader] && len(c.queue) == 0 && c.unfinished() {
			byLeader[c.leader] = append(byLeader[c.leader], c)
		}
	}
	for leader, cursors := range byLeader {
		wait := longestPoll
		for _, c := range cursors {
			wait = min(wait, c.wait)
			if !c.polled && len(byLeader) > 1 {
				wait = 0 // the merge waits to hear from every leader once
			}
		}
		// A poll must not keep a partition that has more to give, or one that is about to be found, waiting for long.
		if slices.ContainsFunc(r.cursors, func(c *cursor) bool { return c.ready() > 0 }) {
			wait = 0
		} else if r.unsettled() || r.sealed {
			wait = min(wait, 4*firstPoll)
		}
		r.polling[leader] = true
		request := fetchRequest(cursors, len(r.cursors), wait, r.isolation)
		r.background(func(ctx context.Context) func() error {
			var response *sarama.FetchResponse
			err := r.cluster.call(ctx, leader, func(b *sarama.Broker) (err error) {
				response, err = b.Fetch(request)
				return err
			})
			return func() error {
				delete(r.polling, leader)
				worst := err
				for _, c := range cursors {
					if c.leader != leader { // it has not waited for a broker that may never answer
						continue
					}
					failure := err
					if failure == nil {
						failure = c.take(response, r.isolation)
					}
					if worst = worse(worst, failure); failure != nil {
						c.leader = ""
					}
				}
				return worst
			}
		})
	}
}

func (r *reader) Seal(ctx context.Context) error {
	ends, err := r.cluster.mark(ctx, namesOf(r.marks), wire.From{}, true)
	if err == nil {
		err = r.adoptCached()
	}
	if err != nil {
		return err
	}
	r.sealed = true
	byTopic := map[string]map[int32]int64{}
	for i, mark := range ends {
		if byTopic[mark.Topic] = mark.Offsets; mark.Offsets == nil && (r.marks[i].Log != "" || len(r.marks[i].Offsets) > 0 || r.known[mark.Topic] > 0) {
			return diag.Errorf("read.failed", "the topic %s was deleted while it was being read", mark.Topic)
		}
	}
	for _, c := range r.cursors {
		c.end = byTopic[c.topic][c.partition]
	}
	return nil
}

func (r *reader) unseal() {
	r.sealed = false
	for _, c := range r.cursors {
		c.end = math.MaxInt64
	}
}

func (r *reader) Status() []wire.TopicStatus {
	byTopic := map[string]*wire.TopicStatus{}
	for _, mark := range r.marks {
		byTopic[mark.Topic] = &wire.TopicStatus{Topic: mark.Topic, Elsewhere: r.known[mark.Topic]}
	}
	for _, c := range r.cursors {
		byTopic[c.topic].Partitions = append(byTopic[c.topic].Partitions, c.status())
		byTopic[c.topic].Elsewhere--
	}
	var statuses []wire.TopicStatus
	for _, name := range slices.Sorted(maps.Keys(byTopic)) {
		statuses = append(statuses, *byTopic[name])
	}
	return statuses
}

func (r *reader) Close() { r.closing.Do(func() { close(r.closed) }) }
