package regions

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/parser"
)

// graphQL is a compiled query, which is sent as JSON.
type graphQL struct {
	operation        string
	query, variables *body
	fragments        []fragment
}

type fragment struct {
	name string
	text *body
}

// GraphQL's strings are escaped as JSON's are.
var graphQLBody = jsonLinesBody

func (c *compilation) compileGraphQL(written parser.GraphQL, request *parser.Request) *graphQL {
	g := &graphQL{operation: written.Operation, query: c.compileBody(written.Query, graphQLBody, false), variables: c.compileBody(written.Variables, jsonBody, false)}
	if g.query == nil {
		c.report(diag.Errorf("body.graphql", "this GraphQL request has no query").At(request.Line).WithHint("write it below the headers, after a blank line"))
	}
	for _, tree := range c.units[c.region.index].file.Regions {
		for _, f := range tree.Fragments {
			g.fragments = append(g.fragments, fragment{f.Name, c.compileBody(f.Lines, graphQLBody, false)})
		}
	}
	return g
}

func (g *graphQL) render(scope *expr.Scope) ([]byte, error) {
	query, _, err := g.query.render(scope)
	if err != nil {
		return nil, err
	}
	document := string(query)
	for unused := slices.Clone(g.fragments); ; {
		i := slices.IndexFunc(unused, func(f fragment) bool {
			return follows(document, "...", f.name) && !follows(document, "fragment ", f.name)
		})
		if i < 0 {
			break
		}
		text, _, err := unused[i].text.render(scope)
		if err != nil {
			return nil, err
		}
		document, unused = document+"\n"+string(text), slices.Delete(unused, i, i+1)
	}
	message := value.NewObject("query", document)
	if name := cmp.Or(g.operation, parser.OperationName(document)); name != "" {
		message.Set("operationName", name)
	}
	if g.variables != nil {
		text, _, err := g.variables.render(scope)
		if err != nil {
			return nil, err
		}
		variables, err := value.Parse(text)
		if err != nil {
			return nil, diag.Errorf("body.graphql", "the query's variables are not JSON: %v", err).At(g.variables.span)
		}
		message.Set("variables", variables)
	}
	return value.AppendJSON(nil, message), nil
}

// follows reports whether the whole of a name stands after a mark somewhere in a document.
func follows(document, mark, name string) bool {
	return slices.ContainsFunc(strings.Split(document, mark)[1:], func(after string) bool {
		rest, found := strings.CutPrefix(strings.TrimSpace(after), name)
		return found && strings.IndexFunc(rest, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }) != 0
	})
}
