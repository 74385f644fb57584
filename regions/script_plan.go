package regions

import (
	"context"
	"slices"
	"strings"
	"sync"

	"apigenie/assert"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/script"
	"apigenie/parser"
)

// scripts is a region's compiled JavaScript.
type scripts struct {
	// own is by index in the region's tree.
	own []*compiledScript
	// The scripts that see the request with its variables filled in, and those that see the response, in order.
	onRequest, onResponse []*compiledScript
	// streaming holds those that run while the region listens.
	streaming []*compiledScript
	request   *parser.Request
	// below holds the variables that stand below a script which follows the request, and may take its values.
	below []*expr.Definition
}

type compiledScript struct {
	parser.Script
	program *script.Program
	// looksAtBody is whether its code has the words for a response's body or records.
	looksAtBody bool
}

// otherBodies drops the words that evidently mean a request's body, or a field of a record's value.
var otherBodies = strings.NewReplacer("request.body", "request", "value.body", "value", "value.records", "value")

// lookAtRecords reports whether one of the region's own scripts would pass or fail on what the region reads.
func (s *scripts) lookAtRecords() bool {
	return slices.ContainsFunc(s.onResponse, func(one *compiledScript) bool { return one.looksAtBody && !one.Everywhere })
}

// hasTests reports whether a ?? line or a script of the region's own is to see its response.
func (r *Region) hasTests() bool {
	return len(r.assertions) > 0 || slices.ContainsFunc(r.scripts.onResponse, func(one *compiledScript) bool { return !one.Everywhere })
}

// fileScripts is what the regions of a plan share.
type fileScripts struct {
	compiler    script.Compiler
	compiled    map[diag.Span]*compiledScript
	expressions sync.Map // of *script.Program, by diag.Span
	// everywhere holds each file's {{+ blocks.
	everywhere map[*diag.Source][]parser.Script
	// ownCredentials holds what the plan sends as credentials and scripts may set, by its text. Credentials holds the
	// same of all plans, since one file may set a global that another sends.
	ownCredentials map[string]secretUse
	credentials    *sync.Map // of secretUse
	// words are those of the scripts that can read what earlier regions have shown.
	words []string
}

// compileScripts is called for each region that may run, in order, with or without a request.
func (c *compilation) compileScripts(tree *parser.Region) *scripts {
	s, region := &scripts{request: tree.Request}, c.region
	var everywhere, all []*compiledScript
	for _, written := range tree.Scripts {
		s.own = append(s.own, c.compileScript(written))
	}
	if tree.Request != nil {
		for _, written := range c.scriptsEverywhere(tree.Span.Source) {
			everywhere = append(everywhere, c.compileScript(written))
			c.supplyScripts([]parser.Script{written})
		}
	}
	if all = slices.Concat(everywhere, slices.DeleteFunc(slices.Clone(s.own), func(s *compiledScript) bool { return s.Everywhere })); len(all) == 0 {
		return s
	}
	region.once = append(region.once, step{at: region.span, do: func(_ context.Context, f *fileRun, _ *event.Result) error {
		delete(f.drafts, region)
		delete(f.beforeLoop, region)
		return nil
	}})
	region.each = append(region.each, step{at: region.span, do: func(_ context.Context, f *fileRun, _ *event.Result) error {
		f.beginPass(region)
		return nil
	}})
	var below, last []*compiledScript
	for _, one := range all {
		switch {
		case one.Event == parser.OnRequest:
			s.onRequest = append(s.onRequest, one)
		case one.Event == parser.OnResponse:
			s.onResponse = append(s.onResponse, one)
		case one.Event == parser.OnStreaming:
			if s.streaming = append(s.streaming, one); tree.Request != nil && (!tree.Request.ExchangesMessages() || region.StandIn) {
				c.report(diag.Unsupported("a script for the event streaming in an HTTP region or a stand-in").At(one.Span).WithHint("there are request, response and after"))
			}
		case one.Event == parser.OnEnd:
			last = append(last, one)
		case one.Everywhere:
			region.once = append(region.once, step{at: one.Span, do: func(_ context.Context, f *fileRun, result *event.Result) error {
				return f.runOnDraft(region, one, result)
			}})
		case one.After:
			below = append(below, one)
		}
		if tree.Request == nil && one.Event != "" {
			c.report(diag.Errorf("script.misplaced", "this script waits for a request, and its region has none").At(one.Span).
				WithHint("write {{+%s for every request of the file", one.Event))
		}
	}
	for _, d := range c.units[region.index].definitions {
		if len(below) > 0 && d.Template.Span.Start > below[0].Span.Start {
			s.below = append(s.below, d)
		}
	}
	s.onResponse = slices.Concat(s.onResponse, below, last)
	return s
}

