package regions

import (
	"context"
	"slices"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// Join has the application listen on a cluster, for clients in other processes. Since it cannot know what they wait
// for, serve sends every message of its send operations at each interval, if that is above 0, until its context ends.
func (a *Application) Join(ctx context.Context, address kafka.Address, getenv func(string) (string, bool)) (serve func(context.Context, time.Duration), err error) {
	settings := &kafkaSettings{address: &setting[kafka.Address]{literal: &address}}
	e, err := settings.open(a.session, expr.NewScope(&expr.Variables{Getenv: getenv}, a.session.Secrets))
	if err != nil {
		return nil, err
	}
	began := time.Now()
	s, err := a.attendExisting(ctx, e, wire.From{})
	if err != nil {
		return nil, err
	}
	var discover <-chan time.Time
	if slices.ContainsFunc(a.contract.Channels(), hasParameters) {
		discover = time.Tick(time.Second / 4)
	}
	return func(ctx context.Context, interval time.Duration) {
		for announce := time.Tick(interval); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-discover: // what fails is tried again
				_, _ = a.attendExisting(ctx, e, wire.From{Time: began})
			case <-announce:
				a.announceAll(ctx, s)
			}
		}
	}, nil
}

func hasParameters(c *asyncapi.Channel) bool {
	topic, fixed := c.FixedTopic()
	return topic != "" && !fixed
}

func (a *Application) attendExisting(ctx context.Context, e *endpoint, from wire.From) (*standIn, error) {
	ctx, cancel := context.WithTimeout(ctx, a.session.ConnectTimeout)
	defer cancel()
	topics, err := e.conn.Topics(ctx)
	if err != nil {
		return nil, err
	}
	return a.attend(ctx, e, from, topics...)
}

func (a *Application) announceAll(ctx context.Context, s *standIn) {
	var batch []*outgoing
	for _, o := range a.document.Operations {
		for _, use := range o.Uses() {
			if o.Action != asyncapi.Send || use.IsReply {
				continue
			}
			if out, err := (wish{}).draft(s, []asyncapi.Use{use}, "", nil, nil, 0); err == nil { // Unplayable has told of the others
				batch = append(batch, out)
			}
		}
	}
	if err := s.announce(ctx, batch); err != nil && ctx.Err() == nil {
		a.session.Sink.Finished(&event.Result{Region: s.region.Region, Status: event.Errored, Findings: diag.List{diag.From(err, "send.refused")}})
	}
}

// echoID answers a request that has an id and no reply, as in AsyncAPI 2, with the messages that can carry that id.
func (a *Application) echoID(s *standIn, request *codec.Record, verdict asyncapi.Verdict) (batch []*outgoing, _ diag.List) {
	if verdict.Message().Correlation() == nil || verdict.Uses[0].IsReply {
		return nil, nil
	}
	for _, o := range a.document.Operations {
		uses := slices.DeleteFunc(slices.Clone(o.Uses()), func(u asyncapi.Use) bool { return u.Message.Correlation() == nil })
		if o.Action != asyncapi.Send || o.Reply != nil || len(uses) == 0 {
			continue
		}
		if out, err := (wish{}).draft(s, uses, "", request, verdict.Message(), 0); err == nil {
			batch = append(batch, out)
		}
	}
	return batch, nil
}

// Unplayable warns of the messages that a document's application should send, and that cannot be made.
func Unplayable(document *asyncapi.Document) diag.List {
	var warnings diag.List
	for _, o := range document.Operations {
		for _, use := range o.Uses() {
			m, err := use.Sample()
			if err == nil && !use.IsReply {
				err = kafka.CheckTopic(m.Topic)
			}
			if err != nil && (o.Action == asyncapi.Send) != use.IsReply {
				warning := diag.Errorf("mock.invalid", "%s will not send %s: %v", o.Name(), use.Message.Name, err)
				warnings.Add(warning.At(o.Span).WithSeverity(diag.Warning))
			}
		}
	}
	return warnings
}
