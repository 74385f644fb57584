package registry_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/registry"
	"apigenie/internal/registry/registrytest"
)

func TestReferencesAreReadAtTheirVersions(t *testing.T) {
	f := start(t)
	f.addAvroOrder()
	f.add("money", sr.TypeAvro, strings.Replace(file("testdata/avro/money.avsc"), `"scale": 2`, `"scale": 3`, 1))
	data := f.encode("avro-order", avroOrder)
	if !bytes.HasPrefix(data, unhex("0000000003")) || !bytes.HasSuffix(data, unhex("0407cf")) {
		t.Errorf("got %x", data)
	}
	f.expect(data, nil, "avro", avroOrder)
	f.expect(f.encode("money", `{"amount":19.999}`), nil, "avro", `{"amount":19.999}`)
	_, err := f.tryEncode("money@1", `{"amount":19.999}`)
	if finding := expectFinding(t, err, "record.unencodable", "/amount", "shop.Money"); finding.Pointer != "/amount" {
		t.Errorf("the pointer is %q", finding.Pointer)
	}
}

func TestAReferenceStaysInItsSchemasContext(t *testing.T) {
	f := start(t)
	money := file("testdata/avro/money.avsc")
	answers := map[string]sr.SubjectSchema{
		"/schemas/ids/1": {Schema: sr.Schema{Schema: `["null","shop.Line"]`, References: []sr.SchemaReference{{Name: "shop.Line", Subject: ":.shared:line", Version: 1}}}},
		"/subjects/:.shared:line/versions/1": {ID: 1, Schema: sr.Schema{
			Schema: file("testdata/avro/line.avsc"), References: []sr.SchemaReference{{Name: "shop.Money", Subject: "money", Version: 1}},
		}},
		"/subjects/:.shared:money/versions/1": {ID: 2, Schema: sr.Schema{Schema: money}},
		"/subjects/money/versions/1":          {ID: 2, Schema: sr.Schema{Schema: strings.Replace(money, `"scale": 2`, `"scale": 3`, 1)}},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode(answers[r.URL.Path])
	}))
	defer server.Close()
	f.client = connect(t, registry.Config{URL: server.URL})
	f.expect(unhex("00000000010202610407cf"), nil, "avro", `{"sku":"a","price":{"amount":19.99}}`)
}

func TestAnIDThatWasUnknownIsAskedForAgain(t *testing.T) {
	f := start(t)
	record := unhex("000000000102")
	_, _, err := f.client.Decode(t.Context(), record, nil)
	expectFinding(t, err, "registry.id.unknown")
	f.add("late", sr.TypeAvro, `"int"`)
	for deadline := time.Now().Add(20 * time.Second); err != nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		_, _, err = f.client.Decode(t.Context(), record, nil)
	}
	f.expect(record, nil, "avro", "1")
}

func TestSubjectsAreEscaped(t *testing.T) {
	f := start(t)
	for _, subject := range []string{"a/b.proto", "a b+c", "50%25?x=1&y", "é;ü"} {
		f.add(subject, sr.TypeAvro, `"int"`)
		f.expect(f.encode(subject+"@1", "1"), nil, "avro", "1")
	}
}

func TestTwoRecordTypesOnOneTopic(t *testing.T) {
	f := start(t)
	f.add("shop.Created", sr.TypeAvro, `{"type":"record","name":"shop.Created","fields":[{"name":"id","type":"int"}]}`)
	f.add("shop.Paid", sr.TypeAvro, `{"type":"record","name":"shop.Paid","fields":[{"name":"by","type":"string"}]}`)
	f.expect(unhex("000000000102"), nil, "avro", `{"id":1}`)
	f.expect(unhex("00000000020261"), nil, "avro", `{"by":"a"}`)
	if data := f.encode("shop.Created", `{"id":1}`); !bytes.Equal(data, unhex("000000000102")) {
		t.Errorf("got %x", data)
	}
	if all := must(f.admin.AllSchemas(t.Context())); len(all) != 2 {
		t.Errorf("the registry holds %v", all)
	}
}

func TestIDsInHeadersAndUnknownFramings(t *testing.T) {
	f := start(t)
	guid := strings.ReplaceAll(f.add("n", sr.TypeAvro, `"int"`).GUID, "-", "")
	f.add("p", sr.TypeProtobuf, `syntax = "proto3"; message A { int32 a = 1; } message B { int32 b = 1; }`)
	f.expect(unhex("02"), unhex("0000000001"), "avro", "1")
	f.expect(unhex("02"), unhex("01"+guid), "avro", "1")
	f.expect(unhex("0801"), unhex("0000000002"), "protobuf", `{"a":1}`)
	f.expect(unhex("0801"), unhex("00000000020202"), "protobuf", `{"b":1}`)
	for _, c := range []struct {
		data, header []byte
		code, text   string
	}{
		{unhex("c3010203040506070809"), nil, "registry.framing.unknown", "starts with 0xc301020304050607,"},
		{unhex("0000"), nil, "registry.framing.unknown", "0x0000"},
		{[]byte{}, nil, "registry.framing.unknown", "is empty"},
		{unhex("02"), []byte("17"), "registry.framing.unknown", "header starts with 0x3137"},
		{unhex("0000000002feffffff0f"), nil, "registry.framing.unknown", "indexes"},
		{unhex("00000000020204"), nil, "record.undecodable", "no message at the indexes [2]"},
		{unhex("00000000010202"), nil, "record.undecodable", "1 byte left"},
		{unhex("000000006302"), nil, "registry.id.unknown", "id 99"},
	} {
		_, _, err := f.client.Decode(t.Context(), c.data, c.header)
		expectFinding(t, err, c.code, c.text)
	}
}

