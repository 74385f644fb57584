package script

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dop251/goja"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// names is what a program sees before JavaScript's globals: its dialect's objects and, but for JetBrains, the variables.
type names struct {
	*engine
	kind Kind
	own  map[string]goja.Value
}

func (n *names) Has(name string) bool { return n.Get(name) != nil }

func (n *names) Get(name string) goja.Value {
	if n.kind == module { // it serves whichever script calls it, and only that script's objects
		return n.fromDialect(n.current.program.kind, name)
	}
	v, known := n.own[name]
	if !known {
		v = n.find(name)
		n.own[name] = v
	}
	return v
}

func (n *names) find(name string) goja.Value {
	if n.kind == JetBrains {
		return n.fromDialect(n.kind, name)
	}
	if n.kind == HTTPYac && (name == "request" || name == "test" || name == "sleep") {
		return n.fromDialect(n.kind, name)
	}
	if v := n.variable(name); v != nil {
		return v
	}
	if dashed := withDashes(name); dashed != name { // httpyac calls the variable api-key apiKey
		if v := n.variable(dashed); v != nil {
			return v
		}
	}
	if base, ok := expr.ResponseOf(name); ok && n.scope.Response(base) != nil {
		return n.view(n.scope.Response(base))
	}
	return n.fromDialect(n.kind, name)
}

func withDashes(name string) string {
	var dashed strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			dashed.WriteByte('-')
		}
		dashed.WriteRune(unicode.ToLower(r))
	}
	return dashed.String()
}

func (e *engine) fromDialect(kind Kind, name string) goja.Value {
	if kind == Expression {
		kind = HTTPYac
	}
	return e.library(string(kind)).Get(name)
}

func (n *names) Set(name string, v goja.Value) bool {
	if n.own[name] = v; goja.IsUndefined(v) && n.kind == HTTPYac { // httpyac's way to remove a variable
		n.assign(name, v, expr.ForFile)
	}
	return true
}

func (n *names) Delete(name string) bool { return n.Set(name, goja.Undefined()) }

func (n *names) Keys() []string { return nil }

// held is an object that scripts have had from a variable. Later scripts get the same one, with its methods, and what
// they change in it reaches the variable.
type held struct {
	heldKey
	object goja.Value
	// copied is the variable's value for as long as it stands for the object. A function has none.
	copied     any
	isFunction bool
}

type heldKey struct {
	name  string
	reach expr.Reach
}

// variable is nil if nothing has the name.
func (e *engine) variable(name string) goja.Value {
	key := heldKey{name, expr.ForFile}
	if p := e.definers[name]; p != nil && e.wrappers[p] == nil {
		if _, err := e.runNested(&execution{program: p, at: p.code, replay: true}); err != nil {
			e.throw(err)
		}
	}
	v, defined := e.lookUp(name)
	if h := e.held[key]; h != nil && (h.isFunction || defined && value.Equal(v, h.copied)) {
		return e.touch(h)
	}
	if !defined {
		return nil
	}
	return e.toScript(v)
}

func (e *engine) lookUp(name string) (any, bool) {
	v, defined, err := e.scope.Value(name)
	if err != nil {
		cause := diag.From(err, "variable.invalid")
		if cause.Code == expr.Undefined { // that is not to say that the expression which reads it is
			cause.Code = "variable.undefined"
		}
		e.throw(cause)
	}
	return v, defined
}

// global is nil if no script of the run has set the name.
func (e *engine) global(name string) goja.Value {
	v, ok := e.scope.Global(name)
	if !ok {
		return nil
	}
	key := heldKey{name, expr.ForRun}
	if h := e.held[key]; h == nil || !value.Equal(v, h.copied) {
		e.held[key] = &held{heldKey: key, object: e.toScript(v), copied: v}
	}
	return e.touch(e.held[key])
}

func (e *engine) touch(h *held) goja.Value {
	if !slices.Contains(e.touched, h) {
		e.touched = append(e.touched, h)
	}
	return h.object
}

// assign sets a variable, or removes it for undefined. It reports whether the value has functions.
func (e *engine) assign(name string, v goja.Value, reach expr.Reach) bool {
	c, key := copier{engine: e}, heldKey{name, reach}
	copied, defined := c.copy(v, 0)
	delete(e.held, key)
	if _, isObject := v.(*goja.Object); isObject && reach != expr.ForRegion && e.current.program.kind != JetBrains {
		e.held[key] = &held{key, v, copied, !defined}
		e.touch(e.held[key])
	}
	switch {
	case e.current.replay:
	case defined:
		e.scope.Assign(name, copied, reach, e.current.program.kind == JetBrains)
	default:
		e.scope.Unset(name, reach)
	}
	return c.sawFunction
}

// export makes variables of what an httpyac script exports.
func (e *engine) export(x *execution, exports *goja.Object) {
	if x.program.kind != HTTPYac {
		return
	}
	for _, name := range exports.Keys() {
		switch v := exports.Get(name); {
		case name == "$cancel":
			e.outcome.Cancelled = e.outcome.Cancelled || v.ToBoolean() && !x.replay
		case x.replay && e.definers[name] != x.program:
		case e.assign(name, v, expr.ForFile):
			if e.definers == nil {
				e.definers = map[string]*Program{}
			}
			e.definers[name] = x.program
		default:
			delete(e.definers, name)
		}
	}
}

// saveChanges carries what scripts have changed within objects over to their variables.
func (e *engine) saveChanges() {
	touched := e.touched
	e.touched = nil
	for _, h := range touched {
		if e.held[h.heldKey] != h || h.isFunction {
			continue
		}
		if now, _ := e.fromScript(h.object); !value.Equal(now, h.copied) {
			h.copied = now
			e.scope.Assign(h.name, now, h.reach, e.current.program.kind == JetBrains)
		}
	}
}
