package regions

import (
	"context"
	"slices"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
)

const (
	// settlingTime is for a consumer that has its partitions but no commit. With auto.offset.reset=latest it misses all
	// that comes before it has looked up their ends, and nothing on the broker shows when that is.
	settlingTime = 2 * time.Second
	// firstLoginPause doubles with each refusal: a user may yet be created, but many attempts lock an account.
	firstLoginPause = time.Second
)

// condition is something that has to be so before a run can start.
type condition struct {
	region *Region
	what   string
	holds  func(ctx context.Context) error
}

// readiness is one wait for services.
type readiness struct {
	*Session
	file    *fileRun
	settled time.Time // when each consumer will have found its position
}

// WaitUntilReady waits for services that are still starting: until the plans' brokers and registries answer, the
// topics that they produce to exist or can be created, and each @consumer group has its partitions. If that takes
// longer than limit, it reports why and returns false.
func (s *Session) WaitUntilReady(ctx context.Context, plans []*Plan, limit time.Duration) bool {
	began, f := time.Now(), s.newFileRun(&Plan{})
	w := &readiness{Session: s, file: f}
	defer f.disconnect()
	defer f.showLife()()
	for _, c := range w.conditions(plans) {
		f.begin(c.region)
		f.status("waiting for " + c.what)
		cause := w.await(ctx, c, began.Add(limit))
		if cause != nil && ctx.Err() == nil {
			finding := diag.From(cause, "wait.timeout")
			finding.Details = slices.Insert(finding.Details, 0, finding.Message)
			finding.Code, finding.Message = "wait.timeout", "waited "+formatDuration(limit)+" for "+c.what
			result := &event.Result{File: c.region.File, Line: c.region.Line, Name: "--wait"}
			result.Abort(finding.At(c.region.span))
			f.report(result, began)
		}
		if cause != nil {
			return false
		}
	}
	f.status("waiting for consumers to find their positions")
	select {
	case <-time.After(time.Until(w.settled)):
		return true
	case <-ctx.Done():
		return false
	}
}

// await returns nil once a condition holds, and else the best reason why it does not.
func (w *readiness) await(ctx context.Context, c condition, deadline time.Time) (cause error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var notBefore time.Time
	pause := firstLoginPause
	ready, _ := poll(ctx, deadline, func() (bool, error) {
		if time.Now().Before(notBefore) {
			return false, nil
		}
		attempt, cancel := context.WithTimeout(ctx, w.ConnectTimeout)
		defer cancel()
		err := c.holds(attempt)
		if err == nil {
			return true, nil
		}
		// An attempt that was cut short says least. The clock shows that before the context does.
		if cause == nil || time.Now().Before(deadline) {
			cause = err
		}
		if code := diag.From(err, "").Code; code == "connect.auth" || code == "auth.token.refused" {
			notBefore, pause = time.Now().Add(pause), 2*pause
		}
		return false, nil
	})
	if ready {
		return nil
	}
	return cause
}

// conditions lists each once. A region whose address needs a response has none, and a group that the run itself joins
// cannot be waited for.
func (w *readiness) conditions(plans []*Plan) []condition {
	type key struct {
		service any
		what    string
	}
	var all []condition
	seen, joined := map[key]bool{}, map[string]bool{}
	for _, plan := range plans {
		scope := expr.NewScope(plan.variables, w.Secrets)
		for _, region := range slices.DeleteFunc(slices.Clone(plan.Regions), func(r *Region) bool { return r.exchange == nil || r.exchange.socket != nil }) {
			scope.Enter(region.index)
			c, r := &conversation{region: region, plan: region.exchange}, &resolver{scope: scope}
			if c.endpoint, r.err = w.file.open(context.Background(), region, scope, false); r.err != nil {
				continue
			}
			add := func(service any, what string, holds func(context.Context) error) {
				if !seen[key{service, what}] {
					seen[key{service, what}], all = true, append(all, condition{region, what, holds})
				}
			}
			add(c.conn, "the broker at "+c.url, func(ctx context.Context) error {
				_, err := c.conn.Topics(ctx)
				return err
			})
			if c.schemas.configured {
				add(c.schemas.access, "the registry", c.schemas.ping)
			}
			if c.resolveTopics(r); r.err != nil || c.plan.variesInTopic {
				continue
			}
			joined[c.group] = true
			about := c.subscriptions
			if c.plan.parts > 0 && c.topic != "" {
				about = []subscription{{topic: c.topic}}
				add(c.conn, "the topic "+c.topic, func(ctx context.Context) error { return c.conn.Prepare(ctx, c.topic) })
			}
			for _, consumer := range c.plan.consumers {
				for _, read := range about {
					if group := resolve(r, consumer, ""); r.err == nil && !joined[group] {
						add([2]any{c.conn, read}, "the group "+group+" on "+read.topic, func(ctx context.Context) error { return w.hasPartitions(ctx, c.conn, group, read) })
					}
				}
			}
		}
	}
	return all
}

func (w *readiness) hasPartitions(ctx context.Context, conn wire.Conn, group string, read subscription) error {
	marks, err := conn.Mark(ctx, []string{read.topic}, wire.From{})
	if err != nil || read.optional && marks[0].Offsets == nil {
		return err
	}
	assigned, state, err := conn.Assigned(ctx, group)
	if err != nil {
		return err
	}
	all := len(marks[0].Offsets)
	if state != "Stable" || all == 0 || len(assigned[read.topic]) < all {
		return diag.Errorf("group.failed", "its state is %s, and it has %d of %s", state, len(assigned[read.topic]), diag.Count(all, "partition")).
			WithHint("check the group's name, and that the service is running and reads this topic")
	}
	commits, err := conn.Committed(ctx, group, marks)
	if err == nil && len(commits[0].Offsets) < all {
		w.settled = time.Now().Add(settlingTime)
	}
	return err
}
