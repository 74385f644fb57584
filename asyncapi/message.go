package asyncapi

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/asyncapi/internal/typed"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Message is one of a document's messages.
type Message struct {
	Name string
	Span diag.Span
	doc  *Document
	// rules compiles the message when it is first needed.
	rules func() *rules
}

// rules is what a message asks of a record. A nil schema asks nothing.
type rules struct {
	node                  *tree.Node // with its traits
	payload, headers, key *schema.Schema
	// typedPayload and typedKey take the place of payload and key where those are Avro or Protobuf.
	typedPayload, typedKey *typed.Schema
	// framedKey is the Avro type that a plain string or integer key has when it comes behind a schema id.
	framedKey   *typed.Schema
	contentType string
	correlation *Location
	// framing is the length of the schema id that the binding puts before the payload, with its magic byte, or 0.
	framing     int
	framingNode *tree.Node
	mqtt        func() ([]fieldRule, *diag.Finding)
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
	m := &Message{Span: target.Span(), doc: d, rules: sync.OnceValue(func() *rules { return d.compileMessage(target) })}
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
	d.checkShape(written)
	layers := d.layers(written)
	n := d.merged(layers)
	r := &rules{node: n, correlation: d.location(d.get(n, "correlationId", "location"))}
	r.contentType, _, _ = strings.Cut(strings.ToLower(cmp.Or(n.Get("contentType").Text(), d.root.Get("defaultContentType").Text())), ";")
	r.contentType = strings.TrimSpace(r.contentType)
	r.mqtt = lazily(d, func() []fieldRule {
		return d.fieldRules(d.get(n, "bindings", "mqtt"), wire.ContentType, wire.CorrelationData, wire.ResponseTopic, wire.PayloadFormat)
	})
	binding := d.get(n, "bindings", "kafka")
	r.payload, r.typedPayload = d.compileFormatted(written.Get("payload"), n.Get("schemaFormat"), n.Get("name").Text(), written.Key)
	r.headers = d.compileHeaders(layers)
	r.key, r.typedKey = d.compileFormatted(binding.Get("key"), nil)
	if r.key != nil && r.binary(false) != nil {
		r.framedKey = typed.AvroPrimitive(d.resolver, r.key.Node.Get("type"))
	}
	if r.framingNode = binding.Get("schemaIdLocation"); r.framingNode.Text() == "payload" {
		size, err := strconv.Atoi(binding.Get("schemaIdPayloadEncoding").Text())
		if err != nil || size < 0 {
			size = cmp.Or(map[string]int{"apicurio-new": 8}[binding.Get("schemaIdPayloadEncoding").Text()], 4)
		}
		r.framing = 1 + size
	}
	switch {
	case r.payload == nil || r.isJSON() || r.isText() || r.payload.OnlyText():
	case schema.AsksNothing(r.payload.Node): // so the bytes need not be understood
		r.payload = nil
	default:
		d.faults.Add(diag.Unsupported("checking the content type " + r.contentType + " against a JSON Schema").
			At(cmp.Or(n.Get("contentType"), d.root.Get("defaultContentType")).Span()))
	}
	r.fault = d.faultSince(before)
	return r
}

// checkShape notes what stands in a message's place and is none, since it would put no limit on a record.
func (d *Document) checkShape(n *tree.Node) {
	if !n.IsObject() && !n.IsNull() {
		d.faults.Add(diag.Errorf("spec.invalid", "a message must be an object").At(n.Span()))
	}
	for _, member := range n.Members() {
		var hint string
		switch member.Key {
		case "oneOf", "anyOf", "address", "messages", "message":
			hint = "list each message under its channel's messages, or in AsyncAPI 2 under oneOf"
		case "properties", "required", "items", "allOf", "schema":
			hint = "a message's schema goes under payload"
		}
		if hint != "" && n.Get("payload") == nil {
			d.faults.Add(diag.Errorf("spec.invalid", "a message has no %s", member.Key).At(member.Span()).WithHint("%s", hint))
			return
		}
	}
}

// isJSON reports whether the payload is JSON text. With an Avro or Protobuf schema, only its content type can say so.
func (r *rules) isJSON() bool {
	return r.contentType == "" && r.typedPayload == nil || strings.HasSuffix(r.contentType, "/json") || strings.HasSuffix(r.contentType, "+json")
}

func (r *rules) isText() bool { return strings.HasPrefix(r.contentType, "text/") }

// compileHeaders merges the headers of a message and its traits. Some may be inside {schemaFormat, schema} and some
// not, and merging those as they stand would hide the bare ones beside the wrapper.
func (d *Document) compileHeaders(layers []*tree.Node) *schema.Schema {
	var merged, format *tree.Node
	for _, layer := range layers {
		if headers := layer.Get("headers"); headers != nil {
			headers, format = d.unwrap(headers, format)
			merged = d.resolver.Merge(merged, headers)
		}
	}
	return d.compileJSON(merged, format)
}

// unwrap finds a schema that may be written with its format. Otherwise is the format that holds if it is not.
func (d *Document) unwrap(written, otherwise *tree.Node) (n, format *tree.Node) {
	n = d.get(written)
	if format = cmp.Or(n.Get("schemaFormat"), otherwise); schema.Wrapped(n) != nil {
		n = d.get(schema.Wrapped(n))
	}
	return n, format
}

// compileJSON compiles a schema in a place where only JSON Schema can be checked.
func (d *Document) compileJSON(written, format *tree.Node) *schema.Schema {
	compiled, other := d.compileFormatted(written, format)
	if other != nil {
		d.faults.Add(diag.Unsupported("checking headers against an Avro or Protobuf schema").At(written.Span()))
	}
	return compiled
}

// compileFormatted compiles a schema that may be wrapped with its format. Format is what holds if it is not.
// Names are those of the message, by which one of a Protobuf file's may be meant. At most one result is not nil.
func (d *Document) compileFormatted(written, format *tree.Node, names ...string) (*schema.Schema, *typed.Schema) {
	n, format := d.unwrap(written, format)
	if n.IsNull() {
		return nil, nil
	}
	var compiled *typed.Schema
	var err error
	switch kind := schema.KindOf(format.Text()); {
	case kind == schema.Avro || kind == schema.JSON && typed.IsAvro(n):
		compiled, err = typed.CompileAvro(d.resolver, n)
	case kind == schema.Protobuf || kind == schema.JSON && typed.IsProtoFile(n):
		compiled, err = typed.CompileProtobuf(d.resolver, n, names...)
	case kind == schema.Unknown:
		err = diag.Unsupported("the schema format " + format.Text()).At(format.Span())
	default:
		return d.compile(n), nil
	}
	if err != nil {
		d.faults.Add(diag.From(err, "spec.schema"))
	}
	return nil, compiled
}

func (d *Document) compile(n *tree.Node) *schema.Schema {
	compiled, err := d.schemas.Compile(n)
	if err != nil {
		d.faults.Add(diag.From(err, "spec.schema"))
	}
	return compiled
}
