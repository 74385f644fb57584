package protobuf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"

	"apigenie/internal/diag"
)

// maxDepth bounds the nesting of messages, as Protobuf's Java and C++ libraries do.
const maxDepth = 100

// Message is one message type of a file. It is safe for concurrent use.
type Message struct {
	file       *File
	descriptor protoreflect.MessageDescriptor
}

// Message finds a message by its full name, or by an end of it that only one has. With no name it is the first.
// The error is a *diag.Finding.
func (f *File) Message(name string) (*Message, error) {
	var names []string
	var found []protoreflect.MessageDescriptor
	for _, d := range declared(f.linked.Messages()) {
		full := string(d.FullName())
		if name == "" || full == strings.TrimPrefix(name, ".") {
			return &Message{f, d}, nil
		}
		if names = append(names, full); strings.HasSuffix(full, "."+name) {
			found = append(found, d)
		}
	}
	if len(found) == 1 {
		return &Message{f, found[0]}, nil
	}
	if len(names) == 0 {
		return nil, diag.Errorf("schema.message.unknown", "%s declares no message", f.linked.Path()).WithHint("name the file that declares it")
	}
	count := "no message"
	if len(found) > 1 {
		count = "more than one message"
	}
	return nil, diag.Errorf("schema.message.unknown", "%s has %s called %s", f.linked.Path(), count, name).
		WithHint("its messages are %s", strings.Join(names, ", ")).Suggesting(name, names)
}

// declared lists messages, each before those nested in it, without the entries of maps.
func declared(messages protoreflect.MessageDescriptors) (all []protoreflect.MessageDescriptor) {
	for i := range messages.Len() {
		if d := messages.Get(i); !d.IsMapEntry() {
			all = append(append(all, d), declared(d.Messages())...)
		}
	}
	return all
}

// MessageAt finds a message by Confluent's indexes: its position in the file, then in each message that holds it.
// With no indexes it is the first.
func (f *File) MessageAt(indexes []int) (*Message, error) {
	if len(indexes) == 0 {
		return f.Message("")
	}
	var d protoreflect.MessageDescriptor
	messages := f.linked.Messages()
	for _, index := range indexes {
		if index < 0 || index >= messages.Len() || messages.Get(index).IsMapEntry() {
			return nil, fmt.Errorf("%s has no message at the indexes %v", f.linked.Path(), indexes)
		}
		d = messages.Get(index)
		messages = d.Messages()
	}
	return &Message{f, d}, nil
}

// find looks for the type that an Any names, in the file and all that it imports.
func (f *File) find(typeURL string) (found protoreflect.MessageDescriptor) {
	name := protoreflect.FullName(typeURL[strings.LastIndex(typeURL, "/")+1:])
	f.eachFile(func(file linker.File) {
		if d, ok := file.FindDescriptorByName(name).(protoreflect.MessageDescriptor); ok {
			found = d
		}
	})
	return found
}

// Name is the message's full name.
func (m *Message) Name() string { return string(m.descriptor.FullName()) }

// Indexes is what MessageAt finds the message by.
func (m *Message) Indexes() []int {
	var indexes []int
	for d := protoreflect.Descriptor(m.descriptor); d.Parent() != nil; d = d.Parent() {
		indexes = append(indexes, d.Index())
	}
	slices.Reverse(indexes)
	return indexes
}

// Same reports whether both messages give the same bytes the same meaning. Comments, options and order may differ.
func (m *Message) Same(other *Message) bool {
	return same(m.descriptor, other.descriptor, map[protoreflect.FullName]bool{})
}

func same(a, b protoreflect.MessageDescriptor, assumed map[protoreflect.FullName]bool) bool {
	if a.FullName() != b.FullName() || a.Fields().Len() != b.Fields().Len() {
		return false
	}
	if assumed[a.FullName()] {
		return true
	}
	assumed[a.FullName()] = true
	for _, x := range fieldsOf(a) {
		y := b.Fields().ByNumber(x.Number())
		if y == nil || x.Name() != y.Name() || x.Kind() != y.Kind() || x.Cardinality() != y.Cardinality() || x.HasPresence() != y.HasPresence() ||
			x.Message() != nil && !same(x.Message(), y.Message(), assumed) || x.Enum() != nil && !sameEnum(x.Enum().Values(), y.Enum().Values()) {
			return false
		}
	}
	return true
}

func sameEnum(a, b protoreflect.EnumValueDescriptors) bool {
	for i := range a.Len() {
		if twin := b.ByName(a.Get(i).Name()); twin == nil || twin.Number() != a.Get(i).Number() {
			return false
		}
	}
	return a.Len() == b.Len()
}

func fieldsOf(d protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	fields := make([]protoreflect.FieldDescriptor, d.Fields().Len())
	for i := range fields {
		fields[i] = d.Fields().Get(i)
	}
	return fields
}

// namesOf lists the names of a message's fields or an enum's values.
func namesOf[D protoreflect.Descriptor](count int, get func(int) D) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = string(get(i).Name())
	}
	return names
}
