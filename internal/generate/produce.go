package generate

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// produce writes the regions that send a message to the application.
func (w *writer) produce(use asyncapi.Use) {
	r, reply, err := w.request(use)
	if err != nil {
		w.leaveOut(titleOf(use), use, err)
		return
	}
	w.add(r)
	if reply == nil || w.AnyReply || len(reply.Uses()) < 2 {
		return
	}
	for _, answer := range reply.Uses() {
		each := *r
		each.comment = "The document does not say what causes this reply: edit the request so that it does."
		each.title, each.directives = r.title+", answered with "+answer.Message.Name, slices.DeleteFunc(slices.Clone(r.directives), func(line string) bool { return strings.Contains(line, "@message ") })
		if fault := answer.Message.Unchecked(); fault != nil {
			w.leaveOut(each.title, answer, unchecked(fault))
		} else if each.refer("message", answer.Message.Name) {
			w.add(&each)
		}
	}
}

func unchecked(fault *diag.Finding) error {
	return diag.Errorf(asyncapi.CodeUnchecked, "its reply cannot be checked: %s", fault.Message).At(fault.Span)
}

// request makes the region that produces a message's sample, and waits for the reply if one is promised.
func (w *writer) request(use asyncapi.Use) (*region, *asyncapi.Reply, error) {
	r, m, q, err := w.producer(use)
	if err != nil {
		return nil, nil, err
	}
	r.comment = summaryOf(use)
	record := use.Codecs().Record(m)
	if w.contract.Check(codec.Default.Record(m), unnamed(q)).Message() != use.Message {
		r.refer("message", use.Message.Name) // it fits another just as well
	}
	reply, unaddressed := asyncapi.Verdict{Uses: []asyncapi.Use{use}}.ReplyTo(record)
	if unaddressed != nil {
		return nil, nil, unaddressed.At(unaddressed.Rule)
	}
	if reply != nil {
		if err := await(r, reply); err != nil {
			return nil, nil, err
		}
	}
	var fresh []placeholder
	if l := use.Message.Correlation(); l != nil {
		if _, has := l.Text(record); !has && reply != nil {
			r.direct("match", "none")
		}
		if m, fresh, err = w.withID(use, m, q, reply); err != nil {
			return nil, nil, err
		}
	}
	return r, reply, w.carry(r, use, m, q, fresh...)
}

func summaryOf(use asyncapi.Use) string {
	if use.Operation == nil {
		return ""
	}
	return use.Operation.Summary
}

// producer starts a region for a message's sample, and says how the contract will judge what that region sends.
func (w *writer) producer(use asyncapi.Use) (*region, *wire.Message, asyncapi.Query, error) {
	m, err := sample(use)
	if err != nil {
		return nil, nil, asyncapi.Query{}, err
	}
	r := &region{title: titleOf(use), topic: m.Topic}
	q := w.settleChannel(r, use, m.Topic)
	return r, w.withWritableHeaders(m, q), q, nil
}

// withWritableHeaders drops the headers whose names @property cannot take, if the record can do without them.
func (w *writer) withWritableHeaders(m *wire.Message, q asyncapi.Query) *wire.Message {
	rest := m.Detach()
	rest.Headers = slices.DeleteFunc(rest.Headers, isUnwritable)
	if len(rest.Headers) < len(m.Headers) && len(w.contract.Check(codec.Default.Record(rest), q).Findings) == 0 {
		return rest
	}
	return m
}

// await makes a region read its reply.
func await(r *region, reply *asyncapi.Reply) error {
	answers := reply.Uses()
	if len(answers) == 0 {
		return errors.New("its reply has no message")
	}
	if !slices.ContainsFunc(answers, func(use asyncapi.Use) bool { return use.Message.Unchecked() == nil }) {
		return unchecked(answers[0].Message.Unchecked())
	}
	topic := reply.Topic
	if m, err := answers[0].Sample(); err == nil {
		topic = cmp.Or(topic, m.Topic)
	}
	if topic == "" {
		r.comment += " The document does not say on which topic the reply comes."
		return nil
	}
	if r.subscribe = topic; reply.Addressed {
		r.subscribe += "?" // it may be created by its first reply
	}
	r.direct("expect", "1")
	return checkTopic(topic, answers[0].Channel)
}

// breach writes the regions that break a message's rules. Their ids are fixed, so that check can judge them too.
func (w *writer) breach(use asyncapi.Use) {
	valid, m, q, err := w.producer(use)
	if err != nil || slices.ContainsFunc(m.Headers, isUnwritable) {
		return // produce has said why
	}
	for _, b := range w.contract.Breaches(use, m, q) {
		r := &region{title: titleOf(use) + ", invalid: " + shortened(b.Problem), topic: valid.topic, directives: slices.Clone(valid.directives)}
		if r.direct("invalid", ""); w.carry(r, use, b.Record, q) == nil {
			w.add(r)
		}
	}
}
