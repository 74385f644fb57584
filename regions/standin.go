package regions

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"apigenie/assert"
	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
)

// A stand-in that nothing is asserted of keeps only its first records and findings for the report.
const (
	keptRecords  = 1000
	keptFindings = 100
)

// standIn is a @respond region that is listening. Until done is closed, its goroutine owns the conversation.
type standIn struct {
	*conversation
	began time.Time
	stop  context.CancelFunc
	done  chan struct{}
	err   error
	// trouble is its first error, for the timeouts that this may cause in other regions.
	trouble atomic.Pointer[diag.Finding]
}

func (f *fileRun) startStandIn(ctx context.Context, region *Region, result *event.Result) (*standIn, error) {
	for _, d := range f.plan.shared {
		if d.Region <= region.index {
			f.scope.Settle(d)
		}
	}
	c, err := f.session.newConversation(region, f.scope.Fork(), result)
	if err != nil {
		return nil, err
	}
	c.settleRole()
	result.Headers = append(result.Headers, event.Header{Name: "subscribe", Value: c.topicList()})
	connecting, cancel := context.WithTimeout(ctx, f.session.ConnectTimeout)
	defer cancel()
	if c.topic != "" && c.plan.parts > 0 {
		if err := c.conn.Prepare(connecting, c.topic); err != nil {
			return nil, err
		}
	}
	marks, err := f.marks(connecting, c, topicsOf(c.subscriptions))
	if err != nil {
		return nil, err
	}
	c.watch(marks)

	s := &standIn{conversation: c, began: time.Now(), done: make(chan struct{})}
	var listening context.Context
	listening, s.stop = context.WithCancel(ctx)
	f.session.addStandIn(s)
	go func() {
		defer close(s.done)
		if s.err = s.listen(listening, ctx, func() bool { return false }); s.err != nil {
			s.trouble.CompareAndSwap(nil, diag.From(s.err, "read.failed"))
		}
	}()
	return s, nil
}

// settleRole has a stand-in play the application if the contract says that the application receives what it reads.
func (c *conversation) settleRole() {
	contract := c.region.Contract
	if contract != nil && slices.ContainsFunc(c.subscriptions, func(s subscription) bool {
		_, err := contract.Candidates(s.topic, c.query(s.topic, asyncapi.Receive))
		return err == nil
	}) {
		c.produces = asyncapi.Send
	}
}

// listen answers records until waiting ends or it has had enough. An answer under way is finished under ctx.
func (s *standIn) listen(waiting, ctx context.Context, enough func() bool) error {
	for !enough() {
		messages, err := s.reader.Next(waiting)
		if err != nil && waiting.Err() != nil {
			return nil
		}
		if err == nil {
			err = s.take(ctx, messages)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *standIn) take(ctx context.Context, messages []*wire.Message) error {
	var answers []*outgoing
	for _, m := range messages {
		if record := s.codecs.Record(m); s.receive(record) {
			answers = append(answers, s.answer(record)...)
		}
		if s.problem != nil {
			if err := s.reportProblem(); err != nil {
				return err
			}
			s.problem, s.expect.exactly = nil, false // it has failed, but others still need its answers
		}
	}
	ctx, cancel := context.WithTimeout(ctx, max(s.timeout, grace))
	defer cancel()
	var err error
	if len(answers) > 0 {
		_, err = s.send(ctx, answers)
	}
	if len(s.region.assertions) == 0 {
		s.counted, s.bytes = s.counted[:min(len(s.counted), keptRecords)], 0
		s.result.Sent = s.result.Sent[:min(len(s.result.Sent), keptRecords)]
		if len(s.result.Matches) > 2*keptRecords {
			clear(s.result.Matches)
		}
	}
	s.result.Findings = s.result.Findings[:min(len(s.result.Findings), keptFindings)]
	if i := slices.IndexFunc(s.result.Findings, func(f *diag.Finding) bool { return f.Severity == diag.Error }); i >= 0 {
		s.trouble.CompareAndSwap(nil, s.result.Findings[i])
	}
	return err
}

// answer drafts the answers to one record. If any of them cannot be made, or breaks the contract, there are none.
func (s *standIn) answer(record *codec.Record) []*outgoing {
	verdict := s.checkRead(record, nil)
	s.matched(record, verdict)
	promise, unaddressed := verdict.ReplyTo(record)
	// What an @invalid region sent is not the stand-in's fault, and nor is an answer that cannot be made from it.
	excused := s.session.isInvalid(record.Message)
	fail := func(findings ...*diag.Finding) []*outgoing {
		if !excused {
			s.result.Fail(findings...)
		}
		return nil
	}
	if fail(verdict.Findings...); s.plan.parts == 0 {
		return nil
	}

	s.scope.SetRecord(record)
	r := &resolver{scope: s.scope}
	topic := resolve(r, s.plan.topic, "")
	if promise != nil && (topic == "" || promise.Addressed && s.isReplyTopic(topic, promise)) {
		topic = promise.Topic
	}
	if promise != nil && !promise.Accepts(topic) && (promise.Topic != "" || len(s.region.Contract.ChannelsOf(topic)) > 0) {
		promise = nil // it answers with something other than the reply
	}
	switch _, err := parseTopic(topic); {
	case r.err != nil:
		return fail(diag.From(r.err, "variable.invalid"))
	case topic == "" && unaddressed != nil:
		return fail(unaddressed.At(s.region.span))
	case topic == "":
		return fail(diag.Errorf("topic.missing", "the contract does not say where to answer %s", record.Where()).At(s.region.span).WithHint("add a topic: header"))
	case err != nil:
		return fail(diag.From(err, "").At(s.region.span))
	}
	var answers []*outgoing
	for _, p := range s.plan.stages[0] {
		out, err := s.draft(p, topic, record, promise)
		if err != nil {
			return fail(diag.From(err, "variable.invalid"))
		}
		if objections := s.objections(out); len(objections) > 0 && (!excused || string(out.record.Value) != string(record.Value)) {
			return fail(objections...)
		} else if len(objections) > 0 { // a dead letter
			out.verdict = asyncapi.Verdict{}
		}
		answers = append(answers, out)
	}
	return answers
}

// isReplyTopic reports whether a stand-in's own topic is only its default for replies, and not another channel's.
func (s *standIn) isReplyTopic(topic string, promise *asyncapi.Reply) bool {
	channels := s.region.Contract.ChannelsOf(topic)
	return len(channels) == 0 || slices.Contains(channels, promise.Operation.Reply.Channel) || promise.Operation.Reply.Channel == nil
}

// end answers what has come by now, waits up to the timeout for records that @expect still needs, and judges.
func (s *standIn) end(ctx context.Context) (*assert.Outcome, error) {
	s.stop()
	<-s.done
	defer s.close()
	defer s.session.removeStandIn(s)
	if !s.region.Selected {
		s.expect = expectation{}
	}
	if s.err == nil && ctx.Err() == nil {
		waiting, cancel := context.WithTimeout(ctx, s.timeout)
		defer cancel()
		// Only a @timeout of its own makes it listen on for records that must not come.
		enough := func() bool { return s.count >= s.expect.count && (!s.expect.exactly || s.region.timeout == nil) }
		if s.err = s.listen(waiting, ctx, enough); s.err == nil {
			s.err = s.expire(ctx, s.take)
		}
	}
	s.expect = expectation{} // its assertions see all that it answered
	s.result.Records = s.response()
	response := &expr.Response{Body: codec.Values(s.result.Records), Records: s.result.Records, Sent: s.result.Sent}
	return &assert.Outcome{Response: response, Duration: time.Since(s.began)}, s.err
}
