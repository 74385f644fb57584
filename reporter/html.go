package reporter

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"strings"
	"time"

	"apigenie/internal/value"
)

//go:embed report.html
var htmlTemplate string

// htmlRecords bounds the records that the page shows for one region, each way. The JSON report has them all.
const htmlRecords = 200

// writeHTML writes one page that needs no script and fetches nothing.
func writeHTML(w io.Writer, report *Report) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"text":     func(text string) string { return printable(clip(text, 20*wideLine)) },
		"pretty":   pretty,
		"duration": func(ms float64) string { return formatDuration(time.Duration(ms * float64(time.Millisecond))) },
		"coverage": coverageLine,
		"headline": func(f Finding) string { return f.headline },
		"field":    func(o *value.Object, name string) any { v, _ := o.Get(name); return v },
		"first":    func(records []*value.Object) []*value.Object { return records[:min(len(records), htmlRecords)] },
		"rest":     func(records []*value.Object) int { return max(len(records)-htmlRecords, 0) },
	}).Parse(htmlTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, map[string]any{
		"Report": report, "Began": report.began.UTC().Format("2006-01-02 15:04:05 UTC"), "Took": formatDuration(report.duration),
	})
}

// pretty indents JSON, and leaves text as it is but for what is not printable.
func pretty(v any) string {
	text := value.Text(v)
	var indented bytes.Buffer
	if kind := value.Kind(v); (kind == "object" || kind == "array") && json.Indent(&indented, []byte(text), "", "  ") == nil {
		text = indented.String()
	}
	lines := strings.Split(clip(text, 50*wideLine), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}
