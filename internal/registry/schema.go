package registry

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/codec"
	"apigenie/internal/codec/avro"
	"apigenie/internal/codec/protobuf"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Type is a schema, or one message of it, that values are written in: an *avro.Schema or a *protobuf.Message, for two.
type Type interface {
	Name() string
	Encode(v any) ([]byte, error)
	Decode(data []byte) (any, error)
}

// schema is a compiled schema of the registry.
type schema struct {
	format string
	file   *protobuf.File // for Protobuf, in place of the two below
	reader Type
	// writer may fail where reading works, and is compiled only when it is needed.
	writer func() (Type, error)
}

func compile(id schemaID, registered sr.Schema, references []reference) (*schema, error) {
	name := "with the " + id.String()
	invalid := func(err error) error {
		if err == nil {
			return nil
		}
		return diag.Errorf(codeInvalidSchema, "the schema %s cannot be used: %v", name, err)
	}
	switch registered.Type {
	case sr.TypeProtobuf:
		file, err := compileProtobuf("the schema "+name, registered.Schema, references)
		return &schema{format: protobuf.Format, file: file}, invalid(err)
	case sr.TypeJSON:
		return &schema{format: codec.FormatJSON, reader: &jsonType{name: name}, writer: sync.OnceValues(func() (Type, error) {
			t, err := compileJSON(name, registered.Schema, references)
			return t, invalid(err)
		})}, nil
	}
	writer, writeErr := compileAvro(registered.Schema, references, func(text string) string { return text })
	reader, err := writer, writeErr
	if err != nil {
		reader, err = compileAvro(registered.Schema, references, avro.WithoutDefaults)
	}
	return &schema{format: avro.Format, reader: reader, writer: func() (Type, error) { return writer, invalid(writeErr) }}, invalid(err)
}

func compileProtobuf(name, text string, references []reference) (*protobuf.File, error) {
	return protobuf.CompileRegistered(name, text, func(path string) (string, error) {
		if i := slices.IndexFunc(references, func(r reference) bool { return r.name == path }); i >= 0 {
			return references[i].text, nil
		}
		return "", errors.New("the schema has no reference of that name")
	})
}

func compileAvro(text string, references []reference, edit func(string) string) (Type, error) {
	var dependencies []string
	for _, r := range references {
		if text := edit(r.text); !slices.Contains(dependencies, text) {
			dependencies = append(dependencies, text)
		}
	}
	s, err := avro.Parse(edit(text), dependencies...)
	if err != nil {
		return nil, err
	}
	return framedAvro(s), nil
}

// framedAvro is a schema as Confluent's serializers apply it: they write a schema of bytes with no length.
func framedAvro(s *avro.Schema) Type {
	if s.IsBytes() {
		return bareBytes{s}
	}
	return s
}

type bareBytes struct{ *avro.Schema }

func (b bareBytes) Decode(data []byte) (any, error) {
	return b.Schema.Decode(append(binary.AppendVarint(nil, int64(len(data))), data...))
}

func (b bareBytes) Encode(v any) ([]byte, error) {
	data, err := b.Schema.Encode(v)
	return withoutLength(data), err
}

func withoutLength(data []byte) []byte {
	_, size := binary.Varint(data)
	return data[max(size, 0):]
}

func encodeText(t Type, text []byte) ([]byte, error) {
	data, err := EncodeText(t, text)
	if err != nil {
		return nil, misfitFinding("record.unencodable", t.Name(), err)
	}
	return data, nil
}

// EncodeText writes what the user wrote. A string needs no quotes, so that `key: cust-1` and `key: 42` both suit one.
// For Avro and Protobuf, the error is a *codec.Misfit.
func EncodeText(t Type, text []byte) ([]byte, error) {
	var data []byte
	v, err := value.Parse(text)
	if err != nil {
		err = codec.Misfitf("is not JSON: %v", err)
	} else if lost := codec.Lost(text); lost != nil {
		return nil, lost
	} else if data, err = t.Encode(v); err == nil {
		return data, nil
	}
	if start := bytes.TrimSpace(text); utf8.Valid(text) && bytes.IndexAny(start, `{["`) != 0 {
		data, asString := t.Encode(string(text))
		if asString == nil {
			return data, nil
		}
		if !value.IsJSON(text) {
			err = asString
		}
	}
	return nil, err
}

func decodeAs(t Type, format string, data []byte) (any, string, error) {
	v, err := t.Decode(data)
	if err != nil {
		return nil, "", misfitFinding(codeUndecodable, t.Name(), err)
	}
	return v, format, nil
}
