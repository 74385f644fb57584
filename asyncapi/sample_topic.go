package asyncapi

import (
	"slices"
	"strings"

	"apigenie/asyncapi/internal/schema"
	"apigenie/internal/codec"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// topicFor is the channel's topic, with values for its parameters that suit a record.
func (c *Channel) topicFor(record *codec.Record) string {
	if !c.isTemplate() {
		return c.name()
	}
	parameters := c.template().parameters
	return placeholder().ReplaceAllStringFunc(c.name(), func(string) string {
		p := parameters[0]
		parameters = parameters[1:]
		return p.sample(record)
	})
}

// sample is the value that a record has for the parameter, or else one from the document or a made-up one.
func (p parameter) sample(record *codec.Record) string {
	var texts []string
	if p.location != nil {
		inRecord, _ := p.location.Text(record)
		texts = append(texts, inRecord)
	}
	for _, written := range slices.Concat(p.node.Get("default").List(), p.node.Get("examples").List()) {
		texts = append(texts, written.Text())
	}
	for _, v := range schema.First(p.schema.At(nil).Samples(strings.Map(topicCharacter, p.name)), payloadVariants) {
		texts = append(texts, value.Text(v))
	}
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" || p.check(text) != nil })
	if i := slices.IndexFunc(texts, func(text string) bool { return strings.Map(topicCharacter, text) == text }); i >= 0 {
		return texts[i]
	}
	return append(texts, p.name)[0]
}

// repeatParameters writes the parts of a record's topic at their locations. One that would spoil the record is left
// out where the record does not have it yet, which is allowed.
func (u Use) repeatParameters(m *wire.Message) {
	if !u.Channel.isTemplate() {
		return
	}
	t := u.Channel.template()
	values, _ := t.match(m.Topic)
	for i, text := range values {
		l, changed := t.parameters[i].location, *m
		if l == nil {
			continue
		}
		old, has := l.Text(u.Codecs().Record(m))
		if old != text && l.Set(&changed, text, u) == nil && (has || len(u.findings(&changed)) <= len(u.findings(m))) {
			*m = changed
		}
	}
}
