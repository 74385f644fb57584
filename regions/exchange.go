package regions

import (
	"cmp"
	"slices"
	"time"

	"apigenie/assert"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// reason is why a record that was read does not count. A later one makes for a nearer miss.
type reason int

const (
	counts reason = iota
	ownRecord
	takenEarlier
	producedEarlier
	otherEvent
	otherID
	otherMessage
	failsWhere
	repeatedReply
	noID
	replyFailsWhere
	reasons
)

const codeUnexpected = "expect.unexpected"

// Limits on what one region keeps.
const (
	maxCounted      = 200_000
	maxCountedBytes = 512 << 20
)

// exchange decides which records count and when a region is done. It has no I/O and no clock: it is told what was
// acknowledged and what was received. A part's acknowledgement must come before any record that was read after it
// was sent, which is how the region's own records are known.
type exchange struct {
	expect       expectation
	where        []assert.Bound
	parts, waits int
	noMatch      bool
	// events holds the names of the server-sent events that count, or is nil if all do.
	events []string
	// isWanted applies @message, if there is one, to a record and the request that it would answer.
	isWanted func(*codec.Record, *request) bool
	// earlier says whether the file has already dealt with a record.
	earlier func(wire.Place) reason

	requests []*request
	groups   []*replyGroup
	own      map[wire.Place]struct{}
	// paired is how many requests can be answered, and answered how many of them are.
	paired, answered int

	count   int
	counted []counted
	bytes   int
	skipped [reasons]int
	nearest miss
	// problem ends the exchange: a record that must not have come, or that cannot be judged.
	problem *diag.Finding
	culprit *codec.Record
}

type counted struct {
	record  *codec.Record
	request *request // what it answers, if anything
	repeat  bool
}

type miss struct {
	record *codec.Record
	reason reason
}

// replyGroup is the requests whose replies come on one topic and are known in one way.
type replyGroup struct {
	topic      string
	pairing    *pairing
	strictness strictness
	byID       map[string][]*request
	requests   []*request
	next       int // no request before this one is unanswered
}

// acknowledged notes a record that the region has stored.
func (x *exchange) acknowledged(record *codec.Record) {
	if x.own == nil {
		x.own = map[wire.Place]struct{}{}
	}
	x.own[record.Place()] = struct{}{}
}

// await notes a request that was acknowledged.
func (x *exchange) await(r *request) {
	r.index, x.requests = len(x.requests), append(x.requests, r)
	if r.pairing != nil {
		x.groupFor(r.topic, r.pairing, r.strictness).add(r, r.id, r.hasID)
		x.paired++
	}
	// On the topics where nothing is paired, a correlationId header still leaves out other people's records.
	if id, hasID := conventional.id(r.record); hasID && !x.noMatch && (r.pairing == nil || r.topic != "") {
		x.groupFor("", conventional, loosely).add(r, id, true)
	}
}

func (x *exchange) groupFor(topic string, p *pairing, s strictness) *replyGroup {
	for _, g := range x.groups {
		if g.topic == topic && g.pairing.name == p.name && g.strictness == s {
			return g
		}
	}
	x.groups = append(x.groups, &replyGroup{topic: topic, pairing: p, strictness: s, byID: map[string][]*request{}})
	// A group that pairs is asked before one that only leaves out.
	added := x.groups[len(x.groups)-1]
	slices.SortStableFunc(x.groups, func(a, b *replyGroup) int { return cmp.Compare(a.strictness, b.strictness) })
	return added
}

func (g *replyGroup) add(r *request, id string, hasID bool) {
	if g.requests = append(g.requests, r); hasID {
		g.byID[id] = append(g.byID[id], r)
	}
}

// answers finds the request that a record is a reply to, preferring one that has none yet.
func (g *replyGroup) answers(record *codec.Record) (*request, reason) {
	id, hasID := g.pairing.id(record)
	same := g.byID[id]
	switch {
	case !hasID && g.strictness == byID:
		return nil, noID
	case hasID && len(same) == 0 && len(g.byID) > 0:
		return nil, otherID
	case g.strictness == loosely:
		return nil, counts
	case hasID && len(same) > 0:
		for len(same) > 1 && same[0].replies > 0 {
			same = same[1:]
		}
		g.byID[id] = same
		return same[0], counts
	}
	for g.next < len(g.requests)-1 && g.requests[g.next].replies > 0 {
		g.next++
	}
	return g.requests[g.next], counts
}

// pair asks the groups of the record's topic, or else those that take any topic.
func (x *exchange) pair(record *codec.Record) (*request, reason) {
	for _, topic := range []string{record.Topic, ""} {
		var best *request
		asked, why := false, counts
		for _, g := range x.groups {
			if g.topic != topic {
				continue
			}
			switch r, refusal := g.answers(record); {
			case refusal == counts && (r == nil && best == nil || r != nil && r.replies == 0):
				return r, counts
			case refusal == counts:
				best = cmp.Or(best, r)
			case !asked || refusal == otherID:
				why = refusal
			}
			asked = true
		}
		if best != nil {
			return best, counts
		}
		if asked {
			return nil, why
		}
	}
	return nil, counts
}

// receive judges a record, and returns whether it counts.
func (x *exchange) receive(record *codec.Record) bool {
	request, why := x.judge(record)
	if why != counts {
		if x.skipped[why]++; why >= x.nearest.reason {
			x.nearest = miss{record, why}
		}
		return false
	}
	record.Message = record.Detach()
	repeat := request != nil && request.replies > 0
	if request != nil {
		if request.replies++; !repeat {
			x.answered++
		}
	}
	x.count++
	x.counted, x.bytes = append(x.counted, counted{record, request, repeat}), x.bytes+len(record.Key)+len(record.Value)
	switch {
	case x.expect.exactly && x.count > x.expect.count:
		x.unexpected(record, "")
	case len(x.counted) > maxCounted || x.bytes > maxCountedBytes:
		x.problem = diag.Errorf("limit.exceeded", "more records count than the limit of %d, or %d MiB", maxCounted, maxCountedBytes>>20).
			WithHint("pick fewer with @where, @expect or @from")
	}
	return true
}

func (x *exchange) judge(record *codec.Record) (*request, reason) {
	if _, own := x.own[record.Place()]; own {
		delete(x.own, record.Place()) // each is read once, and a stand-in may run for days
		return nil, ownRecord
	}
	if x.earlier != nil {
		if why := x.earlier(record.Place()); why != counts {
			return nil, why
		}
	}
	if x.events != nil && !slices.Contains(x.events, record.Builtin(wire.EventName)) {
		return nil, otherEvent
	}
	request, why := x.pair(record)
	if why == noID && x.expect.exactly && x.idsInPayload() && record.DecodedValue().IsOpaque() && x.passes(record) {
		x.undecodable(record, "pairing", diag.Span{})
	}
	if why == otherID && x.expect.exactly && x.hidesID(record) && x.passes(record) {
		x.undecodable(record, "pairing", diag.Span{})
	}
	if why != counts {
		return nil, why
	}
	if !x.passes(record) {
		if request != nil {
			return nil, replyFailsWhere
		}
		return nil, failsWhere
	}
	if x.isWanted != nil && !x.isWanted(record, request) {
		return nil, otherMessage
	}
	if request != nil && request.replies > 0 && max(x.expect.count, x.waits) <= x.parts {
		if x.expect.exactly {
			x.unexpected(record, ", which repeats a reply")
		}
		return nil, repeatedReply
	}
	return request, counts
}

func (x *exchange) idsInPayload() bool {
	return slices.ContainsFunc(x.groups, func(g *replyGroup) bool { return g.pairing.location != nil && !g.pairing.location.InHeader })
}

// hidesID reports whether a record's id is in bytes that were not read, while the requests' ids were.
func (x *exchange) hidesID(record *codec.Record) bool {
	return slices.ContainsFunc(x.groups, func(g *replyGroup) bool {
		whole := g.pairing.whole
		return whole != nil && whole(record).Unread && !whole(g.requests[0].record).Unread
	})
}

// passes applies @where. When no more records may come, one that cannot be decoded might be the one that must not.
func (x *exchange) passes(record *codec.Record) bool {
	var blind *assert.Bound
	for i, test := range x.where {
		switch {
		case x.expect.exactly && test.CannotJudge(record):
			blind = &x.where[i]
		case !test.Passes(record):
			return false
		}
	}
	if blind != nil {
		x.undecodable(record, "@where", blind.Span)
	}
	return blind == nil
}

func (x *exchange) undecodable(record *codec.Record, directive string, span diag.Span) {
	x.culprit = record
	x.problem = diag.Errorf("record.undecodable", "%s cannot look into %s, so it may be a record that must not come", directive, record.Where()).At(span).
		WithHint("body is one record's value here; leave other kinds of record out with a @where on their key or a header")
	if record.DecodedKey().Unread || record.DecodedValue().Unread {
		x.problem.WithHint("say what its bytes are with registry, schema, key-schema, key-format or value-format, or leave it out with a @where on its key or a header")
	}
}

func (x *exchange) unexpected(record *codec.Record, remark string) {
	wanted := "exactly " + diag.Count(x.expect.count, "record")
	if x.expect.count == 0 {
		wanted = "no record"
	}
	x.culprit, x.problem = record, diag.Errorf(codeUnexpected, "expected %s, but %s came%s", wanted, record.Where(), remark)
}

// released is how many of the waits are over.
func (x *exchange) released() int { return min(x.count, x.waits) }

// done reports whether the region can finish before its timeout.
func (x *exchange) done() bool {
	switch {
	case x.problem != nil:
		return true
	case len(x.requests) < x.parts || x.count < x.waits || x.expect.exactly:
		return false
	case x.expect.set:
		return x.count >= x.expect.count
	default:
		return x.paired > 0 && x.answered == x.paired
	}
}

// unanswered lists the requests that are owed a reply and have none. A region's own @expect overrides what is owed.
func (x *exchange) unanswered() []*request {
	return slices.DeleteFunc(slices.Clone(x.requests), func(r *request) bool { return x.expect.set || !r.owed || r.replies > 0 })
}

// response is the records that counted: replies in the order of their requests, and others by time.
func (x *exchange) response() []*codec.Record {
	kept := x.counted
	if x.expect.set && !x.expect.exactly {
		kept = kept[:min(len(kept), x.expect.count)]
	}
	type ranked struct {
		record  *codec.Record
		request int
		time    time.Time
	}
	order := make([]ranked, len(kept))
	latest := map[wire.Place]time.Time{} // a record never goes before one that precedes it in its partition
	for i, c := range kept {
		partition := wire.Place{Log: c.record.Log, Partition: c.record.Partition}
		if c.record.Time.After(latest[partition]) {
			latest[partition] = c.record.Time
		}
		if order[i] = (ranked{c.record, len(x.requests), latest[partition]}); c.request != nil {
			order[i].request = c.request.index
		}
	}
	slices.SortStableFunc(order, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.request, b.request), a.time.Compare(b.time)) })
	records := make([]*codec.Record, len(order))
	for i, r := range order {
		records[i] = r.record
	}
	return records
}
