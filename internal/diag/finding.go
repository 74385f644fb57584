package diag

import (
	"errors"
	"fmt"
	"slices"
)

// Severity is how much a finding matters. Only an Error fails anything.
type Severity int

// The severities.
const (
	Error Severity = iota
	Warning
	Info
)

func (s Severity) String() string { return [...]string{"error", "warning", "info"}[s] }

// Finding is a mistake in a file, a failed check, or the reason that a region could not run.
// Its texts are whole and unmasked: reporters mask them first and shorten them afterwards.
type Finding struct {
	Severity Severity
	Code     string
	Message  string
	Hint     string // the way out
	Details  []string
	Span     Span
	Rule     Span   // the place in a contract that a record breaks
	Pointer  string // the JSON pointer of the value that breaks it

	// Subject names the field or header that Expected and Actual belong to, which tells whether they are secret.
	Subject, Expected, Actual string
	// Literal is where the expected value is written.
	Literal Span
	// Typo is a word that was probably to be Meant, which an editor can correct.
	Typo, Meant string
}

// Errorf makes a finding that has no place yet.
func Errorf(code, format string, args ...any) *Finding {
	return &Finding{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported refuses a feature that is not built.
func Unsupported(feature string) *Finding {
	return Errorf("feature.unsupported", "%s is not supported yet", feature)
}

// From returns a copy of the finding in err, or else makes one with the given code.
func From(err error, code string) *Finding {
	if found, ok := errors.AsType[*Finding](err); ok {
		clone := *found
		return &clone
	}
	return Errorf(code, "%v", err)
}

// At gives the finding a place, unless it has one.
func (f *Finding) At(span Span) *Finding {
	if f.Span.IsZero() {
		f.Span = span
	}
	return f
}

// WithHint sets the way out.
func (f *Finding) WithHint(format string, args ...any) *Finding {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

// Suggesting replaces the hint if one of the candidates is a likely spelling of word.
func (f *Finding) Suggesting(word string, candidates []string) *Finding {
	if nearest := Nearest(word, candidates); nearest != "" {
		f.Correcting(word, nearest)
	}
	return f
}

// Correcting suggests one word in place of another.
func (f *Finding) Correcting(typo, meant string) *Finding {
	f.Typo, f.Meant = typo, meant
	return f.WithHint("did you mean %s?", meant)
}

// WithSeverity sets the severity.
func (f *Finding) WithSeverity(severity Severity) *Finding {
	f.Severity = severity
	return f
}

func (f *Finding) Error() string { return f.Message }

// List is findings in the order in which they were made.
type List []*Finding

// Add appends findings.
func (l *List) Add(findings ...*Finding) { *l = append(*l, findings...) }

// HasErrors reports whether any finding is an error.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(f *Finding) bool { return f.Severity == Error })
}

// At gives a place to the findings that have none.
func (l List) At(span Span) List {
	for _, f := range l {
		f.At(span)
	}
	return l
}

// Count writes n with a noun that takes an s in the plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
