package regions

import (
	"context"
	"slices"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
)

// closes is the property of a WebSocket's message that makes the server close the connection.
const closes = "closes"

// confirmDelivery makes sure of what was sent, as far as a protocol allows whose servers may drop a message unsaid.
func (t *turn) confirmDelivery(ctx context.Context) error {
	if t.feed == nil || len(t.result.Sent) == 0 || t.result.Status != event.Passed {
		return nil
	}
	ctx, cancel := t.patience(ctx)
	defer cancel()
	last := t.result.Sent[len(t.result.Sent)-1]
	switch {
	case last.Builtin(closes) == "true":
		return t.feed.AwaitEnd(ctx)
	case t.count > 0 && t.counted[t.count-1].record.Offset > last.Offset: // the server has spoken since
		return nil
	case t.reads && t.plan.mqtt != nil && t.count == 0:
		return t.awaitEcho(ctx)
	default:
		return t.feed.Confirm(ctx)
	}
}

// awaitEcho keeps silence from passing on a topic where not even the region's own message came. The broker has then
// dropped it, or withholds the topic's messages.
func (t *turn) awaitEcho(ctx context.Context) error {
	i := slices.IndexFunc(t.result.Sent, func(sent *codec.Record) bool { return slices.Contains(topicsOf(t.subscriptions), sent.Topic) })
	waiting, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for i >= 0 && t.skipped[ownRecord]+t.count == 0 && t.problem == nil {
		messages, err := t.reader.Next(waiting)
		if err != nil && waiting.Err() != nil {
			return diag.Errorf("send.uncertain", "the message for %s did not come back, though the region reads that topic", t.result.Sent[i].Topic).
				WithHint("check what the broker allows this user to write and read")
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
