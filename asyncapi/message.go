package asyncapi

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
)

// Message is one of a document's messages.
type Message struct {
	Name string
	Span diag.Span
	// rules compiles the message when it is first needed.
	rules func() *rules
}

// rules is what a message asks of a record. A nil schema asks nothing.
type rules struct {
	node                  *tree.Node // with its traits
	payload, headers, key *schema.Schema
	contentType           string
	correlation           *Location
	// framing is the length of the schema id that the binding puts before the payload, with its magic byte, or 0.
	framing     int
	framingNode *tree.Node
	// fault is why the message cannot be checked.
	fault *diag.Finding
}

// message returns the same Message for every way to one definition.
func (d *Document) message(n *tree.Node, owner string) *Message {
	target, err := d.resolver.Resolve(n)
	if err != nil {
		fault := &rules{fault: diag.From(err, "spec.ref")}
		d.messages[n] = &Message{Name: cmp.Or(n.Key, n.Ref().Text()), Span: n.Span(), rules: func() *rules { return fault }}
		return d.messages[n]
	}
	if m, ok := d.messages[target]; ok {
		return m
	}
	m := &Message{Span: target.Span(), rules: sync.OnceValue(func() *rules { return d.compileMessage(target) })}
	m.Name = cmp.Or(keyAsName(target), target.Get("messageId").Text(), target.Get("name").Text(), keyAsName(n), target.Get("title").Text())
	if m.Name == "" && n.Ref() != nil {
		m.Name = strings.TrimSuffix(filepath.Base(m.Span.File()), filepath.Ext(m.Span.File()))
	}
	m.Name = cmp.Or(m.Name, "message of "+owner+" (line "+strconv.Itoa(m.Span.Line())+")")
	d.messages[target] = m
	return m
}

func keyAsName(n *tree.Node) string {
	if n.Key == "message" {
		return ""
	}
	return n.Key
}

// Correlation is where the message carries its correlation id, or nil.
func (m *Message) Correlation() *Location { return m.rules().correlation }

// IsJSON reports whether the message's payload is written as JSON.
func (m *Message) IsJSON() bool { return m.rules().isJSON() }

// Unchecked is why records cannot be checked against the message, or nil.
func (m *Message) Unchecked() *diag.Finding { return m.rules().fault }

func (d *Document) compileMessage(written *tree.Node) *rules {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := len(d.faults)
	if !written.IsObject() && !written.IsNull() {
		d.faults.Add(diag.Errorf("spec.invalid", "a message must be an object").At(written.Span()))
	}
	n := d.withTraits(written)
	r := &rules{node: n, correlation: d.location(d.get(n, "correlationId", "location"))}
	r.contentType, _, _ = strings.Cut(strings.ToLower(cmp.Or(n.Get("contentType").Text(), d.root.Get("defaultContentType").Text())), ";")
	r.contentType = strings.TrimSpace(r.contentType)
	binding := d.get(n, "bindings", "kafka")
	r.payload = d.compileFormatted(written.Get("payload"), n.Get("schemaFormat"))
	r.headers = d.compileHeaders(written, n)
	r.key = d.compileFormatted(binding.Get("key"), nil)
	if r.framingNode = binding.Get("schemaIdLocation"); r.framingNode.Text() == "payload" {
		size, err := strconv.Atoi(binding.Get("schemaIdPayloadEncoding").Text())
		if err != nil || size < 0 {
			size = cmp.Or(map[string]int{"apicurio-new": 8}[binding.Get("schemaIdPayloadEncoding").Text()], 4)
		}
		r.framing = 1 + size
	}
	if r.payload != nil && !r.isJSON() && !r.isText() && !r.payload.OnlyText() {
		d.faults.Add(diag.Unsupported("checking the content type " + r.contentType).At(cmp.Or(n.Get("contentType"), d.root.Get("defaultContentType")).Span()))
	}
	r.fault = d.faultSince(before)
	return r
}

func (r *rules) isJSON() bool {
	return r.contentType == "" || strings.HasSuffix(r.contentType, "/json") || strings.HasSuffix(r.contentType, "+json")
}

func (r *rules) isText() bool { return strings.HasPrefix(r.contentType, "text/") }

// compileHeaders merges the headers of a message and its traits. Some may be inside {schemaFormat, schema} and some
// not, and merging those as they stand would hide the bare ones beside the wrapper.
func (d *Document) compileHeaders(written, merged *tree.Node) *schema.Schema {
	headers := d.get(merged, "headers")
	if headers.Get("schema") == nil || headers.Get("properties") == nil && headers.Get("required") == nil {
		return d.compileFormatted(headers, nil)
	}
	wrapped, bare := headers.Get("schema"), headers.Without("schema").Without("schemaFormat")
	if ownIsWrapped := d.get(written, "headers", "schema") != nil; ownIsWrapped == d.v3 {
		wrapped, bare = bare, wrapped
	}
	return d.compileFormatted(d.resolver.Merge(wrapped, bare), headers.Get("schemaFormat"))
}

// compileFormatted compiles a schema that may be wrapped with its format. Format is what holds if it is not.
func (d *Document) compileFormatted(written, format *tree.Node) *schema.Schema {
	n := d.get(written)
	if inner := n.Get("schema"); inner != nil && (n.Get("schemaFormat") != nil || len(n.Members()) == 1) {
		written, format = inner, cmp.Or(n.Get("schemaFormat"), format)
		if schema.KindOf(format.Text()) != schema.Protobuf { // a .proto file is not YAML
			n = d.get(inner)
		}
	}
	if n.IsNull() {
		return nil
	}
	kind := schema.KindOf(format.Text())
	isAvro := slices.Contains([]string{"record", "enum", "fixed"}, n.Get("type").Text()) || strings.HasSuffix(n.Span().File(), ".avsc")
	switch at := cmp.Or(format, written).Span(); {
	case kind == schema.Avro || kind == schema.JSON && isAvro:
		d.faults.Add(diag.Unsupported("checking Avro").At(at))
	case kind == schema.Protobuf:
		d.faults.Add(diag.Unsupported("checking Protobuf").At(at))
	case kind == schema.Unknown:
		d.faults.Add(diag.Unsupported("the schema format " + format.Text()).At(at))
	default:
		return d.compile(n)
	}
	return nil
}

func (d *Document) compile(n *tree.Node) *schema.Schema {
	compiled, err := schema.Compile(d.resolver, n)
	if err != nil {
		d.faults.Add(diag.From(err, "spec.schema"))
	}
	return compiled
}
