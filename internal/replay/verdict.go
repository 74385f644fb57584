package replay

import (
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/measure"
)

const verdictVersion = 1

// maxFindings bounds the findings of one code that are kept. The counts are always whole.
const maxFindings = 20

// Verdict is the result of a replay.
type Verdict struct {
	Version int    `json:"version"`
	Passed  bool   `json:"passed"`
	File    string `json:"file"`
	// Cut is whether the recording's last line breaks off.
	Cut      bool     `json:"cut"`
	Selected int      `json:"selected"`
	Seconds  float64  `json:"seconds"`
	Topics   []*Topic `json:"topics"`
	Checks   *Checks  `json:"contract,omitempty"`
	Diff     *Diff    `json:"compare,omitempty"`

	Findings diag.List `json:"-"`
	// Omitted counts the findings that were not kept.
	Omitted int `json:"omittedFindings"`
	byCode  map[string]int
}

// Topic is what was sent to a topic. Failed counts all that was not acknowledged, tried or not.
type Topic struct {
	Name   string         `json:"name"`
	Sent   int64          `json:"sent"`
	Failed int64          `json:"failed"`
	Rate   float64        `json:"rate"`
	Ack    measure.Metric `json:"ack"`
}

// Checks counts the records that were held to the contract.
type Checks struct {
	Checked int `json:"checked"`
	Invalid int `json:"invalid"`
}

// Diff counts records by how the service's output differs from the recorded.
type Diff struct {
	Same      int `json:"same"`
	Changed   int `json:"changed"`
	Missing   int `json:"missing"`
	Extra     int `json:"extra"`
	Reordered int `json:"reordered"`
}

func (v *Verdict) warn(f *diag.Finding) { v.Findings.Add(f.WithSeverity(diag.Warning)) }

// report keeps a finding about some records, unless there are many like it. What they hold under a secret's name is
// then masked wherever it is quoted.
func (r *Replay) report(f *diag.Finding, about ...*codec.Record) {
	if r.byCode == nil {
		r.byCode = map[string]int{}
	}
	kind := f.Code + f.Severity.String()
	if r.byCode[kind]++; r.byCode[kind] > maxFindings {
		r.Omitted++
		return
	}
	for _, record := range about {
		r.Secrets.LearnValue("", record.Object())
	}
	r.Findings.Add(f)
}
