package regions

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/assert"
	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
	"apigenie/parser"
)

// exchangeRegion is a compiled region that sends and reads records.
type exchangeRegion struct {
	protocol asyncapi.Protocol
	// On another protocol, kafka has only the formats and schemas, and one of mqtt and socket is set.
	kafka  *kafkaSettings
	mqtt   *mqttSettings
	socket *socketSettings

	topic     *setting[string]
	subscribe *setting[[]subscription]
	channel   *asyncapi.Channel

	// stages holds the parts that are sent together. A wait-for-server stands between each two.
	stages [][]*part
	parts  int
	waits  int

	consumers []*setting[string]
	// variesInTopic is whether the topic is not known before the run, even if it can be worked out.
	variesInTopic bool
	// assignedTopic is whether a script or a data row may yet change the topics to read.
	assignedTopic bool
	// assignedTarget is the same for the topic to send to.
	assignedTarget bool

	expect  *setting[expectation]
	where   []*assert.Assertion
	message diag.Span // the name after @message
	match   *pairing
	noMatch bool
	from    *start
	invalid diag.Span // the @invalid line, if there is one
}

// subscription is a topic to read.
type subscription struct {
	topic    string
	optional bool // it need not exist
}

// expectation is @expect. The zero value is none.
type expectation struct {
	set, exactly bool
	count        int
}

// start is @from.
type start struct {
	span     diag.Span
	earliest bool
	ago      time.Duration
	before   *Region
}

func (c *compilation) compileExchange(protocol asyncapi.Protocol, request *parser.Request, written directives) *exchangeRegion {
	c.region.Contract = c.region.Contract.On(protocol)
	headers, others := c.sortHeaders(request)
	x := &exchangeRegion{protocol: protocol, kafka: c.compileFormats(headers), invalid: written.span("invalid")}
	switch c.refuseKafkas(written); protocol {
	case asyncapi.Kafka:
		c.compileKafka(x.kafka, request, headers)
	case asyncapi.MQTT:
		x.mqtt = c.compileMQTT(request, headers, written)
	default:
		c.compileSocket(x, request, headers, others, written)
	}
	if c.compileParts(x, request, headers, written); protocol == asyncapi.SSE && x.parts > 0 {
		c.report(diag.Errorf("body.unexpected", "an SSE region sends nothing").At(slices.Concat(x.stages...)[0].span).WithHint("cause the events with an HTTP region above this one"))
	}
	c.compileTopicHeaders(x, headers)
	x.expect = newSetting(c, written.value("expect"), "directive.value.invalid", parseExpectation)
	for _, d := range written["consumer"] {
		x.consumers = append(x.consumers, newSetting(c, d.Value, "directive.value.invalid", parseGroup))
	}
	for _, d := range written["where"] {
		if test := c.assertion(d.Value, assert.OnRecord, false); test != nil {
			x.where = append(x.where, test)
		}
	}
	c.compileMatch(x, written.value("match"))
	c.compileMessage(x, written)
	c.compileFrom(x, written.value("from"))
	c.compileChannel(x, written.value("channel"))
	if !x.invalid.IsZero() && !c.hasErrorIn(written.value("spec")) && (c.region.Contract == nil || x.parts == 0) {
		c.report(diag.Errorf("directive.misplaced", "@invalid needs a contract, and a record that breaks it").At(x.invalid).
			WithHint("name the document with --spec or # @spec, and give the region a body"))
	}
	if acks := x.kafka.acks; acks != nil && acks.literal != nil && *acks.literal == "0" && x.subscribe == nil && x.expect != nil && c.region.Contract == nil {
		c.report(unplaced("its own topic").At(acks.span()))
	}
	return x
}

func unplaced(topic string) *diag.Finding {
	return diag.Errorf("acks.unsafe", "with acks: 0, the records sent to %s cannot be told from the ones to read there", topic).
		WithHint("use acks: 1 or all, which tell us the offsets")
}

