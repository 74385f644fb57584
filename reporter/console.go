package reporter

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/value"
)

// Detail is how much the console shows.
type Detail int

// Quiet shows only what did not pass. Verbose adds each request, and every record whole.
const (
	Quiet Detail = iota - 1
	Normal
	Verbose
)

// Console writes for a person. The Reporter that it is given to serializes its use.
type Console struct {
	Out io.Writer
	Redactor
	Detail Detail
	Color  bool
	// Live shows a stand-in's records, which are otherwise left to the regions that sent and read them.
	Live bool
	// Width is the terminal's, where a line can be redrawn, and otherwise 0.
	Width int

	file      string
	waitShown bool // the last line is a sign of life, to be drawn over
	waitAbove int  // how many lines above it are too
	lastLife  time.Time
}

// shownFindings bounds what one region prints, short of -v.
const shownFindings = 20

func (c *Console) newPage() *page {
	p := &page{color: c.Color}
	if c.waitShown {
		p.WriteString("\r\x1b[K" + strings.Repeat("\x1b[A\x1b[K", c.waitAbove))
		c.waitShown, c.waitAbove = false, 0
	}
	return p
}

func (c *Console) print(p *page) {
	if p.Len() > 0 {
		_, _ = io.WriteString(c.Out, p.inert())
	}
}

func (c *Console) limit() int {
	if c.Detail == Verbose {
		return everyRecord
	}
	return 4 * shortLine
}

// Findings prints findings that belong to no region.
func (c *Console) Findings(findings diag.List) {
	p := c.newPage()
	for _, f := range c.Redactor.Findings(findings) {
		p.finding(f, "", c.limit())
	}
	c.print(p)
}

// Note prints one line.
func (c *Console) Note(format string, args ...any) {
	p := c.newPage()
	p.put(plain, c.Secrets.Mask(fmt.Sprintf(format, args...))).end()
	c.print(p)
}

// Ask prints the start of a line that the user completes.
func (c *Console) Ask(question string) { c.print(c.newPage().put(bold, c.Secrets.Mask(question)+": ")) }

func (c *Console) heading(p *page, file string) {
	if file != c.file {
		if c.file != "" {
			p.end()
		}
		c.file = file
		p.put(bold, file).end()
	}
}

// waiting redraws one line on a terminal, and adds one now and then to a log. Among files that run at the same time, the
// line names its file and has no heading.
func (c *Console) waiting(region event.Region, elapsed time.Duration, status string, amongOthers bool) {
	const logEvery = 5 * time.Second
	if c.Detail == Quiet || c.Width == 0 && (elapsed < logEvery/2 || time.Since(c.lastLife) < logEvery) {
		return
	}
	p := c.newPage()
	title := Region{Name: region.Name, Method: region.Method, URL: region.URL, Line: region.Line, Iteration: region.Iteration}.Title()
	if amongOthers {
		title = region.File + ": " + title
	} else {
		c.heading(p, region.File)
	}
	line := printable(fmt.Sprintf("  … %s  %.0f s: %s", c.Secrets.Mask(title), elapsed.Seconds(), c.Secrets.Mask(status)))
	if c.lastLife, c.waitShown = time.Now(), c.Width > 0; c.waitShown {
		runes := []rune(line)
		p.put(dim, string(runes[:min(len(runes), c.Width-1)]))
	} else {
		p.put(dim, line).end()
	}
	c.print(p)
}

var marks = map[event.Status]struct {
	sign string
	tone style
}{event.Passed: {"✓", green}, event.Failed: {"✗", red}, event.Errored: {"!", red}, event.Skipped: {"-", dim}}

func (c *Console) result(result *event.Result) {
	troubled := result.Status == event.Failed || result.Status == event.Errored
	if c.Detail == Quiet && !troubled && !slices.ContainsFunc(result.Findings, func(f *diag.Finding) bool { return f.Code == "ref.failed" }) {
		return
	}
	shown := 3
	switch {
	case c.Detail == Verbose:
		shown = everyRecord
	case troubled || c.Live:
	case result.StandIn || result.Response != nil && result.Assertions > 0:
		shown = 0
	}
	region, p := c.region(result, shown), c.newPage()
	c.heading(p, region.File)
	mark := marks[region.Status]
	p.put(mark.tone, "  "+mark.sign+" ").put(plain, clip(region.Title(), shortLine)).put(dim, "  "+outline(result))
	if reason := region.skipReason(); reason != nil {
		p.put(dim, ": "+clip(reason.headline, wideLine))
		region.Findings = region.Findings[:len(region.Findings)-1]
	}
	p.end()

	const indent = "      "
	if c.Detail == Verbose && region.Status != event.Skipped && region.Method != "" {
		c.request(p, result, indent)
	}
	if region.StandIn {
		c.records(p, indent+"← ", region.Records, len(result.Records))
	}
	c.records(p, indent+"→ ", region.Sent, len(result.Sent))
	if !region.StandIn {
		c.records(p, indent+"← ", region.Records, len(result.Records))
	}
	if region.Response != nil {
		c.response(p, region.Response, region.Unlogged, indent)
	}
	if c.regionFindings(p, region.Findings, indent); troubled {
		p.end()
	}
	c.print(p)
}

