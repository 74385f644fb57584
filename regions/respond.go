package regions

import (
	"slices"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// fromParts makes answers of the region's parts. If any cannot be made, or breaks the contract, there are none.
func (s *standIn) fromParts(record *codec.Record, verdict asyncapi.Verdict) ([]*outgoing, diag.List) {
	if s.plan.parts == 0 {
		return nil, nil
	}
	fail := func(findings ...*diag.Finding) ([]*outgoing, diag.List) { return nil, findings }
	promise, unaddressed := verdict.ReplyTo(record)
	s.scope.SetRecord(record)
	r := &resolver{scope: s.scope}
	topic := resolve(r, s.plan.topic, "")
	if asked := record.Builtin(wire.ResponseTopic); asked != "" && (topic == "" || s.plan.subscribe == nil) {
		topic = asked
	}
	if promise != nil && (topic == "" || promise.Addressed && s.isReplyTopic(topic, promise)) {
		topic = promise.Topic
	}
	if promise != nil && !promise.Accepts(topic) && (promise.Topic != "" || len(s.region.Contract.ChannelsOf(topic)) > 0) {
		promise = nil // it answers with something other than the reply
	}
	switch _, err := s.plan.parseTopic(topic); {
	case r.err != nil:
		return fail(diag.From(r.err, "variable.invalid"))
	case topic == "" && unaddressed != nil:
		return fail(unaddressed)
	case topic == "" && s.region.Contract == nil:
		return fail(diag.Errorf("topic.missing", "%s has no response topic", record.Where()).WithHint("add a topic: header"))
	case topic == "":
		return fail(diag.Errorf("topic.missing", "the contract does not say where to answer %s", record.Where()).WithHint("add a topic: header"))
	case err != nil:
		return fail(diag.From(err, ""))
	}
	var answers []*outgoing
	for _, p := range s.plan.stages[0] {
		out, err := s.draft(p, topic, record, promise)
		if err != nil {
			return fail(diag.From(err, "variable.invalid"))
		}
		if objections := s.objections(out); len(objections) > 0 && (!s.session.isInvalid(record.Message) || string(out.record.Value) != string(record.Value)) {
			return fail(objections...)
		} else if len(objections) > 0 { // a dead letter
			out.verdict = asyncapi.Verdict{}
		}
		answers = append(answers, out)
	}
	return answers, nil
}

// isReplyTopic reports whether a stand-in's own topic is only its default for replies, and not another channel's.
func (s *standIn) isReplyTopic(topic string, promise *asyncapi.Reply) bool {
	channels := s.region.Contract.ChannelsOf(topic)
	return len(channels) == 0 || promise.Operation.Reply.Channel == nil || slices.ContainsFunc(channels, promise.Operation.Reply.Channel.Is)
}
