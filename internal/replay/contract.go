package replay

import (
	"cmp"
	"fmt"

	"apigenie/asyncapi"
	"apigenie/internal/recording"
)

// check holds a record to the contract of the application that fetched or produced it. One that was tapped may fit
// either direction.
func (r *Replay) check(recorded *recording.Record) {
	record := r.Codecs.Record(recorded.Detach())
	query := asyncapi.Query{Action: asyncapi.Receive}
	if recorded.Side == recording.Produced || r.isOutput(recorded) {
		query.Action = asyncapi.Send
	}
	verdict := r.Contract.Check(record, query)
	if recorded.Side == "" && !r.isOutput(recorded) && verdict.Findings.HasErrors() {
		if other := r.Contract.Check(record, asyncapi.Query{Action: asyncapi.Send}); !other.Findings.HasErrors() || len(verdict.Uses) == 0 {
			verdict = other
		}
	}
	r.Checks = cmp.Or(r.Checks, &Checks{})
	if r.Checks.Checked++; verdict.Findings.HasErrors() {
		r.Checks.Invalid++
	}
	for _, finding := range verdict.Findings {
		placed := *finding
		placed.Message = fmt.Sprintf("%s:%d: %s: %s", r.File, recorded.Line, record.Where(), finding.Message)
		r.report(&placed, record)
	}
}
