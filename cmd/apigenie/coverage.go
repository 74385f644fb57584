package main

import (
	"errors"
	"strconv"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/event"
)

// percentage is --min-coverage.
type percentage float64

func (p *percentage) Set(text string) error {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if *p = percentage(n); err != nil || !(0 <= n && n <= 100) || 0 < n && n < 1 && !strings.HasSuffix(text, "%") {
		return errors.New("it must be a percentage, such as 80")
	}
	return nil
}

func (p *percentage) String() string { return "" }
func (p *percentage) Type() string   { return "PERCENT" }

func (p *percentage) shortfall(c *event.Coverage) *diag.Finding {
	if *p == 0 || c.Total > 0 && float64(100*c.Covered) >= float64(*p)*float64(c.Total) {
		return nil
	}
	finding := diag.Errorf("coverage.low", "%g%% of the contract's messages were covered, and --min-coverage asks for %g%%", c.Percent, *p)
	if finding.Hint = "apigenie generate writes a region for each message"; c.Mocked > 0 {
		finding.Hint = "what a mock or stand-in did in the application's place does not count"
	}
	return finding
}
