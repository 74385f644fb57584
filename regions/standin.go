package regions

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/wire"
)

// A stand-in that nothing is asserted of keeps only its first records and findings for the report.
const (
	keptRecords  = 1000
	keptFindings = 100
)

// standIn is a conversation that listens in the background. Until done is closed, its goroutine owns the reader, and
// whoever holds guard owns the rest.
type standIn struct {
	*conversation
	guard *sync.Mutex
	// lane is its file's, and nil for a document's application.
	lane *lane
	// compose makes the answers to a record, or says why it cannot.
	compose func(*codec.Record, asyncapi.Verdict) ([]*outgoing, diag.List)

	began    time.Time
	pause    func()
	progress chan struct{} // signalled when it has taken records
	done     chan struct{}
	err      error
	// trouble is its first error, for the timeouts that this may cause in other regions.
	trouble atomic.Pointer[diag.Finding]
}

func (f *fileRun) startStandIn(ctx context.Context, region *Region, result *event.Result) (*standIn, error) {
	for _, d := range f.plan.shared {
		f.scope.Settle(d)
	}
	scope := f.scope.Fork()
	scope.Token = f.session.tokenService(ctx, scope)
	f.equip(ctx, scope)
	c, err := f.newConversation(ctx, region, scope, result)
	if err != nil {
		return nil, err
	}
	c.settleRole()
	c.showSubscriptions()
	if err := f.connectStandIn(ctx, c); err != nil {
		c.close()
		return nil, err
	}
	s := &standIn{conversation: c, guard: &sync.Mutex{}, lane: f.lane}
	s.compose = s.fromParts
	s.start(ctx)
	return s, nil
}

func (f *fileRun) connectStandIn(ctx context.Context, c *conversation) error {
	ctx, cancel := c.patience(ctx)
	defer cancel()
	if c.topic != "" && c.plan.parts > 0 {
		if err := c.conn.Prepare(ctx, c.topic); err != nil {
			return err
		}
	}
	marks, err := f.marks(ctx, c, topicsOf(c.subscriptions))
	if err != nil {
		return err
	}
	return c.watch(ctx, marks)
}

func (s *standIn) start(ctx context.Context) {
	for _, subscribed := range s.subscriptions {
		if s.mayPlayApplication() {
			s.session.coverage.play(subscribed.topic, asyncapi.Receive)
		}
	}
	s.began, s.progress = time.Now(), make(chan struct{}, 1)
	s.resume(ctx)
	s.session.addStandIn(s) // from here on, another file may pause it
}

// resume listens in the background, unless the stand-in can no longer read.
func (s *standIn) resume(ctx context.Context) {
	listening, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	s.done, s.pause = done, func() {
		stop()
		<-done
	}
	go func() {
		defer close(done)
		for s.err == nil {
			messages, err := s.reader.Next(listening)
			if err != nil && listening.Err() != nil {
				return
			}
			if s.err = err; err == nil {
				s.err = s.take(ctx, messages) // an answer under way is finished, even when it pauses
			}
		}
		s.trouble.CompareAndSwap(nil, diag.From(s.err, "read.failed"))
		s.session.lose()
	}()
}

// settleRole has a stand-in play the application if the contract says that the application receives what it reads.
// On a socket it is always the client.
func (c *conversation) settleRole() {
	contract := c.region.Contract
	if contract != nil && c.plan.socket == nil && slices.ContainsFunc(c.subscriptions, func(s subscription) bool {
		_, err := contract.Candidates(s.topic, c.query(s.topic, asyncapi.Receive))
		return err == nil
	}) {
		c.produces = asyncapi.Send
	}
}

func (s *standIn) take(ctx context.Context, messages []*wire.Message) error {
	s.guard.Lock()
	defer s.guard.Unlock()
	defer s.account(s.lengths())
	var answers []*outgoing
	var answered []*wire.Message
	for _, m := range messages {
		if record := s.accept(m); record != nil {
			if more := s.answer(record); len(more) > 0 {
				answers, answered = append(answers, more...), append(answered, m)
			}
		}
		if s.problem != nil {
			if err := s.reportProblem(); err != nil {
				return err
			}
			s.problem, s.expect.exactly = nil, false // it has failed, but others still need its answers
		}
	}
	sent, err := s.sendAll(ctx, answers)
	if !sent {
		s.hold(answered...)
	}
	if err != nil && ctx.Err() == nil { // the next answer may get through
		s.result.Abort(diag.From(err, "send.refused").At(s.region.span))
	}
	_ = s.commit(ctx) // what fails, in a rebalance say, goes with the next commit
	return nil
}

