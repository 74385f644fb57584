package asyncapi

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"apigenie/asyncapi/internal/schema"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// The codes of a record's findings.
const (
	CodePayload   = "message.payload.invalid"
	CodeHeaders   = "message.headers.invalid"
	CodeKey       = "message.key.invalid"
	CodePartition = "message.partition.invalid"
	CodeUnchecked = "message.unchecked"
)

// IsViolation reports whether a finding says that a record breaks its message, as opposed to not being checked.
func IsViolation(f *diag.Finding) bool {
	return strings.HasPrefix(f.Code, "message.") && strings.HasSuffix(f.Code, ".invalid")
}

// fit is how one record stands against one message on one channel.
type fit struct {
	use      Use
	record   *codec.Record
	findings diag.List
	// distance is how unlikely it is that the record was meant as this message.
	distance              int
	payload, headers, key any
}

func (f *fit) unchecked(cause *diag.Finding) {
	finding := diag.Errorf(CodeUnchecked, "the record cannot be checked against %s: %s", f.use.Message.Name, cause.Message)
	finding.Rule, finding.Hint = cause.Span, cause.Hint
	f.findings.Add(finding)
}

func (f *fit) violate(rule diag.Span, distance int, finding *diag.Finding) {
	finding.Message += " (" + f.use.Message.Name + ")"
	finding.Rule = rule
	f.findings.Add(finding)
	f.distance += distance
}

// showing gives a finding the value that is wrong.
func showing(actual any, finding *diag.Finding) *diag.Finding {
	finding.Actual = value.JSON(actual)
	return finding
}

func (f *fit) validate(s *schema.Schema, v any, code, what string) {
	violations, err := s.Validate(v)
	if err != nil {
		f.unchecked(diag.From(err, CodeUnchecked).At(s.Node.Span()))
	}
	for _, violation := range violations {
		subject := strings.TrimSpace(what + " " + violation.Pointer)
		if code == CodeHeaders && violation.Pointer != "" {
			subject = "header " + violation.Pointer[1:]
		}
		finding := diag.Errorf(code, "%s %s", subject, violation.Problem)
		finding.Pointer, finding.Subject = violation.Pointer, violation.Pointer[strings.LastIndexByte(violation.Pointer, '/')+1:]
		if !violation.Missing {
			finding.Actual = value.JSON(violation.Value)
		}
		f.violate(violation.Rule.Span(), violation.Weight(), finding)
	}
}

// judge checks all but the partition.
func judge(record *codec.Record, use Use, unknown []string) *fit {
	f := &fit{use: use, record: record}
	r := use.Message.rules()
	if fault := cmp.Or(use.Channel.fault, r.fault); fault != nil {
		f.unchecked(fault)
		return f
	}
	if !slices.Contains(unknown, CodePayload) {
		f.checkPayload(r)
	}
	if r.headers != nil && !slices.Contains(unknown, CodeHeaders) {
		f.checkHeaders(r.headers)
	}
	if r.key != nil && !slices.Contains(unknown, CodeKey) {
		f.checkKey(r.key)
	}
	if use.Channel.isTemplate() && len(unknown) == 0 {
		f.checkParameters()
	}
	return f
}

// unframed cuts off a zero byte and a schema id of 4 bytes, or of Apicurio's 8. JSON never starts with a zero byte.
func unframed(data []byte) (framing, payload []byte) {
	const confluent, apicurio = 5, 9
	switch {
	case len(data) <= confluent || data[0] != 0:
		return nil, data
	case len(data) > apicurio && data[confluent] == 0:
		return data[:apicurio], data[apicurio:]
	default:
		return data[:confluent], data[confluent:]
	}
}

// payloadAsJSON parses a record's value, whatever format the region reads it in.
func payloadAsJSON(record *codec.Record) (any, error) {
	if decoded := record.DecodedValue(); decoded.Format == codec.FormatJSON || value.Kind(decoded.Value) == "number" {
		return decoded.Value, nil
	}
	_, data := unframed(record.Value)
	return value.Parse(data)
}

