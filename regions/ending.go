package regions

import (
	"context"
	"slices"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/event"
	"apigenie/internal/expr"
)

// maxRounds bounds a chain of stand-ins that answer one another, which may never end.
const maxRounds = 20

// disconnect closes the connections that are the file's own.
func (f *fileRun) disconnect() {
	f.sockets.close()
	for _, conn := range f.brokers.conns.made {
		conn.Close()
	}
}

// endStandIns judges a file's stand-ins, once they have what they expect and all that is under way has been answered.
// It is the last that a file does.
func (f *fileRun) endStandIns(ctx context.Context) {
	defer f.disconnect()
	if len(f.standIns) == 0 {
		return
	}
	defer f.showLife()()
	ended := time.Now()
	for _, s := range f.standIns {
		if f.begin(s.region); s.region.Selected && !f.cutShort {
			f.status("waiting for its last records")
			s.awaitExpected(ctx, ended.Add(s.timeout))
		}
	}
	f.session.settle(ctx, f.lane, f.standIns)
	for _, s := range f.standIns {
		hasChecks := s.region.Selected && (s.plan.expect != nil || s.region.hasTests())
		outcome, err := s.end(ctx, hasChecks && !f.cutShort)
		if f.judge(ctx, s.region, s.scope, s.result, outcome, err); hasChecks && outcome == nil && s.result.Status == event.Passed {
			s.result.Status = event.Skipped
		}
		if hasChecks || s.result.Status != event.Passed || !f.quiet && s.region.Selected {
			f.report(s.result, s.began)
		}
	}
}

// awaitExpected waits for the records that @expect still needs. Only a @timeout of its own makes a stand-in listen on
// for records that must not come.
func (s *standIn) awaitExpected(ctx context.Context, deadline time.Time) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for {
		s.guard.Lock()
		enough := s.count >= s.expect.count && (!s.expect.exactly || s.region.timeout == nil)
		s.guard.Unlock()
		if enough {
			return
		}
		select {
		case <-s.progress:
		case <-s.done:
			return
		case <-ctx.Done():
			return
		}
	}
}

// settle has every stand-in answer what has come, again and again until none sends any more, since one may be answering
// another. Those that are ending stay paused, and those of files that run beside this one are left alone.
func (s *Session) settle(ctx context.Context, own *lane, ending []*standIn) {
	s.settling.Lock()
	defer s.settling.Unlock()
	s.mu.Lock()
	all := slices.DeleteFunc(slices.Clone(s.standIns), func(each *standIn) bool { return each.lane != nil && each.lane != s.lane && each.lane != own })
	s.mu.Unlock()
	for _, each := range all {
		each.pause()
	}
	for round, sending := 0, true; sending && round < maxRounds && ctx.Err() == nil; round++ {
		sending = false
		for _, each := range all {
			before := each.sentSoFar()
			if each.err == nil {
				each.err = each.catchUp(ctx, each.take)
			}
			sending = sending || len(all) > 1 && each.sentSoFar() > before
		}
	}
	for _, each := range all {
		if !slices.Contains(ending, each) {
			each.resume(ctx)
		}
	}
}

// sentSoFar takes the guard, since a file that runs beside this one may have a paused mock send.
func (s *standIn) sentSoFar() int {
	s.guard.Lock()
	defer s.guard.Unlock()
	return len(s.result.Sent) + s.result.Unlisted.Sent
}

// end closes a paused stand-in. The outcome is nil unless it is to be judged.
func (s *standIn) end(ctx context.Context, judged bool) (*expr.Response, error) {
	defer s.close()
	defer s.session.removeStandIn(s)
	if s.isComplete(s.err) {
		s.err = nil
	}
	if judged = judged && ctx.Err() == nil && s.err == nil; judged {
		s.err = s.conclude(ctx)
	}
	if s.err == nil && ctx.Err() == nil {
		s.err = s.commit(ctx)
	}
	s.expect = expectation{} // its assertions see all that it answered
	if s.result.Records = s.response(); !judged {
		return nil, s.err
	}
	return &expr.Response{Body: codec.Values(s.result.Records), Records: s.result.Records, Sent: s.result.Sent, Duration: time.Since(s.began)}, s.err
}