func TestMessageIndexes(t *testing.T) {
	f := start(t)
	must(f.client.Register(t.Context(), "orders", load(t, orderProto)))
	for _, c := range []struct{ message, indexes, value string }{
		{"", "00", `{"count":1}`},
		{"#shop.Order", "0202", protoOrder},
		{"#shop.Order.Note", "040200", `{"text":"a"}`},
		{"#Refund", "040202", `{"amount":{"amount":19.99}}`},
	} {
		data := f.encode("orders@1"+c.message, c.value)
		if !bytes.HasPrefix(data, unhex("0000000003"+c.indexes)) {
			t.Errorf("%s: got %x", c.message, data)
		}
		f.expect(data, nil, "protobuf", c.value)
	}
	if got := must(f.admin.Subjects(t.Context())); !slices.Equal(got, []string{"orders", "shop/line.proto", "shop/money.proto"}) {
		t.Errorf("the subjects are %v", got)
	}
}

func TestStringsNeedNoQuotes(t *testing.T) {
	f := start(t)
	f.add("key", sr.TypeAvro, `"string"`)
	for written, want := range map[string]string{`cust-1`: `"cust-1"`, `42`: `"42"`, `"a"`: `"a"`, ``: `""`} {
		f.expect(f.encode("key", written), nil, "avro", want)
	}
	_, err := f.tryEncode("key", `{"a":`)
	expectFinding(t, err, "record.unencodable", "is not JSON")
}

func TestASchemaWithABadDefaultCanStillBeRead(t *testing.T) {
	f := start(t)
	f.add("old", sr.TypeAvro, `{"type":"record","name":"R","fields":[{"name":"s","type":"string","default":null}]}`)
	f.expect(unhex("00000000010261"), nil, "avro", `{"s":"a"}`)
	_, err := f.tryEncode("old", `{"s":"a"}`)
	expectFinding(t, err, "schema.invalid", "invalid default")
}

func TestJSONSchema(t *testing.T) {
	f := start(t)
	f.addJSONOrder()
	f.expect(f.encode("json-order", `{"total": {"amount": 9007199254740993.10}}`), nil, "json", `{"total":{"amount":9007199254740993.10}}`)
	for written, want := range map[string]string{
		`{"total":{"amount":-1}}`:          "/total/amount breaks minimum: must be >= 0 (",
		`{"total":{"amount":-1e400}}`:      "/total/amount breaks minimum",
		`{}`:                               "missing properties: 'total'",
		`{"total":{},"email":"s3cret"}`:    "/email breaks format",
		`{"total":{"amount":1e999999999}}`: "over the limit",
	} {
		_, err := f.tryEncode("json-order", written)
		expectFinding(t, err, "record.unencodable", want)
	}

	var fetched atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
	defer other.Close()
	for i, text := range []string{`{"$ref":"` + other.URL + `/a.json"}`, `{"$schema":"` + other.URL + `/a.json"}`, `{"$ref":"testdata/json/money.json"}`, `{"$ref":"#"}`,
		`{"pattern":"("}`, `{"$schema":"https://json-schema.org/draft/2020-12/schema","patternProperties":{"(":{}}}`, `{"$schema":"http://json-schema.org/draft-04/schema#","patternProperties":{"(":{}}}`} {
		f.add(fmt.Sprint(i), sr.TypeJSON, text)
		_, err := f.tryEncode(fmt.Sprint(i), `{}`)
		expectFinding(t, err, "schema.invalid")
	}
	if fetched.Load() {
		t.Error("a URL in a schema was fetched")
	}
}

func TestEachSchemaIsFetchedOnce(t *testing.T) {
	f := start(t)
	f.addAvroOrder()
	before, began := f.server.Requests(), time.Now()
	var workers sync.WaitGroup
	for range 16 {
		workers.Go(func() {
			data, err := f.tryEncode("avro-order", avroOrder)
			if err != nil {
				t.Error(err)
			}
			f.expect(data, nil, "avro", avroOrder)
			if _, _, err := f.client.Decode(t.Context(), unhex("0000000063"), nil); err == nil {
				t.Error("an unknown id was read")
			}
		})
	}
	workers.Wait()
	// The unknown id may be asked for once a second.
	if got := f.server.Requests() - before; got < 4 || got > 4+int(time.Since(began)/time.Second) {
		t.Errorf("three schemas and an unknown id took %d requests", got)
	}
}