// compileTopicHeaders compiles topic and subscribe, and notes how far their values are known before the run.
func (c *compilation) compileTopicHeaders(x *exchangeRegion, headers headers) {
	if text := headers.value("topic"); !text.IsZero() {
		parse := x.parseTopic
		if x.parts == 0 {
			parse = x.parseFilter
		}
		x.topic = settingOf(c, c.template(text, c.region.StandIn), "topic.invalid", parse)
		n := c.needsOf(x.topic.template, c.region.index, nil)
		c.region.Load.shiftsTopics = c.region.Load.shiftsTopics || n.shifts()
		x.variesInTopic, x.assignedTopic, x.assignedTarget = n.varies(), n.assigned, n.assigned
	}
	filters := headers["topic"]
	if list := c.list(headers["subscribe"]); list != nil {
		x.subscribe, filters = settingOf(c, list, "topic.invalid", x.parseSubscriptions), headers["subscribe"]
		n := c.needsOf(x.subscribe.template, c.region.index, nil)
		x.assignedTopic, c.region.Load.shiftsTopics = n.assigned, c.region.Load.shiftsTopics || n.shifts()
	}
	if x.mqtt != nil {
		c.compileStems(x.mqtt, filters)
	}
}

// compileChannel lets @channel supply a topic, and reports a region that has none.
func (c *compilation) compileChannel(x *exchangeRegion, channel diag.Span) {
	contract := c.region.Contract
	if !channel.IsZero() && contract != nil {
		var err error
		if x.channel, err = contract.Channel(channel.Text()); err != nil {
			c.report(diag.From(err, "").At(channel))
			return
		}
	}
	// With a contract, or on MQTT, a stand-in answers where the request or the document says.
	needsTopic := x.topic == nil && (x.subscribe == nil || x.parts > 0 && !c.region.StandIn)
	switch {
	case needsTopic && x.channel != nil:
		topic, fixed := x.channel.FixedTopic()
		if !fixed {
			c.report(diag.Errorf("topic.missing", "the channel %s has no single topic", x.channel.ID).At(channel).WithHint("add a topic: or subscribe: header"))
		} else if x.topic = settingOf(c, expr.Constant(topic, channel), "topic.invalid", x.parseTopic); c.region.StandIn {
			x.subscribe, x.topic = settingOf(c, x.topic.template, "topic.invalid", x.parseSubscriptions), nil
		}
	case needsTopic || x.topic == nil && x.parts > 0 && contract == nil && x.mqtt == nil:
		hint := "add a header such as topic: orders"
		if !channel.IsZero() {
			hint += ", or pass the document that has this channel with --spec"
		}
		if !slices.ContainsFunc(c.plan.Findings[c.before:], func(f *diag.Finding) bool { return f.Code == "header.unknown" }) {
			c.report(diag.Errorf("topic.missing", "the region does not say which topic it is about").At(c.region.span).WithHint("%s", hint))
		}
	}
}

func parseExpectation(text string) (expectation, error) {
	number, exactly := strings.CutPrefix(strings.ToLower(text), "exactly")
	count, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
	if err != nil {
		return expectation{}, mistake("directive.value.invalid", "for example: # @expect 1, or # @expect exactly 2", "@expect needs a number of records, not %q", text)
	}
	return expectation{set: true, exactly: exactly || count == 0, count: int(count)}, nil
}

func (x *exchangeRegion) parseSubscriptions(text string) ([]subscription, error) {
	var subscriptions []subscription
	for written := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		name, optional := strings.CutSuffix(strings.TrimSpace(written), "?")
		if _, err := x.parseFilter(name); err != nil {
			return nil, err
		}
		if !subscribes(subscriptions, name) {
			subscriptions = append(subscriptions, subscription{name, optional})
		}
	}
	return subscriptions, nil
}

func subscribes(subscriptions []subscription, topic string) bool {
	return slices.ContainsFunc(subscriptions, func(s subscription) bool { return wire.Covers(s.topic, topic) })
}

func topicsOf(subscriptions []subscription) []string {
	topics := make([]string, len(subscriptions))
	for i, s := range subscriptions {
		topics[i] = s.topic
	}
	return topics
}

