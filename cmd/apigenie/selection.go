package main

import (
	"slices"

	"github.com/spf13/pflag"

	"apigenie/internal/diag"
	"apigenie/parser"
)

// selection is --name and --line.
type selection struct {
	names []string
	lines []int

	// What the files have, to tell of a name or line that picks nothing.
	known []string
	hit   []int
}

func (s *selection) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.names, "name", nil, "run only the region with this `NAME` or title (repeatable)")
	flags.IntSliceVar(&s.lines, "line", nil, "run only the region that holds line `N` (repeatable)")
}

func (s *selection) picks(region *parser.Region) bool {
	if len(s.names)+len(s.lines) == 0 {
		return true
	}
	s.known = append(s.known, region.Name(), region.Title.Text())
	picked := slices.Contains(s.names, region.Name()) || slices.Contains(s.names, region.Title.Text())
	last := region.Span.Source.Span(region.Span.End-1, region.Span.End).Line()
	for _, line := range s.lines {
		if region.Span.Line() <= line && line <= last {
			picked, s.hit = true, append(s.hit, line)
		}
	}
	return picked
}

func (s *selection) misses() diag.List {
	var findings diag.List
	for _, name := range s.names {
		if name == "" || !slices.Contains(s.known, name) {
			findings.Add(diag.Errorf("region.unknown", "no region is called %q", name).
				WithHint("a region's name is its @name, or its ### title").Suggesting(name, s.known))
		}
	}
	for _, line := range s.lines {
		if !slices.Contains(s.hit, line) {
			findings.Add(diag.Errorf("region.unknown", "no region with a request holds line %d", line))
		}
	}
	return findings
}
