package typed

import (
	"regexp"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/codec/protobuf"
	"apigenie/internal/diag"
	"apigenie/internal/registry"
)

// IsProtoFile reports whether a node is what a reference to a .proto file leads to.
func IsProtoFile(n *tree.Node) bool { return strings.HasSuffix(n.Span().File(), ".proto") }

// CompileProtobuf compiles a file's text and picks its message. Names are those of the AsyncAPI message.
// The error is a *diag.Finding.
func CompileProtobuf(resolver *tree.Resolver, n *tree.Node, names ...string) (*Schema, error) {
	text, ok := n.Scalar().(string)
	if !ok {
		return nil, diag.Errorf("spec.schema", "a Protobuf schema must be the text of a .proto file, or a $ref to one").At(n.Span())
	}
	source, err := diag.NewSource(n.Span().File(), []byte(text))
	if err != nil {
		return nil, invalid(err)
	}
	local, err := registry.ParseProtobuf(resolver.Read, source, "")
	if err == nil {
		local, err = local.WithMessage(messageName(n, local.Type().(*protobuf.Message).File(), names))
	}
	if err != nil {
		finding := invalid(err)
		if finding.Span.Source == source { // its own place counts the lines of the text, not of the document
			_, finding.Message, _ = strings.Cut(finding.Message, ": ")
			finding.Message, finding.Span = "the Protobuf schema is not valid: "+finding.Message, lineOf(n, source, finding.Span.Line())
		}
		return nil, finding.At(n.Span())
	}
	message := local.Type().(*protobuf.Message)
	span := func(path []string) diag.Span { return lineOf(n, source, message.Line(path)) }
	return &Schema{Local: local, Format: protobuf.Format, sample: message.Sample, span: span, symbols: message.Symbols}, nil
}

// markedRoot finds the comment by which AsyncAPI's own parser picks a message.
var markedRoot = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)@RootNode\b.*?\n\s*message\s+(\w+)`) })

func messageName(n *tree.Node, file *protobuf.File, names []string) string {
	if IsProtoFile(n) && n.Key != "" {
		return n.Key
	}
	if marked := markedRoot().FindStringSubmatch(n.Text()); marked != nil {
		return marked[1]
	}
	for _, name := range names {
		if _, err := file.Message(name); name != "" && err == nil {
			return name
		}
	}
	return file.Root()
}

// lineOf finds a line of a schema's text in the document. Only a block of YAML keeps its lines apart there.
func lineOf(n *tree.Node, text *diag.Source, line int) diag.Span {
	at := n.Span()
	switch {
	case line == 0:
		return at
	case IsProtoFile(n):
		return at.Source.Position(line, 1).Trim()
	}
	if inBlock := at.Source.Position(at.Line()+line, 1).Trim(); inBlock.Text() == text.Position(line, 1).Trim().Text() {
		return inBlock
	}
	return at
}
