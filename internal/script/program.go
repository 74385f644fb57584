// Package script compiles and runs the JavaScript of .http files, in JetBrains' dialect and in httpyac's. What scripts
// can call is written in JavaScript, in js/, on the few functions of host.go. None of those reaches a file, a process
// or the network.
package script

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"apigenie/internal/diag"
)

const maxSourceSize = 1 << 20

// Kind decides which names a program sees.
type Kind string

// The kinds.
const (
	JetBrains  Kind = "jetbrains"
	HTTPYac    Kind = "httpyac"
	Expression Kind = "expression"
	module     Kind = "module"
)

// Program is compiled JavaScript. Any number of runtimes may share it.
type Program struct {
	kind Kind
	// name stands for it in stack traces, and text is its code as the engine read it.
	name, text string
	code       diag.Span
	compiled   *goja.Program
	// imports holds the user's own modules, by the paths that the code writes.
	imports map[string]*Program
}

// Compiler compiles a file's scripts, and the modules that they import.
type Compiler struct {
	Read    diag.ReadFunc
	modules map[string]*Program
	// Imported lists the code of the modules that have been read.
	Imported []diag.Span
}

var programCount atomic.Int64

// Compile runs nothing. The program is nil if the code does not parse.
func (c *Compiler) Compile(kind Kind, code diag.Span) (*Program, diag.List) {
	p := &Program{kind: kind, code: code}
	findings := c.compile(p)
	if p.compiled == nil {
		return nil, findings
	}
	return p, findings
}

func (c *Compiler) compile(p *Program) diag.List {
	if len(p.code.Text()) > maxSourceSize {
		return diag.List{diag.Errorf("limit.exceeded", "the script is longer than the limit of %d MiB", maxSourceSize>>20).At(p.code.Slice(0, 0))}
	}
	p.name, p.text = fmt.Sprintf("script#%d", programCount.Add(1)), p.code.Text()
	opening, closing := "async()=>{", "}"
	switch p.kind {
	case Expression:
		opening, closing = "async()=>(", ")"
	case module:
		opening = "()=>{"
	}
	if p.kind != Expression {
		var exports string
		p.text, exports = fromModuleSyntax(p.text)
		closing = exports + closing
	}
	// The wrapper has the first line to itself. Source maps would be read from files.
	head := "(function(){with(this)return(" + exactName + ",require,module,exports)=>" + opening + "\n"
	tree, err := goja.Parse(p.name, head+p.text+"\n"+closing+"})", parser.WithDisableSourceMaps)
	var requires []required
	if err == nil {
		requires = rewrite(tree)
		p.compiled, err = goja.CompileAST(tree, false)
	}
	if err != nil {
		return diag.List{p.syntaxError(err, len(head))}
	}
	var findings diag.List
	for _, r := range requires {
		findings.Add(c.link(p, r.name, p.at(r.offset-len(head)))...)
	}
	return findings
}

func (p *Program) syntaxError(err error, headLength int) *diag.Finding {
	message, offset := err.Error(), 0
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		message, offset = syntax.Message, syntax.Offset-headLength
	}
	if offset >= len(p.text) {
		message, offset = "it ends too soon, or its brackets do not match", len(strings.TrimRight(p.text, " \t\n"))
	}
	mistake := diag.Errorf("script.syntax", "this is not JavaScript: %s", message).At(p.at(offset))
	if p.kind == Expression {
		mistake.WithHint(`{{ }} takes a variable, a path, a $function or an expression; write \{\{ for literal braces`)
	}
	return mistake
}

// at is the place of the character at an offset in the program's text.
func (p *Program) at(offset int) diag.Span {
	before := p.text[:min(max(offset, 0), len(p.text))]
	return p.position(strings.Count(before, "\n"), len(before)-strings.LastIndexByte(before, '\n')-1)
}

// position is the word at a line of the code and a byte of that line, both counted from 0.
func (p *Program) position(line, column int) diag.Span {
	rest := p.code
	for ; line > 0; line-- {
		rest = rest.From(strings.IndexByte(rest.Text(), '\n') + 1)
	}
	text, _, _ := strings.Cut(rest.Text(), "\n")
	column = min(max(column, 0), len(text))
	word := strings.IndexAny(text[column:]+" ", " \t()[]{}.,;")
	return rest.Slice(column, min(column+max(word, 1), len(text)))
}
