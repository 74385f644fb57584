package script

import (
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/dop251/goja"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

// Runtime runs programs for one scope, and builds its engine when the first does. It is not safe for concurrent use.
type Runtime struct {
	// Request is the present region's, or nil.
	Request *Request
	// Headers are what client.global.headers adds to each request.
	Headers http.Header

	ctx    context.Context
	scope  *expr.Scope
	limit  time.Duration
	engine *engine
	// definers holds the program that exported each name whose value has functions, which no other engine can call.
	definers map[string]*Program
	outcome  Outcome
}

// Outcome is what scripts have had to say.
type Outcome struct {
	// Findings are logs and failed tests.
	Findings diag.List
	Tests    int
	// Cancelled is whether a script asked that the request not be sent.
	Cancelled bool
	// Title is what a script wants the region to be called in reports.
	Title string
	logs  int
}

// New makes the runtime of a scope. Parent is that of the scope that it was forked from, or nil, and must be idle.
func New(ctx context.Context, scope *expr.Scope, parent *Runtime) *Runtime {
	r := &Runtime{ctx: ctx, scope: scope, limit: computeLimit}
	if parent != nil {
		r.definers, r.Headers = maps.Clone(parent.definers), parent.Headers.Clone()
	}
	return r
}

// Take returns the outcome since it was last taken.
func (r *Runtime) Take() Outcome {
	taken := r.outcome
	r.outcome = Outcome{}
	return taken
}

// Run runs a script until its promises and timers are done. At is its place in the .http file. The error is a
// *diag.Finding.
func (r *Runtime) Run(p *Program, at diag.Span) error {
	_, err := r.start().run(&execution{program: p, at: at})
	return err
}

// Evaluate returns an expression's value. If that is undefined, the error has the code expr.Undefined.
func (r *Runtime) Evaluate(p *Program) (any, error) {
	return r.start().run(&execution{program: p, at: p.code})
}

func (r *Runtime) start() *engine {
	if r.engine == nil {
		r.engine = newEngine(r)
	}
	return r.engine
}

// execution is one run of a program.
type execution struct {
	program *Program
	at      diag.Span
	// replay is whether it runs only to get its functions into another engine, and so must change nothing.
	replay, nested bool
	promise        *goja.Promise
	module         *goja.Object
	result         any
	// unfinished holds the asynchronous tests that are under way, each as the failure that it would be to stay so.
	unfinished []*diag.Finding
}

func (e *engine) run(x *execution) (any, error) {
	if e.current != nil {
		return e.runNested(x)
	}
	e.current, e.spent, e.slept = x, 0, 0
	err := e.guard(func() { e.begin(x) })
	for err == nil && len(e.timers) > 0 {
		err = e.fireTimer()
	}
	if err == nil {
		err = e.guard(func() { e.finish(x) })
	}
	if e.spoiled.Load() {
		e.engine = nil
	} else {
		e.current, e.timers, e.rejected = nil, nil, nil
	}
	if err != nil {
		return nil, x.place(diag.From(err, "script.failed"))
	}
	return x.result, nil
}

// runNested serves a script that reads a variable which is itself computed by an expression.
func (e *engine) runNested(x *execution) (any, error) {
	outer := e.current
	e.current, x.nested, x.replay = x, true, x.replay || outer.replay
	err := e.try(func() {
		e.begin(x)
		x.result = e.resultOf(x)
	})
	if e.leaveIfAbandoned(); e.spoiled.Load() {
		e.vm.Interrupt(err) // the outer script must not catch it
	}
	if e.current = outer; err != nil {
		return nil, x.place(diag.From(err, "script.failed"))
	}
	return x.result, nil
}

func (e *engine) begin(x *execution) {
	run := e.library("core").Get("run")
	body, module := e.instantiate(x.program)
	// In the midst of another script no promise is settled, so a replay cannot wait for what it exports.
	if x.module = module; x.program.kind == Expression || x.replay {
		x.promise = e.call(body).Export().(*goja.Promise)
	} else {
		x.promise = e.call(run, body, module).Export().(*goja.Promise)
	}
}

// instantiate returns a program's code as a function that sees the names of its kind, and its module object.
func (e *engine) instantiate(p *Program) (body goja.Value, module *goja.Object) {
	wrapper, ok := e.wrappers[p]
	if !ok {
		wrapper = e.must(e.vm.RunProgram(p.compiled))
		e.wrappers[p], e.programs[p.name] = wrapper, p
	}
	function, _ := goja.AssertFunction(wrapper)
	module, exports := e.vm.NewObject(), e.vm.NewObject()
	_ = module.Set("exports", exports)
	require := e.vm.ToValue(func(name string) goja.Value { return e.require(p, name) })
	withNames := e.must(function(e.vm.NewDynamicObject(&names{engine: e, kind: p.kind, own: map[string]goja.Value{}})))
	return e.call(withNames, e.library("exact"), require, module, exports), module
}

func (e *engine) require(from *Program, name string) goja.Value {
	if file, member, ok := builtIn(name); ok && member != "" {
		return e.library(file).Get(member)
	} else if ok {
		return e.library(file)
	}
	p := from.imports[name]
	if p == nil {
		e.throw(missingModule(name))
	}
	// A module that is imported runs for each script, since it may hold tests. Within one script it runs once.
	if loaded := e.modules[p]; loaded.in != e.current {
		body, module := e.instantiate(p)
		e.modules[p] = loadedModule{module, e.current}
		e.call(body)
	}
	return e.modules[p].object.Get("exports")
}

// resultOf throws what the script threw. For an expression it returns the value.
func (e *engine) resultOf(x *execution) any {
	switch x.promise.State() {
	case goja.PromiseStateRejected:
		e.forgive(x.promise)
		panic(x.promise.Result())
	case goja.PromiseStatePending:
		if x.nested {
			e.throw(diag.Unsupported("await in code that runs because another script reads its variable"))
		}
		e.throw(diag.Errorf("script.failed", "the script waits for a promise that nothing will settle"))
	}
	if x.program.kind != Expression {
		e.export(x, x.module.Get("exports").ToObject(e.vm))
		return nil
	}
	v, defined := e.fromScript(x.promise.Result())
	if !defined {
		e.saveChanges()
		e.throw(diag.Errorf(expr.Undefined, "%s is undefined", x.program.code.Text()))
	}
	return v
}

// finish leaves nothing that went wrong unreported.
func (e *engine) finish(x *execution) {
	x.result = e.resultOf(x)
	e.saveChanges()
	for _, failure := range x.unfinished {
		if failure != nil {
			e.report(failure)
		}
	}
	if len(e.rejected) > 0 {
		panic(e.rejected[0].Result())
	}
}

// place puts a finding in the .http file, and names the line of another file that it arose in.
func (x *execution) place(f *diag.Finding) *diag.Finding { return moved(f, x.at) }

func moved(f *diag.Finding, to diag.Span) *diag.Finding {
	if !f.Span.IsZero() && f.Span.Source != to.Source {
		f.Details, f.Span = append(f.Details, "at "+f.Span.String()), to
	}
	return f.At(to)
}
