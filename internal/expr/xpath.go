package expr

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"

	"apigenie/internal/value"
)

const maxXMLDepth = 1000

// XPath applies XPath 1.0 to a document. One node gives its text, several give a list of texts, and none is not found.
// A function such as count() gives its number, string or boolean.
func XPath(document []byte, path string) (v any, found bool, err error) {
	return Namespaces(nil).XPath(document, path)
}

// Namespaces maps the prefixes of a path to their URIs. Without any, a prefix means what it does in the document.
type Namespaces map[string]string

// CheckXPath returns why text is not XPath, or nil.
func CheckXPath(path string) error {
	_, err := Namespaces(nil).compile(path)
	return err
}

// compile is called for each use, since a compiled path keeps the state of its evaluation.
func (n Namespaces) compile(path string) (*xpath.Expr, error) {
	// The library stops at the first word that it cannot use. The parentheses make it read to the end.
	_, err := xpath.CompileWithNS("("+path+")", n)
	if err != nil {
		return nil, fmt.Errorf("%s is not an XPath: %w", path, err)
	}
	return xpath.CompileWithNS(path, n)
}

// XPath is the function of that name, with these prefixes.
func (n Namespaces) XPath(document []byte, path string) (v any, found bool, err error) {
	compiled, err := n.compile(path)
	if err != nil {
		return nil, false, err
	}
	root, err := parseXML(document)
	if err != nil {
		return nil, false, fmt.Errorf("the body is not XML: %w", err)
	}
	defer func() {
		if cause := recover(); cause != nil { // how the library refuses a function's arguments
			v, found, err = nil, false, fmt.Errorf("%s cannot be evaluated: %v", path, cause)
		}
	}()
	switch result := compiled.Evaluate(xmlquery.CreateXPathNavigator(root)).(type) {
	case *xpath.NodeIterator:
		var texts []any
		for result.MoveNext() {
			texts = append(texts, nodeText(result.Current()))
		}
		switch len(texts) {
		case 0:
			return nil, false, nil
		case 1:
			return texts[0], true, nil
		}
		return texts, true, nil
	case float64:
		if math.IsNaN(result) || math.IsInf(result, 0) {
			return nil, false, nil
		}
		return value.Number(strconv.FormatFloat(result, 'f', -1, 64)), true, nil
	case string, bool:
		return result, true, nil
	default:
		return nil, false, fmt.Errorf("%s cannot be evaluated", path)
	}
}

func nodeText(at xpath.NodeNavigator) string {
	if at.NodeType() == xpath.RootNode {
		return at.(*xmlquery.NodeNavigator).Current().InnerText()
	}
	return at.Value()
}

func parseXML(document []byte) (*xmlquery.Node, error) {
	var options xmlquery.ParserOptions
	if utf8.Valid(document) { // it has been converted already, whatever its declaration says
		options.Decoder = &xmlquery.DecoderOptions{Strict: true, CharsetReader: func(_ string, r io.Reader) (io.Reader, error) { return r, nil }}
	}
	root, err := xmlquery.ParseWithOptions(bytes.NewReader(document), options)
	switch {
	case err != nil:
		return nil, err
	case root.SelectElement("*") == nil:
		return nil, errors.New("it has no element")
	case isDeeperThan(root, maxXMLDepth):
		return nil, fmt.Errorf("it is nested more than %d levels deep", maxXMLDepth)
	}
	return root, nil
}

func isDeeperThan(node *xmlquery.Node, levels int) bool {
	for child := node.FirstChild; child != nil; child = child.NextSibling {
		if levels == 0 || isDeeperThan(child, levels-1) {
			return true
		}
	}
	return false
}
