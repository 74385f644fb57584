package reporter

import (
	"io"
	"slices"

	"apigenie/internal/diag"
)

// Checked is the result of the check command. Problems are unmasked, and Findings are their copies for JSON.
type Checked struct {
	Files    []CheckedFile `json:"files"`
	Specs    []CheckedSpec `json:"specs"`
	Problems diag.List     `json:"-"`
	Findings []Finding     `json:"findings,omitempty"`
}

// CheckedFile is a request file.
type CheckedFile struct {
	File     string          `json:"file"`
	Regions  []CheckedRegion `json:"regions"`
	Problems diag.List       `json:"-"`
	Findings []Finding       `json:"findings"`
}

// CheckedRegion is a request as it is written.
type CheckedRegion struct {
	Line   int     `json:"line"`
	Method string  `json:"method"`
	URL    string  `json:"url"`
	Name   *string `json:"name"`
}

// CheckedSpec is an AsyncAPI document.
type CheckedSpec struct {
	File       string             `json:"file"`
	Channels   []CheckedChannel   `json:"channels"`
	Operations []CheckedOperation `json:"operations"`
	Problems   diag.List          `json:"-"`
	Findings   []Finding          `json:"findings"`
}

// CheckedChannel is a document's channel.
type CheckedChannel struct {
	ID         string  `json:"id"`
	Address    *string `json:"address"`
	Topic      *string `json:"topic"`
	Partitions *int    `json:"partitions"`
}

// CheckedOperation is a document's operation.
type CheckedOperation struct {
	ID       *string `json:"id"`
	Action   string  `json:"action"`
	Channel  string  `json:"channel"`
	Messages int     `json:"messages"`
	Reply    *string `json:"reply"`
}

// All lists every problem.
func (c *Checked) All() diag.List {
	all := slices.Clone(c.Problems)
	for _, spec := range c.Specs {
		all.Add(spec.Problems...)
	}
	for _, file := range c.Files {
		all.Add(file.Problems...)
	}
	return all
}

// WriteJSON masks the result and writes it.
func (c *Checked) WriteJSON(w io.Writer, r Redactor) error {
	c.Files, c.Specs, c.Findings = listed(c.Files), listed(c.Specs), r.Findings(c.Problems)
	for i := range c.Files {
		file := &c.Files[i]
		file.Regions, file.Findings = listed(file.Regions), r.Findings(file.Problems)
		for j, region := range file.Regions {
			if file.Regions[j].URL = r.Secrets.Mask(region.URL); region.Name != nil {
				*region.Name = r.Secrets.Mask(*region.Name)
			}
		}
	}
	for i := range c.Specs {
		spec := &c.Specs[i]
		spec.Channels, spec.Operations, spec.Findings = listed(spec.Channels), listed(spec.Operations), r.Findings(spec.Problems)
	}
	return WriteJSON(w, c)
}

// listed makes an empty list [] in JSON, and not null.
func listed[T any](items []T) []T { return append([]T{}, items...) }

// Checked prints the problems and counts them.
func (c *Console) Checked(checked *Checked) {
	all := checked.All()
	c.Findings(all)
	counts, regions := map[diag.Severity]int{}, 0
	for _, f := range all {
		counts[f.Severity]++
	}
	for _, file := range checked.Files {
		regions += len(file.Regions)
	}
	c.Note("checked %s in %s and %s: %s, %s", diag.Count(regions, "region"), diag.Count(len(checked.Files), "file"),
		diag.Count(len(checked.Specs), "document"), diag.Count(counts[diag.Error], "error"), diag.Count(counts[diag.Warning], "warning"))
}
