package regions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/feed"
	"apigenie/internal/wire"
)

// turn is a region that exchanges records while the rest of its file waits.
type turn struct {
	*conversation
	file     *fileRun
	deadline time.Time
	// about is the topics that the region names for reading, whether or not it reads.
	about []subscription
	// stage is how many of the region's stages have been sent.
	stage int
	reads bool
}

// errRefused ends a turn whose findings already say why.
var errRefused = errors.New("a record was not sent")

func (f *fileRun) runExchange(ctx context.Context, region *Region, result *event.Result) (*expr.Response, error) {
	c, err := f.newConversation(ctx, region, f.scope, result)
	if err != nil {
		return nil, err
	}
	defer c.close()
	t := &turn{conversation: c, file: f, about: c.subscriptions}
	if c.meter = f.meter; c.plan.from == nil {
		c.earlier = f.earlier
	}
	first, err := t.prepare(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	t.deadline = began.Add(c.timeout)
	if err = t.sendStage(ctx, first); err == nil && t.reads {
		err = t.listen(ctx)
	}
	if err == nil {
		err = t.confirmDelivery(ctx)
	}
	if err == nil {
		err = cmp.Or(c.commit(ctx), t.awaitConsumers(ctx))
	}
	took := time.Since(began)
	t.checkCounted()
	result.Records = c.response()
	if f.note(c.conn, result); err != nil && diag.From(err, "").Code == "send.uncertain" {
		f.unplaced[c.topic] = true
	}
	return &expr.Response{Body: codec.Values(result.Records), Records: result.Records, Sent: result.Sent, Duration: took}, err
}

// prepare does all that comes before the first send: it checks every record that can be made yet, so that a mistake
// in a late part sends nothing, and then takes the marks.
func (t *turn) prepare(ctx context.Context) ([]*outgoing, error) {
	var first, all []*outgoing
	for i, stage := range t.plan.stages {
		batch, err := t.draftStage(slices.DeleteFunc(slices.Clone(stage), (*part).needsRecord))
		if err != nil {
			return nil, err
		}
		if all = append(all, batch...); i == 0 {
			first = batch
		}
	}
	if err := t.vet(all); err != nil {
		return nil, err
	}
	replyTopics := t.replySubscriptions(first)
	if t.plan.subscribe == nil && (len(replyTopics) > 0 || len(t.replySubscriptions(all)) > 0 && len(first) > 0) {
		t.subscriptions = nil // the replies are read in place of the region's own topic
	}
	owed := slices.ContainsFunc(all, func(out *outgoing) bool { return out.request.owed && out.request.topic != "" })
	if t.reads = owed || t.asksToRead(); !t.reads {
		t.subscriptions = nil
	} else {
		t.subscribeTo(replyTopics)
		t.showSubscriptions()
	}

	t.expectAnswers(all)
	t.file.status("connecting to " + t.url)
	ctx, cancel := t.patience(ctx)
	defer cancel()
	if t.plan.parts > 0 {
		if err := t.conn.Prepare(ctx, t.topic, topicsOf(t.subscriptions)...); err != nil {
			return nil, err
		}
	}
	// Only a ping shows that the server is not closing already, and which of its messages came before ours.
	if t.plan.socket != nil && t.plan.parts > 0 && t.meter == nil {
		if err := t.feed.Sync(ctx); err != nil {
			return nil, err
		}
	}
	return first, t.mark(ctx, topicsOf(t.subscriptions))
}

// expectAnswers is for a load test, in which a region that reads cannot just listen: each record is owed one back.
func (t *turn) expectAnswers(batch []*outgoing) {
	if t.meter != nil && t.reads && !t.expect.set && !slices.ContainsFunc(batch, func(out *outgoing) bool { return out.request != nil && out.request.pairing != nil }) {
		t.expect = expectation{set: true, count: max(t.parts, 1)}
	}
}

func (t *turn) draftStage(parts []*part) ([]*outgoing, error) {
	batch := make([]*outgoing, len(parts))
	for i, p := range parts {
		var err error
		if batch[i], err = t.draft(p, t.topic, nil, nil); err != nil {
			return nil, err
		}
	}
	return batch, nil
}

// vet reports all that the contract has against the records, and only then pairs them.
func (t *turn) vet(batch []*outgoing) error {
	var objections diag.List
	for _, out := range batch {
		objections.Add(t.objections(out)...)
	}
	for i := 0; i < len(batch) && len(objections) == 0; i++ {
		var missing *diag.Finding
		if batch[i].request, missing = t.pair(batch[i]); missing != nil {
			objections.Add(missing)
		}
	}
	if t.result.Fail(objections...); len(objections) > 0 {
		return errRefused
	}
	return nil
}

// replySubscriptions lists the topics of promised replies that are not being read yet.
func (t *turn) replySubscriptions(batch []*outgoing) []subscription {
	var more []subscription
	for _, out := range batch {
		if asked := out.record.Builtin(wire.ResponseTopic); asked != "" && (t.plan.subscribe != nil || out.promise == nil) && !subscribes(more, asked) {
			more = append(more, subscription{topic: asked})
		}
		topic := t.replyTopic(out.promise)
		if topic == "" {
			continue
		}
		if t.promises == nil {
			t.promises = map[string]*asyncapi.Reply{}
		}
		t.promises[topic] = out.promise
		if t.plan.subscribe == nil && !subscribes(more, topic) && (!t.reads || !subscribes(t.subscriptions, topic)) {
			// A topic that the request names may be created by its first reply.
			more = append(more, subscription{topic, out.promise.Addressed})
		}
	}
	return more
}

// subscribeTo adds the topics that are not being read yet, and returns those.
func (t *turn) subscribeTo(more []subscription) (added []string) {
	for _, s := range more {
		if !subscribes(t.subscriptions, s.topic) {
			t.subscriptions, added = append(slices.Clip(t.subscriptions), s), append(added, s.topic)
		}
	}
	return added
}

// mark starts to read topics, from where the region's reading starts.
func (t *turn) mark(ctx context.Context, topics []string) error {
	if !t.reads || len(topics) == 0 && t.reader != nil {
		return nil
	}
	for _, topic := range topics {
		if _, err := t.plan.parseFilter(topic); err != nil {
			return err
		}
	}
	marks, err := t.file.marks(ctx, t.conversation, topics)
	if err != nil {
		return err
	}
	return t.watch(ctx, marks)
}

func (t *turn) sendStage(ctx context.Context, batch []*outgoing) error {
	t.stage++
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(t.deadline), grace))
	defer cancel()
	if len(batch) > 0 {
		if err := t.sendBatch(ctx, batch); err != nil {
			return err
		}
	}
	for _, a := range t.applications() {
		if err := a.supply(ctx, t.conversation, batch, t.due()); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) sendBatch(ctx context.Context, batch []*outgoing) error {
	t.file.status("sending to " + t.topic)
	if t.stage > 1 {
		if err := t.mark(ctx, t.subscribeTo(t.replySubscriptions(batch))); err != nil {
			return err
		}
	}
	for _, a := range t.applications() {
		if err := a.expectRequests(ctx, t.conversation, batch); err != nil {
			return err
		}
	}
	if sent, err := t.send(ctx, batch); err != nil {
		return err
	} else if !sent {
		return errRefused
	}
	for _, out := range batch {
		t.await(out.request)
	}
	return nil
}

