package reporter

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Annotations writes the workflow commands with which GitHub Actions marks a finding's line. Nil writes nothing.
type Annotations struct {
	Out io.Writer
	// Workspace is the checkout's root, from which GitHub takes a path to start.
	Workspace string
}

// Findings marks the errors and warnings among findings that belong to no region.
func (a *Annotations) Findings(findings []Finding) { a.write(Region{}, findings) }

func (a *Annotations) write(region Region, findings []Finding) {
	if a == nil {
		return
	}
	// Line breaks are already spelled out by printable.
	message, property := strings.NewReplacer("%", "%25"), strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	for _, f := range findings {
		if f.Severity == "info" {
			continue
		}
		title, place, properties := f.Code, f.Place, ""
		if region.Method != "" {
			title = clip(region.Title(), shortLine) + ": " + f.Code
		}
		if place.Line == 0 {
			place = Place{File: region.File, Line: region.Line, Column: 1}
		}
		if place.Line > 0 {
			properties = fmt.Sprintf("file=%s,line=%d,col=%d,", property.Replace(printable(a.path(place.File))), place.Line, place.Column)
		}
		fmt.Fprintf(a.Out, "::%s %stitle=%s::%s\n", f.Severity, properties, property.Replace(printable(title)), message.Replace(printable(clip(f.Message, 4*wideLine))))
	}
}

func (a *Annotations) path(file string) string {
	whole, _ := filepath.Abs(file)
	if inside, err := filepath.Rel(a.Workspace, whole); err == nil && filepath.IsLocal(inside) {
		file = inside
	}
	return filepath.ToSlash(file)
}
