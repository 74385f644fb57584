package registry_test

import (
	"encoding/hex"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/diag"
	"apigenie/internal/registry"
	"apigenie/internal/registry/registrytest"
	"apigenie/internal/value"
)

const (
	orderAvsc  = "testdata/avro/order.avsc"
	orderProto = "testdata/proto/shop/order.proto"

	avroOrder = `{"id":"123e4567-e89b-42d3-a456-426614174000","placed":"2030-01-02T03:04:05.678Z","due":"1969-12-31","slot":"23:59:59.000001",` +
		`"lines":[{"sku":"é","price":{"amount":-1.28}}],"total":{"amount":19.99}}`
	protoOrder = `{"stock":{"a":0},"id":9007199254740993,"placed":"2030-01-02T03:04:05.678Z","lines":[{"sku":"é","price":{"amount":-1.28}}]}`
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func unhex(text string) []byte { return must(hex.DecodeString(text)) }

func file(path string) string { return string(must(os.ReadFile(path))) }

func load(t *testing.T, name string) *registry.Local {
	t.Helper()
	local, err := registry.LoadLocal(diag.ReadFile, name)
	if err != nil {
		t.Fatal(err)
	}
	return local
}

// expectFinding checks the code, and that the message and hint hold each of the texts.
func expectFinding(t *testing.T, err error, code string, texts ...string) diag.Finding {
	t.Helper()
	finding, ok := errors.AsType[*diag.Finding](err)
	if !ok {
		t.Fatalf("got %v, want a finding with the code %s", err, code)
	}
	all := finding.Message + "\n" + finding.Hint
	if finding.Code != code || strings.Contains(all, "s3cret") {
		t.Errorf("got %s: %s; want %s, and no secret", finding.Code, all, code)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("%q is not in %s", text, all)
		}
	}
	return *finding
}

// fixture is a registry, the client under test, and another client that sets the registry up.
type fixture struct {
	*testing.T
	server *registrytest.Registry
	client *registry.Client
	admin  *sr.Client
}

func start(t *testing.T) *fixture {
	server := must(registrytest.Start(registrytest.Config{}))
	t.Cleanup(server.Close)
	return &fixture{t, server, connect(t, registry.Config{URL: server.URL()}), must(sr.NewClient(sr.URLs(server.URL())))}
}

func connect(t *testing.T, config registry.Config) *registry.Client {
	client := must(registry.New(config))
	t.Cleanup(client.Close)
	return client
}

func (f *fixture) add(subject string, kind sr.SchemaType, text string, references ...sr.SchemaReference) sr.SubjectSchema {
	return must(f.admin.CreateSchema(f.Context(), subject, sr.Schema{Type: kind, Schema: text, References: references}))
}

func (f *fixture) addAvroOrder() {
	money := sr.SchemaReference{Name: "shop.Money", Subject: "money", Version: 1}
	f.add("money", sr.TypeAvro, file("testdata/avro/money.avsc"))
	f.add("line", sr.TypeAvro, file("testdata/avro/line.avsc"), money)
	f.add("avro-order", sr.TypeAvro, file(orderAvsc), sr.SchemaReference{Name: "shop.Line", Subject: "line", Version: 1}, money)
}

func (f *fixture) addJSONOrder() {
	f.add("json-money", sr.TypeJSON, file("testdata/json/money.json"))
	f.add("json-order", sr.TypeJSON, file("testdata/json/order.json"), sr.SchemaReference{Name: "money.json", Subject: "json-money", Version: 1})
}

func (f *fixture) tryEncode(schema, text string) ([]byte, error) {
	w, err := f.client.Writer(f.Context(), schema)
	if err != nil {
		return nil, err
	}
	return w.Encode([]byte(text))
}

func (f *fixture) encode(schema, text string) []byte {
	f.Helper()
	data, err := f.tryEncode(schema, text)
	if err != nil {
		f.Fatalf("%s as %s: %v", text, schema, err)
	}
	return data
}

func (f *fixture) expect(data, header []byte, format, want string) {
	f.Helper()
	v, got, err := f.client.Decode(f.Context(), data, header)
	if err != nil || got != format || value.JSON(v) != want {
		f.Errorf("%x with the header %x: got %s %s, %v; want %s %s", data, header, got, value.JSON(v), err, format, want)
	}
}