func (c *compilation) compileMatch(x *exchangeRegion, text diag.Span) {
	if text.IsZero() {
		return
	}
	var err error
	switch x.noMatch = text.Text() == "none"; {
	case x.noMatch:
	case x.parts == 0:
		c.report(diag.Errorf("directive.misplaced", "@match pairs replies with the records that a region sends, and this one sends none").At(text).
			WithHint("pick records with @where, as in # @where key == {{order.sent[0].key}}"))
	case !x.isKafka() && strings.EqualFold(text.Text(), "key"):
		c.report(diag.Errorf("directive.value.invalid", "only Kafka's records have keys").At(text).WithHint("pair by value, body PATH or header NAME"))
	default:
		if x.match, err = parseMatch(text); err != nil {
			c.report(diag.From(err, "directive.value.invalid").At(text).WithHint("write key, value, header NAME, body PATH or none"))
		}
	}
}

func (c *compilation) compileMessage(x *exchangeRegion, written directives) {
	if x.message = written.value("message"); x.message.IsZero() || c.hasErrorIn(written.value("spec")) {
		return
	}
	if c.region.Contract == nil {
		c.report(diag.Errorf("directive.misplaced", "@message needs a contract").At(x.message).WithHint("name the document with --spec or # @spec"))
	} else if names := c.region.Contract.MessageNames(); !slices.Contains(names, x.message.Text()) {
		c.report(diag.Errorf("message.unknown", "the contract has no message %s", x.message.Text()).At(x.message).
			WithHint("-v shows the messages' names").Suggesting(x.message.Text(), names))
	}
}

func (c *compilation) compileFrom(x *exchangeRegion, text diag.Span) {
	if text.IsZero() {
		return
	}
	x.from = &start{span: text}
	written, err := c.template(text, false).Text(c.trial)
	ago, notDuration := ParseDuration(written)
	switch {
	case err == nil && written == "now":
	case !x.isKafka() && c.earlier[written] == nil && (notDuration == nil || written == "earliest" && x.socket != nil):
		c.report(diag.Errorf("directive.value.invalid", "%s cannot go back to %s, since its server keeps no history", aRegion(c.region.Method), written).At(text).
			WithHint("write now, or the name of a region that runs before this one; on MQTT, earliest takes the retained messages"))
	case err == nil && written == "earliest":
		x.from.earliest = true
	case c.earlier[written] != nil:
		x.from.before = c.earlier[written]
	case notDuration == nil && strings.Trim(written, "0123456789") != "": // a bare number could be taken for an offset
		x.from.ago = ago
	case !c.hasErrorIn(text):
		c.report(diag.Errorf("directive.value.invalid", "@from cannot start at %q", text.Text()).At(text).
			WithHint("write now, earliest, a time ago such as 5m, or the name of a region that runs before this one").
			Suggesting(written, append(sortedKeys(c.earlier), "now", "earliest")))
	}
}

// position is where an explicit @from that does not name a region sets its mark.
func (s *start) position() wire.From {
	switch {
	case s == nil:
		return wire.From{}
	case s.ago > 0:
		return wire.From{Time: time.Now().Add(-s.ago)}
	default:
		return wire.From{Earliest: s.earliest}
	}
}

// startsByReading reports whether the region waits for a record before it has sent any.
func (x *exchangeRegion) startsByReading() bool { return len(x.stages[0]) == 0 }

// asksToRead reports whether anything in the region needs records to be read, whatever its contract says.
func (c *conversation) asksToRead() bool {
	r, x := c.region, c.plan
	// With a @consumer, a timeout or a topic may be for that alone. Under load, a timeout may be for the sends.
	implied := len(x.consumers) == 0 && (x.parts == 0 || r.timeout != nil && c.meter == nil)
	return implied || len(r.scripts.streaming) > 0 || x.waits > 0 || x.subscribe != nil || x.expect != nil || x.from != nil || x.kafka.group != nil ||
		x.match != nil || len(x.where) > 0 || slices.ContainsFunc(r.assertions, looksAtRecords) || r.scripts.lookAtRecords()
}

func looksAtRecords(a *assert.Assertion) bool {
	return a.Subject() != assert.Sent && a.Subject() != assert.Duration
}
