package script

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// hostFunctions is all that the files of js/ can do beyond JavaScript itself. An error that one returns is thrown.
func (e *engine) hostFunctions() map[string]any {
	return map[string]any{
		"log": e.log, "beginTest": e.beginTest, "setTimer": e.setTimer, "clearTimer": e.clearTimer,
		"cancel":      func() { e.outcome.Cancelled = true },
		"setTitle":    func(text string) { e.outcome.Title = text },
		"unsupported": func(feature string) error { return diag.Unsupported(feature) },

		"variable": func(name string) goja.Value { return e.defined(e.variable(name)) },
		"global":   func(name string) goja.Value { return e.defined(e.global(name)) },
		"assign":   func(name string, v goja.Value, reach int) { e.assign(name, v, expr.Reach(reach)) },
		"reach":    map[string]any{"region": int(expr.ForRegion), "file": int(expr.ForFile), "run": int(expr.ForRun)},
		"globals":  e.globalNames, "environment": e.environment, "getenv": e.getenv, "dynamic": e.dynamic,

		"hasRequest": func() bool { return e.Request != nil },
		"readPart":   e.readPart, "writePart": e.writePart, "headerNames": e.headerNames, "writeHeader": e.writeHeader,
		"setGlobalHeader": e.setGlobalHeader, "templateValue": e.templateValue,
		"response": func() goja.Value { return e.responseParts(e.scope.Response(expr.LastName)) },

		"parse": e.parseJSON, "jsonPath": e.jsonPath, "xpath": e.xpath,
		"compare": func(a, b string) int { return value.Compare(value.Number(a), value.Number(b)) },
		"encode":  e.encode, "decode": e.decode, "digest": e.digest, "randomBytes": e.randomBytes, "parseURL": parseURL,
	}
}

func (e *engine) defined(v goja.Value) goja.Value {
	if v == nil {
		return goja.Undefined()
	}
	return v
}

func (e *engine) report(f *diag.Finding) {
	if !e.current.replay && len(e.outcome.Findings) < maxLogs+maxFailures {
		e.outcome.Findings.Add(e.current.place(f))
	}
}

func (e *engine) log(text string) {
	if e.outcome.logs++; e.outcome.logs > maxLogs {
		return
	}
	f := diag.Errorf("script.log", "%s", text).WithSeverity(diag.Info).At(e.here())
	if e.outcome.logs == maxLogs {
		f.Hint = "this is the last line that is kept: a region may log " + diag.Count(maxLogs, "line")
	}
	e.report(f)
}

// beginTest counts a test, and returns the function that ends it: with nothing, or with what it threw.
func (e *engine) beginTest(name string) func(goja.FunctionCall) goja.Value {
	x, at := e.current, e.here()
	if !x.replay {
		e.outcome.Tests++
	}
	index := len(x.unfinished)
	x.unfinished = append(x.unfinished, diag.Errorf("script.failed", "%s: it waits for a promise that nothing will settle", name).At(at))
	return func(call goja.FunctionCall) goja.Value {
		if x.unfinished[index] = nil; len(call.Arguments) > 0 {
			f := e.failure(call.Argument(0)).At(at)
			if f.Message = name + ": " + f.Message; f.Code == "script.failed" {
				f.Code = "assert.failed"
			}
			e.report(f)
		}
		return goja.Undefined()
	}
}

func (e *engine) globalNames() goja.Value {
	var all []any
	e.scope.Globals.Range(func(name, _ any) bool {
		all = append(all, name)
		return true
	})
	slices.SortFunc(all, func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
	return e.toScript(all)
}

// environment is a value of the environment files, whatever the file and its scripts have made of the name.
func (e *engine) environment(name string) (goja.Value, error) {
	variables := e.scope.Variables()
	if text, ok := variables.Overrides[name]; ok {
		return e.toScript(text), nil
	}
	v, err := variables.Environment[name].Inner(e.scope)
	switch v.(type) {
	case nil, []any, *value.Object:
		return e.toScript(v), err
	}
	return e.toScript(value.Text(v)), err
}

func (e *engine) getenv(name string) goja.Value {
	text, ok := e.scope.Getenv(name)
	if !ok {
		return goja.Undefined()
	}
	e.scope.Secrets().Learn(name, text)
	return e.vm.ToValue(text)
}

// dynamic draws a dynamic variable, such as $random.integer(1, 5).
func (e *engine) dynamic(call string) (goja.Value, error) {
	v, err := expr.Draw(call, e.scope)
	return e.toScript(v), err
}

func (e *engine) parseJSON(text string) (goja.Value, error) {
	v, err := value.Parse([]byte(text))
	return e.toScript(v), err
}

func (e *engine) jsonPath(root goja.Value, written string) (goja.Value, error) {
	path, err := expr.ParsePath(written)
	if err != nil {
		return nil, err
	}
	document, _ := e.fromScript(root)
	if selected, found := path.Select(document); found {
		return e.toScript(selected), nil
	}
	return goja.Undefined(), nil
}

func (e *engine) xpath(document, path string) (goja.Value, error) {
	v, found, err := expr.XPath([]byte(document), path)
	if !found {
		return goja.Undefined(), err
	}
	return e.toScript(v), nil
}
