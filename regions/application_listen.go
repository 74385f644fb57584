package regions

import (
	"cmp"
	"context"
	"slices"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// A reader asks the broker about all of its topics to get each record, and keeps a connection busy while it waits. So
// an application with many topics has neither one stand-in for all nor one for each.
const (
	topicsPerStandIn = 64
	// Beyond this many, a new topic joins a stand-in that is running, and so waits for the end of its poll.
	enoughStandIns = 64
)

// attend listens on a cluster to the application's fixed topics, and to those among the given that are its own.
// It returns a stand-in through which the application sends there.
func (a *Application) attend(ctx context.Context, e *endpoint, from wire.From, topics ...string) (*standIn, error) {
	a.attending.Lock()
	defer a.attending.Unlock()
	if a.latest[e.conn] == nil {
		for _, channel := range a.contract.Channels() {
			if topic, fixed := channel.FixedTopic(); fixed {
				topics = append(topics, topic)
			}
		}
	}
	unheard := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(topics))), func(topic string) bool {
		return a.heard[topicKey{e.conn, topic}] || kafka.CheckTopic(topic) != nil || !a.receives(topic)
	})
	if a.latest[e.conn] != nil && len(unheard) == 0 {
		return a.latest[e.conn], nil
	}
	marks, err := e.conn.Mark(ctx, unheard, from)
	if err != nil {
		return nil, err
	}
	for len(marks) > 0 || a.latest[e.conn] == nil {
		count := min(len(marks), topicsPerStandIn)
		if err := a.listen(ctx, e, marks[:count]); err != nil {
			return nil, err
		}
		marks = marks[count:]
	}
	return a.latest[e.conn], nil
}

// listen reads on from some marks.
func (a *Application) listen(ctx context.Context, e *endpoint, marks []wire.Mark) error {
	var subscriptions []subscription
	for _, mark := range marks {
		a.heard[topicKey{e.conn, mark.Topic}] = true
		subscriptions = append(subscriptions, subscription{mark.Topic, true})
	}
	if s := a.latest[e.conn]; s != nil && len(a.standIns) >= enoughStandIns && len(s.subscriptions)+len(marks) <= topicsPerStandIn {
		return a.widen(ctx, s, subscriptions, marks)
	}
	s := a.newStandIn(e, subscriptions)
	if err := s.watch(ctx, marks); err != nil {
		return err
	}
	a.standIns, a.latest[e.conn] = append(a.standIns, s), s
	s.start(a.ctx)
	return nil
}

// widen gives a running stand-in more topics.
func (a *Application) widen(ctx context.Context, s *standIn, more []subscription, marks []wire.Mark) error {
	a.session.settling.Lock() // or a file that ends could pause it too
	defer a.session.settling.Unlock()
	s.pause()
	defer s.resume(a.ctx)
	for _, added := range more {
		a.session.coverage.play(added.topic, asyncapi.Receive)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s.subscriptions = append(s.subscriptions, more...)
	return s.watch(ctx, marks)
}

func (a *Application) newStandIn(e *endpoint, subscriptions []subscription) *standIn {
	region := &Region{
		File: a.document.Path, Line: 1, Name: "mock of " + cmp.Or(a.document.Title, "the application"), Method: "KAFKA", URL: e.url, StandIn: true,
		Contract: a.contract, exchange: &exchangeRegion{kafka: &kafkaSettings{}},
	}
	s := &standIn{guard: &a.mu, conversation: &conversation{
		endpoint: &endpoint{conn: e.conn, url: e.url, schemas: e.schemas.registryOnly()}, session: a.session, region: region, plan: region.exchange,
		result: &event.Result{Region: region.Region, Status: event.Passed}, exchange: &exchange{own: a.own},
		scope:         expr.NewScope(&expr.Variables{}, a.session.Secrets),
		subscriptions: subscriptions, produces: asyncapi.Send, hears: a.receives,
	}}
	s.codecs = s.newCodecs()
	s.compose = func(request *codec.Record, verdict asyncapi.Verdict) ([]*outgoing, diag.List) {
		return a.answer(s, request, verdict)
	}
	return s
}
