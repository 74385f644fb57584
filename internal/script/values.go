package script

import (
	"context"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

const (
	maxSafeInteger = 1<<53 - 1
	maxValueDepth  = 1000
	maxArrayLength = 10_000_000
)

func isWhole(n value.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

// fitsDouble reports whether a JavaScript number would give the same value back, and tell it from its neighbours.
func fitsDouble(n value.Number) bool {
	f, err := n.Float64()
	if isWhole(n) {
		return math.Abs(f) <= maxSafeInteger
	}
	return err == nil && value.Compare(n, value.Number(strconv.FormatFloat(f, 'g', -1, 64))) == 0
}

// number is a JavaScript number if that loses nothing, else a BigInt or a Decimal of js/exact.js.
func (e *engine) number(n value.Number) goja.Value {
	if fitsDouble(n) {
		f, _ := n.Float64()
		return e.vm.ToValue(f)
	}
	if whole, ok := new(big.Int).SetString(string(n), 10); ok {
		return e.vm.ToValue(whole)
	}
	return e.call(e.library("exact").Get("decimal"), e.vm.ToValue(string(n)))
}

// toScript copies a value into the engine.
func (e *engine) toScript(v any) goja.Value {
	switch v := v.(type) {
	case value.Number:
		return e.number(v)
	case value.Binary:
		return e.call(e.library("buffer").Get("wrap"), e.vm.ToValue(e.vm.NewArrayBuffer([]byte(v))))
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = e.toScript(item)
		}
		return e.vm.NewArray(items...)
	case *value.Object:
		object := e.vm.NewObject()
		for key, member := range v.All() { // Set would take __proto__ for the prototype
			_ = object.DefineDataProperty(key, e.toScript(member), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
		}
		return object
	}
	return e.vm.ToValue(v)
}

// copier copies a value out of the engine as JSON.stringify would, but keeps bytes and refuses what that makes null.
type copier struct {
	*engine
	sawFunction bool
}

func (c *copier) copy(v goja.Value, depth int) (copied any, defined bool) {
	object, isObject := v.(*goja.Object)
	switch {
	case v == nil || goja.IsUndefined(v):
		return nil, false
	case goja.IsNull(v):
		return nil, true
	case c.spoiled.Load(): // shared parts can make a small value endless
		c.throw(context.Canceled)
	case depth > maxValueDepth:
		c.throw(diag.Errorf("script.failed", "the value holds itself, or is nested more than %d levels deep", maxValueDepth))
	case isObject:
		return c.copyObject(object, depth+1)
	case goja.IsNaN(v) || goja.IsInfinity(v):
		c.throw(diag.Errorf("script.failed", "%s is not a value that can be sent or compared", v))
	case goja.IsNumber(v) || goja.IsBigInt(v):
		return value.Number(v.String()), true
	}
	return v.Export(), true
}

func (c *copier) copyObject(object *goja.Object, depth int) (any, bool) {
	if _, isFunction := goja.AssertFunction(object); isFunction {
		c.sawFunction = true
		return nil, false
	}
	if object.ClassName() == "Array" {
		length := object.Get("length").ToInteger()
		if length > maxArrayLength {
			c.throw(diag.Errorf("limit.exceeded", "an array of %d items is longer than the limit of %d", length, maxArrayLength))
		}
		items := make([]any, length)
		for i := range items {
			items[i], _ = c.copy(object.Get(strconv.Itoa(i)), depth)
		}
		return items, true
	}
	if !c.objectPrototype.SameAs(object.Prototype()) || object.Get("toJSON") != nil {
		plain := c.call(c.library("core").Get("plain"), object).(*goja.Object)
		switch kind, v := plain.Get("0").String(), plain.Get("1"); {
		case kind == "number":
			return value.Number(v.String()), true
		case kind == "bytes":
			return value.Binary(c.bytes(v)), true
		case !v.SameAs(object):
			return c.copy(v, depth)
		}
		c.sawFunction = true // an instance has methods
	}
	members := &value.Object{}
	for _, key := range object.Keys() {
		if member, defined := c.copy(object.Get(key), depth); defined {
			members.Set(key, member)
		}
	}
	return members, true
}

func (e *engine) fromScript(v goja.Value) (copied any, defined bool) {
	return (&copier{engine: e}).copy(v, 0)
}

// bytes is the content of a Uint8Array.
func (e *engine) bytes(v goja.Value) []byte {
	data, _ := v.Export().([]byte)
	return data
}
