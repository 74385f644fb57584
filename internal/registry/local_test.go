package registry_test

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/registry"
	"apigenie/internal/value"
)

func files(texts map[string]string) diag.ReadFunc {
	return func(path string) ([]byte, error) {
		if text, ok := texts[filepath.ToSlash(filepath.Clean(path))]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}
}

func TestLocalFilesWriteWithoutFraming(t *testing.T) {
	unsaved := files(map[string]string{
		"a.avsc":  "\ufeff{\"type\":\"array\",\r\n\"items\":\"n.E\"}",
		"E.avsc":  "\ufeff" + `{"type":"enum","name":"n.E","symbols":["X"]}`,
		"a.proto": "\ufeffsyntax = \"proto3\";\r\nimport \"b.proto\";\r\nmessage A { B b = 1; }",
		"b.proto": "\ufeffsyntax = \"proto3\"; message B {}",
	})
	for _, c := range []struct {
		read                       diag.ReadFunc
		name, format, value, start string
	}{
		{diag.ReadFile, orderAvsc, "avro", avroOrder, "48"},
		{diag.ReadFile, orderProto + "#shop.Order", "protobuf", protoOrder, "08"},
		{unsaved, "./a.avsc", "avro", `["X"]`, "020000"},
		{unsaved, "./a.proto", "protobuf", `{"b":{}}`, "0a00"},
	} {
		var local codec.Codec = must(registry.LoadLocal(c.read, c.name))
		data := must(local.Encode([]byte(c.value)))
		if v, format, err := local.Decode(data); err != nil || format != c.format || value.JSON(v) != c.value || !bytes.HasPrefix(data, unhex(c.start)) {
			t.Errorf("%s: wrote %x, read %s %s, %v", c.name, data, format, value.JSON(v), err)
		}
		_, _, err := local.Decode(append(unhex("0000000001"), data...))
		expectFinding(t, err, "record.undecodable", "schema id")
	}
}

func TestMistakesInLocalFiles(t *testing.T) {
	read := files(map[string]string{
		"syntax.avsc": "{\n,}", "lacking.avsc": `{"type":"array","items":"n.E"}`, "empty.avsc": "",
		"a.proto": `import "b.proto";`, "b.proto": "\n\nmessage {", "lacking.proto": `import "c.proto";`,
	})
	for _, c := range []struct {
		name, code, text string
		line             int
	}{
		{"absent.avsc", "file.unreadable", "not exist", 0},
		{"a.txt", "schema.invalid", "neither", 0},
		{"syntax.avsc", "schema.invalid", "not JSON", 2},
		{"empty.avsc", "schema.invalid", "not JSON", 1},
		{"lacking.avsc", "schema.invalid", "same folder defines n.E", 0},
		{"a.proto", "schema.invalid", "b.proto:3", 3},
		{"lacking.proto", "schema.invalid", "cannot import c.proto", 0},
	} {
		_, err := registry.LoadLocal(read, c.name)
		if line := expectFinding(t, err, c.code, c.text).Span.Line(); line != c.line {
			t.Errorf("%s: the finding is on line %d", c.name, line)
		}
	}
}

func TestIsLocal(t *testing.T) {
	for name, want := range map[string]bool{"./a.proto#p.M": true, "../a.txt": true, "a.avsc": true, "shop/a.proto": false, "a-value@2#p.M": false} {
		if registry.IsLocal(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestLookupGoesByMeaningAndRegistersNothing(t *testing.T) {
	f := start(t)
	f.addAvroOrder()
	f.add("avro-order", sr.TypeAvro, `"int"`)
	f.add("pings", sr.TypeProtobuf, `syntax = "proto3"; package shop; message Other {} message Ping { int32 count = 1; }`)
	data := must(must(f.client.Lookup(t.Context(), "avro-order", load(t, orderAvsc))).Encode([]byte(avroOrder)))
	if want := f.encode("avro-order@1", avroOrder); !bytes.Equal(data, want) {
		t.Errorf("got %x, want %x", data, want)
	}
	data = must(must(f.client.Lookup(t.Context(), "pings", load(t, orderProto))).Encode([]byte(`{"count":1}`)))
	if !bytes.Equal(data, unhex("000000000502020801")) {
		t.Errorf("got %x", data)
	}
	_, err := f.client.Lookup(t.Context(), "pings", load(t, orderProto+"#Order"))
	expectFinding(t, err, "registry.schema.unregistered", orderProto)
	_, err = f.client.Lookup(t.Context(), "absent", load(t, orderAvsc))
	expectFinding(t, err, "registry.subject.unknown")
	if all := must(f.admin.AllSchemas(t.Context())); len(all) != 5 {
		t.Errorf("the registry holds %d schemas", len(all))
	}
}

func TestRegisterMakesTheLatestVersionOnce(t *testing.T) {
	f := start(t)
	f.add("orders", sr.TypeAvro, `"int"`)
	f.encode("orders", "1")
	before := f.server.Requests()
	for range 2 {
		data := must(must(f.client.Register(t.Context(), "orders", load(t, orderAvsc))).Encode([]byte(avroOrder)))
		f.expect(data, nil, "avro", avroOrder)
	}
	if got := f.server.Requests() - before; got != 1 {
		t.Errorf("it took %d requests", got)
	}
	f.expect(f.encode("orders", avroOrder), nil, "avro", avroOrder)
}