func (f *fit) checkPayload(r *rules) {
	const what, far = "payload", 20
	data := f.record.Value
	switch {
	case r.payload == nil:
		return
	case data == nil:
		if (f.record.Key == nil || !f.use.Channel.Compacted) && !r.payload.Accepts(nil) {
			f.violate(r.payload.Node.Span(), far, diag.Errorf(CodePayload, "the payload is missing: the record is a tombstone").
				WithHint("a tombstone needs a key and a channel whose cleanup.policy has compact, or a payload that allows null"))
		}
		return
	case r.framing > 0 && (len(data) < r.framing || data[0] != 0):
		f.violate(r.framingNode.Span(), far, diag.Errorf(CodePayload, "the payload does not start with a schema id"))
		return
	}
	var err error
	if data = data[r.framing:]; r.framing > 0 {
		f.payload, err = value.Parse(data)
	} else {
		f.payload, err = payloadAsJSON(f.record)
	}
	_, isString := f.payload.(string)
	switch {
	case !r.isJSON() || !isString && r.payload.OnlyText() && (err != nil || f.payload != nil || !r.payload.Accepts(nil)):
		f.payload = r.payload.FromBytes(data)
	case len(data) == 0:
		f.violate(r.payload.Node.Span(), far, diag.Errorf(CodePayload, "the payload is empty, which is not JSON"))
		return
	case err != nil:
		f.violate(r.payload.Node.Span(), far, showing(value.OfBytes(data), diag.Errorf(CodePayload, "the payload is not JSON: %v", err)))
		return
	}
	f.validate(r.payload, f.payload, CodePayload, what)
}

// registryHeaders carry a schema's id, and are not the application's.
var registryHeaders = []string{"__value_schema_id", "__key_schema_id"}

// readHeaders converts headers to the types that a schema asks for. An error means that it could not tell them.
func readHeaders(s *schema.Schema, written []wire.Header) (headers *value.Object, err error) {
	headers = &value.Object{}
	for _, h := range written {
		if !slices.Contains(registryHeaders, h.Name) {
			v, undecided := s.MemberFromBytes(h.Name, h.Value)
			headers.Set(h.Name, v)
			err = cmp.Or(err, undecided)
		}
	}
	return headers, err
}

func (f *fit) checkHeaders(s *schema.Schema) {
	headers, err := readHeaders(s, f.record.Headers)
	if err != nil {
		f.unchecked(diag.From(err, CodeUnchecked).At(s.Node.Span()))
	}
	f.headers = headers
	f.validate(s, headers, CodeHeaders, "the headers")
}

func (f *fit) checkKey(s *schema.Schema) {
	key := s.FromBytes(f.record.Key)
	if decoded := f.record.DecodedKey(); value.Kind(decoded.Value) == "number" && decoded.Format == codec.FormatBinary {
		key = decoded.Value // the region's key-format says what the bytes mean
	}
	switch f.key = key; {
	case key == nil && !s.Accepts(nil):
		f.violate(s.Node.Span(), 1, diag.Errorf(CodeKey, "the key is missing"))
	case s.OnlyText() && !utf8.Valid(f.record.Key) && s.Node.Get("format").Text() != "binary":
		f.violate(s.Node.Span(), 1, showing(key, diag.Errorf(CodeKey, "the key must be UTF-8 text")))
	default:
		f.validate(s, key, CodeKey, "key")
	}
}

// checkParameters compares the parts of the topic with the places in the record that repeat them.
func (f *fit) checkParameters() {
	t := f.use.Channel.template()
	values, _ := t.match(f.record.Topic) // there are none if @channel put a topic of another shape on this channel
	for i, inTopic := range values {
		p := t.parameters[i]
		if p.fault != nil {
			f.unchecked(p.fault)
		}
		if p.location == nil {
			continue
		}
		if inRecord, ok := p.location.Text(f.record); ok && inRecord != inTopic {
			finding := diag.Errorf(p.location.code(), "%s must equal {%s} in the topic", p.location, p.name)
			finding.Expected, finding.Actual = value.JSON(inTopic), value.JSON(inRecord)
			f.violate(p.location.Span, 1, finding)
		}
	}
}

// specificity tells apart messages that fit equally well.
func (f *fit) specificity() int {
	r, score := f.use.Message.rules(), 0
	if r.payload != nil {
		score += 1 + r.payload.Specificity(f.payload)
	}
	if r.headers != nil {
		score += r.headers.Specificity(f.headers)
	}
	if r.key != nil {
		score += r.key.Specificity(f.key)
	}
	return score
}

// CheckPartition returns the finding for a record that lies outside the channel's partitions, or nil.
func (c *Channel) CheckPartition(record *codec.Record) *diag.Finding {
	if c.Partitions == 0 || record.Partition == wire.Unset || int(record.Partition) < c.Partitions {
		return nil
	}
	finding := diag.Errorf(CodePartition, "partition %d is outside the %s of the channel %s", record.Partition, diag.Count(c.Partitions, "partition"), c.ID)
	finding.Rule = c.binding.Get("partitions").Span()
	return finding
}
