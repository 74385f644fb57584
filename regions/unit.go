package regions

import (
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/parser"
)

// unit is a region of the file, or of one that it imports, on its way into the plan.
type unit struct {
	file     *parser.File
	tree     *parser.Region
	region   *Region
	mistakes diag.List // the parser's
	// inTurn is whether it runs when the file comes to it, and needed whether it may run at all.
	inTurn, needed bool
	refs           []*ref
	definitions    []*expr.Definition // those whose value depends on when they are evaluated
	// tried lists the names whose values compiling it took, if the compiler has Inputs.
	tried []string
	// files holds the regions of the files that its run lines name, by those lines.
	files map[diag.Span][]*unit
}

// written lists the directives of one name that stand outside the body.
func (u *unit) written(name string) (found []parser.Directive) {
	for i := range u.tree.Directives {
		if d := &u.tree.Directives[i]; spells(d.Name.Text(), name) {
			found = append(found, *d)
		}
	}
	return found
}

// spells reports whether a written name means the directive that the table calls name.
func spells(written, name string) bool {
	if written == "" || written[0] != '-' && written[0]|' ' != name[0] { // most differ at once
		return false
	}
	known, _ := FindDirective(written)
	return known.Name == name
}

// isSetup reports whether a region only prepares for others, and so runs whichever of them are picked.
func (u *unit) isSetup() bool {
	if u.tree.Request != nil {
		return false
	}
	onlyPauses := len(u.written("sleep")) > 0 && len(u.tree.Scripts) == 0
	return len(u.written("name"))+len(u.written("run")) == 0 && !onlyPauses
}

// gather lists a file's regions, after those of the files that it names. Seen holds each file's by its path, so that
// files may import one another.
func (c *compilation) gather(file *parser.File, seen map[string][]*unit) []*unit {
	units, mistakes := make([]*unit, len(file.Regions)), file.Findings
	var fileDisabled diag.Span
	for i, tree := range file.Regions {
		u := &unit{file: file, tree: tree, region: newRegion(tree)}
		for units[i] = u; len(mistakes) > 0 && (mistakes[0].Span.Start < tree.Span.End || i == len(units)-1); mistakes = mistakes[1:] {
			u.mistakes.Add(mistakes[0])
		}
		u.region.disabled, u.region.repeats = fileDisabled, len(u.written("loop"))+len(u.written("data")) > 0
		for _, d := range u.written("disabled") {
			if d.Value.Text() == "" {
				u.region.disabled = d.Span
			}
		}
		if i == 0 && u.isSetup() {
			fileDisabled = u.region.disabled
		}
		for _, d := range slices.Concat(u.written("import"), u.written("run")) {
			if target, _ := cutOverrides(d.Value); u.region.disabled.IsZero() && target.Text() != "" && target.Text()[0] != '#' {
				if u.files == nil {
					u.files = map[diag.Span][]*unit{}
				}
				u.files[d.Span] = c.include(filepath.Dir(file.Source.Name), target, seen)
			}
		}
	}
	own := file == c.plan.File
	for _, u := range units {
		u.region.index, u.region.Selected = len(c.units), own && !u.isSetup() && (c.Select == nil || c.Select(u.tree))
		u.inTurn = u.region.Selected || u.isSetup() || own && u.region.StandIn && u.region.disabled.IsZero()
		c.units = append(c.units, u)
	}
	return units
}

func (c *compilation) include(dir string, written diag.Span, seen map[string][]*unit) []*unit {
	if strings.Contains(written.Text(), "{{") {
		c.report(diag.Unsupported("a variable in the path of an imported file").At(written).WithHint("write the path out"))
		return nil
	}
	path := resolvePath(dir, written.Text())
	if units, ok := seen[absolute(path)]; ok {
		return units
	}
	source, err := c.Read.Source(path)
	if seen[absolute(path)] = nil; err != nil {
		c.report(diag.From(err, "file.unreadable").At(written).WithHint("a path starts from the folder of the file that names it"))
		return nil
	}
	seen[absolute(path)] = c.gather(parser.Parse(source), seen)
	return seen[absolute(path)]
}

func newRegion(tree *parser.Region) *Region {
	region := &Region{Name: tree.Name()}
	if request := tree.Request; request != nil {
		responds := slices.ContainsFunc(tree.Directives, func(d parser.Directive) bool { return strings.EqualFold(d.Name.Text(), "respond") })
		region.span, region.Method, region.URL, region.StandIn = request.Line, request.Method, request.URLText(), responds && request.ExchangesMessages()
	} else {
		region.span = tree.Span.Trim()
		region.span.End = min(region.span.End, region.span.LineStart()+len(region.span.LineText()))
	}
	region.File, region.Line = region.span.File(), region.span.Line()
	return region
}
