package script

import (
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"apigenie/internal/value"
)

// exactName is how a program reaches js/exact.js.
const exactName = "$exact"

// required is a call of require with a name that is written out.
type required struct {
	name   string
	offset int
}

// rewrite sends the literals, operators and conversions that would round a long number through js/exact.js.
// It returns the modules that it saw required.
func rewrite(tree *ast.Program) []required {
	var r rewriter
	r.walk(reflect.ValueOf(tree.Body))
	return r.requires
}

type rewriter struct{ requires []required }

// walk uses reflection because the engine has no visitor for its tree.
func (r *rewriter) walk(node reflect.Value) {
	switch node.Kind() {
	case reflect.Interface:
		e, isExpression := node.Interface().(ast.Expression)
		if isExpression {
			spareLiterals(e)
		}
		if r.walk(node.Elem()); isExpression && node.CanSet() {
			if replaced := r.replace(e); replaced != e {
				node.Set(reflect.ValueOf(replaced))
			}
		}
	case reflect.Pointer:
		r.walk(node.Elem())
	case reflect.Slice:
		for i := range node.Len() {
			r.walk(node.Index(i))
		}
	case reflect.Struct:
		for i := range node.NumField() {
			// A declaration list repeats nodes of the body, and a literal's value or a key is no operand.
			field := node.Type().Field(i)
			if field.IsExported() && field.Name != "DeclarationList" && node.Type() != reflect.TypeFor[ast.NumberLiteral]() {
				r.walk(node.Field(i))
			}
		}
	}
}

// spareLiterals leaves as they are the numbers that floating-point arithmetic is written with, and those that are keys.
func spareLiterals(e ast.Expression) {
	var spared []ast.Expression
	switch e := e.(type) {
	case *ast.BinaryExpression:
		if e.Operator == token.MULTIPLY || e.Operator == token.SLASH || e.Operator == token.REMAINDER || e.Operator == token.EXPONENT {
			spared = []ast.Expression{e.Left, e.Right}
		}
	case *ast.PropertyKeyed:
		spared = []ast.Expression{e.Key}
	}
	for _, operand := range spared {
		if literal, ok := operand.(*ast.NumberLiteral); ok {
			literal.Literal = "0"
		}
	}
}

func (r *rewriter) replace(e ast.Expression) ast.Expression {
	switch e := e.(type) {
	case *ast.NumberLiteral:
		if n, ok := value.ParseNumber(e.Literal); ok && !fitsDouble(n) {
			return callExact("parse", e, stringLiteral(e, e.Literal))
		}
	case *ast.BinaryExpression:
		switch e.Operator {
		case token.PLUS, token.MINUS, token.EQUAL, token.NOT_EQUAL, token.LESS, token.LESS_OR_EQUAL, token.GREATER, token.GREATER_OR_EQUAL:
			return callExact(e.Operator.String(), e, e.Left, e.Right)
		}
	case *ast.UnaryExpression:
		return replaceUnary(e)
	case *ast.CallExpression:
		callee, _ := e.Callee.(*ast.Identifier)
		switch {
		case callee == nil || len(e.ArgumentList) == 0:
		case callee.Name == "Number" || callee.Name == "parseInt":
			return callExact("convert", e, append([]ast.Expression{callee}, e.ArgumentList...)...)
		case callee.Name == "require":
			if name, ok := e.ArgumentList[0].(*ast.StringLiteral); ok {
				r.requires = append(r.requires, required{name.Value.String(), int(name.Idx) - 1})
			}
		}
	}
	return e
}

func replaceUnary(e *ast.UnaryExpression) ast.Expression {
	_, isName := e.Operand.(*ast.Identifier)
	switch {
	case e.Operator == token.MINUS:
		return callExact("negate", e, e.Operand)
	case e.Operator == token.PLUS:
		return callExact("convert", e, &ast.Identifier{Idx: e.Idx, Name: "Number"}, e.Operand)
	case e.Operator != token.TYPEOF:
		return e
	case isName: // which may be undeclared
		undefined := stringLiteral(e, "undefined")
		return &ast.ConditionalExpression{
			Test:       &ast.BinaryExpression{Operator: token.STRICT_EQUAL, Left: e, Right: undefined, Comparison: true},
			Consequent: undefined, Alternate: callExact("typeOf", e, e.Operand),
		}
	}
	return callExact("typeOf", e, e.Operand)
}

func stringLiteral(at ast.Node, text string) ast.Expression {
	return &ast.StringLiteral{Idx: at.Idx0(), Literal: text, Value: unistring.String(text)}
}

func callExact(name string, at ast.Node, arguments ...ast.Expression) ast.Expression {
	start := at.Idx0()
	callee := &ast.DotExpression{Left: &ast.Identifier{Idx: start, Name: exactName}, Identifier: ast.Identifier{Idx: start, Name: unistring.String(name)}}
	return &ast.CallExpression{Callee: callee, LeftParenthesis: start, ArgumentList: arguments, RightParenthesis: start}
}
