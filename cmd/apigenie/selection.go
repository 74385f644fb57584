package main

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"apigenie/internal/diag"
	"apigenie/parser"
)

// selection is --name, --tag and --line. A region runs if any of them picks it.
type selection struct {
	names, tags []string
	lines       []int

	// What the files have, to tell of a name or line that picks nothing.
	known, knownTags []string
	hit              []int
	// The tags above the first region of the latest file, which hold for all its regions.
	file     *diag.Source
	fileTags []string
}

func (s *selection) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.names, "name", nil, "run only the region with this `NAME` or title (repeatable)")
	flags.StringSliceVar(&s.tags, "tag", nil, "run only the regions with this `TAG` (repeatable)")
	flags.IntSliceVar(&s.lines, "line", nil, "run only the region that holds line `N` (repeatable)")
}

func (s *selection) picks(region *parser.Region) bool {
	if len(s.names)+len(s.tags)+len(s.lines) == 0 {
		return true
	}
	s.known = append(s.known, region.Name(), region.Title.Text())
	picked := s.isTagged(region) || slices.Contains(s.names, region.Name()) || slices.Contains(s.names, region.Title.Text())
	last := region.Span.Source.Span(region.Span.End-1, region.Span.End).Line()
	for _, line := range s.lines {
		if region.Span.Line() <= line && line <= last {
			picked, s.hit = true, append(s.hit, line)
		}
	}
	return picked
}

func (s *selection) isTagged(region *parser.Region) bool {
	if len(s.tags) == 0 {
		return false
	}
	if source := region.Span.Source; source != s.file {
		s.file, s.fileTags = source, nil
		if top := parser.Parse(source).Regions[0]; top.Request == nil {
			s.fileTags = tagsOf(top)
		}
	}
	tags := slices.Concat(s.fileTags, tagsOf(region))
	s.knownTags = append(s.knownTags, tags...)
	return slices.ContainsFunc(s.tags, func(tag string) bool { return slices.Contains(tags, strings.TrimSpace(tag)) })
}

// tagsOf splits at commas. Other tools split at spaces, so each word of a tag is a tag too.
func tagsOf(region *parser.Region) (tags []string) {
	for _, d := range region.Directives {
		if name := strings.ToLower(d.Name.Text()); name == "tag" || name == "tags" {
			for tag := range strings.SplitSeq(d.Value.Text(), ",") {
				tags = slices.Concat(tags, strings.Fields(tag), []string{strings.TrimSpace(tag)})
			}
		}
	}
	return slices.DeleteFunc(tags, func(tag string) bool { return tag == "" })
}

func (s *selection) misses() diag.List {
	var findings diag.List
	for _, name := range s.names {
		if name == "" || !slices.Contains(s.known, name) {
			findings.Add(diag.Errorf("region.unknown", "no region is called %q", name).
				WithHint("a region's name is its @name, or its ### title").Suggesting(name, s.known))
		}
	}
	slices.Sort(s.knownTags)
	tags := slices.Compact(s.knownTags)
	for _, tag := range s.tags {
		if !slices.Contains(tags, strings.TrimSpace(tag)) {
			unknown := diag.Errorf("tag.unknown", "no region has the tag %q", tag).WithHint("a region gets one with # @tag")
			if len(tags) > 0 {
				unknown.WithHint("there are %s", strings.Join(tags, ", "))
			}
			findings.Add(unknown)
		}
	}
	for _, line := range s.lines {
		if !slices.Contains(s.hit, line) {
			findings.Add(diag.Errorf("region.unknown", "no region with a request holds line %d", line))
		}
	}
	return findings
}
