package generate

import (
	"errors"
	"slices"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/wire"
)

// withID gives a request a correlation id that its reply can carry back: a placeholder for a new UUID if any UUID will
// do, else its sample's own id, else that of a reply's sample.
func (w *writer) withID(use asyncapi.Use, m *wire.Message, q asyncapi.Query, reply *asyncapi.Reply) (*wire.Message, []placeholder, error) {
	var answers []asyncapi.Use
	if reply != nil {
		answers = reply.Uses()
	}
	credited, changed := w.contract.Check(codec.Default.Record(m), q).Message(), m.Detach()
	comesBack := func(id string) bool {
		return len(answers) == 0 || slices.ContainsFunc(answers, func(answer asyncapi.Use) bool { return carries(answer, id) })
	}
	takes := func(id string) bool {
		if use.Message.Correlation().Set(changed, id, use) != nil {
			return false
		}
		verdict := w.contract.Check(codec.Default.Record(changed), q)
		return len(verdict.Findings) == 0 && verdict.Message() == credited && comesBack(id)
	}
	// Patterns tell letters from digits, so one UUID does not speak for all.
	if marker := unusedMarker(m, uuidMarker); takes("01234567-0123-4567-8901-abcdefabcdef") && takes(marker) {
		return changed, []placeholder{{marker, "{{$uuid}}"}}, nil
	}
	if own, has := idOf(use, m); !has || comesBack(own) {
		return m, nil, nil
	}
	for _, answer := range answers {
		if sample, err := answer.Sample(); err == nil {
			if id, has := idOf(answer, sample); has && takes(id) {
				return changed, nil, nil
			}
		}
	}
	return nil, nil, errors.New("no correlation id was found that suits both the request and its reply")
}

func idOf(use asyncapi.Use, m *wire.Message) (string, bool) {
	if l := use.Message.Correlation(); l != nil {
		return l.Text(use.Codecs().Record(m))
	}
	return "", false
}

// carries reports whether nothing keeps a reply from holding an id.
func carries(answer asyncapi.Use, id string) bool {
	m, err := answer.Sample()
	if err != nil || answer.Message.Correlation() == nil {
		return true
	}
	if answer.Message.Correlation().Set(m, id, answer) != nil {
		return false
	}
	held, _ := idOf(answer, m)
	return held == id && answer.Accepts(codec.Default.Record(m))
}
