package registry_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

// TestConfluentsClient needs a Python that has the packages in scripts/requirements.txt.
func TestConfluentsClient(t *testing.T) {
	python := os.Getenv("APIGENIE_TEST_PYTHON")
	if python == "" {
		t.Skip("APIGENIE_TEST_PYTHON is not set")
	}
	f := start(t)
	f.addAvroOrder()
	f.addJSONOrder()
	f.add("bytes", sr.TypeAvro, `"bytes"`)
	f.add("string", sr.TypeAvro, `"string"`)
	must(f.client.Register(t.Context(), "proto-value", load(t, orderProto)))

	cases := map[string]struct{ schema, format, value string }{
		"avro":         {"avro-order", "avro", avroOrder},
		"avro-bytes":   {"bytes", "avro", `"0x00ff"`},
		"avro-string":  {"string", "avro", `"42"`},
		"json":         {"json-order", "json", `{"total":{"amount":19.99}}`},
		"proto-first":  {"proto-value", "protobuf", `{"count":0}`},
		"proto-second": {"proto-value#shop.Order", "protobuf", protoOrder},
		"proto-nested": {"proto-value#shop.Order.Refund", "protobuf", `{"amount":{"amount":19.99}}`},
	}
	ours := map[string]string{}
	for name, c := range cases {
		ours[name] = hex.EncodeToString(f.encode(c.schema, c.value))
	}
	peer := exec.CommandContext(t.Context(), python, "-B", "testdata/confluent_peer.py", f.server.URL())
	peer.Stdin, peer.Stderr = bytes.NewReader(must(json.Marshal(ours))), t.Output()
	output, err := peer.Output()
	if err != nil {
		t.Fatal(err)
	}
	var theirs []struct{ Name, Data, Header string }
	if err := json.Unmarshal(output, &theirs); err != nil || len(theirs) != 2*len(cases) {
		t.Fatalf("the peer wrote %s: %v", output, err)
	}
	for _, record := range theirs {
		var header []byte
		if record.Header != "" {
			header = unhex(record.Header)
		}
		f.expect(unhex(record.Data), header, cases[record.Name].format, cases[record.Name].value)
	}
}
