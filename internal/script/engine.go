package script

import (
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

// engine is a JavaScript machine, with what it has loaded. Its methods throw, by panicking, and so run within try.
type engine struct {
	*Runtime
	vm                    *goja.Runtime
	host, objectPrototype *goja.Object
	libraries             map[string]*goja.Object
	wrappers              map[*Program]goja.Value
	programs              map[string]*Program
	modules               map[*Program]loadedModule
	held                  map[heldKey]*held
	touched               []*held
	// latest is the response that latestView shows, which spares each ?? js line a copy of the body.
	latest     *expr.Response
	latestView goja.Value

	current      *execution
	timers       []*timer
	timerCount   int
	rejected     []*goja.Promise
	spent, slept time.Duration
	// spoiled is set when a script was stopped midway, and abandoned when it would not stop.
	spoiled, abandoned atomic.Bool
}

type loadedModule struct {
	object *goja.Object
	in     *execution
}

func newEngine(r *Runtime) *engine {
	limitPatterns()
	e := &engine{
		Runtime: r, vm: goja.New(), libraries: map[string]*goja.Object{}, wrappers: map[*Program]goja.Value{},
		programs: map[string]*Program{}, modules: map[*Program]loadedModule{}, held: map[heldKey]*held{},
	}
	e.vm.SetMaxCallStackSize(maxCallDepth)
	e.vm.SetParserOptions(parser.WithDisableSourceMaps) // for eval
	e.vm.SetPromiseRejectionTracker(func(p *goja.Promise, operation goja.PromiseRejectionOperation) {
		if e.forgive(p); operation == goja.PromiseRejectionReject {
			e.rejected = append(e.rejected, p)
		}
	})
	e.host, e.objectPrototype = e.vm.ToValue(e.hostFunctions()).(*goja.Object), e.vm.NewObject().Prototype()
	return e
}

// forgive notes that a promise's rejection has been seen to.
func (e *engine) forgive(p *goja.Promise) {
	e.rejected = slices.DeleteFunc(e.rejected, func(other *goja.Promise) bool { return other == p })
}

// library returns what a file of js/ does, and runs it when it is first needed.
func (e *engine) library(name string) *goja.Object {
	if e.libraries[name] == nil {
		e.libraries[name] = e.call(e.must(e.vm.RunProgram(library(name))), e.host, e.vm.ToValue(e.library)).(*goja.Object)
	}
	return e.libraries[name]
}

func (e *engine) call(function goja.Value, arguments ...goja.Value) goja.Value {
	callable, _ := goja.AssertFunction(function)
	return e.must(callable(goja.Undefined(), arguments...))
}

func (e *engine) must(v goja.Value, err error) goja.Value {
	if e.leaveIfAbandoned(); err != nil {
		panic(err)
	}
	return v
}

// throw raises an error that a script may catch, and that keeps its code and hint if none does.
func (e *engine) throw(err error) { panic(e.vm.NewGoError(err)) }

// try turns what work throws into a finding.
func (e *engine) try(work func()) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		e.spoiled.Store(true)
		switch cause := cause.(type) {
		case *goja.InterruptedError:
			err = e.locate(diag.From(cause.Value().(error), "script.failed"), cause.String())
		case *goja.StackOverflowError:
			err = e.locate(diag.Errorf("limit.exceeded", "the script's calls are nested more than %d deep", maxCallDepth), cause.String())
		default:
			err = diag.Errorf("script.failed", "the script engine failed: %v", cause)
		}
	}()
	if thrown := e.vm.Try(work); thrown != nil {
		err = diag.Errorf("script.failed", "the script threw a value that cannot be shown")
		_ = e.vm.Try(func() { err = e.failure(thrown.Value()) })
	}
	return err
}

// failure describes a value that was thrown.
func (e *engine) failure(thrown goja.Value) *diag.Finding {
	described := e.call(e.library("core").Get("describe"), thrown).(*goja.Object)
	f := diag.Errorf("script.failed", "%s", described.Get("message"))
	if cause, ok := described.Get("cause").Export().(error); ok {
		f = diag.From(cause, "script.failed")
	}
	return e.locate(f, described.Get("stack").String())
}

var framePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(script#\d+):(\d+):(\d+)`) })

// locate gives a finding the innermost place in a stack trace that a user wrote. If that is in another file, it prefers
// the line of the .http file that called it.
func (e *engine) locate(f *diag.Finding, stack string) *diag.Finding {
	for _, frame := range framePattern().FindAllStringSubmatch(stack, -1) {
		line, _ := strconv.Atoi(frame[2])
		column, _ := strconv.Atoi(frame[3])
		if p := e.programs[frame[1]]; p != nil && line > 1 {
			at := p.position(line-2, column-1)
			if f.At(at); at.Source == e.current.at.Source {
				return moved(f, at)
			}
		}
	}
	return f
}

// here is the innermost place that a user wrote in the calls under way.
func (e *engine) here() diag.Span {
	for _, frame := range e.vm.CaptureCallStack(0, nil) {
		if p := e.programs[frame.SrcName()]; p != nil {
			at := frame.Position()
			return p.position(at.Line-2, at.Column-1)
		}
	}
	return e.current.at
}
