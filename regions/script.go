package regions

import (
	"context"

	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/parser"
)

// scripts is a region's compiled JavaScript.
type scripts struct{}

// scripting is what a file's run keeps for its scripts. The zero value has no runtime yet.
type scripting struct{}

// compileScripts is called for each region that may run, in order, with or without a request.
func (c *compilation) compileScripts(tree *parser.Region) *scripts {
	for _, script := range tree.Scripts {
		c.report(diag.Unsupported("a script").At(script.Span))
	}
	return nil
}

// compileExpression reports the mistakes in the JavaScript of a {{ }} or a directive. It may be called again for the same code.
func (c *compilation) compileExpression(code diag.Span) {
	c.report(diag.Unsupported("a script expression").At(code).
		WithHint(`{{ }} takes a variable, a path such as login.id, or a $function; write \{\{ for literal braces`))
}

// equip lets a scope evaluate expressions: the file's own, and each that is forked for a stand-in's goroutine.
// The latest response is the scope's under expr.LastName, and expr.ResponseOf reads names such as loginResponse.
func (f *fileRun) equip(context.Context, *expr.Scope) {}

// runScript runs the region's script with this index in its tree, which stands above the request or has none. A region
// with a loop runs those below the @loop line before each pass. Result.Skip keeps the region from being sent.
func (f *fileRun) runScript(context.Context, *Region, int, *event.Result) error { return nil }

// beforeRequest is called just before each attempt at any region's request, for the scripts that listen for requests.
// It may set f.amend, which is cleared after the attempt, or call Result.Skip.
func (f *fileRun) beforeRequest(context.Context, *Region, *event.Result) error { return nil }

// afterResponse runs the scripts below the request, and those that listen for responses, before the ?? lines. For a
// stand-in it is called when the file ends. What a script throws has the code script.failed, which @poll tries again.
func (f *fileRun) afterResponse(context.Context, *Region, *expr.Scope, *expr.Response, *event.Result) {
}
