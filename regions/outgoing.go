package regions

import (
	"context"
	"slices"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// outgoing is a record on its way out.
type outgoing struct {
	part    *part
	record  *codec.Record
	verdict asyncapi.Verdict
	promise *asyncapi.Reply
	request *request
}

// draft renders a part and checks it against the contract. Request is the record that a stand-in is answering.
func (c *conversation) draft(p *part, topic string, request *codec.Record, answers *asyncapi.Reply) (*outgoing, error) {
	m, err := p.render(&wire.Message{}, c.scope, request)
	if err != nil {
		return nil, err
	}
	m.Topic, m.Compression = topic, c.compression
	q := c.query(topic, c.produces)
	q.Reply, q.OrOther = answers, answers != nil && c.plan.parts > 1
	out, err := c.encode(p, m, q)
	if err != nil {
		return nil, err
	}
	if c.region.Contract != nil {
		if c.plan.mqtt != nil && len(out.verdict.Uses) > 0 && m.Builtin(wire.QoS) == "" {
			m.AddBuiltin(wire.QoS, out.verdict.Uses[0].QoS())
		}
		var unaddressed *diag.Finding
		if out.promise, unaddressed = out.verdict.ReplyTo(out.record, topicsOf(c.subscriptions)...); unaddressed != nil {
			out.verdict.Findings.Add(unaddressed)
		}
		onlySends := out.promise == nil && !c.region.StandIn && !c.asksToRead()
		if as := out.verdict.Message(); q.Prefer != "" && onlySends && len(out.verdict.Findings) == 0 && as.Name != q.Prefer {
			out.verdict.Findings.Add(diag.Errorf("message.other", "the contract takes this record for %s, not %s", as.Name, q.Prefer).At(c.plan.message))
		}
	}
	return out, nil
}

// objections is the findings that keep a record from being sent.
func (c *conversation) objections(out *outgoing) diag.List {
	findings := slices.Clone(out.verdict.Findings)
	if !c.plan.invalid.IsZero() {
		findings = slices.DeleteFunc(findings, asyncapi.IsViolation)
	}
	for _, f := range findings {
		f.At(c.culpritOf(f, out.part))
		c.scope.Secrets().LearnValue("", out.record.Object())
	}
	return findings
}

// culpritOf is the line of the region that a finding about a record to send points at.
func (c *conversation) culpritOf(f *diag.Finding, p *part) diag.Span {
	switch f.Code {
	case asyncapi.CodeKey:
		if p.key != nil {
			return p.key.Span
		}
	case asyncapi.CodePartition:
		if p.partition != nil {
			return p.partition.span()
		}
	case asyncapi.CodeHeaders, asyncapi.CodeBinding:
		for _, own := range p.properties {
			if own.name == f.Subject {
				return own.value.Span
			}
		}
	case asyncapi.CodePayload, asyncapi.CodeUnchecked:
		return p.span
	default:
		if c.plan.topic != nil {
			return c.plan.topic.span()
		}
	}
	return c.region.span
}

// admit routes records. It returns none if one would land outside the contract's partitions.
func (c *conversation) admit(ctx context.Context, batch []*outgoing) ([]*wire.Message, error) {
	messages := make([]*wire.Message, len(batch))
	now, refused := time.Now(), false
	for i, out := range batch {
		m := out.record.Message
		if c.acks == wire.AcksNone && c.plan.isKafka() && c.reader != nil && subscribes(c.subscriptions, m.Topic) {
			return nil, unplaced(m.Topic).At(c.plan.kafka.acks.span())
		}
		written := m.Partition != wire.Unset
		if err := c.conn.Route(ctx, m); err != nil {
			return nil, diag.From(err, "send.refused").At(out.part.partition.span())
		}
		if messages[i] = m; m.Time.IsZero() {
			m.Time = now
		}
		if len(out.verdict.Uses) > 0 && !written {
			if outside := out.verdict.Uses[0].Channel.CheckPartition(out.record); outside != nil {
				out.verdict.Findings.Add(outside.WithHint("the topic has more partitions than the contract says"))
			}
		}
		if objections := c.objections(out); len(objections) > 0 {
			c.result.Fail(objections...)
			refused = true
		}
	}
	if refused {
		return nil, nil
	}
	for _, out := range batch {
		if c.judgeInvalid(out); c.mayPlayApplication() {
			c.session.coverage.play(out.record.Topic, asyncapi.Send)
		}
	}
	return messages, nil
}

// send stores records, unless they are not admitted. Those that were acknowledged are in the result even after an error.
func (c *conversation) send(ctx context.Context, batch []*outgoing) (bool, error) {
	messages, err := c.admit(ctx, batch)
	if messages == nil {
		return false, err
	}
	c.meter.sending(messages)
	stored, err := c.conn.Send(ctx, messages, c.acks)
	c.meter.stored(c.conn, stored, c.acks)
	for _, out := range batch {
		if err == nil || slices.Contains(stored, out.record.Message) {
			if c.result.Sent = append(c.result.Sent, out.record); !c.region.StandIn {
				c.session.coverage.produce(out.record)
			}
			if c.matched(out.record, c.produces, out.verdict); c.hears(out.record.Topic) {
				c.acknowledged(out.record)
			}
		}
	}
	return err == nil, err
}

// judgeInvalid holds a record to the promise of @invalid.
func (c *conversation) judgeInvalid(out *outgoing) {
	if c.plan.invalid.IsZero() {
		return
	}
	if len(out.verdict.Findings) == 0 {
		c.result.Fail(unmet(out))
		return
	}
	c.session.noteInvalid(out.record.Message)
	for _, f := range out.verdict.Findings {
		c.result.Fail(f.At(c.culpritOf(f, out.part)).WithSeverity(diag.Info))
	}
}

func unmet(out *outgoing) *diag.Finding {
	return diag.Errorf("invalid.unmet", "the region says @invalid, but this record fits %s", out.verdict.Message().Name).At(out.part.span).
		WithHint("break one of its rules, or remove @invalid")
}
