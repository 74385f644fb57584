package lsp

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/reporter"
)

// maxDiagnostics keeps a file that is not a request file at all from flooding the editor.
const maxDiagnostics = 500

func (a *Analysis) diagnostics(editor textCapabilities) []diagnostic {
	all := []diagnostic{}
	for _, f := range a.Findings[:min(len(a.Findings), maxDiagnostics)] {
		all = append(all, a.diagnostic(f, editor))
	}
	if more := len(a.Findings) - maxDiagnostics; more > 0 {
		all = append(all, a.diagnostic(diag.Errorf("limit.exceeded", "%s not shown", diag.Count(more, "more finding")).WithHint("apigenie check lists them all"), editor))
	}
	return all
}

// diagnostic puts a finding about another file, or about none, on the first line.
func (a *Analysis) diagnostic(f *diag.Finding, editor textCapabilities) diagnostic {
	masked := reporter.Redactor{Secrets: a.Secrets}.Findings(diag.List{f})[0]
	d := diagnostic{Severity: int(f.Severity) + 1, Code: f.Code, Source: "apigenie", Message: masked.Message}
	source, span := a.Plan.File.Source, f.Span
	switch {
	case span.File() != source.Name:
		if !span.IsZero() {
			d.Message, d.Related = fmt.Sprintf("%s: %s", span, d.Message), []related{{locationOf(span), "the mistake is here"}}
		}
		span = lineOf(source.Span(0, 0))
	case f.Code == asyncapi.CodePayload && f.Pointer != "":
		span = cmp.Or(fieldAt(source.Span(span.Start, a.Plan.FactsAt(span).Tree.Span.End), f.Pointer), span)
	case span.Start == span.End:
		span = lineOf(span).Trim()
	}
	d.Message = strings.ReplaceAll(d.Message, "; see "+filepath.Dir(source.Name)+string(filepath.Separator), "; see ")
	if d.Range = rangeOf(span); !f.Rule.IsZero() {
		d.Related = append(d.Related, related{locationOf(f.Rule), "the contract's rule"})
	}
	if !editor.Diagnostics.Related { // the message names those places too
		d.Related = nil
	}
	return d
}
