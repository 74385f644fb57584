package regions

import (
	"bytes"
	"cmp"
	"slices"

	"apigenie/assert"
	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// wish is what a region asks of the records that it reads, which a mock meets as far as its document allows.
type wish struct {
	topic   string
	message string
	where   []assert.Bound
	match   *pairing
}

func (c *conversation) wish(topic string) wish {
	if c.expect.set && c.expect.count == 0 { // its tests describe what it does not want
		return wish{topic: topic, match: c.plan.match}
	}
	return wish{topic: topic, message: c.plan.message.Text(), where: c.where, match: c.plan.match}
}

// draft makes a record of one of the uses: the nth, in turn, of those that meet the wish. If it answers a request,
// as is the request's message. With no topic, the record goes where its channel says.
func (w wish) draft(s *standIn, uses []asyncapi.Use, topic string, request *codec.Record, as *asyncapi.Message, n int) (*outgoing, error) {
	var made, wanted []*outgoing
	var failure error
	for _, use := range uses {
		if w.message != "" && use.Message.Name != w.message && slices.ContainsFunc(uses, func(u asyncapi.Use) bool { return u.Message.Name == w.message }) {
			continue
		}
		m, err := w.sample(use, topic, request, as)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		out := &outgoing{part: &part{span: use.Message.Span}, record: use.Codecs().Record(m), verdict: asyncapi.Verdict{Uses: []asyncapi.Use{use}}}
		if made = append(made, out); !slices.ContainsFunc(w.where, func(test assert.Bound) bool { return !test.Passes(out.record) }) {
			if wanted = append(wanted, out); len(wanted) > n {
				break
			}
		}
	}
	if len(made) == 0 {
		return nil, failure
	}
	out := made[0] // if none is wanted, the region's timeout will show it as the nearest miss
	if len(wanted) > 0 {
		out = wanted[n%len(wanted)]
	}
	// A key that was taken from the request is already as it should be.
	return out, s.frame(out, request == nil || !bytes.Equal(out.record.Key, request.Key), true)
}

// sample is the document's record for a use, with as much of the request in it as leaves it valid.
func (w wish) sample(use asyncapi.Use, topic string, request *codec.Record, as *asyncapi.Message) (*wire.Message, error) {
	m, err := use.Sample()
	if topic != "" {
		m, err = use.SampleOn(topic)
	}
	if err == nil {
		err = kafka.CheckTopic(m.Topic)
	}
	if err != nil {
		return nil, diag.From(err, "mock.invalid")
	}
	// A change is kept if the record is still valid with it.
	try := func(change func(*wire.Message) error) {
		changed := m.Detach()
		if change(changed) == nil && use.Accepts(use.Codecs().Record(changed)) {
			m = changed
		}
	}
	copyID := func(from *pairing, to *asyncapi.Location) {
		if id, ok := from.id(request); ok && to != nil {
			try(func(m *wire.Message) error { return to.Set(m, id, use) })
		}
	}
	if request != nil {
		if request.Key != nil {
			try(func(m *wire.Message) error { m.Key = request.Key; return nil })
		}
		for _, h := range request.Headers {
			if isCorrelationHeader(h.Name) {
				copyID(conventional, &asyncapi.Location{InHeader: true, Path: []string{h.Name}})
			}
		}
		if as != nil && cmp.Or(as.Correlation(), use.Message.Correlation()) != nil {
			copyID(atLocations([]*asyncapi.Location{cmp.Or(as.Correlation(), use.Message.Correlation())}), cmp.Or(use.Message.Correlation(), as.Correlation()))
		}
		if own := use.Message.Correlation(); own != nil && as != nil && as.Correlation() != nil && use.IsReply {
			wanted, asked := as.Correlation().Text(request)
			if got, _ := own.Text(use.Codecs().Record(m)); asked && got != wanted {
				return nil, diag.Errorf("mock.invalid", "%s cannot carry the request's id in %s", use.Message.Name, own).At(own.Span)
			}
		}
		if w.match != nil {
			copyID(w.match, w.match.location)
		}
	}
	for _, test := range w.where {
		subject, path, text, ok := test.Equality()
		switch {
		case !ok || test.Passes(use.Codecs().Record(m)):
		case subject == assert.Key:
			if schema, _ := use.Wire(true); schema == nil {
				try(func(m *wire.Message) error { m.Key = []byte(text); return nil })
			}
		default:
			try(func(m *wire.Message) error {
				return (&asyncapi.Location{InHeader: subject == assert.Header, Path: path}).Set(m, text, use)
			})
		}
	}
	return m, nil
}
