package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"sync"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Limits on one file, with its aliases expanded.
const (
	maxDepth = 500
	maxNodes = 5_000_000
)

func tooDeep(span diag.Span) *diag.Finding {
	return diag.Errorf("limit.exceeded", "the document is nested more than %d levels deep", maxDepth).At(span)
}

// Parse reads a document. The error is a *diag.Finding.
func Parse(source *diag.Source) (*Node, error) {
	if strings.HasSuffix(source.Name, ".proto") { // it stands for its text, as if that were written inline
		return &Node{scalar: source.Text, source: source}, nil
	}
	data := []byte(source.Text)
	if strings.HasSuffix(source.Name, ".avsc") {
		data = withoutComments(data)
	}
	if json.Valid(data) { // the YAML parser would read it too, but many times more slowly
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		return readJSON(decoder, &Node{source: source}, 0)
	}
	if strings.HasSuffix(source.Name, ".json") || strings.HasSuffix(source.Name, ".avsc") {
		_, err := value.Parse(data)
		at := 0
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at = max(int(syntax.Offset)-1, 0)
		}
		return nil, diag.Errorf("spec.syntax", "this is not JSON: %v", err).At(source.Span(at, at)).
			WithHint("look for a missing or extra comma, quote or bracket")
	}
	return parseYAML(source, longMapping)
}

var stringOrComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//.*|(?s:/\*.*?\*/)`) })

// withoutComments blanks the comments that Avro's own parser allows, so that all else keeps its offset.
func withoutComments(data []byte) []byte {
	return stringOrComment().ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return bytes.Repeat([]byte(" "), len(match))
	})
}

// readJSON fills n from a decoder whose text is valid.
func readJSON(decoder *json.Decoder, n *Node, depth int) (*Node, error) {
	if depth > maxDepth {
		return nil, tooDeep(n.Span())
	}
	token, _ := decoder.Token()
	switch token {
	case json.Delim('{'):
		n.members = &value.Object{}
	case json.Delim('['):
		n.items = []*Node{}
	default:
		n.scalar = token
		return n, nil
	}
	for decoder.More() {
		child := &Node{source: n.source}
		child.column = len(n.source.Text) - len(strings.TrimLeft(n.source.Text[decoder.InputOffset():], ", \t\n"))
		if n.IsObject() {
			key, _ := decoder.Token()
			child.Key, _ = key.(string)
			n.set(child)
		} else {
			n.items = append(n.items, child)
		}
		if _, err := readJSON(decoder, child, depth+1); err != nil {
			return nil, err
		}
	}
	_, _ = decoder.Token()
	return n, nil
}
