package regions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/feed"
	"apigenie/internal/value"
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

// shortfall says what had not come when the time was up, or is nil.
func (c *conversation) shortfall() *diag.Finding {
	within := "within " + formatDuration(c.timeout)
	if c.region.StandIn {
		within += " of the end of the file"
	}
	unanswered := c.unanswered()
	switch {
	case c.count < c.expect.count:
		return diag.Errorf("expect.timeout", "expected %s %s, and got %d", diag.Count(c.expect.count, "record"), within, c.count).At(c.plan.expect.span())
	case c.count < c.waits || !c.region.StandIn && len(c.requests) < c.parts:
		finding := diag.Errorf("expect.timeout", "no record came %s to end a wait-for-server", within).At(c.region.span)
		finding.Details = []string{fmt.Sprintf("%d of %s sent", len(c.requests), diag.Count(c.parts, "part"))}
		return finding
	case len(unanswered) == 0:
		return nil
	}
	first := unanswered[0]
	finding := diag.Errorf("reply.missing", "no reply came %s", within).At(first.span)
	if len(c.requests) > 1 {
		finding.Message += fmt.Sprintf(" to %d of %s", len(unanswered), diag.Count(len(c.requests), "request"))
	}
	if first.promise != nil {
		finding.Rule = first.promise.Operation.Reply.Span
	}
	return finding
}

var reasonTexts = [reasons]string{
	ownRecord: "sent by this region", takenEarlier: "taken by an earlier region", producedEarlier: "produced by this file",
	otherEvent: "of another event", otherID: "with another id", noID: "with no id", repeatedReply: "repeating a reply",
	otherMessage: "of another message", failsWhere: "failing @where", replyFailsWhere: "with the right id, but failing @where",
}

// explain fails the region with an account of what was read in its time.
func (c *conversation) explain(ctx context.Context, finding *diag.Finding) {
	statuses := c.reader.Status()
	details := watched(statuses)
	if i := slices.IndexFunc(c.requests, func(r *request) bool { return r.pairing != nil && r.hasID && r.replies == 0 }); i >= 0 {
		details = append(details, fmt.Sprintf("looked for %s in %s", value.JSON(value.OfBytes([]byte(c.requests[i].id))), c.requests[i].pairing.name))
	}
	details = append(details, c.tally())
	if why := blocked(statuses); why != "" {
		details = append(details, why)
	} else if left := unread(statuses); left > 0 {
		details = append(details, fmt.Sprintf("up to %s more had not been read yet", diag.Count(int(left), "record")))
	}
	finding.Details = slices.Concat(finding.Details, details, c.session.standInTroubles(c.region))

	switch missing := c.missingTopics(); {
	case len(missing) > 0:
		finding.WithHint("check the name of %s, and that the service is running", missing[0]).Suggesting(missing[0], c.existingTopics(ctx))
	case unread(statuses) > 0:
		finding.Hint = "allow more time with # @timeout"
	case c.skipped[producedEarlier]+c.skipped[takenEarlier] > 0:
		finding.Hint = "records that this file produced or took count only under an explicit @from, such as # @from NAME of an earlier region"
	case c.count == 0 && c.plan.socket != nil:
	case c.skipped == [reasons]int{ownRecord: c.skipped[ownRecord]} && c.count == 0:
		finding.Hint = "is the service running, and does it write to this topic?"
	}
	c.result.Fail(finding)
	if c.nearest.reason <= producedEarlier {
		return
	}
	record := c.nearest.record
	finding.Details = append(finding.Details, fmt.Sprintf("nearest miss, %s: %s", reasonTexts[c.nearest.reason], c.show(record)))
	var remarks diag.List
	if c.nearest.reason == failsWhere || c.nearest.reason == replyFailsWhere {
		for _, test := range c.where {
			if failure := test.Explain(record); failure != nil {
				failure.Code, failure.Message = "where.failed", record.Where()+": "+failure.Message
				remarks.Add(failure)
			}
		}
	}
	remarks.Add(c.checkRead(record, nil).Findings...)
	for _, remark := range remarks {
		c.result.Fail(remark.WithSeverity(diag.Info))
	}
}

func (c *conversation) tally() string {
	total, parts := c.count, []string{}
	if c.count > 0 {
		parts = append(parts, fmt.Sprintf("%d counted", c.count))
	}
	for why, n := range c.skipped {
		if n > 0 {
			total, parts = total+n, append(parts, fmt.Sprintf("%d %s", n, reasonTexts[why]))
		}
	}
	if total == 0 {
		return "read no records"
	}
	return fmt.Sprintf("read %s: %s", diag.Count(total, "record"), strings.Join(parts, ", "))
}

// watched tells which offsets of each topic were read.
func watched(statuses []wire.TopicStatus) []string {
	const shown = 8
	lines := make([]string, len(statuses))
	for i, topic := range statuses {
		if len(topic.Partitions) == 1 && topic.Partitions[0].Partition == wire.Unset {
			lines[i] = "listened on " + topic.Topic
			continue
		}
		// The partitions where something happened come first.
		partitions := slices.Clone(topic.Partitions)
		slices.SortStableFunc(partitions, func(a, b wire.PartitionStatus) int {
			return cmp.Compare(min(b.Next-b.Start, 1), min(a.Next-a.Start, 1))
		})
		var ranges []string
		for _, p := range partitions[:min(len(partitions), shown)] {
			if ranges = append(ranges, fmt.Sprintf("[%d] from offset %d", p.Partition, p.Start)); p.Next > p.Start {
				ranges[len(ranges)-1] += fmt.Sprintf(" to %d", p.Next-1)
			}
		}
		if len(partitions) > shown {
			ranges = append(ranges, fmt.Sprintf("and %d more", len(partitions)-shown))
		}
		if lines[i] = "watched " + topic.Topic + " " + strings.Join(ranges, ", "); topic.Elsewhere > 0 {
			lines[i] += fmt.Sprintf(" (other members of the group have %s)", diag.Count(topic.Elsewhere, "partition"))
		} else if len(partitions) == 0 {
			lines[i] = "the topic " + topic.Topic + " does not exist"
		}
	}
	return lines
}

// show writes a record on one line.
func (c *conversation) show(record *codec.Record) string {
	c.scope.Secrets().LearnValue("", record.Object())
	return record.String()
}
