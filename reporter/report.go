package reporter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/event"
	"apigenie/internal/value"
)

// Report is a finished run with its secrets masked. It is also the JSON report, whose fields are fixed.
type Report struct {
	Version  int             `json:"version"`
	Summary  Summary         `json:"summary"`
	Regions  []Region        `json:"regions"`
	Coverage *event.Coverage `json:"coverage,omitempty"`

	began    time.Time
	duration time.Duration
}

// Summary counts regions by how they ended.
type Summary struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Errors  int `json:"errors"`
	Skipped int `json:"skipped"`
}

func (s *Summary) count(status event.Status) {
	switch status {
	case event.Passed:
		s.Passed++
	case event.Failed:
		s.Failed++
	case event.Errored:
		s.Errors++
	case event.Skipped:
		s.Skipped++
	}
}

// Total counts all regions.
func (s Summary) Total() int { return s.Passed + s.Failed + s.Errors + s.Skipped }

// Region is one region's result.
type Region struct {
	File       string          `json:"file"`
	Line       int             `json:"line"`
	Name       string          `json:"name"`
	Method     string          `json:"method"`
	URL        string          `json:"url"`
	StandIn    bool            `json:"standIn,omitempty"`
	Status     event.Status    `json:"status"`
	DurationMs float64         `json:"durationMs"`
	Sent       []*value.Object `json:"sent"`
	Records    []*value.Object `json:"records"`
	Unlisted   int             `json:"unlisted,omitempty"` // records of a stand-in beyond those above
	Response   *Response       `json:"response,omitempty"`
	Findings   []Finding       `json:"findings"`
}

// Title is the region's name, or else its request line.
func (r Region) Title() string { return cmp.Or(r.Name, r.Method+" "+r.URL) }

// recordView is the fields of a record's object that a person is shown.
type recordView struct {
	where, message string
	key, value     any
	headers        *value.Object
	tombstone      bool
}

func viewOf(record *value.Object) recordView {
	field := func(name string) any {
		v, _ := record.Get(name)
		return v
	}
	r := recordView{key: field("key"), value: field("value"), tombstone: field("format") == codec.FormatTombstone}
	if r.where = fmt.Sprintf("%s[%s]", field("topic"), field("partition")); field("offset") != nil {
		r.where += "@" + value.Text(field("offset"))
	}
	r.message, _ = field("message").(string)
	r.headers, _ = field("headers").(*value.Object)
	return r
}

// Response is an HTTP response.
type Response struct {
	Status  int           `json:"status"`
	Headers *value.Object `json:"headers"`
	Body    any           `json:"body"`
}

// Finding is a diag.Finding with its places worked out.
type Finding struct {
	Severity string `json:"severity"`
	Code     string `json:"code"`
	// Message stands on its own: it ends with the values and details, which are also given apart.
	Message string `json:"message"`
	Place
	Hint     string   `json:"hint,omitempty"`
	Expected string   `json:"expected,omitempty"`
	Actual   string   `json:"actual,omitempty"`
	Details  []string `json:"details,omitempty"`
	Pointer  string   `json:"pointer,omitempty"`
	Rule     *Place   `json:"rule,omitempty"`

	headline string
}

// Place is a line of a file.
type Place struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line"`
	Column int    `json:"column,omitempty"`
	Source string `json:"source,omitempty"`

	// The bytes of Source to underline; none if masking has moved them.
	from, to int
}

// WriteJSON writes v as the reports do.
func WriteJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

func writeJSON(w io.Writer, report *Report) error { return WriteJSON(w, report) }
