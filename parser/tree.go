// Package parser turns the text of a .http file into a tree in which everything has a span. It goes on after an
// error, does no I/O, and knows nothing of any protocol's headers or of what a directive means.
package parser

import "apigenie/internal/diag"

// File is a parsed .http file.
type File struct {
	Source   *diag.Source
	Regions  []*Region
	Findings diag.List
}

// Region is the text between two ### lines. One without a request may still hold variables and directives.
type Region struct {
	Span       diag.Span
	Title      diag.Span
	Directives []Directive
	Variables  []Variable
	Request    *Request
	Assertions []diag.Span // what follows each ??
	Scripts    []Script
	Outputs    []diag.Span // >> lines
	Fragments  []Fragment
	Namespaces []Variable // @xpath_ns lines
}

// Name is the region's @name, else its title, else the name of its GraphQL operation.
func (r *Region) Name() string {
	for _, d := range r.Directives {
		if d.Name.Text() == "name" && d.Value.Text() != "" {
			return d.Value.Text()
		}
	}
	if request := r.Request; r.Title.IsZero() && request != nil && len(request.Parts) > 0 && !request.ExchangesMessages() {
		if lines := request.Parts[0].Lines; !startsAsData(lines) {
			if body := ReadGraphQL(lines); body.Evident {
				return body.Operation
			}
		}
	}
	return r.Title.Text()
}

// Directive is a comment of the form # @name value.
type Directive struct {
	Span        diag.Span // from the @ on
	Name, Value diag.Span
}

// Variable is @name = value, or @name := value, which is lazy.
type Variable struct {
	Name, Value diag.Span
	Lazy        bool
}

// Request is a request line with its headers and body.
type Request struct {
	Line    diag.Span
	Method  string      // in upper case; GET if none is written
	URL     []diag.Span // a piece for each line
	Version diag.Span
	Headers []Header
	// Parts is the body. Only protocols that exchange messages have more than one.
	Parts []*Part
}

// URLText is the URL as written, on one line.
func (r *Request) URLText() string {
	text := ""
	for _, piece := range r.URL {
		text += piece.Text()
	}
	return text
}

// Header is name: value. A line that is only a {{variable}}, or ...variable, has a value and no name.
type Header struct {
	Name, Value diag.Span
}

// Part is the lines between two === lines, without the blank lines around them.
type Part struct {
	Separator diag.Span // the === line before it, if any
	Wait      bool      // the separator says wait-for-server
	Lines     []Line
}

// LineKind tells what a line of a body looks like.
type LineKind int

// Whether a comment is dropped or sent depends on the type of the body, so the tree keeps it.
const (
	TextLine LineKind = iota
	CommentLine
	DirectiveLine
	FileLine         // < ./file
	TemplateFileLine // <@ ./file
)

// Line is one line of a body.
type Line struct {
	Kind      LineKind
	Span      diag.Span
	Path      diag.Span // of a FileLine or TemplateFileLine
	Charset   diag.Span // of a TemplateFileLine, as in <@latin1 ./file
	Directive Directive // of a DirectiveLine
}

// Script is a block of JavaScript, or the path of one.
type Script struct {
	Span  diag.Span
	Code  diag.Span
	Path  diag.Span
	After bool // it stands after the request
	// Braced is httpyac's {{ }} block, which may wait for an Event, and with a + is for every request of the file.
	Braced, Everywhere bool
	Event              string
}

// The events that a script can wait for.
const (
	OnRequest   = "request"
	OnResponse  = "response"
	OnStreaming = "streaming"
	OnEnd       = "after"
)
