package regions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/wire"
)

// takeFunc hands records that were read to the exchange.
type takeFunc func(context.Context, []*wire.Message) error

// expire ends a conversation whose time is up. One that listens for its whole timeout must also read all that had
// come by then, or it could pass by being slow.
func (c *conversation) expire(ctx context.Context, take takeFunc) error {
	var err error
	if c.expect.exactly || !c.expect.set && c.paired == 0 {
		err = c.catchUp(ctx, take)
	} else {
		err = c.seal(ctx)
	}
	if err != nil {
		return err
	}
	return c.conclude(ctx)
}

// isComplete reports whether an error is only the orderly end of a stream that has brought all that was waited for.
// One that has brought nothing proves nothing, not even for @expect 0.
func (c *conversation) isComplete(err error) bool {
	return feed.HasEnded(err) && c.count > 0 && c.shortfall() == nil
}

// conclude judges a conversation that will read no more.
func (c *conversation) conclude(ctx context.Context) error {
	if shortfall := c.shortfall(); shortfall != nil && c.problem == nil {
		c.explain(ctx, shortfall)
		return nil
	}
	return c.finish(ctx)
}

func (c *conversation) seal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, max(grace, c.session.ConnectTimeout))
	defer cancel()
	return c.reader.Seal(ctx)
}

// catchUp reads all that the topics hold now, for as long as it gets further.
func (c *conversation) catchUp(ctx context.Context, take takeFunc) error {
	if err := c.seal(ctx); err != nil {
		return err
	}
	for c.problem == nil {
		before := unread(c.reader.Status())
		patience, cancel := context.WithTimeout(ctx, grace)
		messages, err := c.reader.Next(patience)
		stalled := err != nil && patience.Err() != nil && ctx.Err() == nil
		cancel()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case stalled && unread(c.reader.Status()) >= before:
			return stall(c.reader.Status())
		case stalled:
		case err != nil:
			return err
		default:
			if err := take(ctx, messages); err != nil {
				return err
			}
		}
	}
	return nil
}

func unread(statuses []wire.TopicStatus) (offsets int64) {
	for _, topic := range statuses {
		for _, p := range topic.Partitions {
			offsets += max(p.End-p.Next, 0)
		}
	}
	return offsets
}

func blocked(statuses []wire.TopicStatus) string {
	for _, topic := range statuses {
		for _, p := range topic.Partitions {
			if p.Blocked {
				return fmt.Sprintf("a transaction that is still open keeps %s[%d] from being read past offset %d", topic.Topic, p.Partition, p.Next)
			}
		}
	}
	return ""
}

func stall(statuses []wire.TopicStatus) *diag.Finding {
	if why := blocked(statuses); why != "" {
		return diag.Errorf("transaction.open", "%s", why).WithHint("let it commit or abort, or read with isolation: read_uncommitted")
	}
	finding := diag.Errorf("read.failed", "the broker stopped giving records before the end was reached")
	finding.Details = watched(statuses)
	return finding
}

// finish reports what is wrong with a conversation that has all the records that it waited for.
func (c *conversation) finish(ctx context.Context) error {
	if c.problem != nil {
		return c.reportProblem()
	}
	if statuses := c.reader.Status(); c.expect.exactly && slices.ContainsFunc(statuses, func(s wire.TopicStatus) bool { return s.Elsewhere > 0 }) {
		finding := diag.Errorf("group.shared", "records may have come on the partitions that other members of the group %s have", c.group)
		finding.Details = watched(statuses)
		return finding.At(c.plan.kafka.group.span()).WithHint("use a group of the test's own, or none")
	}
	if c.expect.set && !c.expect.exactly || c.region.StandIn && !c.expect.set || len(c.missingTopics()) == 0 {
		return nil
	}
	if err := c.seal(ctx); err != nil { // the topic may have come since the reader last looked
		return err
	}
	for _, topic := range c.missingTopics() {
		finding := diag.Errorf("topic.missing", "the topic %s does not exist", topic).At(c.readSpan())
		c.result.Fail(finding.WithHint("write %s? if it may be absent", topic).Suggesting(topic, c.existingTopics(ctx)))
	}
	return nil
}

// reportProblem fails the region for a record that must not have come. Any other problem is returned as an error.
func (c *conversation) reportProblem() error {
	problem := c.problem
	if c.culprit != nil {
		problem.Details = append(problem.Details, c.show(c.culprit))
	}
	if problem.Code != codeUnexpected {
		return problem
	}
	c.result.Fail(problem.At(c.plan.expect.span()))
	return nil
}

func (c *conversation) missingTopics() []string {
	var missing []string
	for _, status := range c.reader.Status() {
		if len(status.Partitions)+status.Elsewhere == 0 && slices.Contains(c.subscriptions, subscription{topic: status.Topic}) {
			missing = append(missing, status.Topic)
		}
	}
	return missing
}

func (c *conversation) existingTopics(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	topics, _ := c.conn.Topics(ctx) // only for a suggestion
	return topics
}
