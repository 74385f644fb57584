package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/codec/avro"
	"apigenie/internal/codec/protobuf"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Local is a schema that does not come from a registry. As a codec.Codec it writes and reads with no framing.
// It is safe for concurrent use.
type Local struct {
	name    string
	content string // the texts that the schema is made of

	avro *avro.Schema

	message *protobuf.Message
	file    *protobuf.File
	sources map[string]string // by import path, and the file itself under ""
}

// IsLocal reports whether a schema's name is that of a file. A subject may end in .proto too, so a file's
// path must start with a dot or be absolute.
func IsLocal(name string) bool {
	path, _ := cutMessage(name)
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".avsc" || extension == ".proto" && filepath.IsAbs(path) ||
		strings.HasPrefix(filepath.ToSlash(path), "./") || strings.HasPrefix(filepath.ToSlash(path), "../")
}

// cutMessage splits FILE#pkg.Message. A folder's name may hold a # too.
func cutMessage(name string) (path, message string) {
	if at := strings.LastIndex(name, "#"); at >= 0 && !strings.ContainsAny(name[at:], `/\`) {
		return name[:at], name[at+1:]
	}
	return name, ""
}

// LoadLocal reads x.avsc, or x.proto with an optional #pkg.Message.
func LoadLocal(read diag.ReadFunc, name string) (*Local, error) {
	path, message := cutMessage(name)
	extension := strings.ToLower(filepath.Ext(path))
	if extension != ".avsc" && extension != ".proto" {
		return nil, diag.Errorf(codeInvalidSchema, "%s is neither an .avsc nor a .proto file", path).
			WithHint("name an Avro or Protobuf file, or a subject of the registry")
	}
	if extension == ".avsc" && message != "" {
		return nil, notProtobuf(path, message)
	}
	source, err := read.Source(path)
	if err != nil {
		return nil, err
	}
	if extension == ".avsc" {
		return ParseAvro(read, source)
	}
	return ParseProtobuf(read, source, message)
}

// Type is the *avro.Schema or *protobuf.Message.
func (l *Local) Type() Type {
	if l.avro != nil {
		return l.avro
	}
	return l.message
}

// FramedType is Type as it is written behind a schema's id.
func (l *Local) FramedType() Type {
	if l.avro != nil {
		return framedAvro(l.avro)
	}
	return l.message
}

// Encode implements codec.Codec.
func (l *Local) Encode(text []byte) ([]byte, error) { return encodeText(l.Type(), text) }

// Decode implements codec.Codec.
func (l *Local) Decode(data []byte) (any, string, error) {
	format := protobuf.Format
	if l.avro != nil {
		format = avro.Format
	}
	v, format, err := decodeAs(l.Type(), format, data)
	if err != nil {
		hint := "this takes its writer to have used " + l.name
		if IsFramed(data, nil) {
			hint = "it may start with a registry's schema id: name the registry to read it by that"
		}
		return nil, "", diag.From(err, codeUndecodable).WithHint("%s", hint)
	}
	return v, format, nil
}

// ParseAvro reads a schema whose text is at hand. The named types that it lacks come from the .avsc files beside it.
func ParseAvro(read diag.ReadFunc, source *diag.Source) (*Local, error) {
	if _, err := value.Parse([]byte(source.Text)); err != nil {
		finding := diag.Errorf(codeInvalidSchema, "%s is not JSON: %v", source.Name, err)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, finding.At(source.Span(max(int(syntax.Offset)-1, 0), int(syntax.Offset)))
		}
		return nil, finding
	}
	var dependencies []string
	defined, needed := avro.Names(source.Text)
	hint := ""
	for ; len(needed) > 0; needed = needed[1:] {
		if slices.Contains(defined, needed[0]) {
			continue
		}
		text := findAvroType(read, filepath.Dir(source.Name), needed[0])
		if text == "" {
			hint = fmt.Sprintf("no .avsc file in the same folder defines %s", needed[0])
			continue
		}
		more, theirs := avro.Names(text)
		defined, needed, dependencies = append(defined, more...), append(needed, theirs...), append(dependencies, text)
	}
	s, err := avro.Parse(source.Text, dependencies...)
	if err != nil {
		return nil, diag.Errorf(codeInvalidSchema, "%s is not a valid Avro schema: %v", source.Name, err).WithHint("%s", hint)
	}
	return &Local{name: source.Name, content: s.Text(), avro: s}, nil
}

// findAvroType returns the text of a file in folder that defines a type, trying those named after it first.
func findAvroType(read diag.ReadFunc, folder, fullName string) string {
	names := []string{fullName + ".avsc", fullName[strings.LastIndex(fullName, ".")+1:] + ".avsc"}
	entries, _ := os.ReadDir(folder) // read may serve files that are on no disk
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".avsc") {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if source, err := read.Source(filepath.Join(folder, filepath.Base(name))); err == nil {
			if defined, _ := avro.Names(source.Text); slices.Contains(defined, fullName) {
				return source.Text
			}
		}
	}
	return ""
}

// ParseProtobuf reads a file whose text is at hand, and picks a message of it: the first, if message is empty.
func ParseProtobuf(read diag.ReadFunc, source *diag.Source, message string) (*Local, error) {
	l := &Local{name: source.Name, content: source.Text, sources: map[string]string{"": source.Text}}
	sources := map[string]*diag.Source{source.Name: source}
	var err error
	l.file, err = protobuf.Compile(source.Name, source.Text, func(path string) (string, error) {
		imported, err := findImport(read, filepath.Dir(source.Name), path)
		if err != nil {
			return "", err
		}
		sources[path], l.sources[path] = imported, imported.Text
		l.content += "\x00" + imported.Text
		return imported.Text, nil
	})
	if err != nil {
		finding := diag.Errorf(codeInvalidSchema, "%v", err)
		if placed, ok := errors.AsType[*protobuf.Error](err); ok && placed.Line > 0 && sources[placed.File] != nil {
			return nil, finding.At(sources[placed.File].Position(placed.Line, placed.Column))
		}
		return nil, finding
	}
	return l.WithMessage(message)
}

// WithMessage picks a message of a Protobuf schema's file: the first, if name is empty.
func (l *Local) WithMessage(name string) (*Local, error) {
	message, err := l.file.Message(name)
	if err != nil {
		return nil, err
	}
	picked := *l
	picked.message = message
	return &picked, nil
}

// findImport looks in folder, and then in each folder above it, since imports are usually written from the root
// of a tree of files.
func findImport(read diag.ReadFunc, folder, path string) (*diag.Source, error) {
	name := filepath.Join(folder, filepath.FromSlash(path))
	data, firstErr := read(name)
	absolute, _ := filepath.Abs(folder)
	for err := firstErr; err != nil; data, err = read(name) {
		if filepath.Dir(absolute) == absolute {
			return nil, firstErr
		}
		folder, absolute = filepath.Join(folder, ".."), filepath.Dir(absolute)
		name = filepath.Join(folder, filepath.FromSlash(path))
	}
	return diag.NewSource(name, data)
}
