package asyncapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
)

// Verdict is the result of checking a record.
type Verdict struct {
	Findings diag.List
	// Uses are the ways in which the message that fits, or else the nearest, travels on the record's topic.
	Uses []Use
	// Deletes is whether the record is valid only as a tombstone.
	Deletes bool

	protocol Protocol
}

// Message is the message that fits, or else the nearest, or nil.
func (v Verdict) Message() *Message {
	if len(v.Uses) == 0 {
		return nil
	}
	return v.Uses[0].Message
}

// Check judges a record. It must fit at least one candidate, with its payload, headers and key together.
// A partition that is still unset is not checked.
func (c *Contract) Check(record *codec.Record, q Query) Verdict {
	uses, err := c.Candidates(record.Topic, q)
	if err != nil {
		return Verdict{Findings: diag.List{diag.From(err, CodeUnchecked)}}
	}
	if len(uses) == 0 {
		return Verdict{Findings: diag.List{diag.Errorf(CodePayload, "the contract lists no message for %s in this direction", record.Topic)}}
	}
	if q.protocol = c.protocol; q.protocol != Kafka { // whose bindings alone have schema ids
		q.Unframed = true
	}
	best, fits := bestFit(record, uses, q)
	verdict := Verdict{Findings: best.findings, Deletes: best.deletes, protocol: c.protocol}
	for _, use := range uses {
		if use.Message == best.use.Message {
			verdict.Uses = append(verdict.Uses, use)
		}
	}
	if len(best.findings) > 0 && len(fits) > 1 {
		var names []string
		for _, f := range fits {
			names = append(names, f.use.Message.Name)
		}
		first := best.findings[0]
		first.Details = append(first.Details, fmt.Sprintf("it fits none of %s; the nearest is %s", strings.Join(distinct(names), ", "), best.use.Message.Name))
	}
	if finding := best.use.Channel.CheckPartition(record); finding != nil {
		verdict.Findings.Add(finding)
	}
	return verdict
}

// bestFit judges a record as each of the candidates, and picks the most specific that fits, or else the nearest.
func bestFit(record *codec.Record, uses []Use, q Query) (best *fit, fits []*fit) {
	known := knownWriters(record, uses)
	fits = make([]*fit, 0, len(uses))
	for _, use := range uses {
		if !slices.ContainsFunc(fits, func(f *fit) bool { return f.use.Message == use.Message && f.use.Channel == use.Channel }) {
			fits = append(fits, judgeKnowing(record, use, q, known))
		}
	}
	best = slices.MinFunc(fits, func(a, b *fit) int {
		if order := a.nearer(b); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.specificity(), a.specificity()), trueFirst(a.agrees, b.agrees), q.preferred(a.use, b.use))
	})
	return best, fits
}

// preferred orders the message that the query names before others.
func (q Query) preferred(a, b Use) int {
	return trueFirst(a.Message.Name == q.Prefer, b.Message.Name == q.Prefer)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
