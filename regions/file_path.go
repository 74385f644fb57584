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
	// lead is the pieces that the file itself writes at the start of the value, as in @path = {{out}}/{{order.id}}.
	lead []*expr.Template
}

// filePath takes a template that has been checked. IsForeign picks the placeholders to guard.
func (c *compilation) filePath(whole *expr.Template, isForeign func(*expr.Template) bool) *filePath {
	path, rest := &filePath{dir: c.dir, span: whole.Span}, whole.Span
	for _, p := range slices.Backward(whole.Placeholders()) {
		if isForeign(plainTemplate(p.Span)) {
			at := p.Span.Start - rest.Start
			path.guarded = slices.Insert(path.guarded, 0, guardedText{plainTemplate(rest.From(at)), p.Span, c.leadOf(p.Reference, isForeign, nil)})
			rest = rest.Slice(0, at)
		}
	}
	path.start = plainTemplate(rest)
	return path
}

// plainTemplate is for a text whose mistakes are reported elsewhere.
func plainTemplate(text diag.Span) *expr.Template {
	t, _ := expr.Compile(expr.Plain, "", text)
	return t
}

// leadOf follows a variable's definition up to the first value that is foreign, or that may differ at each use.
func (c *compilation) leadOf(r *expr.Reference, isForeign func(*expr.Template) bool, within []*expr.Definition) (lead []*expr.Template) {
	if r == nil {
		return nil
	}
	d := c.plan.variables.Lookup(r.Whole, c.region.index, within)
	if d == nil || slices.Contains(within, d) {
		return nil
	}
	rest := d.Template.Span
	for _, p := range plainTemplate(rest).Placeholders() {
		lead = append(lead, plainTemplate(rest.Slice(0, p.Span.Start-rest.Start)))
		piece := plainTemplate(p.Span)
		if p.Reference == nil || isForeign(piece) {
			return append(lead, c.leadOf(p.Reference, isForeign, append(within, d))...)
		}
		lead, rest = append(lead, piece), rest.From(p.Span.End-rest.Start)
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
		text, err = p.guarded[i].Text(scope)
		for _, piece := range p.guarded[i].lead {
			own, err := piece.Text(scope)
			if err != nil || !strings.HasPrefix(text, own) { // a script or a later definition has changed it
				break
			}
			written, text = written+own, text[len(own):]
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
