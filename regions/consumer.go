package regions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// pollEvery is how often a group is looked at while a region waits for it.
const pollEvery = 20 * time.Millisecond

const noCommit = "it has no commit"

// latestSkips is a cause that nothing on the broker proves or rules out.
const latestSkips = "a consumer with auto.offset.reset=latest skips what comes before it has looked up its position, " +
	"which run --wait allows 2 s for: set earliest in the service"

// poll calls look until it says that it is done, fails, or has been called once after the deadline.
func poll(ctx context.Context, deadline time.Time, look func() (done bool, err error)) (bool, error) {
	for {
		late := !time.Now().Before(deadline)
		if done, err := look(); done || err != nil || late {
			return done, err
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(min(pollEvery, time.Until(deadline))):
		}
	}
}

// awaitConsumers waits until each @consumer group has committed past what the region produced, or past all that its
// topics hold if it produced nothing.
func (t *turn) awaitConsumers(ctx context.Context) error {
	if len(t.plan.consumers) == 0 || t.meter != nil { // a load test watches their lag
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(t.deadline), 0)+t.session.ConnectTimeout)
	defer cancel()
	targets, err := t.consumerTargets(ctx)
	if err != nil {
		return err
	}
	for _, consumer := range t.plan.consumers {
		r := &resolver{scope: t.scope}
		group := resolve(r, consumer, "")
		if r.err != nil {
			return r.err
		}
		t.file.status("waiting for the group " + group + " to commit")
		var behind []string
		caughtUp, err := poll(ctx, t.deadline, func() (bool, error) {
			behind, err = t.behind(ctx, group, targets)
			return len(behind) == 0, err
		})
		if err != nil {
			return diag.From(err, "group.failed").At(consumer.span())
		}
		if !caughtUp {
			t.result.Fail(t.consumerTimeout(ctx, group, behind).At(consumer.span()))
		} else if t.parts > 0 && t.count == 0 {
			t.explainSilence(group)
		}
	}
	return nil
}

// explainSilence adds to a wait that got nothing, of a group that has committed past what was sent. A consumer that
// has skipped a record commits past it too.
func (t *turn) explainSilence(group string) {
	for _, finding := range t.result.Findings {
		if finding.Code == "expect.timeout" || finding.Code == "reply.missing" {
			finding.Details = append(finding.Details, "the group "+group+" has committed past what was sent", "if it had no commit before, "+latestSkips)
		}
	}
}

// consumerTargets is the offset in each partition that a group has to reach.
func (t *turn) consumerTargets(ctx context.Context) ([]wire.Mark, error) {
	if t.parts > 0 && t.acks == wire.AcksNone {
		return nil, unplaced(t.topic).At(t.plan.kafka.acks.span())
	}
	if t.parts > 0 {
		target := wire.Mark{Topic: t.topic, Offsets: map[int32]int64{}}
		for _, record := range t.result.Sent {
			target.Offsets[record.Partition] = max(target.Offsets[record.Partition], record.Offset+1)
		}
		return []wire.Mark{target}, nil
	}
	ends, err := t.conn.Mark(ctx, topicsOf(t.about), wire.From{})
	for i := 0; i < len(ends) && err == nil; i++ {
		if ends[i].Offsets == nil && !t.about[i].optional {
			err = diag.Errorf("topic.missing", "the topic %s does not exist", ends[i].Topic).Suggesting(ends[i].Topic, t.existingTopics(ctx))
		}
	}
	return ends, err
}

// behind describes the partitions in which a group has not reached its target.
func (t *turn) behind(ctx context.Context, group string, targets []wire.Mark) (behind []string, err error) {
	commits, err := t.conn.Committed(ctx, group, targets)
	for i := 0; i < len(targets) && err == nil; i++ {
		for _, partition := range slices.Sorted(maps.Keys(targets[i].Offsets)) {
			target := targets[i].Offsets[partition]
			committed, has := commits[i].Offsets[partition]
			lags := committed < target
			if lags && t.parts == 0 && err == nil { // a log may end in transaction markers, which no consumer commits past
				lags, err = t.holdsRecords(ctx, targets[i].Topic, partition, committed, target)
			}
			if name := fmt.Sprintf("%s[%d]", targets[i].Topic, partition); lags && has {
				behind = append(behind, fmt.Sprintf("on %s it has committed %d, and needs %d", name, committed, target))
			} else if lags {
				behind = append(behind, fmt.Sprintf("on %s %s, and needs %d", name, noCommit, target))
			}
		}
	}
	hasOffsets := func(mark wire.Mark) bool { return len(mark.Offsets) > 0 }
	if err == nil && len(behind) == 0 && slices.ContainsFunc(targets, hasOffsets) && !slices.ContainsFunc(commits, hasOffsets) {
		var state string // on an empty topic any name at all would have caught up
		if _, state, err = t.conn.Assigned(ctx, group); state == "Dead" {
			behind = []string{"it has no members and no commits"}
		}
	}
	return behind, err
}

// holdsRecords reports whether a partition has a record from one offset up to another.
func (t *turn) holdsRecords(ctx context.Context, topic string, partition int32, from, upTo int64) (bool, error) {
	oldest, err := t.conn.Mark(ctx, []string{topic}, wire.From{Earliest: true})
	if err != nil {
		return false, err
	}
	reader := t.conn.NewReader(wire.ReadOptions{Uncommitted: t.endpoint.read.Uncommitted, OnlyMarked: true})
	defer reader.Close()
	reader.Watch(wire.Mark{Topic: topic, Offsets: map[int32]int64{partition: max(from, oldest[0].Offsets[partition])}})
	if err := reader.Seal(ctx); err != nil {
		return false, err
	}
	patience, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	messages, err := reader.Next(patience)
	switch {
	case errors.Is(err, io.EOF):
		return false, nil
	case err != nil && patience.Err() != nil: // behind an open transaction
		return true, ctx.Err()
	default:
		return err == nil && messages[0].Offset < upTo, err
	}
}

func (t *turn) consumerTimeout(ctx context.Context, group string, behind []string) *diag.Finding {
	finding := diag.Errorf("consumer.timeout", "the group %s did not catch up within %s", group, formatDuration(t.timeout))
	finding.Details = behind
	switch assigned, state, err := t.conn.Assigned(ctx, group); {
	case err != nil:
	case state == "Dead":
		finding.Hint = "there is no such group: check its name, and that the service is running"
	case len(assigned) == 0:
		finding.WithHint("it has no partitions now (its state is %s): is the service running?", state)
	case slices.ContainsFunc(behind, func(line string) bool { return strings.Contains(line, noCommit) }):
		finding.WithHint("it reads %s; %s; one that commits every 5 s needs a longer @timeout", strings.Join(sortedKeys(assigned), ", "), latestSkips)
	default:
		finding.WithHint("it reads %s; a consumer that commits every 5 s needs a longer @timeout", strings.Join(sortedKeys(assigned), ", "))
	}
	return finding
}
