package regions

import (
	"slices"

	"apigenie/assert"
	"apigenie/internal/diag"
	"apigenie/internal/measure"
	"apigenie/internal/value"
	"apigenie/parser"
)

// Load is what a region says of a load test.
type Load struct {
	Shape      measure.Shape
	Thresholds []Threshold
	Rows       []*value.Object

	// needsTurn is whether something in the region can be done only by running it as run does, an iteration at a time.
	needsTurn bool
	// shiftsTopics is whether the topics may differ from one iteration to the next.
	shiftsTopics bool
	// judgesStatus is whether the region itself says which HTTP statuses are right.
	judgesStatus bool
}

// Threshold is a @threshold line, with its variables filled in.
type Threshold struct {
	Text string
	Span diag.Span
}

// Has reports whether a region has a directive.
func Has(tree *parser.Region, directive string) bool {
	return len((&unit{tree: tree}).written(directive)) > 0
}

func (c *compilation) compileLoad(tree *parser.Region, written directives) {
	load, sound := &c.region.Load, true
	read := func(d parser.Directive, example string, parse func(text string) error) {
		text, err := c.template(d.Value, false).Text(c.trial)
		if err == nil {
			err = parse(text)
		}
		if sound = sound && err == nil; err != nil && !c.hasErrorIn(d.Value) {
			mistake := diag.From(err, "").At(d.Value)
			if mistake.Code = "directive.value.invalid"; mistake.Hint == "" {
				mistake.Hint = "for example: " + example
			}
			c.report(mistake)
		}
	}
	for _, d := range written["load"] {
		read(d, "500/s for 1m, 0..500/s for 30s, 20 users for 1m, or max for 10s", func(text string) error {
			stage, err := measure.ParseStage(text)
			load.Shape = append(load.Shape, stage)
			return err
		})
	}
	if err := load.Shape.Check(); err != nil && sound && len(load.Shape) > 0 {
		c.report(diag.From(err, "directive.value.invalid").At(written.value("load")))
	}
	for _, d := range written["threshold"] {
		read(d, "reply p99 < 500, failed < 0.1%, lag final < 100, or rate >= 450", func(text string) error {
			load.Thresholds = append(load.Thresholds, Threshold{text, d.Value})
			_, err := measure.ParseThreshold(text)
			return err
		})
	}

	load.judgesStatus = slices.ContainsFunc(tree.Scripts, func(s parser.Script) bool { return s.After })
	load.needsTurn = len(c.region.outputs) > 0 || c.region.polling != nil
	for _, a := range c.region.assertions {
		isScript := a.Subject() == assert.JS || a.Subject() == assert.XPath
		load.judgesStatus = load.judgesStatus || a.Subject() == assert.JS || a.Subject() == assert.Status
		if load.needsTurn = load.needsTurn || isScript; a.Expected != nil {
			usesOwn := slices.Contains(c.needsOf(a.Expected, c.region.index, nil).responses, c.region)
			load.needsTurn = load.needsTurn || usesOwn || len(a.Expected.Expressions()) > 0
		}
	}
}

// IsScenario reports whether a load test of the plan repeats the region.
func (r *Region) IsScenario() bool { return r.Selected && r.Method != "" && !r.StandIn }

// CheckScenario reports what keeps a region from being repeated under load, in one of so many shards.
func (r *Region) CheckScenario(shards int) (findings diag.List) {
	switch rows := len(r.Load.Rows); {
	case r.loop != nil && rows == 0:
		findings.Add(diag.Errorf("directive.misplaced", "under load, @load says how often the region runs").At(r.loop.at).
			WithHint("remove @loop; @data gives each iteration values of its own"))
	case 0 < rows && rows < shards:
		findings.Add(diag.Errorf("data.invalid", "%s cannot be divided among %d shards", diag.Count(rows, "row"), shards).At(r.loop.at))
	}
	return findings
}
