package regions

import (
	"context"
	"slices"
	"strings"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
)

// grace is the least time that the broker gets for a request that has to finish, however short the region's timeout.
const grace = 3 * time.Second

// conversation is one run of a region that exchanges records: its settings filled in, and its way to the broker.
// Both a region in its turn and a stand-in are built on it.
type conversation struct {
	*endpoint
	session *Session
	region  *Region
	plan    *exchangeRegion
	scope   *expr.Scope
	result  *event.Result
	*exchange

	timeout       time.Duration
	topic         string
	subscriptions []subscription
	reader        wire.Reader
	member        wire.Member // the reader, if it is in a group
	codecs        codec.Codecs
	// produces is the application's action on what the region produces. What it reads is checked as the opposite.
	produces asyncapi.Action
	// hears reports whether a record that is sent to a topic will come back to this conversation.
	hears func(topic string) bool
	// promises holds a promised reply for each topic that one comes on.
	promises map[string]*asyncapi.Reply
	meter    *meter // under load
}

func (f *fileRun) newConversation(ctx context.Context, region *Region, scope *expr.Scope, result *event.Result) (*conversation, error) {
	s, plan := f.session, region.exchange
	c := &conversation{session: s, region: region, plan: plan, scope: scope, result: result, produces: asyncapi.Receive}
	var err error
	if c.endpoint, err = f.open(ctx, region, scope, true); err != nil {
		return nil, err
	}
	r := &resolver{scope: scope}
	c.exchange = &exchange{expect: resolve(r, plan.expect, expectation{}), parts: plan.parts, waits: plan.waits, noMatch: plan.noMatch}
	c.codecs = c.newCodecs()
	c.hears = func(topic string) bool {
		return plan.socket == nil && (!region.StandIn || subscribes(c.subscriptions, topic))
	}
	if plan.socket != nil {
		c.events = resolve(r, plan.socket.events, nil)
	}
	if !plan.message.IsZero() {
		c.isWanted = c.isMessage
	}
	c.timeout = resolve(r, region.timeout, s.timeout(10*time.Second))
	if c.resolveTopics(r); r.err != nil {
		return nil, r.err
	}
	result.URL = c.url
	if c.topic != "" && plan.socket == nil {
		result.Headers = append(result.Headers, event.Header{Name: "topic", Value: c.topic})
	}
	result.Headers = append(result.Headers, c.headers...)
	if !c.checkHandshake() {
		return nil, errRefused
	}
	c.where, err = bindAll(plan.where, scope)
	return c, err
}

func (c *conversation) resolveTopics(r *resolver) {
	if c.handshake != nil { // filling the address in again might give another
		c.topic = topicOfURL(c.handshake.URL)
		c.subscriptions = []subscription{{topic: c.topic}}
		return
	}
	c.subscriptions = resolve(r, c.plan.subscribe, nil)
	if c.region.StandIn && c.plan.subscribe != nil {
		// Its topic may depend on the record that it answers, and is then not known yet.
		c.topic = resolve(&resolver{scope: r.scope}, c.plan.topic, "")
		return
	}
	if c.topic = resolve(r, c.plan.topic, ""); c.plan.subscribe == nil {
		c.subscriptions = []subscription{{topic: c.topic}}
	}
}

// query says how the contract is to judge a record on a topic. @channel settles the topics that fit the channel,
// and if none does, the one that the region is about.
func (c *conversation) query(topic string, action asyncapi.Action) asyncapi.Query {
	q := asyncapi.Query{Action: action, Prefer: c.plan.message.Text()}
	if promise := c.promises[topic]; promise != nil && action != c.produces {
		q.Reply, q.OrOther = promise, true
	}
	channel := c.plan.channel
	if channel == nil {
		return q
	}
	about := topicsOf(c.subscriptions)
	anyFits := channel.Has(c.topic) || slices.ContainsFunc(about, channel.Has)
	if c.plan.parts > 0 && !c.region.StandIn {
		about = []string{c.topic}
	}
	if channel.Has(topic) || !anyFits && slices.Contains(about, topic) {
		q.Channel = channel
	}
	return q
}

// mayPlayApplication is also true of a stand-in without a contract, whose role cannot be known.
func (c *conversation) mayPlayApplication() bool {
	return c.produces == asyncapi.Send || c.region.StandIn && c.region.Contract == nil && c.plan.parts > 0 && c.plan.socket == nil
}

// matched names the message of a record that was sent or read, and counts it as tested, if it is valid.
func (c *conversation) matched(record *codec.Record, action asyncapi.Action, verdict asyncapi.Verdict) {
	if len(verdict.Findings) > 0 || verdict.Message() == nil {
		return
	}
	if c.result.Matches == nil {
		c.result.Matches = map[*codec.Record]string{}
	}
	if c.result.Matches[record] = verdict.Message().Name; !c.mayPlayApplication() && !verdict.Deletes {
		c.session.coverage.credit(record, action, verdict.Uses)
	}
}

