package typed

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/codec/avro"
	"apigenie/internal/diag"
	"apigenie/internal/registry"
	"apigenie/internal/value"
)

// maxTypes bounds a schema with its references followed, which may loop or multiply.
const maxTypes = 100_000

func inAvroFile(n *tree.Node) bool { return strings.HasSuffix(n.Span().File(), ".avsc") }

// IsAvro reports whether a schema that names no format can only be Avro.
func IsAvro(n *tree.Node) bool {
	return avro.IsNamed(n.Get("type").Text()) || inAvroFile(n) ||
		slices.Contains([]string{"boolean", "int", "long", "float", "double", "bytes", "string"}, n.Text())
}

// AvroPrimitive is the Avro type for the type keyword of a key's JSON Schema, or nil if it is no string or integer.
func AvroPrimitive(resolver *tree.Resolver, keyword *tree.Node) *Schema {
	if !slices.Contains([]string{"string", "int", "long"}, keyword.Text()) {
		return nil
	}
	s, _ := CompileAvro(resolver, keyword) // these three always compile
	return s
}

// CompileAvro compiles a schema with all that it refers to, by $ref or by name. The error is a *diag.Finding.
func CompileAvro(resolver *tree.Resolver, n *tree.Node) (*Schema, error) {
	f := &flattener{resolver: resolver, names: map[*tree.Node]string{}, definitions: map[string]*tree.Node{}, written: map[string]*place{}}
	flat, root := f.flatten(n, "")
	if f.err != nil {
		return nil, f.err
	}
	source, err := diag.NewSource(n.Span().File(), value.AppendJSON(nil, flat))
	if err != nil {
		return nil, invalid(err).At(n.Span())
	}
	local, err := registry.ParseAvro(func(path string) ([]byte, error) {
		file, err := resolver.Load(path) // which drops its comments
		return value.AppendJSON(nil, file.Value()), err
	}, source)
	if err != nil {
		finding := invalid(err)
		finding.Message = strings.Replace(finding.Message, source.Name, "this", 1)
		return nil, finding.At(n.Span())
	}
	return &Schema{Local: local, Format: avro.Format, sample: local.Type().(*avro.Schema).Sample, span: root.spanOf, symbols: root.symbolsAt}, nil
}

// place is where a type or a field is written, and the way to the places inside it.
type place struct {
	node    *tree.Node
	fields  map[string]*place
	element *place   // of an array or a map
	types   []*place // a union's branches, or a field's type
}

func (p *place) spanOf(path []string) diag.Span {
	for _, token := range path {
		next := p.child(token)
		if next == nil {
			break
		}
		p = next
	}
	return p.node.Span()
}

func (p *place) symbolsAt(path []string) []any {
	if len(path) > 0 {
		if next := p.child(path[0]); next != nil {
			return next.symbolsAt(path[1:])
		}
		return nil
	}
	symbols, _ := p.node.Get("symbols").Value().([]any)
	for _, inner := range p.types {
		symbols = append(symbols, inner.symbolsAt(nil)...)
	}
	return symbols
}

func (p *place) child(token string) *place {
	found := cmp.Or(p.fields[token], p.element)
	for i := 0; found == nil && i < len(p.types); i++ {
		found = p.types[i].child(token)
	}
	return found
}

// flattener turns a document's nodes into Avro's own JSON, which has no $ref and defines each name once.
type flattener struct {
	resolver *tree.Resolver
	// names and definitions hold the named types of the .avsc files that have been entered.
	names       map[*tree.Node]string
	definitions map[string]*tree.Node
	written     map[string]*place
	count       int
	err         error
}

func (f *flattener) resolve(n *tree.Node) *tree.Node {
	target, err := f.resolver.Resolve(n)
	f.err = cmp.Or(f.err, err)
	if target != nil && inAvroFile(target) && f.names[target] == "" && target.Get("name") != nil {
		file, _ := f.resolver.Load(target.Span().File()) // it is loaded already
		f.index(file, "")
	}
	return target
}

// index notes a file's named types, since a reference may lead to one that takes its namespace or types from the rest.
func (f *flattener) index(n *tree.Node, namespace string) {
	if avro.IsNamed(n.Get("type").Text()) {
		if f.names[n] != "" {
			return
		}
		name := nameOf(n, namespace)
		f.names[n], f.definitions[name], namespace = name, n, avro.NamespaceOf(name)
	}
	for _, inner := range slices.Concat(n.Items(), n.Get("fields").Items(), n.Get("type").List(), n.Get("items").List(), n.Get("values").List()) {
		f.index(inner, namespace)
	}
}

func nameOf(definition *tree.Node, namespace string) string {
	if own := definition.Get("namespace"); own != nil {
		namespace = own.Text()
	}
	return avro.FullName(definition.Get("name").Text(), namespace)
}

func (f *flattener) flatten(written *tree.Node, namespace string) (any, *place) {
	if f.count++; f.count > maxTypes && f.err == nil {
		f.err = diag.Errorf("spec.schema", "the Avro schema holds itself without a name, or more than %d types", maxTypes).At(written.Span())
	}
	n := f.resolve(written)
	p := &place{node: n}
	switch {
	case f.err != nil:
		return nil, p
	case n.IsNull(): // YAML's null, where Avro wants the word
		return "null", p
	case n.IsArray():
		branches := make([]any, len(n.Items()))
		p.types = make([]*place, len(branches))
		for i, item := range n.Items() {
			branches[i], p.types[i] = f.flatten(item, namespace)
		}
		return branches, p
	case !n.IsObject():
		name := avro.FullName(n.Text(), namespace)
		if f.written[name] == nil && f.definitions[name] != nil {
			return f.flatten(f.definitions[name], namespace)
		}
		return n.Value(), cmp.Or(f.written[name], p)
	case avro.IsNamed(n.Get("type").Text()):
		return f.named(n, namespace)
	}
	object := n.Value().(*value.Object)
	if n.Get("type") != nil {
		flat, inner := f.flatten(n.Get("type"), namespace)
		object.Set("type", flat)
		p.types = []*place{inner}
	}
	if element := cmp.Or(n.Get("items"), n.Get("values")); element != nil {
		var flat any
		flat, p.element = f.flatten(element, namespace)
		object.Set(element.Key, flat)
	}
	return object, p
}

// named writes a definition the first time, and its name from then on.
func (f *flattener) named(n *tree.Node, namespace string) (any, *place) {
	name := nameOf(n, namespace)
	if inFile := f.names[n]; strings.Contains(inFile, ".") {
		name = inFile
	}
	if first := f.written[name]; first != nil && (first.node == n || value.JSON(first.node.Value()) == value.JSON(n.Value())) {
		return name, first
	}
	p, object := &place{node: n, fields: map[string]*place{}}, n.Value().(*value.Object)
	f.written[name], namespace = p, avro.NamespaceOf(name)
	if namespace != "" {
		object.Set("namespace", namespace)
	}
	if list := f.resolve(n.Get("fields")); list.IsArray() {
		fields := make([]any, len(list.Items()))
		for i, field := range list.Items() { // a field is an object with a type, as a type may be
			var at *place
			fields[i], at = f.flatten(field, namespace)
			p.fields[at.node.Get("name").Text()] = at
		}
		object.Set("fields", fields)
	}
	return object, p
}