// announce sends records that answer nothing.
func (s *standIn) announce(ctx context.Context, batch []*outgoing) error {
	s.guard.Lock()
	defer s.guard.Unlock()
	defer s.account(s.lengths())
	_, err := s.sendAll(ctx, batch)
	return err
}

// hold keeps a group from committing requests that got no answer.
func (s *standIn) hold(requests ...*wire.Message) {
	for i := 0; i < len(requests) && s.member != nil; i++ {
		s.member.Hold(requests[i])
	}
}

func (s *standIn) sendAll(ctx context.Context, batch []*outgoing) (bool, error) {
	if len(batch) == 0 {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(s.timeout, s.session.ConnectTimeout))
	defer cancel()
	return s.send(ctx, batch)
}

// lengths is how much a stand-in's result holds.
type lengths struct{ read, sent, findings int }

func (s *standIn) lengths() lengths {
	return lengths{len(s.counted), len(s.result.Sent), len(s.result.Findings)}
}

// account tells of what the stand-in has done since before, and then lets go of what it need not keep.
func (s *standIn) account(before lengths) {
	select {
	case s.progress <- struct{}{}:
	default:
	}
	news := &event.Result{Region: s.result.Region, Status: event.Passed, Sent: slices.Clone(s.result.Sent[before.sent:])}
	news.Fail(s.result.Findings[before.findings:]...)
	if i := slices.IndexFunc(news.Findings, func(f *diag.Finding) bool { return f.Severity == diag.Error }); i >= 0 {
		s.trouble.CompareAndSwap(nil, news.Findings[i])
	}
	if s.session.Live && s.lengths() != before {
		for _, c := range s.counted[before.read:] {
			news.Records = append(news.Records, c.record)
		}
		news.Matches, s.result.Matches = s.result.Matches, nil
		s.session.Sink.Finished(news)
	}
	if s.session.Live {
		s.counted, s.bytes, s.result = nil, 0, &event.Result{Region: s.result.Region, Status: event.Passed}
	} else if !s.region.Selected || !s.region.hasTests() {
		for _, c := range s.counted[min(len(s.counted), keptRecords):] {
			delete(s.result.Matches, c.record)
		}
		for _, record := range s.result.Sent[min(len(s.result.Sent), keptRecords):] {
			delete(s.result.Matches, record)
		}
		s.result.Unlisted.Read += max(len(s.counted)-keptRecords, 0)
		s.result.Unlisted.Sent += max(len(s.result.Sent)-keptRecords, 0)
		s.counted, s.bytes = s.counted[:min(len(s.counted), keptRecords)], 0
		s.result.Sent = s.result.Sent[:min(len(s.result.Sent), keptRecords)]
	}
	if len(s.result.Findings) > keptFindings { // errors before all else, or the reason for a failure could be dropped
		slices.SortStableFunc(s.result.Findings, func(a, b *diag.Finding) int { return int(a.Severity - b.Severity) })
		s.result.Findings = s.result.Findings[:keptFindings]
	}
}

// answer checks a record, and composes its answers.
func (s *standIn) answer(record *codec.Record) []*outgoing {
	verdict := s.checkRead(record, nil)
	s.matched(record, s.produces.Opposite(), verdict)
	answers, obstacles := s.compose(record, verdict)
	// What an @invalid region sent is not the stand-in's fault, and nor is an answer that cannot be made from it.
	if findings := slices.Concat(verdict.Findings, obstacles); len(findings) > 0 && !s.session.isInvalid(record.Message) {
		if s.result.Fail(findings.At(s.region.span)...); len(obstacles) > 0 {
			s.hold(record.Message)
		}
	}
	return answers
}
