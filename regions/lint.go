package regions

import (
	"slices"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

// Lint holds a plan to its contracts without a broker: its topics, their directions, and whatever of its records is
// known before the run. The plan must have compiled without errors.
func (p *Plan) Lint(secrets *secret.Set) diag.List {
	var findings diag.List
	scope := expr.NewScope(p.variables, secrets)
	for _, region := range p.Regions {
		if region.exchange == nil || region.Contract == nil {
			continue
		}
		scope.Enter(region.index)
		r := &resolver{scope: scope}
		c := &conversation{
			session: &Session{Secrets: secrets}, region: region, plan: region.exchange, scope: scope,
			result: &event.Result{}, produces: asyncapi.Receive, endpoint: &endpoint{schemas: region.exchange.kafka.schemas(r)},
		}
		if c.resolveTopics(r); r.err == nil {
			c.codecs = c.newCodecs()
			findings.Add(c.lint()...)
		}
	}
	return slices.CompactFunc(findings, func(a, b *diag.Finding) bool { return a.Span == b.Span && a.Message == b.Message })
}

func (c *conversation) lint() diag.List {
	var findings diag.List
	if c.region.StandIn {
		c.settleRole()
	}
	// A reply may come on a topic that no channel has, and which one is known only from the record.
	repliesAnywhere := func(topic string, action asyncapi.Action) bool {
		uses, _ := c.region.Contract.Candidates(topic, c.query(topic, action))
		return slices.ContainsFunc(uses, func(use asyncapi.Use) bool { return !use.IsReply && use.Operation != nil && use.Operation.Reply != nil })
	}
	isOpen := func(topic string) bool { return len(c.region.Contract.ChannelsOf(topic)) == 0 }
	isReply := c.region.StandIn && isOpen(c.topic) &&
		slices.ContainsFunc(c.subscriptions, func(s subscription) bool { return repliesAnywhere(s.topic, c.produces.Opposite()) })
	if c.topic != "" && !isReply {
		for _, p := range slices.Concat(c.plan.stages...) {
			findings.Add(c.lintPart(p)...)
		}
	}
	getsReplies := c.plan.parts > 0 && !c.region.StandIn && repliesAnywhere(c.topic, c.produces)
	for _, s := range c.subscriptions {
		if c.plan.subscribe == nil && c.plan.parts > 0 && !c.region.StandIn || getsReplies && isOpen(s.topic) || !c.plan.invalid.IsZero() || c.expectsNothing() {
			continue
		}
		if _, err := c.region.Contract.Candidates(s.topic, c.query(s.topic, c.produces.Opposite())); err != nil {
			findings.Add(diag.From(err, "").At(c.readSpan()))
		}
	}
	return findings
}

func (c *conversation) expectsNothing() bool {
	expect := resolve(&resolver{scope: c.scope}, c.plan.expect, expectation{})
	return expect.set && expect.count == 0
}

func (c *conversation) lintPart(p *part) diag.List {
	known, q := *p, c.query(c.topic, c.produces)
	// A subject's schema is known only to the registry.
	unknownValue := p.value.needs.isUnknown() || c.schemas.value.subject != ""
	if unknownValue {
		known.value, q.Unknown = &body{}, append(q.Unknown, asyncapi.CodePayload)
	}
	if p.keyNeeds.isUnknown() || c.schemas.key.subject != "" || c.region.StandIn && p.key == nil {
		known.key, known.partition, known.timestamp, q.Unknown = nil, nil, nil, append(q.Unknown, asyncapi.CodeKey)
	}
	if p.headerNeeds.isUnknown() || c.region.StandIn {
		known.properties, q.Unknown = nil, append(q.Unknown, asyncapi.CodeHeaders)
	}
	m, err := known.render(&wire.Message{}, c.scope, nil)
	var out *outgoing
	if err == nil {
		m.Topic, m.exactValue = c.topic, m.exactValue || unknownValue
		out, err = c.encode(p, m, q)
	}
	if err != nil {
		return diag.List{diag.From(err, "variable.invalid")}
	}
	if len(q.Unknown) == 0 {
		if _, unaddressed := out.verdict.ReplyTo(out.record, topicsOf(c.subscriptions)...); unaddressed != nil {
			out.verdict.Findings.Add(unaddressed)
		}
		if !c.plan.invalid.IsZero() && len(out.verdict.Findings) == 0 {
			return diag.List{unmet(out)}
		}
	}
	return c.objections(out)
}
