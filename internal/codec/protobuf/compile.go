// Package protobuf writes plain JSON values as Protobuf messages, and reads them back. It does no I/O.
package protobuf

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Format is the name that records show.
const Format = "protobuf"

// maxImportDepth bounds a chain of imports.
const maxImportDepth = 100

// ImportFunc supplies the text of an imported file, by the path in the import statement.
type ImportFunc func(path string) (string, error)

// File is a compiled .proto file. It is safe for concurrent use.
type File struct{ linked linker.File }

// Error is a mistake at a place in a .proto file.
type Error struct {
	File         string
	Line, Column int
	Problem      string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Problem
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Problem)
}

// Compile reads a file's source, or its descriptor in base64, which is what some clients register.
// imports may be nil; what it cannot supply is looked for among the files that are built in.
// A mistake in any of the files is an *Error.
func Compile(name, text string, imports ImportFunc) (*File, error) {
	return (&compiler{imports: imports}).run(name, text)
}

// CompileRegistered is Compile with the messages numbered as a registry's clients number them. They count those that
// the text declares, where a compiler also counts the entry of each map field, in that field's place.
func CompileRegistered(name, text string, imports ImportFunc) (*File, error) {
	return (&compiler{imports: imports, registered: true}).run(name, text)
}

func (c *compiler) run(name, text string) (_ *File, err error) {
	defer func() { // the linker trusts a descriptor to be whole
		if cause := recover(); cause != nil {
			err = &Error{File: name, Problem: fmt.Sprintf("it cannot be compiled: %v", cause)}
		}
	}()
	c.done, c.handler = map[string]linker.File{}, reporter.NewHandler(nil)
	linked, err := c.compile(name, text)
	if placed, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
		at := placed.GetPosition()
		return nil, &Error{at.Filename, at.Line, at.Col, placed.Unwrap().Error()}
	}
	if err != nil {
		return nil, err
	}
	return &File{linked}, nil
}

// compiler drives protocompile's stages itself, because its own driver builds descriptors when the process starts.
type compiler struct {
	imports    ImportFunc
	registered bool
	done       map[string]linker.File
	open       []string // the chain of imports that led to the file being compiled
	symbols    linker.Symbols
	handler    *reporter.Handler
}

func (c *compiler) compile(name, text string) (linker.File, error) {
	parsed, err := c.parse(name, text)
	if err != nil {
		return nil, err
	}
	c.open = append(c.open, name)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	var dependencies linker.Files
	for _, path := range parsed.FileDescriptorProto().GetDependency() {
		if slices.Contains(c.open, path) || len(c.open) > maxImportDepth {
			return nil, &Error{File: name, Problem: "its import of " + path + " leads in a circle"}
		}
		if c.done[path] == nil {
			if c.done[path], err = c.load(name, path); err != nil {
				return nil, err
			}
		}
		dependencies = append(dependencies, c.done[path])
	}
	linked, err := linker.Link(parsed, dependencies, &c.symbols, c.handler)
	if err != nil {
		return nil, err
	}
	if _, err := options.InterpretOptions(linked, c.handler); err != nil {
		return nil, err
	}
	if parsed.AST() == nil { // it has not been through the parser's checks
		if _, err := protodesc.NewFile(parsed.FileDescriptorProto(), c.compiled()); err != nil {
			return nil, &Error{File: name, Problem: reason(err)}
		}
	}
	return linked, linked.ValidateOptions(c.handler, &c.symbols)
}

// compiled finds the files that are done, and what they declare.
func (c *compiler) compiled() linker.Resolver {
	return linker.Files(slices.Collect(maps.Values(c.done))).AsResolver()
}

