package regions

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// Application plays the application of an AsyncAPI document, on each cluster that the session's regions use. It is a
// set of stand-ins whose answers come from the document.
type Application struct {
	session  *Session
	document *asyncapi.Document
	contract *asyncapi.Contract
	ctx      context.Context // the run's, under which it listens

	// attending guards where it listens.
	attending sync.Mutex
	heard     map[topicKey]bool
	standIns  []*standIn
	latest    map[wire.Conn]*standIn

	// mu is held while any of its stand-ins judges or sends, so that one knows what another has sent.
	mu  sync.Mutex
	own map[wire.Place]struct{}
	// wishes holds what the region that sent a request asks of its reply.
	wishes map[recordDigest]wish
}

// Play has the session play a document's application until Stop.
func (s *Session) Play(ctx context.Context, document *asyncapi.Document) *Application {
	a := &Application{
		session: s, document: document, contract: asyncapi.NewContract(document), ctx: ctx,
		own: map[wire.Place]struct{}{}, heard: map[topicKey]bool{}, latest: map[wire.Conn]*standIn{}, wishes: map[recordDigest]wish{},
	}
	s.applications = append(s.applications, a)
	return a
}

func (a *Application) receives(topic string) bool {
	return slices.ContainsFunc(a.contract.ChannelsOf(topic), func(channel *asyncapi.Channel) bool {
		_, runs := channel.Uses(asyncapi.Receive)
		return runs
	})
}

// answer makes the reply that a valid request is promised.
func (a *Application) answer(s *standIn, request *codec.Record, verdict asyncapi.Verdict) ([]*outgoing, diag.List) {
	key := digest(request.Message)
	w := a.wishes[key]
	delete(a.wishes, key)
	promise, unaddressed := verdict.ReplyTo(request, w.topic)
	switch {
	case len(verdict.Findings) > 0:
		return nil, nil
	case unaddressed != nil:
		return nil, diag.List{unaddressed}
	case promise == nil && a.session.Live:
		return a.echoID(s, request, verdict)
	case promise == nil || len(promise.Uses()) == 0 || promise.Topic == "" && w.topic == "":
		return nil, nil
	}
	topic := cmp.Or(promise.Topic, w.topic)
	if err := kafka.CheckTopic(topic); err != nil {
		return nil, diag.List{diag.Errorf("topic.invalid", "%s cannot be answered: its reply has no valid topic", request.Where())}
	}
	out, err := w.draft(s, promise.Uses(), topic, request, verdict.Message(), 0)
	if err != nil {
		return nil, diag.List{diag.From(err, "mock.invalid")}
	}
	return []*outgoing{out}, nil
}

// announcements lists what the application sends of its own accord on a topic.
func (a *Application) announcements(c *conversation, topic string) []asyncapi.Use {
	q := asyncapi.Query{Action: asyncapi.Send}
	if named := c.query(topic, asyncapi.Send).Channel; named != nil {
		q.Channel, _ = a.contract.Channel(named.ID)
	}
	uses, _ := a.contract.Candidates(topic, q)
	return slices.DeleteFunc(slices.Clone(uses), func(u asyncapi.Use) bool { return u.IsReply })
}

// expectRequests gets ready for the records that a region is about to send.
func (a *Application) expectRequests(ctx context.Context, c *conversation, batch []*outgoing) error {
	if named := c.query(c.topic, asyncapi.Receive).Channel; named != nil { // its topic may be one that only the region knows
		if _, err := a.contract.Channel(named.ID); err == nil {
			a.session.coverage.play(c.topic, asyncapi.Receive)
		}
	}
	if _, err := a.attend(ctx, c.endpoint, wire.From{}, c.topic); err != nil || !a.receives(c.topic) {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, out := range batch {
		a.wishes[digest(out.record.Message)] = c.wish(out.request.topic)
	}
	return nil
}

// supply sends the messages that a region is now waiting for, and no more: a region that expects none gets none.
// Batch is what the region has just sent, and due how many records must have counted before it can go on.
func (a *Application) supply(ctx context.Context, c *conversation, batch []*outgoing, due int) error {
	due -= c.count
	var unanswered []*outgoing
	for _, out := range batch {
		if a.repliesTo(c, out.record) {
			due--
		} else if unanswered = append(unanswered, out); out.request.owed && !c.expect.set {
			due = max(due, len(unanswered))
		}
	}
	i := slices.IndexFunc(c.subscriptions, func(s subscription) bool { return len(a.announcements(c, s.topic)) > 0 })
	if due <= 0 || i < 0 {
		return nil
	}
	s, err := a.attend(ctx, c.endpoint, wire.From{})
	if err != nil {
		return err
	}
	topic := c.subscriptions[i].topic
	uses, w := a.announcements(c, topic), c.wish(topic)
	supplied := make([]*outgoing, min(due, maxCounted))
	for n := range supplied {
		var request *codec.Record
		var as *asyncapi.Message
		if len(unanswered) > 0 {
			request = unanswered[n%len(unanswered)].record
			as = a.contract.Check(request, asyncapi.Query{Action: asyncapi.Receive}).Message()
		}
		if supplied[n], err = w.draft(s, uses, topic, request, as, n); err != nil {
			return err
		}
	}
	return s.announce(ctx, supplied)
}

// repliesTo reports whether the application will reply to a request on a topic that the region reads.
func (a *Application) repliesTo(c *conversation, request *codec.Record) bool {
	verdict := a.contract.Check(request, asyncapi.Query{Action: asyncapi.Receive})
	promise, _ := verdict.ReplyTo(request, topicsOf(c.subscriptions)...)
	return promise != nil && slices.ContainsFunc(c.subscriptions, func(s subscription) bool { return promise.Accepts(s.topic) })
}

// Stop judges what has come by now, and reports the records of clients that broke the contract.
func (a *Application) Stop(ctx context.Context) {
	f := a.session.newFileRun(&Plan{})
	f.standIns, f.quiet = a.standIns, true
	f.endStandIns(ctx)
}
