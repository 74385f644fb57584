// Package event is what a run tells its reporters. Nothing in it is masked.
package event

import (
	"net/http"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
)

// Sink receives a run's events. Calls may come from several goroutines.
type Sink interface {
	// Waiting is called about once a second while a region runs.
	Waiting(region Region, elapsed time.Duration, status string)
	// Finished hands over a result, which the caller does not change afterwards.
	Finished(result *Result)
}

// Region identifies a region.
type Region struct {
	File    string
	Line    int
	Name    string
	Method  string
	URL     string
	StandIn bool
	// Iteration tells the passes of a loop apart, as in "row 2".
	Iteration string
}

// Status is how a region ended.
type Status string

// A region that fails a check has Failed; one that could not finish has Errored.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Errored Status = "error"
	Skipped Status = "skipped"
)

// Result is the outcome of one region.
type Result struct {
	Region
	Status   Status
	Duration time.Duration
	Findings diag.List
	// Assertions is how many ?? lines were run.
	Assertions int
	// Attempts is how often the request was sent, if it was polled.
	Attempts int
	// Unlogged keeps the region's bodies and records out of every output.
	Unlogged bool

	// Headers are the request's, with their variables filled in.
	Headers []Header
	// Sent was acknowledged, and Records counted.
	Sent, Records []*codec.Record
	// Unlisted counts the further records of a stand-in, which were not kept.
	Unlisted struct{ Sent, Read int }
	// Matches names the contract's message that each valid record fits.
	Matches map[*codec.Record]string
	// Body is the request's body in a protocol that has no records.
	Body     []byte
	Response *Response
}

// Header is a header of a request.
type Header struct {
	Name, Value string
	Secret      bool // a credential, whatever it is called
}

// Response is an HTTP response.
type Response struct {
	Status  int
	Headers http.Header
	Body    any // parsed JSON, text or bytes
}

// Fail adds the findings of checks. An error among them fails the region.
func (r *Result) Fail(findings ...*diag.Finding) {
	r.Findings.Add(findings...)
	if r.Status == Passed && diag.List(findings).HasErrors() {
		r.Status = Failed
	}
}

// Abort records why the region could not finish.
func (r *Result) Abort(finding *diag.Finding) {
	r.Findings.Add(finding)
	r.Status = Errored
}

// Skip records why the region was not sent.
func (r *Result) Skip(reason *diag.Finding) {
	if r.Findings.Add(reason.WithSeverity(diag.Info)); r.Status == Passed {
		r.Status = Skipped
	}
}
