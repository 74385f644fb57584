package reporter

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// How many characters of a value are shown on one line.
const (
	shortLine = 160
	wideLine  = 1000
)

// clip shortens text that has already been masked.
func clip(text string, limit int) string {
	count := 0
	for i := range text {
		if count++; count > limit {
			return fmt.Sprintf("%s… (%d more bytes)", text[:i], len(text)-i)
		}
	}
	return text
}

// logCommands disarms what GitHub Actions and Azure Pipelines obey anywhere in a line of a log.
var logCommands = strings.NewReplacer("##[", `##\[`, "##vso[", `##vso\[`)

// printable spells out whatever could move the cursor, change colours or reorder text, so that it stays text.
func printable(text string) string {
	if strings.Contains(text, "##") {
		text = logCommands.Replace(text)
	}
	unsafe := func(r rune) bool {
		if r < utf8.RuneSelf {
			return r < ' ' || r == 0x7f
		}
		return unicode.IsControl(r) || r == utf8.RuneError || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteByte(' ')
		case unsafe(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func formatDuration(d time.Duration) string {
	switch {
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

// style is a terminal's graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// page builds lines of output. Everything that it is given is made printable.
type page struct {
	strings.Builder
	color bool
}

// put appends text in a style.
func (p *page) put(s style, text string) *page {
	if text = printable(text); p.color && s != plain && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	p.WriteString(text)
	return p
}

func (p *page) end() { p.WriteByte('\n') }

// inert is the page with no line that GitHub Actions would take for a workflow command.
func (p *page) inert() string {
	var out strings.Builder
	for line := range strings.Lines(p.String()) {
		if rest := strings.TrimLeftFunc(line, unicode.IsSpace); strings.HasPrefix(rest, "::") {
			line = line[:len(line)-len(rest)] + `\` + rest
		}
		out.WriteString(line)
	}
	return out.String()
}

func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

var severityStyles = map[string]style{"error": red, "warning": yellow, "info": cyan}

// finding writes a finding with its source line. Values are cut at limit.
func (p *page) finding(f Finding, indent string, limit int) {
	if f.isLog() {
		for line := range strings.SplitSeq(clip(f.headline, max(limit, 4*wideLine)), "\n") {
			p.put(cyan, indent+"log  ").put(plain, strings.TrimSuffix(line, "\r")).end()
		}
		return
	}
	tone := severityStyles[f.Severity]
	p.put(plain, indent)
	if f.Line > 0 {
		p.put(plain, f.String()+": ")
	}
	p.put(tone, f.Severity+" "+f.Code).put(plain, ": ").put(bold, clip(f.headline, wideLine)).end()
	indent += "  "
	if f.Line > 0 && f.Severity != "info" {
		number := strconv.Itoa(f.Line)
		p.put(dim, indent+number+" | ").put(plain, f.Source).end()
		if f.to > f.from {
			width := func(text string) int { return utf8.RuneCountInString(printable(text)) }
			p.put(dim, indent+strings.Repeat(" ", len(number))+" | ").put(plain, strings.Repeat(" ", width(f.Source[:f.from])))
			p.put(tone, strings.Repeat("^", width((f.Source + " ")[f.from:f.to]))).end()
		}
	}
	if f.Expected != "" {
		p.put(dim, indent+"expected  ").put(green, clip(f.Expected, limit)).end()
	}
	if f.Actual != "" {
		p.put(dim, indent+"actual    ").put(red, clip(f.Actual, limit)).end()
	}
	if f.Rule != nil {
		p.put(dim, indent+"contract  ").put(plain, f.Rule.String()).put(dim, "  "+clip(strings.TrimSpace(f.Rule.Source), shortLine/2)).end()
	}
	for _, detail := range f.Details {
		p.put(plain, indent+clip(detail, limit)).end()
	}
	if f.Hint != "" {
		p.put(cyan, indent+"hint: ").put(plain, clip(f.Hint, wideLine)).end()
	}
}