// checkRead judges a record that was read. Answers is the promise that it is the first reply to, if any.
func (c *conversation) checkRead(record *codec.Record, answers *asyncapi.Reply) asyncapi.Verdict {
	var verdict asyncapi.Verdict
	if contract := c.region.Contract; contract != nil {
		q := c.query(record.Topic, c.produces.Opposite())
		if answers != nil {
			q.Reply, q.OrOther = answers, false
		}
		verdict = contract.Check(record, q)
	}
	for _, decoded := range []codec.Decoded{record.DecodedKey(), record.DecodedValue()} {
		if decoded.Err != nil {
			verdict.Findings.Add(diag.Errorf("record.undecodable", "%v", decoded.Err).WithHint("%s", diag.From(decoded.Err, "").Hint))
		}
	}
	for _, f := range verdict.Findings {
		f.Message = record.Where() + ": " + f.Message
		f.At(c.readSpan())
	}
	return verdict
}

// isMessage applies @message. A record that is nearest to that message counts even if it breaks it, and then fails.
// The name says nothing of what is read if it is only that of a message that the region sends.
func (c *conversation) isMessage(record *codec.Record, answers *request) bool {
	promise := c.promiseKept(record, answers)
	q := c.query(record.Topic, c.produces.Opposite())
	if promise != nil {
		q.Reply, q.OrOther = promise, false
	}
	if !c.mayBeNamed(record.Topic, q) && c.plan.parts > 0 && c.mayBeNamed(c.topic, c.query(c.topic, c.produces)) {
		return true
	}
	message := c.region.Contract.Check(record, q).Message()
	return message == nil || message.Name == q.Prefer
}

func (c *conversation) mayBeNamed(topic string, q asyncapi.Query) bool {
	uses, _ := c.region.Contract.Candidates(topic, q)
	return slices.ContainsFunc(uses, func(use asyncapi.Use) bool { return use.Message.Name == q.Prefer })
}

// promiseKept is the promise that a record keeps by being a request's reply, or nil.
func (c *conversation) promiseKept(record *codec.Record, answers *request) *asyncapi.Reply {
	if answers == nil || c.replyTopic(answers.promise) != record.Topic {
		return nil
	}
	return answers.promise
}

// readSpan is the line that says what the region reads.
func (c *conversation) readSpan() diag.Span {
	if c.plan.subscribe != nil {
		return c.plan.subscribe.span()
	}
	return c.region.span
}

// watch starts reading from marks, or as a member of the region's group.
func (c *conversation) watch(ctx context.Context, marks []wire.Mark) error {
	if c.reader == nil && c.group != "" {
		// What the group had left unread cannot be an answer to what is about to be sent.
		skipBacklog := !c.region.StandIn && !c.plan.startsByReading() && c.plan.from == nil
		var err error
		if c.member, err = c.conn.Join(ctx, marks, wire.MemberOptions{ReadOptions: c.read, Group: c.group, SkipBacklog: skipBacklog}); err != nil {
			return diag.From(err, "group.failed").At(c.plan.kafka.group.span())
		}
		c.reader = c.member
		return nil
	}
	if c.reader == nil {
		c.reader = c.conn.NewReader(c.read)
	}
	c.reader.Watch(marks...)
	return nil
}

// accept hands a message to the exchange, and returns it as a record if it counts.
func (c *conversation) accept(m *wire.Message) *codec.Record {
	if c.member != nil {
		c.member.Done(m)
	}
	if record := c.codecs.Record(m); c.receive(record) {
		c.meter.counted()
		return record
	}
	return nil
}

// commit stores how far a member has got.
func (c *conversation) commit(ctx context.Context) error {
	if c.member == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.session.ConnectTimeout)
	defer cancel()
	return c.member.Commit(ctx)
}

// patience bounds the steps before the first send. Each connection has a limit of its own, but a partition may be
// without a leader for longer.
func (c *conversation) patience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(c.session.ConnectTimeout, c.timeout))
}

func (c *conversation) close() {
	if c.reader != nil {
		c.reader.Close()
	}
	if c.release != nil {
		c.release()
	}
}

func (c *conversation) showSubscriptions() {
	if c.plan.socket == nil {
		c.result.Headers = append(c.result.Headers, event.Header{Name: "subscribe", Value: c.topicList()})
	}
}

func (c *conversation) topicList() string { return strings.Join(topicsOf(c.subscriptions), ", ") }
