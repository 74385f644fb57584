package regions

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/parser"
)

// Without an interval of its own, polling is quick at first and then eases off.
const (
	firstPause   = 10 * time.Millisecond
	longestPause = 500 * time.Millisecond
)

// polling is @poll.
type polling struct{ limit, every *setting[time.Duration] }

func (c *compilation) compilePoll(tree *parser.Region, text diag.Span) *polling {
	if text.IsZero() {
		return nil
	}
	if len(tree.Assertions) == 0 && !slices.ContainsFunc(tree.Scripts, func(s parser.Script) bool { return s.After }) {
		c.report(diag.Errorf("directive.misplaced", "@poll waits for assertions to hold, and the region has none").At(text).WithHint("add one, such as ?? status == 200"))
	}
	var every diag.Span
	if at := strings.Index(text.Text(), " every "); at >= 0 {
		text, every = text.Slice(0, at).Trim(), text.From(at+len(" every ")).Trim()
	}
	return &polling{newSetting(c, text, "directive.value.invalid", ParseDuration), newSetting(c, every, "directive.value.invalid", ParseDuration)}
}

// mayYetHold reports whether all that is wrong is what another look could mend. A broken contract or a record too many
// has happened, whatever comes later.
func mayYetHold(findings diag.List) bool {
	return findings.HasErrors() && !slices.ContainsFunc(findings, func(f *diag.Finding) bool {
		return f.Severity == diag.Error && f.Code != "assert.failed" && f.Code != "expect.timeout" && f.Code != "script.failed"
	})
}

// poll sends a region until it passes or its time is up. The result is the last attempt's, with all that was sent.
func (f *fileRun) poll(ctx context.Context, region *Region, result *event.Result) *expr.Response {
	r := &resolver{scope: f.scope}
	deadline, every := time.Now().Add(resolve(r, region.polling.limit, 0)), resolve(r, region.polling.every, 0)
	if r.err != nil {
		abort(ctx, result, r.err, region)
		return nil
	}
	before := *result
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		before.Attempts++
		*result = before
		result.Findings, result.Sent = slices.Clone(before.Findings), nil
		response := f.attempt(ctx, region, result)
		before.Sent = append(before.Sent, result.Sent...)
		if result.Sent = before.Sent; response == nil || !mayYetHold(result.Findings[len(before.Findings):]) || !time.Now().Before(deadline) {
			return response
		}
		f.status("polling, after " + diag.Count(before.Attempts, "attempt"))
		if err := sleep(ctx, min(cmp.Or(every, pause), time.Until(deadline))); err != nil {
			abort(ctx, result, err, region)
			return response
		}
	}
}