func (c *compilation) scriptsEverywhere(source *diag.Source) []parser.Script {
	shared := &c.plan.scripts
	if shared.everywhere == nil {
		shared.everywhere = map[*diag.Source][]parser.Script{}
		for _, u := range c.units {
			for _, written := range u.tree.Scripts {
				if written.Everywhere && u.region.disabled.IsZero() {
					shared.everywhere[u.file.Source] = append(shared.everywhere[u.file.Source], written)
				}
			}
		}
	}
	return shared.everywhere[source]
}

func (c *compilation) compileScript(written parser.Script) *compiledScript {
	shared := &c.plan.scripts
	if known := shared.compiled[written.Span]; known != nil {
		return known
	}
	if shared.compiled == nil {
		shared.compiled, shared.compiler.Read, shared.credentials = map[diag.Span]*compiledScript{}, c.Read, &c.credentials
	}
	compiled, code, kind := &compiledScript{Script: written}, written.Code, script.JetBrains
	if shared.compiled[written.Span] = compiled; written.Braced {
		kind = script.HTTPYac
	}
	if !slices.Contains([]string{"", parser.OnRequest, parser.OnResponse, parser.OnStreaming, parser.OnEnd}, written.Event) {
		c.report(diag.Unsupported("a script for the event " + written.Event).At(written.Span).WithHint("there are request, streaming, response and after"))
	}
	if !written.Path.IsZero() {
		source, err := c.Read.Source(c.path(written.Path.Text()))
		if err != nil {
			c.report(diag.From(err, "file.unreadable").At(written.Path))
			return compiled
		}
		code = source.Span(0, len(source.Text))
		c.supplyScripts([]parser.Script{{Code: code}})
	}
	words := strings.FieldsFunc(otherBodies.Replace(code.Text()), func(r rune) bool { return !isNameRune(r) })
	compiled.looksAtBody = slices.Contains(words, "response") &&
		slices.ContainsFunc(words, func(word string) bool { return word == "body" || word == "parsedBody" || word == "records" })
	var findings diag.List
	known := len(shared.compiler.Imported)
	compiled.program, findings = shared.compiler.Compile(kind, code)
	c.report(findings...)
	// JetBrains' scripts see only their own response, but for the variables that they get.
	if written.Braced || strings.Contains(code.Text(), ".get(") || strings.Contains(code.Text(), "import") {
		c.noteDerivations(code.Text())
	}
	for _, imported := range shared.compiler.Imported[known:] {
		c.supplyScripts([]parser.Script{{Code: imported}})
		c.noteDerivations(imported.Text())
	}
	return compiled
}

// compileExpression reports the mistakes in the JavaScript of a {{ }} or a directive. It may be called again for the same code.
func (c *compilation) compileExpression(code diag.Span) {
	shared := &c.plan.scripts
	if _, known := shared.expressions.Load(code); !known {
		shared.compiler.Read = c.Read
		program, findings := shared.compiler.Compile(script.Expression, code)
		if c.report(findings...); program != nil {
			shared.expressions.Store(code, program)
		}
	}
}

// compileComputed prepares a js or xpath test. A prefix holds from its @xpath_ns to the end of that file.
func (c *compilation) compileComputed(a *assert.Assertion) {
	if isScripted(a) {
		c.compileExpression(a.Code)
		return
	}
	for _, u := range c.units[:c.region.index+1] {
		for _, written := range u.tree.Namespaces {
			if written.Name.Source != a.Span.Source {
				continue
			}
			uri, err := c.template(written.Value, false).Text(c.trial)
			if err != nil && !c.hasErrorIn(written.Value) {
				c.report(diag.From(err, "variable.invalid").At(written.Value))
			}
			if a.Namespaces == nil {
				a.Namespaces = expr.Namespaces{}
			}
			a.Namespaces[written.Name.Text()] = strings.Trim(uri, `"`)
		}
	}
}

// mayBeScripted notes a credential whose value a script may give.
func (c *compilation) mayBeScripted(use secretUse) {
	s, text := &c.plan.scripts, use.reference.Whole
	if s.ownCredentials == nil {
		s.ownCredentials, s.credentials = map[string]secretUse{}, &c.credentials
	}
	if _, known := s.ownCredentials[text]; !known {
		s.ownCredentials[text] = use
		c.credentials.LoadOrStore(text, use)
	}
}
