package regions

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/script"
)

// scripting is what a file's run keeps for its scripts.
type scripting struct {
	// drafts holds the requests that scripts may have changed, and beforeLoop how they stood before the first pass.
	drafts, beforeLoop map[*Region]*script.Request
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
func (f *fileRun) runScript(region *Region, index int, result *event.Result) error {
	if one := region.scripts.own[index]; one.Event == "" && !one.Everywhere {
		return f.runOnDraft(region, one, result)
	}
	return nil
}

// runOnDraft runs a script that comes before the request's variables are filled in.
func (f *fileRun) runOnDraft(region *Region, one *compiledScript, result *event.Result) error {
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

// learnCredentials masks what scripts have set and a later request will send as a credential, before anything shows it.
func (f *fileRun) learnCredentials(scope *expr.Scope) {
	if f.plan.scripts.credentials == nil {
		return
	}
	learn := func(reference *expr.Reference, region int) {
		if text, ok := scope.Peek(reference, region); ok {
			scope.Secrets().Add(text)
			learnItems(scope.Secrets(), text)
		}
	}
	for _, use := range f.plan.scripts.ownCredentials {
		learn(use.reference, use.region)
	}
	for _, v := range f.plan.scripts.credentials.Range {
		reference := v.(secretUse).reference
		if _, isGlobal := scope.Globals.Load(reference.Root); isGlobal {
			learn(reference, 0)
		}
	}
}
