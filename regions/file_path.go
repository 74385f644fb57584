package regions

import (
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

// filePath is the path of a < or >> line, which is filled in during the run. Whoever answers a request must not choose
// which of the user's files is sent or replaced, so a value of theirs cannot lead out of the folder that it stands in.
type filePath struct {
	dir  string
	span diag.Span
	// start is the text before the first such value, and each of guarded runs from one of them to the next.
	start   *expr.Template
	guarded []guardedText
}

type guardedText struct {
	*expr.Template
	value diag.Span
	// lead is what the file itself writes at the start of the value, as in @path = ./out/{{order.id}}.
	lead string
}

// filePath takes a template that has been checked. IsForeign picks the placeholders to guard.
func (c *compilation) filePath(whole *expr.Template, isForeign func(*expr.Template) bool) *filePath {
	compile := func(text diag.Span) *expr.Template {
		t, _ := expr.Compile(expr.Plain, "", text)
		return t
	}
	path, rest := &filePath{dir: c.dir, span: whole.Span}, whole.Span
	for _, p := range slices.Backward(whole.Placeholders()) {
		if isForeign(compile(p.Span)) {
			at := p.Span.Start - rest.Start
			path.guarded = slices.Insert(path.guarded, 0, guardedText{compile(rest.From(at)), p.Span, c.leadOf(p.Reference)})
			rest = rest.Slice(0, at)
		}
	}
	path.start = compile(rest)
	return path
}

func (c *compilation) leadOf(r *expr.Reference) (lead string) {
	if r == nil {
		return ""
	}
	if d := c.plan.variables.Lookup(r.Whole, c.region.index, nil); d != nil && strings.Contains(d.Template.Span.Text(), "{{") {
		lead, _, _ = strings.Cut(d.Template.Span.Text(), "{{")
	}
	return lead
}

// isReceived reports whether a template takes anything from a response or a record.
func (c *compilation) isReceived(t *expr.Template) bool {
	if n := c.needsOf(t, c.region.index, nil); len(n.responses) > 0 || !n.record.IsZero() {
		return true
	}
	return slices.ContainsFunc(slices.Concat(t.References(), t.Mentions()), func(r *expr.Reference) bool {
		return r.Root == expr.RecordName || c.responseFor(r.Root) != nil || c.region.loop != nil && r.Root == c.region.loop.receivedItem
	})
}

// resolve gives an error this code if the path leads out of its folder.
func (p *filePath) resolve(scope *expr.Scope, code string) (string, error) {
	written, err := p.start.Text(scope)
	folders := make([]string, len(p.guarded))
	for i := 0; i < len(p.guarded) && err == nil; i++ {
		var text string
		if text, err = p.guarded[i].Text(scope); strings.HasPrefix(text, p.guarded[i].lead) {
			written, text = written+p.guarded[i].lead, text[len(p.guarded[i].lead):]
		}
		folders[i], written = filepath.Dir(resolvePath(p.dir, written+"name")), written+text
	}
	if err != nil {
		return "", err
	}
	path := resolvePath(p.dir, written)
	for i, folder := range folders {
		if within, err := filepath.Rel(absolute(folder), absolute(path)); err != nil || !filepath.IsLocal(within) {
			value := p.guarded[i].value
			return "", diag.Errorf(code, "%s makes the path %q, which leads out of the folder", value.Text(), written).At(value).
				WithHint("if that folder is meant, write it in the line itself")
		}
	}
	return path, nil
}
