package tree

import (
	"errors"
	"math/big"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// yamlReader works from go-yaml's syntax tree, because its decoder rounds numbers, reads 010 as 8, lets << override
// an explicit key, and expands aliases without a bound.
type yamlReader struct {
	source  *diag.Source
	anchors map[string]anchor
	size    int // in nodes, with aliases expanded
}

type anchor struct {
	node *Node
	size int
}

func parseYAML(source *diag.Source) (*Node, error) {
	r := &yamlReader{source: source, anchors: map[string]anchor{}}
	tokens := lexer.Tokenize(source.Text)
	if err := r.checkNesting(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if mistake, ok := errors.AsType[yaml.Error](err); ok {
		return nil, r.mistake(mistake.GetToken(), "this is not YAML: "+mistake.GetMessage()).WithHint("check the indentation and quotes here and just above")
	} else if err != nil {
		return nil, r.mistake(nil, err.Error())
	}
	var body ast.Node
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		}
		if body != nil {
			return nil, r.mistake(document.Body.GetToken(), "a second YAML document in one file").WithHint("give each document a file")
		}
		body = document.Body
	}
	root := &Node{source: source, line: 1, column: 1}
	return root, r.fill(root, body, 0)
}

// checkNesting refuses deep nesting before the parser, which takes quadratic time over it.
func (r *yamlReader) checkNesting(tokens token.Tokens) error {
	depth, onLine := 0, 0
	for i, t := range tokens {
		if i > 0 && t.Position.Line != tokens[i-1].Position.Line {
			onLine = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType:
			onLine++
		default:
		}
		if depth+onLine > maxDepth {
			return tooDeep(r.source.Position(t.Position.Line, t.Position.Column))
		}
	}
	return nil
}

func (r *yamlReader) mistake(at *token.Token, message string) *diag.Finding {
	span := r.source.Position(1, 1)
	if at != nil {
		span = r.source.Position(at.Position.Line, at.Position.Column)
	}
	return diag.Errorf("spec.syntax", "%s", message).At(span)
}

func (r *yamlReader) nodeAt(syntax ast.Node) *Node {
	if mapping, ok := syntax.(*ast.MappingNode); ok && len(mapping.Values) > 0 {
		syntax = mapping.Values[0].Key
	}
	at := syntax.GetToken().Position
	return &Node{source: r.source, line: max(at.Line, 1), column: at.Column}
}

func (r *yamlReader) fill(n *Node, syntax ast.Node, depth int) error {
	if depth > maxDepth {
		return tooDeep(n.Span())
	}
	r.size++
	switch syntax := syntax.(type) {
	case nil, *ast.NullNode:
	case *ast.MappingNode:
		return r.fillObject(n, syntax.Values, depth)
	case *ast.MappingValueNode:
		return r.fillObject(n, []*ast.MappingValueNode{syntax}, depth)
	case *ast.SequenceNode:
		n.items = make([]*Node, len(syntax.Values))
		for i, item := range syntax.Values {
			n.items[i] = r.nodeAt(item)
			if err := r.fill(n.items[i], item, depth+1); err != nil {
				return err
			}
		}
	case *ast.AnchorNode:
		before := r.size
		err := r.fill(n, syntax.Value, depth)
		r.anchors[syntax.Name.GetToken().Value] = anchor{n, r.size - before}
		return err
	case *ast.AliasNode:
		return r.fillAlias(n, syntax)
	case *ast.MappingKeyNode:
		return r.fill(n, syntax.Value, depth)
	case *ast.TagNode:
		err := r.fill(n, syntax.Value, depth)
		if _, block := syntax.Value.(*ast.LiteralNode); syntax.Start.Value == "!!str" && n.scalar != nil && !block {
			n.scalar = syntax.Value.GetToken().Value
		}
		return err
	case *ast.LiteralNode:
		n.scalar = syntax.Value.Value
	case *ast.BoolNode:
		n.scalar = syntax.Value
	default:
		t := syntax.GetToken()
		if n.scalar = t.Value; t.Type != token.SingleQuoteType && t.Type != token.DoubleQuoteType {
			n.scalar = plainScalar(t.Value)
		}
	}
	return nil
}

func (r *yamlReader) fillAlias(n *Node, alias *ast.AliasNode) error {
	name := alias.Value.GetToken().Value
	target, ok := r.anchors[name]
	if !ok {
		return r.mistake(alias.Start, "*"+name+" has no anchor above it").WithHint("define &%s first, or use $ref", name)
	}
	if r.size += target.size; r.size > maxNodes {
		return diag.Errorf("limit.exceeded", "with its aliases expanded, the document has more than %d values", maxNodes).At(n.Span())
	}
	n.scalar, n.members, n.items = target.node.scalar, target.node.members, target.node.items
	return nil
}

func (r *yamlReader) fillObject(n *Node, entries []*ast.MappingValueNode, depth int) error {
	n.members = &value.Object{}
	for _, entry := range entries {
		member := r.nodeAt(entry.Key)
		if err := r.fill(member, entry.Value, depth+1); err != nil {
			return err
		}
		if !entry.Key.IsMergeKey() {
			if member.Key = entry.Key.GetToken().Value; isWrapped(entry.Key) {
				key := r.nodeAt(entry.Key)
				if err := r.fill(key, entry.Key, depth+1); err != nil {
					return err
				}
				member.Key = key.Text()
			}
			n.set(member)
			continue
		}
		for _, merged := range member.List() {
			for _, inherited := range merged.Members() {
				if n.Get(inherited.Key) == nil {
					n.set(inherited)
				}
			}
		}
	}
	return nil
}

func isWrapped(key ast.Node) bool {
	switch key.(type) {
	case *ast.AnchorNode, *ast.AliasNode, *ast.TagNode, *ast.MappingKeyNode:
		return true
	default:
		return false
	}
}

// plainScalar reads a number as YAML 1.2 does, and leaves all else as text.
func plainScalar(text string) any {
	if text == "" || !strings.ContainsRune("+-.0123456789", rune(text[0])) {
		return text
	}
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		if n, ok := new(big.Int).SetString(text, 0); ok && !strings.Contains(text, "_") {
			return value.Number(n.String())
		}
		return text
	}
	sign, unsigned := "", strings.TrimPrefix(text, "+")
	if text[0] == '-' {
		sign, unsigned = "-", text[1:]
	}
	end := strings.IndexAny(unsigned+"e", "eE")
	whole, fraction, _ := strings.Cut(unsigned[:end], ".")
	if whole+fraction == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return text
	}
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	if n, ok := value.ParseNumber(sign + strings.TrimSuffix(whole+"."+fraction, ".") + unsigned[end:]); ok {
		return n
	}
	return text
}
