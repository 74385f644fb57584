package regions

import (
	"context"
	"time"

	"apigenie/assert"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/measure"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

// flight is an iteration whose records go in a batch with others'. It holds all that is needed to judge it later, on
// another goroutine.
type flight struct {
	exchange
	result     *event.Result
	assertions []assert.Bound
	messages   []*wire.Message
	secrets    *secret.Set
	// Times are on the scenario's clock.
	due, began, deadline, ended time.Duration
	isAcknowledged, isOver      bool
}

// draft makes an iteration's records with a worker's turn, and holds them to all that run would.
func (f *flight) draft(ctx context.Context, t *turn) (err error) {
	r := &resolver{scope: t.scope}
	f.exchange = exchange{expect: resolve(r, t.plan.expect, expectation{}), parts: t.plan.parts, noMatch: t.plan.noMatch}
	t.exchange, t.result = &f.exchange, f.result
	if t.topic = resolve(r, t.plan.topic, ""); r.err != nil {
		return r.err
	}
	if f.where, err = bindAll(t.plan.where, t.scope); err != nil {
		return err
	}
	if f.assertions, err = bindAll(t.region.assertions, t.scope); err != nil {
		return err
	}
	batch, err := t.draftStage(t.plan.stages[0])
	if err == nil {
		err = t.vet(batch)
	}
	if err == nil {
		f.messages, err = t.admit(ctx, batch)
	}
	if err == nil && f.result.Findings.HasErrors() {
		err = errRefused
	}
	for i := 0; i < len(batch) && err == nil; i++ {
		f.await(batch[i].request)
		f.result.Sent = append(f.result.Sent, batch[i].record)
	}
	t.expectAnswers(batch)
	return err
}

func bindAll(tests []*assert.Assertion, scope *expr.Scope) (bound []assert.Bound, err error) {
	for i := 0; i < len(tests) && err == nil; i++ {
		bound = append(bound, assert.Bound{})
		bound[i], err = tests[i].Bind(scope)
	}
	return bound, err
}

// hasEnough reports whether no more records are needed.
func (f *flight) hasEnough() bool {
	if f.expect.set {
		return f.count >= f.expect.count
	}
	return f.answered == f.paired
}

// judge checks the records that counted, and the assertions.
func (f *flight) judge(t *turn) {
	if t.exchange, t.result = &f.exchange, f.result; f.result.Findings.HasErrors() {
		return
	}
	if f.problem != nil {
		if err := t.reportProblem(); err != nil {
			f.result.Abort(diag.From(err, "").At(t.region.span))
		}
		return
	}
	if t.checkCounted(); len(f.assertions) == 0 {
		return
	}
	f.result.Records = f.response()
	response := &expr.Response{Body: codec.Values(f.result.Records), Records: f.result.Records, Sent: f.result.Sent, Duration: f.ended - f.began}
	for _, a := range f.assertions {
		if failure := a.Check(response); failure != nil {
			f.result.Fail(failure)
		}
	}
}

// land counts flights that have been judged.
func (s *Scenario) land(flights []*flight) {
	if len(flights) == 0 {
		return
	}
	s.Recorder.Add(func(t *measure.Tally) {
		for _, f := range flights {
			s.conclude(t, f.result, f.secrets)
		}
	})
	s.Pacer.Done(len(flights))
}

// hasNoID reports whether a shared reader could not tell which replies are a record's.
func (c *conversation) hasNoID(out *outgoing) bool {
	_, isConventional := conventional.id(out.record)
	return c.plan.noMatch || !out.request.hasID && (out.request.pairing != nil || !isConventional)
}

// freshSecrets gives a worker an empty set, and leaves the last one to the flights that hold it.
func (f *fileRun) freshSecrets() *secret.Set {
	f.scope.KeepSecretsIn(&secret.Set{})
	return f.scope.Secrets()
}
