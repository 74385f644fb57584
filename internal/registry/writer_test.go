package registry_test

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/diag"
	"apigenie/internal/registry"
)

func TestFramingWhatIsEncoded(t *testing.T) {
	f := start(t)
	bare := must(registry.ParseAvro(diag.ReadFile, must(diag.NewSource("bytes.avsc", []byte(`"bytes"`)))))
	amount := must(registry.ParseAvro(diag.ReadFile, must(diag.NewSource("amount.avsc", []byte(avroAmount)))))
	for i, c := range []struct {
		local        *registry.Local
		format, text string
	}{{load(t, orderAvsc), "avro", avroOrder}, {load(t, orderProto+"#Order"), "protobuf", protoOrder}, {bare, "avro", `"abc"`}, {amount, "avro", "19.99"}} {
		w := must(f.client.Register(t.Context(), strconv.Itoa(i), c.local))
		encoded := must(c.local.Encode([]byte(c.text)))
		framed := w.Frame(encoded)
		if want := must(w.Encode([]byte(c.text))); !bytes.Equal(framed, want) {
			t.Errorf("got %x, want %x", framed, want)
		}
		f.expect(framed[len(w.Header()):], w.Header(), c.format, c.text)
	}
}

const avroAmount = `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`

func TestASchemaOfBytesHasNoLengthWhateverItsLogicalType(t *testing.T) {
	f := start(t)
	f.add("amount", sr.TypeAvro, avroAmount)
	f.add("amount", sr.TypeAvro, `"bytes"`)
	local := must(registry.ParseAvro(diag.ReadFile, must(diag.NewSource("amount.avsc", []byte(avroAmount)))))
	want := unhex("000000000107cf")
	f.expect(want, nil, "avro", "19.99")
	for _, w := range []*registry.Writer{must(f.client.Writer(t.Context(), "amount@1")), must(f.client.Lookup(t.Context(), "amount", local))} {
		if got := must(w.Encode([]byte("19.99"))); !bytes.Equal(got, want) {
			t.Errorf("got %x", got)
		}
	}
}

func TestDataRulesForbidWriting(t *testing.T) {
	f := start(t)
	local := must(registry.ParseAvro(diag.ReadFile, must(diag.NewSource("card.avsc", []byte(`"string"`)))))
	rules := &sr.SchemaRuleSet{DomainRules: []sr.SchemaRule{{Name: "hide", Type: "ENCRYPT"}}}
	registered := must(f.admin.CreateSchema(t.Context(), "cards", sr.Schema{Schema: `"string"`, SchemaRuleSet: rules}))
	_, named := f.client.Writer(t.Context(), "cards")
	_, lookedUp := f.client.Lookup(t.Context(), "cards", local)
	_, added := f.client.Register(t.Context(), "cards", load(t, orderAvsc))
	for _, err := range []error{named, lookedUp, added} {
		expectFinding(t, err, "registry.rules.unsupported", "cards", "in the clear")
	}
	f.expect([]byte{0, 0, 0, 0, byte(registered.ID), 2, 'a'}, nil, "avro", `"a"`)
}
