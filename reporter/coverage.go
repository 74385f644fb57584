package reporter

import (
	"fmt"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/event"
)

// shownGaps bounds the operations that the console lists, short of -v.
const shownGaps = 8

func coverageLine(c *event.Coverage) string {
	line := fmt.Sprintf("%d of %s covered (%g%%)", c.Covered, diag.Count(c.Total, "message"), c.Percent)
	if c.Mocked > 0 {
		line += fmt.Sprintf(", %d mocked", c.Mocked)
	}
	if untested := c.Total - c.Covered - c.Mocked; untested > 0 {
		line += fmt.Sprintf(", %d untested", untested)
	}
	return line
}

var reachStyles = map[event.Reach]style{event.Untested: yellow, event.Mocked: cyan, event.Covered: green}

// coverage lists the untested messages, and with -v all of them.
func (c *Console) coverage(p *page, coverage *event.Coverage) {
	p.put(bold, "Contract: ").put(plain, coverageLine(coverage)).end()
	lines := 0
	for _, operation := range coverage.Operations {
		for _, reach := range []event.Reach{event.Covered, event.Mocked, event.Untested} {
			var names []string
			for _, m := range slices.DeleteFunc(slices.Clone(operation.Messages), func(m event.MessageCoverage) bool { return m.Status != reach }) {
				if names = append(names, m.Name); m.Reply {
					names[len(names)-1] += " (reply)"
				}
			}
			if len(names) == 0 || reach != event.Untested && c.Detail != Verbose {
				continue
			}
			if lines++; lines <= shownGaps || c.Detail == Verbose {
				p.put(reachStyles[reach], fmt.Sprintf("  %-9s", reach)).put(plain, operation.ID+": "+clip(strings.Join(names, ", "), c.limit())).end()
			}
		}
	}
	if lines > shownGaps && c.Detail != Verbose {
		p.put(dim, fmt.Sprintf("  and %d more; -v shows them", lines-shownGaps)).end()
	}
}
