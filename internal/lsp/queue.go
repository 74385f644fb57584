package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sourcegraph/jsonrpc2"
)

// queue has runs and resets take turns, in the order in which they were asked for. The server's lock guards it.
type queue struct {
	// last is closed when the latest turn has ended.
	last chan struct{}
	// runs holds those that have not been answered, and runCount counts all.
	runs     []*queuedRun
	runCount int
}

type queuedRun struct {
	id jsonrpc2.ID
	// token is its progress's, which serves only once, even if the editor uses an id again.
	token  string
	cancel context.CancelFunc
}

func newQueue() queue {
	last := make(chan struct{})
	close(last)
	return queue{last: last}
}

// cancel takes a request's id or a progress's token.
func (q *queue) cancel(raw *json.RawMessage) error {
	var params struct {
		ID    *jsonrpc2.ID `json:"id"`
		Token string       `json:"token"`
	}
	if err := decode(raw, &params); err != nil {
		return err
	}
	for _, run := range q.runs {
		if params.ID != nil && *params.ID == run.id || params.Token == run.token {
			run.cancel()
		}
	}
	return nil
}

// enqueueRun answers a run that is cancelled before its turn at once, so that it changes nothing.
func (s *server) enqueueRun(id jsonrpc2.ID, work func(ctx context.Context, token string) any) {
	ctx, cancel := context.WithCancel(s.ctx)
	s.runCount++
	run := &queuedRun{id, fmt.Sprint("apigenie/", s.runCount), cancel}
	s.runs = append(s.runs, run)
	s.enqueue(ctx, id, func() any { return work(ctx, run.token) }, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		cancel()
		s.runs = slices.DeleteFunc(s.runs, func(other *queuedRun) bool { return other == run })
	})
}

// reset answers a request once the runs have been cancelled, and all that they left is gone. It cannot be cancelled itself.
func (s *server) reset(id jsonrpc2.ID) {
	for _, run := range s.runs {
		run.cancel()
	}
	s.enqueue(context.Background(), id, func() any {
		s.backend.Reset()
		s.removeResults()
		return nil
	}, func() {})
}

// enqueue does a request's work when the turns before it have ended, and calls leave just before it answers.
func (s *server) enqueue(ctx context.Context, id jsonrpc2.ID, work func() any, leave func()) {
	before, done := s.last, make(chan struct{})
	s.last = done
	s.tasks.Go(func() {
		defer close(done)
		select {
		case <-before:
		case <-ctx.Done():
		}
		var result any
		err := s.guard(func() error {
			if ctx.Err() != nil {
				return &jsonrpc2.Error{Code: codeCancelled, Message: "the run was cancelled before its turn, so nothing was sent"}
			}
			result = work()
			return nil
		})
		leave()
		s.reply(id, result, err)
		<-before
	})
}
