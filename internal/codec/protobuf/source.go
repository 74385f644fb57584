package protobuf

import (
	"slices"

	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/protoutil"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// File is the file that declares the message.
func (m *Message) File() *File { return m.file }

// Root is the full name of the file's first message that no other has as a field, or "" if there is none.
func (f *File) Root() string {
	var held []protoreflect.FullName
	messages := declared(f.linked.Messages())
	for _, d := range messages {
		for _, field := range fieldsOf(d) {
			if inner := elementOf(field).Message(); inner != nil && inner.FullName() != d.FullName() {
				held = append(held, inner.FullName())
			}
		}
	}
	for _, d := range messages {
		if _, isNested := d.Parent().(protoreflect.MessageDescriptor); !isNested && !slices.Contains(held, d.FullName()) {
			return string(d.FullName())
		}
	}
	return ""
}

// elementOf describes a map's values, and any other field itself.
func elementOf(field protoreflect.FieldDescriptor) protoreflect.FieldDescriptor {
	if field.IsMap() {
		return field.MapValue()
	}
	return field
}

// Line is where the message's own file declares the last field that it has on the way into a value, or else the
// message. It is 0 for a file with no source.
func (m *Message) Line(path []string) int {
	source, ok := m.file.linked.(linker.Result)
	if !ok || source.AST() == nil {
		return 0
	}
	var last proto.Message = protoutil.ProtoFromMessageDescriptor(m.descriptor)
	for d := m.descriptor; len(path) > 0 && d != nil && d.ParentFile().Path() == source.Path(); {
		field := d.Fields().ByName(protoreflect.Name(path[0]))
		if field == nil {
			break
		}
		last, d, path = protoutil.ProtoFromFieldDescriptor(field), elementOf(field).Message(), path[1:]
		if len(path) > 0 && (field.IsList() || field.IsMap()) {
			path = path[1:]
		}
	}
	return source.AST().NodeInfo(source.Node(last)).Start().Line
}