func TestUnknownNames(t *testing.T) {
	f := start(t)
	f.add("orders-value", sr.TypeAvro, `"int"`)
	f.add("p", sr.TypeProtobuf, `syntax = "proto3"; package shop; message Order {}`)
	for name, want := range map[string][2]string{
		"ordres-value":     {"registry.subject.unknown", "did you mean orders-value?"},
		"orders":           {"registry.subject.unknown", "did you mean orders-value?"},
		"orders-value@2":   {"registry.version.unknown", "its versions are 1"},
		":.staging:orders": {"registry.subject.invalid", "/contexts/"},
		"orders-value@0":   {"registry.subject.invalid", "count from 1"},
		"":                 {"registry.subject.invalid", "SUBJECT"},
		"orders-value#A.B": {"schema.message.unknown", "not Protobuf"},
		"p#shop.Ordre":     {"schema.message.unknown", "did you mean shop.Order?"},
	} {
		_, err := f.client.Writer(t.Context(), name)
		expectFinding(t, err, want[0], want[1])
	}
	f.add("orders", sr.TypeAvro, `"long"`)
	f.expect(f.encode("orders@latest", "1"), nil, "avro", "1")
}

func TestCredentials(t *testing.T) {
	token := func(text string, err error) func(context.Context) (string, error) {
		return func(context.Context) (string, error) { return text, err }
	}
	const basic, accepted = "Basic dXNlcjpzM2NyZXQ=", "registry.subject.unknown"
	for _, c := range []struct {
		wanted, inURL string
		config        registry.Config
		code          string
	}{
		{basic, "", registry.Config{Username: "user", Password: "s3cret"}, accepted},
		{basic, "user:s3cret@", registry.Config{}, accepted},
		{basic, "other:s3cret@", registry.Config{}, "registry.forbidden"},
		{basic, "", registry.Config{}, "registry.auth"},
		{"Bearer s3cret", "", registry.Config{Token: token("s3cret", nil)}, accepted},
		{"Bearer s3cret", "", registry.Config{Token: token("", errors.New("no token"))}, "registry.auth"},
	} {
		server := must(registrytest.Start(registrytest.Config{Authorization: c.wanted}))
		c.config.URL = strings.Replace(server.URL(), "//", "//"+c.inURL, 1)
		_, err := connect(t, c.config).Writer(t.Context(), "a")
		expectFinding(t, err, c.code)
		server.Close()
	}
	for _, url := range []string{"", "localhost:8081", "http://user:s3cret/x@localhost", "http://user:1/s3cret@localhost"} {
		_, err := registry.New(registry.Config{URL: url})
		expectFinding(t, err, "registry.url.invalid")
	}
}

func TestServersThatFail(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, code string
	}{
		{200, "<html>s3cret", "registry.unrecognized"}, {200, "{}", "registry.unrecognized"}, {200, "[]", "registry.unrecognized"},
		{404, "s3cret", "registry.unrecognized"}, {503, "s3cret", "registry.unavailable"}, {0, "", "connect.timeout"},
	} {
		var recovered atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case recovered.Load():
				fmt.Fprint(w, `{"schema":"\"int\""}`)
			case c.status == 0:
				<-r.Context().Done()
			default:
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			}
		}))
		client := connect(t, registry.Config{URL: server.URL, Timeout: 500 * time.Millisecond})
		_, _, err := client.Decode(t.Context(), unhex("000000000102"), nil)
		expectFinding(t, err, c.code)
		recovered.Store(true)
		if _, _, err := client.Decode(t.Context(), unhex("000000000102"), nil); err != nil {
			t.Errorf("%s outlived its cause: %v", c.code, err)
		}
		server.Close()
	}
}

func TestConnecting(t *testing.T) {
	f := start(t)
	f.add("n", sr.TypeAvro, `"int"`)
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id":1,"schema":"\"int\""}`) }))
	defer secure.Close()
	trusted := &tls.Config{RootCAs: secure.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs}
	stopped := must(registrytest.Start(registrytest.Config{}))
	stopped.Close()
	for _, config := range []registry.Config{{URL: secure.URL, TLS: trusted}, {URL: stopped.URL() + "," + f.server.URL()}} {
		if _, err := connect(t, config).Writer(t.Context(), "n"); err != nil {
			t.Errorf("%s: %v", config.URL, err)
		}
	}
	for url, code := range map[string]string{
		secure.URL: "connect.tls", stopped.URL(): "connect.refused", strings.Replace(f.server.URL(), "http", "https", 1): "registry.unrecognized",
	} {
		_, err := connect(t, registry.Config{URL: url, Username: "user", Password: "s3cret"}).Writer(t.Context(), "n")
		expectFinding(t, err, code)
	}
}
