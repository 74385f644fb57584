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

// condition is something that has to be so before a run can start.
type condition struct {
	region *Region
	what   string
	holds  func(ctx context.Context) error
}

// WaitUntilReady waits for services that are still starting: until the plans' brokers and registries answer, the
// topics that they produce to exist or can be created, and each @consumer group has its partitions. If that takes
// longer than limit, it reports why and returns false.
func (s *Session) WaitUntilReady(ctx context.Context, plans []*Plan, limit time.Duration) bool {
	began, f := time.Now(), s.newFileRun(&Plan{})
	defer f.showLife()()
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, c := range s.conditions(plans) {
		f.begin(c.region)
		f.status("waiting for " + c.what)
		var cause error
		ready, _ := poll(waiting, began.Add(limit), func() (bool, error) {
			attempt, cancel := context.WithTimeout(waiting, s.ConnectTimeout)
			defer cancel()
			err := c.holds(attempt)
			if err != nil && (cause == nil || waiting.Err() == nil) {
				cause = err
			}
			return err == nil, nil
		})
		if !ready && ctx.Err() == nil {
			finding := diag.From(cause, "wait.timeout")
			finding.Details = slices.Insert(finding.Details, 0, finding.Message)
			finding.Code, finding.Message = "wait.timeout", "waited "+formatDuration(limit)+" for "+c.what
			result := &event.Result{Region: event.Region{File: c.region.File, Line: c.region.Line, Name: "--wait"}}
			result.Abort(finding.At(c.region.span))
			f.report(result, began)
		}
		if !ready {
			return false
		}
	}
	return true
}

// conditions lists each once. A region whose address needs a response has none, and a group that the run itself joins
// cannot be waited for.
func (s *Session) conditions(plans []*Plan) []condition {
	type key struct {
		conn wire.Conn
		what string
	}
	var all []condition
	seen, joined := map[key]bool{}, map[string]bool{}
	for _, plan := range plans {
		scope := expr.NewScope(plan.variables, s.Secrets)
		for _, region := range slices.DeleteFunc(slices.Clone(plan.Regions), func(r *Region) bool { return r.exchange == nil }) {
			scope.Enter(region.index)
			c, r := &conversation{region: region, plan: region.exchange}, &resolver{scope: scope}
			if c.endpoint, r.err = c.plan.kafka.open(s, scope); r.err != nil {
				continue
			}
			add := func(what string, holds func(context.Context) error) {
				if !seen[key{c.conn, what}] {
					seen[key{c.conn, what}], all = true, append(all, condition{region, what, holds})
				}
			}
			add("the broker at "+c.url, func(ctx context.Context) error {
				_, err := c.conn.Topics(ctx)
				return err
			})
			if c.schemas.configured {
				add("the registry", c.schemas.ping)
			}
			if c.resolveTopics(r); r.err != nil || c.plan.variesInTopic {
				continue
			}
			joined[c.group] = true
			about := topicsOf(c.subscriptions)
			if c.plan.parts > 0 && c.topic != "" {
				about = []string{c.topic}
				add("the topic "+c.topic, func(ctx context.Context) error { return c.conn.Prepare(ctx, c.topic) })
			}
			for _, consumer := range c.plan.consumers {
				for _, topic := range about {
					if group := resolve(r, consumer, ""); r.err == nil && !joined[group] {
						add("the group "+group+" on "+topic, func(ctx context.Context) error { return hasPartitions(ctx, c.conn, group, topic) })
					}
				}
			}
		}
	}
	return all
}

func hasPartitions(ctx context.Context, conn wire.Conn, group, topic string) error {
	marks, err := conn.Mark(ctx, []string{topic}, wire.From{})
	if err != nil {
		return err
	}
	assigned, state, err := conn.Assigned(ctx, group)
	if all := len(marks[0].Offsets); err == nil && (state != "Stable" || all == 0 || len(assigned[topic]) < all) {
		return diag.Errorf("group.failed", "its state is %s, and it has %d of %s", state, len(assigned[topic]), diag.Count(all, "partition")).
			WithHint("check the group's name, and that the service is running and reads this topic")
	}
	return err
}