// applications are the mocks of documents that serve the region. They play only on Kafka.
func (t *turn) applications() []*Application {
	if !t.plan.isKafka() {
		return nil
	}
	return t.session.applications
}

// due is how many records the region waits to have counted before its next step.
func (t *turn) due() int {
	switch {
	case t.stage <= t.waits:
		return t.stage
	case t.expect.set:
		return t.expect.count
	case t.reads && (t.plan.subscribe != nil || t.parts == 0):
		return 1
	default:
		return 0
	}
}

// listen reads, once any {{@streaming scripts have run. Those are all the wait of a region that names no other.
func (t *turn) listen(ctx context.Context) error {
	for _, one := range t.region.scripts.streaming {
		t.file.status("listening while its script runs")
		if err := t.file.runStreaming(one, t.result); err != nil {
			return err
		}
		if t.deadline = time.Now(); t.region.timeout != nil || t.expect.set || t.waits+t.paired > 0 {
			t.deadline = t.deadline.Add(t.timeout)
		}
	}
	err := t.read(ctx)
	if t.isComplete(err) {
		return t.finish(ctx)
	} else if feed.HasEnded(err) {
		ended := diag.From(err, "")
		ended.Message, ended.Details = ended.Message+" while the region was waiting", []string{t.tally()}
		return ended
	}
	return err
}

// read goes on until the exchange is done or its time is up.
func (t *turn) read(ctx context.Context) error {
	waiting, cancel := context.WithDeadline(ctx, t.deadline)
	defer cancel()
	for !t.done() {
		t.file.status(t.progress())
		messages, err := t.reader.Next(waiting)
		if err != nil && waiting.Err() != nil && ctx.Err() == nil {
			if t.plan.protocol == asyncapi.SSE && !t.expect.exactly && t.shortfall() != nil { // it fails whether or not the server lives
				return t.conclude(ctx)
			}
			return t.expire(ctx, t.take)
		}
		if err == nil {
			err = t.take(ctx, messages)
		}
		if err != nil {
			return err
		}
	}
	return t.finish(ctx)
}

// take judges records one by one, so that a part is sent the moment its wait is over.
func (t *turn) take(ctx context.Context, messages []*wire.Message) error {
	for i := 0; i < len(messages) && !t.done(); i++ {
		record := t.accept(messages[i])
		if record == nil || t.released() < t.stage || t.problem != nil || time.Now().After(t.deadline) {
			continue
		}
		t.scope.SetRecord(record)
		batch, err := t.draftStage(t.plan.stages[t.stage])
		if err == nil {
			err = t.vet(batch)
		}
		if err == nil {
			err = t.sendStage(ctx, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) progress() string {
	topics := t.topicList()
	switch {
	case t.expect.set && !t.expect.exactly:
		return fmt.Sprintf("%d of %s on %s, for up to %s", t.count, diag.Count(t.expect.count, "record"), topics, formatDuration(t.timeout))
	case t.paired > 0 && !t.expect.set:
		return fmt.Sprintf("%d of %d answered on %s, for up to %s", t.answered, t.paired, topics, formatDuration(t.timeout))
	default:
		return fmt.Sprintf("%s on %s, listening for %s", diag.Count(t.count, "record"), topics, formatDuration(t.timeout))
	}
}

// checkCounted holds the records that counted to the contract.
func (t *turn) checkCounted() {
	deadLetters := map[string]bool{}
	for _, sent := range t.result.Sent {
		deadLetters[string(sent.Value)] = !t.plan.invalid.IsZero()
	}
	for _, c := range t.counted {
		if deadLetters[string(c.record.Value)] {
			continue
		}
		var answers *asyncapi.Reply
		if !c.repeat {
			answers = t.promiseKept(c.record, c.request)
		}
		verdict := t.checkRead(c.record, answers)
		t.result.Fail(verdict.Findings...)
		t.matched(c.record, asyncapi.Send, verdict)
	}
}
