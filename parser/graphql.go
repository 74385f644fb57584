package parser

import (
	"slices"
	"strings"

	"apigenie/internal/diag"
)

// Fragment is a GraphQL fragment that stands outside any request, for the file's queries to use.
type Fragment struct {
	Name  string
	Lines []Line
}

// GraphQL is a body read as a query and the JSON of its variables.
type GraphQL struct {
	// Operation is the name of the first operation, or the one on a gql line. It may be empty.
	Operation        string
	Query, Variables []Line
	// Evident is whether the body says of itself that it is GraphQL.
	Evident bool
}

// ReadGraphQL splits a body's lines where the query's last brace is followed by something that is not GraphQL.
func ReadGraphQL(lines []Line) GraphQL {
	var g GraphQL
	var text strings.Builder
	depth, closed := 0, false
	for i, line := range lines {
		trimmed := line.Span.Trim().Text()
		if line.IsBlank() || line.IsComment() {
			g.Query = append(g.Query, line)
			continue
		}
		if closed && (trimmed[0] == '{' || line.Kind != TextLine) {
			g.Variables = lines[i:]
			break
		}
		if name, file, ok := gqlFile(line.Span); ok {
			g.Operation, g.Evident, line = name, g.Evident || text.Len() == 0, file
		}
		g.Query, depth = append(g.Query, line), depth+braces(trimmed)
		closed = depth <= 0 && (line.Kind != TextLine || strings.Contains(trimmed, "}"))
		text.WriteString(trimmed + "\n")
	}
	document := text.String()
	keyword := document[:nameLength(document)]
	if (keyword == "fragment" || isOperation(keyword)) && strings.Contains(document, "{") && strings.ContainsAny(document[len(keyword):][:1], " \t\n({") {
		g.Evident = true
	}
	if g.Operation == "" {
		g.Operation = OperationName(document)
	}
	return g
}

// startsAsData reports whether a body opens with a bracket, as one that is evidently GraphQL never does.
func startsAsData(lines []Line) bool {
	return len(lines) > 0 && strings.IndexAny(lines[0].Span.Trim().Text(), "{[") == 0
}

func isOperation(word string) bool {
	return slices.Contains([]string{"query", "mutation", "subscription"}, word)
}

// OperationName is the name of a GraphQL document's first operation, or "".
func OperationName(document string) string {
	depth := 0
	for line := range strings.Lines(document) {
		line = strings.TrimSpace(line)
		if keyword := line[:nameLength(line)]; depth == 0 && isOperation(keyword) {
			rest := strings.TrimSpace(line[len(keyword):])
			return rest[:nameLength(rest)]
		}
		depth += braces(line)
	}
	return ""
}

// braces counts those that a line of GraphQL opens, less those that it closes.
func braces(line string) (depth int) {
	inString := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '#':
			return depth
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return depth
}

// gqlFile reads httpyac's gql NAME < ./file, in which the name is optional.
func gqlFile(line diag.Span) (name string, file Line, ok bool) {
	keyword, rest := line.Trim().Word()
	if keyword.Text() != "gql" {
		return "", Line{}, false
	}
	if word, after := rest.Word(); word.Text() != "<" {
		name, rest = word.Text(), after
	}
	file = classify(rest)
	ok, file.Kind = file.Kind == FileLine, TemplateFileLine
	return name, file, ok
}

// fragment takes a fragment that stands above a request.
func (p *parser) fragment(line diag.Span) bool {
	if name, file, ok := gqlFile(line); ok && name != "" {
		p.region.Fragments = append(p.region.Fragments, Fragment{name, []Line{file}})
		return true
	}
	words := strings.Fields(line.Text())
	if len(words) < 4 || words[0] != "fragment" || words[2] != "on" {
		return false
	}
	fragment := Fragment{words[1], []Line{classify(line)}}
	for depth, last := braces(line.Text()), line; depth > 0 || !strings.Contains(last.Text(), "}"); depth += braces(last.Text()) {
		if rest := p.file.Source.Text[min(p.pos, len(p.file.Source.Text)):]; rest == "" || strings.HasPrefix(rest, "###") {
			p.report(line, "syntax.unclosed", "this fragment is never closed", "end it with }")
			break
		}
		last = p.nextLine()
		fragment.Lines = append(fragment.Lines, classify(last))
	}
	p.region.Fragments = append(p.region.Fragments, fragment)
	return true
}