// regionFindings counts logs apart, so that they cannot crowd out a failure.
func (c *Console) regionFindings(p *page, findings []Finding, indent string) {
	counts := map[bool]int{}
	for _, f := range findings {
		if counts[f.isLog()]++; counts[f.isLog()] <= shownFindings || c.Detail == Verbose {
			p.finding(f, indent, c.limit())
		}
	}
	for _, isLog := range []bool{true, false} {
		if more := counts[isLog] - shownFindings; more > 0 && c.Detail != Verbose {
			p.put(dim, fmt.Sprintf("%s%d more %s; -v shows them", indent, more, map[bool]string{true: "logs", false: "findings"}[isLog])).end()
		}
	}
}

// outline says in a few words what a region did.
func outline(result *event.Result) string {
	var facts []string
	switch {
	case result.Status == event.Skipped:
		return "skipped"
	case result.Response != nil:
		facts = append(facts, strings.TrimSpace(fmt.Sprintf("%d %s", result.Response.Status, http.StatusText(result.Response.Status))))
	case result.StandIn:
		return fmt.Sprintf("stand-in, read %d, sent %d", len(result.Records)+result.Unlisted.Read, len(result.Sent)+result.Unlisted.Sent)
	case len(result.Sent)+len(result.Records) > 0 || result.Status == event.Passed && result.Method != "":
		facts = append(facts, fmt.Sprintf("sent %d, got %d", len(result.Sent), len(result.Records)))
	}
	if result.Assertions > 0 {
		facts = append(facts, diag.Count(result.Assertions, "assertion"))
	}
	if result.Attempts > 0 {
		facts = append(facts, diag.Count(result.Attempts, "attempt"))
	}
	return strings.Join(append(facts, formatDuration(result.Duration)), ", ")
}

func (c *Console) request(p *page, result *event.Result, indent string) {
	p.put(dim, indent+result.Method+" "+c.Secrets.Mask(result.URL)).end()
	for _, h := range result.Headers {
		p.put(dim, indent+c.header(h)).end()
	}
	if len(result.Body) > 0 && !result.Unlogged {
		c.text(p, indent+"→ ", c.Secrets.Mask(value.Text(value.OfBytes(result.Body))))
	}
}

func (c *Console) text(p *page, lead, text string) {
	for line := range strings.Lines(text) {
		p.put(dim, lead).put(plain, strings.TrimRight(line, "\r\n")).end()
	}
}

func (c *Console) records(p *page, lead string, records []*value.Object, total int) {
	for _, object := range records {
		r := viewOf(object)
		where, payload := strings.TrimSpace(r.where+" "+r.message), value.JSON(r.value)
		if r.key != nil {
			where += " key " + clip(value.JSON(r.key), shortLine/2)
		}
		if r.tombstone {
			payload = "tombstone"
		}
		if c.Detail != Verbose {
			payload = clip(payload, shortLine)
		} else if r.headers.Len() > 0 {
			where += " headers " + value.JSON(r.headers)
		}
		p.put(dim, lead+where+"  ").put(plain, payload).end()
	}
	if len(records) > 0 && total > len(records) {
		p.put(dim, fmt.Sprintf("%s%d more; -v shows them", lead, total-len(records))).end()
	}
}

func (c *Console) response(p *page, response *Response, unlogged bool, indent string) {
	body := value.Text(response.Body)
	if unlogged {
		body = ""
	}
	if c.Detail != Verbose {
		c.text(p, indent+"← ", clip(strings.ReplaceAll(strings.TrimSpace(body), "\n", " "), 2*shortLine))
		return
	}
	for name, text := range response.Headers.All() {
		p.put(dim, fmt.Sprintf("%s← %s: %s", indent, name, text)).end()
	}
	c.text(p, indent+"← ", body)
}

func (c *Console) summary(s Summary, coverage *event.Coverage, elapsed time.Duration) {
	p := c.newPage()
	if c.file != "" {
		p.end()
	}
	if coverage != nil && c.Detail != Quiet {
		c.coverage(p, coverage)
	}
	tone := func(n int, s style) style { return map[bool]style{true: s}[n > 0] }
	p.put(tone(s.Passed, green), fmt.Sprintf("%d passed", s.Passed)).put(plain, ", ").put(tone(s.Failed, red), fmt.Sprintf("%d failed", s.Failed))
	if s.Errors > 0 {
		p.put(plain, ", ").put(red, diag.Count(s.Errors, "error"))
	}
	if s.Skipped > 0 {
		p.put(plain, ", ").put(yellow, fmt.Sprintf("%d skipped", s.Skipped))
	}
	p.put(dim, " in "+formatDuration(elapsed)).end()
	c.print(p)
}
