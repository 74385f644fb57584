package regions

import (
	"cmp"
	"context"
	"errors"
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
	// credentials is shared by all plans, since one file may set a global that another sends.
	credentials *sync.Map // of secretUse, by credentialKey
	// words are those of the scripts that can read what earlier regions have shown.
	words []string
}

type credentialKey struct {
	plan *Plan
	text string
}

// scripting is what a file's run keeps for its scripts.
type scripting struct {
	// drafts holds the requests that scripts may have changed, and beforeLoop how they stood before the first pass.
	drafts, beforeLoop map[*Region]*script.Request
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
				return f.prepare(region, one, result)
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
	words := strings.FieldsFunc(code.Text(), func(r rune) bool { return !isNameRune(r) })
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

// expression compiles late what the compiler did not meet.
func (s *fileScripts) expression(code diag.Span) (*script.Program, error) {
	if program, known := s.expressions.Load(code); known {
		return program.(*script.Program), nil
	}
	late := script.Compiler{Read: func(string) ([]byte, error) { return nil, errors.New("no file is read while scripts run") }}
	program, findings := late.Compile(script.Expression, code)
	if findings.HasErrors() {
		return nil, findings[0]
	}
	s.expressions.Store(code, program)
	return program, nil
}

// equip lets a scope evaluate expressions: the file's own, and each fork, which gets a runtime of its own.
func (f *fileRun) equip(ctx context.Context, scope *expr.Scope) {
	parent, _ := scope.Scripts.(*script.Runtime)
	runtime := script.New(ctx, scope, parent)
	scope.Scripts, scope.Evaluate = runtime, func(code diag.Span) (any, error) {
		program, err := f.plan.scripts.expression(code)
		if err != nil {
			return nil, err
		}
		return runtime.Evaluate(program)
	}
}

func (f *fileRun) runStreaming(one *compiledScript, result *event.Result) error {
	defer f.collect(f.scope, result)
	return runtimeOf(f.scope).Run(one.program, one.Span)
}

func runtimeOf(scope *expr.Scope) *script.Runtime { return scope.Scripts.(*script.Runtime) }

// runScript runs the region's script with this index in its tree, which stands above the request or has none. A region
// with a loop runs those below the @loop line before each pass.
func (f *fileRun) runScript(_ context.Context, region *Region, index int, result *event.Result) error {
	if one := region.scripts.own[index]; one.Event == "" && !one.Everywhere {
		return f.prepare(region, one, result)
	}
	return nil
}

func (f *fileRun) prepare(region *Region, one *compiledScript, result *event.Result) error {
	runtime := runtimeOf(f.scope)
	runtime.Request = f.draft(region)
	defer func() { runtime.Request = nil }()
	return f.runBeforeSending(one, result)
}

func (f *fileRun) runBeforeSending(one *compiledScript, result *event.Result) error {
	f.status("running a script")
	err := runtimeOf(f.scope).Run(one.program, one.Span)
	if f.collect(f.scope, result).Cancelled && err == nil {
		cancelled := diag.Errorf("region.disabled", "its script cancelled it").At(one.Span)
		if result.Status != event.Passed { // a skip would hide the test that has failed
			return cancelled
		}
		result.Skip(cancelled)
	}
	return err
}

// collect moves what scripts have had to say into a result.
func (f *fileRun) collect(scope *expr.Scope, result *event.Result) script.Outcome {
	outcome := runtimeOf(scope).Take()
	result.Name, result.Assertions = cmp.Or(outcome.Title, result.Name), result.Assertions+outcome.Tests
	result.Fail(outcome.Findings...)
	f.learnCredentials(scope)
	return outcome
}

// beforeRequest is called just before each attempt at any region's request.
func (f *fileRun) beforeRequest(_ context.Context, region *Region, result *event.Result) error {
	runtime := runtimeOf(f.scope)
	listen := func() error {
		for _, one := range region.scripts.onRequest {
			if err := f.runBeforeSending(one, result); err != nil {
				return err
			} else if result.Status == event.Skipped {
				return errRefused
			}
		}
		return nil
	}
	draft := f.drafts[region]
	if runtime.Request = draft; draft == nil && f.plan.scripts.compiled != nil { // an expression may call a function that reads it
		runtime.Request = writtenRequest(region, f.scope)
		runtime.Request.Fixed = "an expression can only read it"
	}
	if region.exchange != nil {
		return listen()
	}
	if draft == nil && len(region.scripts.onRequest) == 0 && len(runtime.Headers) == 0 {
		return nil
	}
	f.amend = func(request *expr.Request) error {
		for name, values := range runtime.Headers {
			if request.Headers[name] == nil {
				request.Headers[name] = slices.Clone(values)
			}
		}
		if draft != nil {
			draft.Apply(request)
		}
		runtime.Request = script.RequestOf(request)
		err := listen()
		runtime.Request.Apply(request)
		return err
	}
	return nil
}

// afterResponse runs the scripts below the request, and those that listen for responses, before the ?? lines. For a
// stand-in it is called when the file ends. What a script throws has the code script.failed, which @poll tries again.
func (f *fileRun) afterResponse(ctx context.Context, region *Region, scope *expr.Scope, response *expr.Response, result *event.Result) {
	runtime := runtimeOf(scope)
	if scope.Response(expr.LastName) != response {
		scope.SetResponse(expr.LastName, response)
	}
	if runtime.Request = nil; len(region.scripts.onResponse) > 0 || slices.ContainsFunc(region.assertions, isScripted) {
		runtime.Request = sentRequest(region, scope, response)
	}
	f.collect(scope, result)
	for _, one := range region.scripts.onResponse {
		err := runtime.Run(one.program, one.Span)
		if f.collect(scope, result).Cancelled {
			result.Fail(diag.Errorf("script.misplaced", "the script cancels a request that has been sent").At(one.Span).WithHint("cancel it in a script above the request"))
		}
		if err == nil {
			continue
		}
		if failure := diag.From(err, "script.failed"); failure.Code == "script.failed" && ctx.Err() == nil {
			result.Fail(failure)
		} else {
			abort(ctx, result, err, region)
			return
		}
	}
	for _, d := range region.scripts.below {
		if err := scope.Pin(d); err != nil {
			abort(ctx, result, err, region)
			return
		}
	}
}

// mayBeScripted notes a credential whose value a script may give.
func (c *compilation) mayBeScripted(use secretUse) {
	c.plan.scripts.credentials = &c.credentials
	c.credentials.LoadOrStore(credentialKey{c.plan, use.reference.Whole}, use)
}

// learnCredentials masks what scripts have set and a later request will send as a credential, before anything shows it.
func (f *fileRun) learnCredentials(scope *expr.Scope) {
	if f.plan.scripts.credentials == nil {
		return
	}
	for key, v := range f.plan.scripts.credentials.Range {
		use := v.(secretUse)
		if key.(credentialKey).plan != f.plan {
			if _, isGlobal := scope.Globals.Load(use.reference.Root); !isGlobal {
				continue
			}
			use.region = 0
		}
		if text, ok := scope.Peek(use.reference, use.region); ok {
			scope.Secrets().Add(text)
			learnItems(scope.Secrets(), text)
		}
	}
}
