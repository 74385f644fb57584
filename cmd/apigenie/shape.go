package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
	"apigenie/parser"
	"apigenie/regions"
)

// shapeFlags override the @load lines.
type shapeFlags struct {
	level  *measure.Stage
	length time.Duration
	// unjudged tells of thresholds in regions that are no scenario.
	unjudged diag.List
}

func (f *shapeFlags) register(command *cobra.Command) {
	level := func(unit string) func(string) error {
		return func(text string) error {
			if text != "max" && !strings.Contains(text, "/") {
				text += unit
			}
			stage, err := measure.ParseStage(text)
			f.level = &stage
			return cmp.Or(err, measure.Shape{stage}.Check())
		}
	}
	flags := command.Flags()
	flags.Func("rate", "start `N` iterations a second, or max, in place of the @load lines", level("/s"))
	flags.Func("users", "keep `N` iterations under way, in place of the @load lines", level(" users"))
	flags.Func("duration", "run for `T`, with each stage in proportion (default 10s without @load)", func(text string) (err error) {
		f.length, err = measure.ParseLength(text)
		return err
	})
	command.MarkFlagsMutuallyExclusive("rate", "users")
}

func (f *shapeFlags) shapeOf(region *regions.Region) measure.Shape {
	shape := region.Load.Shape
	if f.level != nil {
		stage := *f.level
		stage.Length = cmp.Or(shape.Length(), stage.Length)
		shape = measure.Shape{stage}
	} else if len(shape) == 0 {
		shape = measure.Shape{{Model: measure.Users, From: 1, To: 1, Length: measure.DefaultLength}}
	}
	return shape.Stretched(cmp.Or(f.length, shape.Length()))
}

// chooser picks the scenarios among the selected regions: those with @load, or with these flags the only one.
func (f *shapeFlags) chooser(selected *selection) func(*parser.Region) bool {
	var source *diag.Source
	var chosen []int
	return func(region *parser.Region) bool {
		if source != region.Span.Source {
			source = region.Span.Source
			chosen = f.choose(slices.DeleteFunc(parser.Parse(source).Regions, func(r *parser.Region) bool {
				return r.Request == nil || regions.Has(r, "respond") || !selected.picks(r)
			}))
		}
		return slices.Contains(chosen, region.Span.Start)
	}
}

func (f *shapeFlags) choose(candidates []*parser.Region) (starts []int) {
	for _, r := range candidates {
		if regions.Has(r, "load") || len(candidates) == 1 && (f.level != nil || f.length > 0) {
			starts = append(starts, r.Span.Start)
		} else if regions.Has(r, "threshold") {
			f.unjudged.Add(diag.Errorf("directive.misplaced", "this region has a @threshold and no @load, so nothing would judge it").At(r.Request.Line).
				WithHint("add a line such as # @load 100/s for 30s"))
		}
	}
	return starts
}

// moment is --start-at.
type moment time.Time

func (m *moment) Set(text string) error {
	at, err := time.Parse(time.RFC3339, text)
	if n, notNumber := strconv.ParseInt(text, 10, 64); notNumber == nil {
		if at, err = time.Unix(n, 0), nil; n > 1e11 { // as seconds, that is thousands of years away
			at = time.UnixMilli(n)
		}
	}
	if *m = moment(at); err != nil || time.Until(at).Abs() > 24*time.Hour {
		return errors.New("it must be a time within a day of now, such as 2030-01-01T12:00:00Z, or epoch seconds")
	}
	return nil
}

func (m *moment) String() string { return "" }
func (m *moment) Type() string   { return "TIME" }
