package tree

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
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
	// rest holds the pieces that were cut from long mappings and are still to be read, by the key before each.
	rest map[*token.Token]*token.Tokens
}

type anchor struct {
	node *Node
	size int
}

// parseYAML gives the parser at most keysAtOnce keys of a mapping at a time.
func parseYAML(source *diag.Source, keysAtOnce int) (*Node, error) {
	r := &yamlReader{source: source, anchors: map[string]anchor{}}
	tokens := slices.DeleteFunc(lexer.Tokenize(source.Text), func(t *token.Token) bool { return t.Type == token.CommentType })
	if err := r.checkNesting(tokens); err != nil {
		return nil, err
	}
	tokens, r.rest = cutMappings(withNullItems(tokens), keysAtOnce)
	body, err := r.parse(tokens)
	if err != nil {
		return nil, err
	}
	root := &Node{source: source, line: 1, column: 1}
	if err := r.fill(root, body, 0); err != nil {
		return nil, err
	}
	for _, piece := range r.rest { // the parser found no mapping for it to go on with
		return nil, r.notYAML((*piece)[0], "this key is in no mapping")
	}
	return root, nil
}

// withNullItems writes out each item that is a dash alone. The parser would take the keys after it for that item.
func withNullItems(tokens token.Tokens) token.Tokens {
	all := make(token.Tokens, 0, len(tokens))
	for i, t := range tokens {
		all = append(all, t)
		if t.Type != token.SequenceEntryType || i+1 == len(tokens) {
			continue
		}
		if next := tokens[i+1].Position; next.Line > t.Position.Line && next.Column <= t.Position.Column {
			all = append(all, token.New("null", "null", &token.Position{Line: t.Position.Line, Column: t.Position.Column + 1}))
		}
	}
	return all
}

func (r *yamlReader) parse(tokens token.Tokens) (ast.Node, error) {
	if n := len(tokens); n > 1 && tokens[n-2].Type == token.AnchorType { // the parser wants something after an anchor's name
		tokens = append(tokens, token.New("null", "null", tokens[n-1].Position))
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey()) // it would see only those within a piece
	if mistake, ok := errors.AsType[yaml.Error](err); ok {
		return nil, r.notYAML(mistake.GetToken(), mistake.GetMessage())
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
	return body, nil
}

// checkNesting refuses deep nesting before the parser, which takes quadratic time over it.
func (r *yamlReader) checkNesting(tokens token.Tokens) error {
	depth, onLine := 0, 0
	for i, t := range tokens {
		if i > 0 && t.Position.Line != tokens[i-1].Position.Line {
			onLine = 0
		}
		if depth += flowStep(t); t.Type == token.SequenceEntryType {
			onLine++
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

func (r *yamlReader) notYAML(at *token.Token, cause string) *diag.Finding {
	return r.mistake(at, "this is not YAML: "+cause).WithHint("check the indentation and quotes here and just above")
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
	inherited := map[*Node]bool{}
	for ; len(entries) > 0; entries = entries[1:] {
		entry := entries[0]
		more, err := r.entriesAfter(entry)
		if err != nil {
			return err
		}
		entries = append(entries, more...)
		member, err := r.member(entry, depth+1)
		if err != nil {
			return err
		}
		if !entry.Key.IsMergeKey() {
			if first := n.Get(member.Key); first != nil && !inherited[first] {
				return r.notYAML(entry.Key.GetToken(), fmt.Sprintf("the key %q is already on line %d", member.Key, first.line))
			}
			n.set(member)
			continue
		}
		for _, merged := range member.List() {
			for _, theirs := range merged.Members() {
				if n.Get(theirs.Key) == nil {
					inherited[theirs] = true
					n.set(theirs)
				}
			}
		}
	}
	return nil
}

// entriesAfter parses the piece that was cut from an entry's mapping after it, if there is one.
func (r *yamlReader) entriesAfter(entry *ast.MappingValueNode) ([]*ast.MappingValueNode, error) {
	piece := r.rest[entry.Key.GetToken()]
	if piece == nil {
		return nil, nil
	}
	delete(r.rest, entry.Key.GetToken())
	body, err := r.parse(*piece)
	if err != nil {
		return nil, err
	}
	mapping, ok := body.(*ast.MappingNode)
	if !ok {
		return nil, r.notYAML((*piece)[0], "this is no key")
	}
	return mapping.Values, nil
}

func (r *yamlReader) member(entry *ast.MappingValueNode, depth int) (*Node, error) {
	member := r.nodeAt(entry.Key)
	if member.Key = entry.Key.GetToken().Value; isWrapped(entry.Key) {
		key := r.nodeAt(entry.Key)
		if err := r.fill(key, entry.Key, depth); err != nil {
			return nil, err
		}
		member.Key = key.Text()
	}
	return member, r.fill(member, entry.Value, depth)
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
