package regions

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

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
		if c.parts == 0 && c.plan.from == nil && slices.ContainsFunc(statuses, hasOlderRecords) {
			finding.Hint += " What it wrote before this run counts only under @from, such as # @from earliest"
		}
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

func hasOlderRecords(topic wire.TopicStatus) bool {
	return slices.ContainsFunc(topic.Partitions, func(p wire.PartitionStatus) bool { return p.Start > 0 })
}
