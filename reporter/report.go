package reporter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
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
	Iteration  string          `json:"iteration,omitempty"`
	Method     string          `json:"method"`
	URL        string          `json:"url"`
	StandIn    bool            `json:"standIn,omitempty"`
	Status     event.Status    `json:"status"`
	DurationMs float64         `json:"durationMs"`
	Attempts   int             `json:"attempts,omitempty"`
	Unlogged   bool            `json:"unlogged,omitempty"` // its bodies and records are left out
	Sent       []*value.Object `json:"sent"`
	Records    []*value.Object `json:"records"`
	Unlisted   int             `json:"unlisted,omitempty"` // records of a stand-in beyond those above
	Response   *Response       `json:"response,omitempty"`
	Findings   []Finding       `json:"findings"`
}

// Title is the region's name, or else its request line, and which pass of its loop this is.
func (r Region) Title() string {
	title := cmp.Or(r.Name, strings.TrimSpace(r.Method+" "+r.URL), fmt.Sprintf("line %d", r.Line))
	if r.Iteration != "" {
		return title + " (" + r.Iteration + ")"
	}
	return title
}

// skipReason is the finding that says why a region was skipped, or nil. It is the last that the region got.
func (r Region) skipReason() *Finding {
	if r.Status != event.Skipped || len(r.Findings) == 0 {
		return nil
	}
	return &r.Findings[len(r.Findings)-1]
}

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
	if r.where = value.Text(field("topic")); field("partition") != nil {
		r.where += fmt.Sprintf("[%s]", field("partition"))
	}
	if field("offset") != nil {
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

// isLog reports whether the finding is what a script printed.
func (f Finding) isLog() bool { return f.Code == "script.log" }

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
	text, err := json.MarshalIndent(v, "", "  ")
	if err == nil {
		// The same value, in a spelling that a CI server's log does not take for a command.
		_, err = strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`).WriteString(w, string(text)+"\n")
	}
	return err
}

func writeJSON(w io.Writer, report *Report) error { return WriteJSON(w, report) }
