package lsp

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/parser"
	"apigenie/regions"
)

// titleOf is the region's name, or else its request line.
func titleOf(region *parser.Region) string {
	return cmp.Or(region.Name(), region.Request.Line.Text())
}

func (q *query) symbols() any {
	symbols := []symbol{}
	for _, region := range q.Plan.File.Regions {
		var variables []symbol
		for _, v := range region.Variables {
			variables = append(variables, symbol{Name: v.Name.Text(), Kind: variableSymbol, Range: rangeOf(lineOf(v.Name).Trim()), SelectionRange: rangeOf(v.Name)})
		}
		if request := region.Request; request == nil {
			symbols = append(symbols, variables...)
		} else {
			symbols = append(symbols, symbol{
				Name: q.Secrets.Mask(titleOf(region)), Detail: request.Method, Kind: functionSymbol,
				Range: rangeOf(region.Span.Trim()), SelectionRange: rangeOf(request.Line), Children: variables,
			})
		}
	}
	if q.understands.Symbols.Nested {
		return symbols
	}
	flat := []flatSymbol{}
	for _, outer := range symbols {
		for _, s := range append([]symbol{outer}, outer.Children...) {
			flat = append(flat, flatSymbol{s.Name, s.Kind, location{q.params.TextDocument.URI, s.Range}})
		}
	}
	return flat
}

func (q *query) folds() any {
	folds := []foldingRange{}
	add := func(lines textRange) {
		if lines.End.Line > lines.Start.Line {
			folds = append(folds, foldingRange{lines.Start.Line, lines.End.Line})
		}
	}
	for _, region := range q.Plan.File.Regions {
		add(rangeOf(region.Span.Trim()))
		for _, script := range region.Scripts {
			if !script.Code.IsZero() {
				add(rangeOf(script.Code))
			}
		}
		for i := 0; region.Request != nil && i < len(region.Request.Parts); i++ {
			if lines := region.Request.Parts[i].Lines; len(lines) > 0 {
				add(rangeOf(q.source.Span(lines[0].Span.Start, lines[len(lines)-1].Span.End)))
			}
		}
	}
	return folds
}

// test is a region that can be run by itself.
type test struct {
	Title  string    `json:"title"`
	Range  textRange `json:"range"`
	Target target    `json:"target"`
}

func (q *query) tests() any { return q.runnable() }

func (q *query) runnable() []test {
	tests := []test{}
	for _, region := range q.Plan.File.Regions {
		if region.Request != nil && q.Plan.FactsAt(region.Span).Place&regions.OnStandIn == 0 {
			at := target{URI: q.params.TextDocument.URI, Line: region.Request.Line.Line(), Check: checkOf(region)}
			tests = append(tests, test{q.Secrets.Mask(titleOf(region)), rangeOf(region.Span.Trim()), at})
		}
	}
	return tests
}

// run says in its title where the request will go.
func (q *query) run(title string, at target) command {
	where := slices.Clone(q.Environments)
	if q.choice.Embedded {
		where = append(where, "embedded broker")
	}
	if len(where) > 0 {
		title += " (" + strings.Join(where, ", ") + ")"
	}
	return command{Title: title, Command: runCommand, Arguments: []any{at}}
}

func (q *query) lenses() any {
	lenses, tests := []codeLens{}, q.runnable()
	for _, t := range tests {
		lenses = append(lenses, codeLens{textRange{position{Line: t.Target.Line - 1}, position{Line: t.Target.Line - 1}}, q.run("Run", t.Target)})
	}
	if len(tests) > 1 {
		lenses = slices.Insert(lenses, 0, codeLens{Command: q.run("Run file", target{URI: q.params.TextDocument.URI})})
	}
	return lenses
}

// commandsAt is empty for an editor that has its own controls.
func (q *query) commandsAt(offset int) (commands []command) {
	if q.hasControls {
		return nil
	}
	tests := q.runnable()
	if request := q.Plan.FactsAt(q.source.Span(offset, offset)).Tree.Request; request != nil {
		if i := slices.IndexFunc(tests, func(t test) bool { return t.Target.Line == request.Line.Line() }); i >= 0 {
			commands = append(commands, q.run("Run this region", tests[i].Target))
		}
	}
	if len(tests) == 0 {
		return nil
	}
	choose := func(title string, choice choiceParams) command {
		return command{Title: title, Command: chooseCommand, Arguments: []any{choice}}
	}
	broker := map[bool]string{false: "Use the embedded broker", true: "Use the brokers that the file names"}[q.choice.Embedded]
	commands = append(commands, q.run("Run the file", target{URI: q.params.TextDocument.URI}), choose(broker, choiceParams{Embedded: new(!q.choice.Embedded)}))
	for _, name := range q.Available() {
		if !slices.Contains(q.Environments, name) {
			commands = append(commands, choose("Use the environment "+name, choiceParams{Environment: &name}))
		}
	}
	if q.choice.Environment != "" {
		commands = append(commands, choose("Use the project's own environment", choiceParams{Environment: new("")}))
	}
	return append(commands, command{Title: "Forget responses and connections", Command: resetCommand})
}

func (q *query) environments() any {
	return object{"available": append([]string{}, q.Available()...), "used": append([]string{}, q.Environments...)}
}
