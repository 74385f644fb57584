package regions

import (
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/parser"
)

// directives holds a region's or a part's valid directives, by their names in the table.
type directives map[string][]parser.Directive

// value is the value of a directive that does not repeat, or the zero Span.
func (d directives) value(name string) diag.Span {
	if len(d[name]) == 0 {
		return diag.Span{}
	}
	return d[name][0].Value
}

// span is the whole of a directive, or the zero Span.
func (d directives) span(name string) diag.Span {
	if len(d[name]) == 0 {
		return diag.Span{}
	}
	return d[name][0].Span
}

// directives collects a region's directives. One that stands in the body counts too, so that it is never dropped
// as a comment or sent as text.
func (c *compilation) directives(tree *parser.Region) directives {
	all := slices.Clip(tree.Directives)
	if request := tree.Request; request != nil {
		for _, part := range request.Parts {
			for _, line := range part.Lines[len(overrides(part)):] {
				if isOurs(line) {
					all = append(all, line.Directive)
				}
			}
		}
	}
	return c.collect(all, placeOf(tree, c.region))
}

func placeOf(tree *parser.Region, region *Region) Applies {
	place := OnExchange
	switch {
	case tree.Request == nil:
		return OnFile
	case !tree.Request.ExchangesMessages():
		return OnHTTP
	case region.StandIn:
		place = OnStandIn
	}
	switch region.Method {
	case "WS", "SSE":
		place |= OnSocket
	case "MQTT":
		place |= OnMQTT
	}
	return place
}

// isOurs reports whether a line of a body is a directive of ours, or meant as one.
func isOurs(line parser.Line) bool {
	if line.Kind != parser.DirectiveLine {
		return false
	}
	_, known := FindDirective(line.Directive.Name.Text())
	return known || nearestDirective(line.Directive.Name.Text()) != ""
}

// nearestDirective is strict, since other tools have directives of their own.
func nearestDirective(name string) string {
	if slices.Contains([]string{"patch", "date", "response", "export", "notes"}, strings.ToLower(name)) {
		return ""
	}
	return diag.Within(min(len(name)/4+len(name)/6, 2), name, directiveNames())
}

// overrides is the lines at the start of a part up to its last directive for that part alone.
func overrides(part *parser.Part) []parser.Line {
	end := 0
	for i, line := range part.Lines {
		if !line.IsComment() && !line.IsBlank() {
			break
		}
		if d, _ := FindDirective(line.Directive.Name.Text()); d.Applies&OnPart != 0 {
			end = i + 1
		}
	}
	return part.Lines[:end]
}

func (c *compilation) collect(all []parser.Directive, place Applies) directives {
	found := directives{}
	for i, written := range all {
		name := written.Name.Text()
		d, known := FindDirective(name)
		var mistake *diag.Finding
		switch {
		case (!known || d.Applies&place == 0) && isSwitchedOffVariable(written):
			continue
		case !known && nearestDirective(name) != "":
			mistake = diag.Errorf("directive.unknown", "@%s is not a directive", name).Correcting("@"+name, "@"+nearestDirective(name))
		case !known:
			mistake = diag.Errorf("directive.unknown", "@%s is not one of apigenie's directives, and has no effect", name).WithSeverity(diag.Warning)
		case d.Applies&place == 0:
			mistake = misplaced(d, place, c.region.Method)
		case d.Flag && written.Value.Text() != "":
			mistake = diag.Errorf("directive.value.invalid", "@%s takes no value", d.Name).WithHint("remove what follows it")
		case d.Example != "" && d.Name != "key" && written.Value.Text() == "":
			mistake = diag.Errorf("directive.value.invalid", "@%s needs a value", d.Name).WithHint("for example: # @%s %s", d.Name, d.Example)
		case !d.Repeats && len(found[d.Name]) > 0:
			mistake = diag.Errorf("directive.repeated", "@%s is already given on line %d", d.Name, found.span(d.Name).Line()).WithHint("keep one of them")
		case len(found[d.Name]) == 0:
			found[d.Name] = slices.Clip(all[i : i+1])
			continue
		default:
			found[d.Name] = append(found[d.Name], written)
			continue
		}
		c.report(mistake.At(written.Span))
	}
	return found
}

// isSwitchedOffVariable reports whether a line such as # @key = 1 is a variable of the file, made into a comment.
func isSwitchedOffVariable(d parser.Directive) bool {
	rest := strings.TrimLeft(d.Span.From(len("@")+len(d.Name.Text())).Text(), " \t:")
	return strings.HasPrefix(rest, "=") && strings.Contains(d.Span.Source.Text, "{{"+d.Name.Text()+"}}")
}

func misplaced(d Directive, place Applies, method string) *diag.Finding {
	mistake := func(where string) *diag.Finding {
		return diag.Errorf("directive.misplaced", "@%s means nothing %s", d.Name, where)
	}
	switch {
	case place == OnFile:
		return mistake("without a request").WithHint("move it below the ### line, above its request")
	case place == OnHTTP:
		return mistake("in an HTTP region").WithHint("it is for KAFKA, MQTT, WS and SSE regions")
	case place == OnPart:
		return mistake("for a single part").WithHint("move it above the request line")
	case d.Applies&onRequests == OnHTTP:
		return mistake("in " + aRegion(method)).WithHint("it is for HTTP regions")
	case d.Applies == OnPart:
		return mistake("here").WithHint("put it straight after a === line, or write the header %s: for the whole region", d.Name)
	default:
		return mistake("in a stand-in").WithHint("pick the records that it answers with @where")
	}
}

// cutKeyword takes a leading word from a directive's value.
func cutKeyword(value diag.Span, keyword string) (rest diag.Span, found bool) {
	if word, rest := value.Word(); strings.EqualFold(word.Text(), keyword) {
		return rest, true
	}
	return value, false
}