// reason is the text of an error of the protobuf module, without that module's name.
func reason(err error) string { return strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:")) }

func (c *compiler) load(importer, path string) (linker.File, error) {
	// The well-known types are never taken from elsewhere: their JSON forms rely on their fields.
	if known, err := protoregistry.GlobalFiles.FindFileByPath(path); err == nil {
		return linker.NewFileRecursive(known)
	}
	text, err := "", errors.New("no other files are at hand")
	if c.imports != nil {
		text, err = c.imports(path)
	}
	if err != nil {
		if text = builtInText(path); text == "" {
			return nil, &Error{File: importer, Problem: fmt.Sprintf("cannot import %s: %v", path, err)}
		}
	}
	return c.compile(path, text)
}

func (c *compiler) parse(name, text string) (parser.Result, error) {
	if data, err := base64.StdEncoding.DecodeString(text); err == nil && len(data) > 0 {
		if descriptor := new(descriptorpb.FileDescriptorProto); proto.Unmarshal(data, descriptor) == nil {
			descriptor.Name = &name
			return parser.ResultWithoutAST(descriptor), nil
		}
	}
	tree, err := parser.Parse(name, strings.NewReader(text), c.handler)
	if err != nil {
		return nil, err
	}
	if strings.Contains(text, "map_entry") {
		unchecked, err := c.describe(tree, false)
		if err != nil {
			return nil, err
		}
		if descriptor := unchecked.FileDescriptorProto(); adoptMapEntries(descriptor.GetMessageType()) {
			return parser.ResultWithoutAST(descriptor), nil
		}
	}
	return c.describe(tree, true)
}

func (c *compiler) describe(tree *ast.FileNode, validate bool) (parser.Result, error) {
	result, err := parser.ResultFromAST(tree, validate, c.handler)
	if err == nil && c.registered {
		putMapEntriesLast(result.FileDescriptorProto().GetMessageType())
	}
	return result, err
}

func putMapEntriesLast(messages []*descriptorpb.DescriptorProto) {
	var declared, entries []*descriptorpb.DescriptorProto
	for _, message := range messages {
		if message.GetOptions().GetMapEntry() {
			entries = append(entries, message)
		} else {
			declared = append(declared, message)
			putMapEntriesLast(message.GetNestedType())
		}
	}
	copy(messages, append(declared, entries...))
}

// adoptMapEntries accepts maps that are spelled out as messages with the option map_entry, and reports whether
// there were any. A registry prints a descriptor's maps that way, although compilers refuse it in source.
func adoptMapEntries(messages []*descriptorpb.DescriptorProto) (found bool) {
	for _, message := range messages {
		for i, option := range message.GetOptions().GetUninterpretedOption() {
			if name := option.GetName(); len(name) == 1 && name[0].GetNamePart() == "map_entry" && !name[0].GetIsExtension() {
				message.Options.MapEntry = new(option.GetIdentifierValue() == "true")
				message.Options.UninterpretedOption = slices.Delete(message.Options.UninterpretedOption, i, i+1)
				found = true
				break
			}
		}
		found = adoptMapEntries(message.GetNestedType()) || found
	}
	return found
}

// Serialized is the file's descriptor in base64, as a registry gives it for format=serialized.
func (f *File) Serialized() (string, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(protodesc.ToFileDescriptorProto(f.linked))
	return base64.StdEncoding.EncodeToString(data), err
}

// Imports lists what a file imports, where path is "" for f itself or else one of the files that it leads to.
func (f *File) Imports(path string) []string {
	var paths []string
	f.eachFile(func(file linker.File) {
		if file.Path() == path || path == "" && file == f.linked {
			for i := range file.Imports().Len() {
				paths = append(paths, file.Imports().Get(i).Path())
			}
		}
	})
	return paths
}

// eachFile visits f and every file that it leads to, once each.
func (f *File) eachFile(visit func(linker.File)) {
	seen := map[string]bool{}
	for pending := []linker.File{f.linked}; len(pending) > 0; pending = pending[1:] {
		file := pending[0]
		visit(file)
		for i := range file.Imports().Len() {
			if path := file.Imports().Get(i).Path(); !seen[path] {
				seen[path] = true
				pending = append(pending, file.FindImportByPath(path))
			}
		}
	}
}
