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
	deletes  bool // the record is a tombstone, which shows nothing of the message's payload
	findings diag.List
	// distance is how unlikely it is that the record was meant as this message.
	distance              int
	payload, headers, key any

	unframed bool
	known    writers
	// evidence is what the Avro and Protobuf parts add to the specificity.
	evidence int
	// agrees is whether the record's own codec read the payload as this message does.
	agrees bool
}

// nearer orders those that fit first, and then the others by their distance.
func (f *fit) nearer(other *fit) int {
	return cmp.Or(trueFirst(len(f.findings) == 0, len(other.findings) == 0), cmp.Compare(f.distance, other.distance))
}

// far is the distance of a payload that cannot even be read as the message's.
const far = 20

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
		f.report(violation, violation.Rule.Span(), code, what)
	}
}

func (f *fit) report(violation schema.Violation, rule diag.Span, code, what string) {
	subject := strings.TrimSpace(what + " " + violation.Pointer)
	if code == CodeHeaders && violation.Pointer != "" {
		subject = "header " + violation.Pointer[1:]
	}
	finding := diag.Errorf(code, "%s %s", subject, violation.Problem)
	finding.Pointer, finding.Subject = violation.Pointer, violation.Pointer[strings.LastIndexByte(violation.Pointer, '/')+1:]
	if !violation.Missing {
		finding.Actual = value.JSON(violation.Value)
	}
	f.violate(rule, violation.Weight(), finding)
}

// judge checks all but the partition of a record that has no schema id yet, as one message alone.
func judge(record *codec.Record, use Use) *fit {
	return judgeKnowing(record, use, Query{Unframed: true}, knownWriters(record, []Use{use}))
}

func judgeKnowing(record *codec.Record, use Use, q Query, known writers) *fit {
	f, unknown := &fit{use: use, record: record, unframed: q.Unframed, known: known}, q.Unknown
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
	if q.protocol == MQTT && !slices.Contains(unknown, CodeHeaders) {
		f.checkMQTT()
	}
	if r.key != nil && q.protocol == Kafka && !slices.Contains(unknown, CodeKey) {
		f.checkKey(r.key)
	}
	if r.typedKey != nil && q.protocol == Kafka && !slices.Contains(unknown, CodeKey) {
		f.checkTypedKey(r)
	}
	if channel := use.Channel.on(q.protocol); channel.isTemplate() && len(unknown) == 0 {
		f.checkParameters(channel.template())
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
	if decoded := record.DecodedValue(); decoded.Format == codec.FormatJSON || value.Kind(decoded.Value) == "number" && !hasSchema(decoded) {
		return decoded.Value, nil
	}
	_, data := unframed(record.Value)
	return value.Parse(data)
}

func (f *fit) checkPayload(r *rules) {
	switch {
	case r.payload == nil && r.typedPayload == nil:
	case f.record.Value == nil:
		f.checkTombstone(r)
	case r.binary(false) != nil:
		f.payload = f.checkBinary(r, payloadPart)
	default:
		f.checkText(r)
	}
}

func (f *fit) checkTombstone(r *rules) {
	var rule diag.Span
	var allowsNull bool
	if r.payload != nil {
		rule, allowsNull = r.payload.Node.Span(), r.payload.Accepts(nil)
	} else {
		rule, allowsNull = r.typedPayload.Span(""), r.typedPayload.Misfit(nil) == nil
	}
	if f.deletes = !allowsNull; f.deletes && (f.record.Key == nil || !f.use.Channel.Compacted) {
		f.violate(rule, far, diag.Errorf(CodePayload, "the payload is missing: the record is a tombstone").
			WithHint("a tombstone needs a key and a channel whose cleanup.policy has compact, or a payload that allows null"))
	}
}

// checkText checks a payload that is JSON or plain text.
func (f *fit) checkText(r *rules) {
	data := f.record.Value
	var err error
	switch {
	case r.hasPrefix(data):
		data = data[r.framing:]
		f.payload, err = value.Parse(data)
	case f.lacksID(r, payloadPart):
		return
	default:
		f.payload, err = payloadAsJSON(f.record)
	}
	if r.typedPayload != nil {
		f.checkTypedJSON(r.typedPayload, data, err)
		return
	}
	_, isString := f.payload.(string)
	switch {
	case (r.isJSON() || r.isText()) && r.payload.OnlyText() && !utf8.Valid(data) && r.payload.Node.Get("format").Text() != "binary":
		f.violate(r.payload.Node.Span(), far, diag.Errorf(CodePayload, "the payload must be UTF-8 text"))
		return
	case !r.isJSON() || !isString && r.payload.OnlyText() && (err != nil || f.payload != nil || !r.payload.Accepts(nil)):
		f.payload = r.payload.FromBytes(data)
	case len(data) == 0:
		f.violate(r.payload.Node.Span(), far, diag.Errorf(CodePayload, "the payload is empty, which is not JSON"))
		return
	case err != nil:
		f.notJSON(r.payload.Node.Span(), data, err)
		return
	}
	f.validate(r.payload, f.payload, CodePayload, "payload")
}

func (f *fit) notJSON(rule diag.Span, data []byte, cause error) {
	f.violate(rule, far, showing(value.OfBytes(data), diag.Errorf(CodePayload, "the payload is not JSON: %v", cause)))
}

// registryHeaders carry a schema's id, and are not the application's.
var registryHeaders = []string{codec.ValueIDHeader, codec.KeyIDHeader}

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
	headers, err := readHeaders(s, applicationHeaders(s, f.record.Headers))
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
	decoded, isFramed := f.keyBehindID()
	if isFramed {
		key = decoded
	}
	switch f.key = key; {
	case key == nil && !s.Accepts(nil):
		f.violate(s.Node.Span(), 1, diag.Errorf(CodeKey, "the key is missing"))
	case !isFramed && s.OnlyText() && !utf8.Valid(f.record.Key) && s.Node.Get("format").Text() != "binary":
		f.violate(s.Node.Span(), 1, showing(key, diag.Errorf(CodeKey, "the key must be UTF-8 text")))
	default:
		f.validate(s, key, CodeKey, "key")
	}
}

// checkParameters compares the parts of the topic with the places in the record that repeat them.
func (f *fit) checkParameters(t *template) {
	values, _ := t.match(f.record.Topic) // there are none if @channel put a topic of another shape on this channel
	for i, inTopic := range values {
		p := t.parameters[i]
		if p.fault != nil {
			f.unchecked(p.fault)
		}
		if p.location == nil {
			continue
		}
		if inRecord := f.valueAt(p.location); inRecord != nil && value.Text(inRecord) != inTopic {
			finding := diag.Errorf(p.location.code(), "%s must equal {%s} in the topic", p.location, p.name)
			finding.Expected, finding.Actual = value.JSON(inTopic), value.JSON(value.Text(inRecord))
			f.violate(p.location.Span, 1, finding)
		}
	}
}

// specificity tells apart messages that fit equally well.
func (f *fit) specificity() int {
	r, score := f.use.Message.rules(), f.evidence
	if f.deletes {
		return -1
	}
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
