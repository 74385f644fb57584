package load

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
	"apigenie/internal/wire"
	"apigenie/regions"
)

const (
	lagInterval = 250 * time.Millisecond
	lookLimit   = 5 * time.Second
	// commitInterval is a little more than that of Kafka's clients by default.
	commitInterval = 6 * time.Second
)

// lagWatcher looks at one group, and never changes it.
type lagWatcher struct {
	regions.Watch
	mu       sync.Mutex
	lag      measure.Lag
	findings diag.List
	// final is what conclude found, and nil if it could not look.
	final []position
}

func addWatch(watchers []*lagWatcher, watch regions.Watch, scenario int) []*lagWatcher {
	i := slices.IndexFunc(watchers, func(w *lagWatcher) bool { return w.Group == watch.Group && w.Conn == watch.Conn })
	if i < 0 {
		i, watchers = len(watchers), append(watchers, &lagWatcher{Watch: watch, lag: measure.Lag{Group: watch.Group, Partitions: []measure.PartitionLag{}}})
	}
	w := watchers[i]
	w.Topics, w.lag.Scenarios = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.Topics, watch.Topics)))), append(w.lag.Scenarios, scenario)
	return watchers
}

// position is a group's place in one partition.
type position struct {
	measure.PartitionLag
	committed int64
}

// limited ends after a time, but not by a deadline, at which a connection would give up on its broker for the sends too.
func limited(ctx context.Context, length time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(length, cancel)
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}

// look reads the commits before the ends, as kafka-consumer-groups does, so that no lag is below zero. Where there is
// no commit, all that the partition holds is lag.
func look(ctx context.Context, w regions.Watch) ([]position, error) {
	ctx, cancel := limited(ctx, lookLimit)
	defer cancel()
	oldest, err := w.Conn.Mark(ctx, w.Topics, wire.From{Earliest: true})
	if err != nil {
		return nil, err
	}
	commits, err := w.Conn.Committed(ctx, w.Group, oldest)
	if err != nil {
		return nil, err
	}
	ends, err := w.Conn.Mark(ctx, w.Topics, wire.From{})
	var positions []position
	for i := 0; i < len(ends) && err == nil; i++ {
		if ends[i].Offsets == nil {
			return nil, diag.Errorf("topic.missing", "the topic %s does not exist", ends[i].Topic)
		}
		for _, partition := range slices.Sorted(maps.Keys(ends[i].Offsets)) {
			committed, has := commits[i].Offsets[partition]
			if !has {
				committed = oldest[i].Offsets[partition]
			}
			lag := measure.PartitionLag{Topic: ends[i].Topic, Partition: partition, Final: max(ends[i].Offsets[partition]-committed, 0)}
			positions = append(positions, position{lag, committed})
		}
	}
	return positions, err
}

func (w *lagWatcher) warn(f *diag.Finding) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.findings.Add(f.At(w.Span).WithSeverity(diag.Warning))
}

// greet tells of a group that does not exist, which is more often a slip of the pen than a service yet to start.
func (w *lagWatcher) greet(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	if _, state, err := w.Conn.Assigned(ctx, w.Group); err == nil && state == "Dead" {
		w.warn(diag.Errorf("group.unknown", "the group %s does not exist yet, so all that its topics hold counts as lag", w.Group))
	}
}

// watch goes on through failures: only conclude decides whether there is a final lag.
func (w *lagWatcher) watch(ctx context.Context, origin time.Time) {
	for going := true; going; going = pause(ctx, lagInterval) {
		if positions, err := look(ctx, w.Watch); err == nil {
			w.observe(time.Since(origin), positions)
		}
	}
}

func (w *lagWatcher) observe(at time.Duration, positions []position) {
	partitions := make([]measure.PartitionLag, len(positions))
	for i, p := range positions {
		partitions[i] = p.PartitionLag
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lag = w.lag.Observe(at, partitions)
}

// conclude takes each partition's final lag at the group's first commit after the load. An earlier look would blame a
// consumer for what it has done but not yet committed, and a later one would hide that it had fallen behind.
func (w *lagWatcher) conclude(ctx context.Context, origin time.Time) {
	atEnd, err := look(context.WithoutCancel(ctx), w.Watch)
	if err != nil {
		cause := diag.From(err, "")
		w.warn(diag.Errorf("lag.unknown", "the lag of %s cannot be read: %s", w.Group, cause.Message).WithHint("%s", cause.Hint))
		return
	}
	w.observe(time.Since(origin), atEnd)
	ctx, cancel := limited(ctx, commitInterval)
	defer cancel()
	assigned, _, err := w.Conn.Assigned(ctx, w.Group)
	final := slices.Clone(atEnd)
	isPending := func(i int) bool {
		isRead := err != nil || slices.Contains(assigned[final[i].Topic], final[i].Partition)
		return isRead && final[i].Final > 0 && final[i].committed == atEnd[i].committed
	}
	for waiting := true; waiting && pause(ctx, lagInterval/5); {
		now, _ := look(ctx, w.Watch)
		waiting = false
		for i := range final {
			if isPending(i) && len(now) == len(final) {
				final[i] = now[i]
			}
			waiting = waiting || isPending(i)
		}
	}
	w.final = final
}

// settle makes the lag final, once nothing looks any more.
func (w *lagWatcher) settle() {
	timeline := w.lag.Timeline // the final lag is not a look at one moment
	if w.final == nil {
		w.lag.Final = nil
		return
	}
	w.observe(0, w.final)
	w.lag.Timeline = timeline
}

func (w *lagWatcher) report() (measure.Lag, diag.List) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lag, slices.Clone(w.findings)
}
