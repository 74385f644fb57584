package protobuf_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"apigenie/internal/codec"
	"apigenie/internal/codec/protobuf"
	"apigenie/internal/value"
)

const header = `syntax = "proto3"; package t;
	import "google/protobuf/any.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/struct.proto";
	import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "google/type/money.proto";
	import "confluent/meta.proto"; import "confluent/type/decimal.proto";
	enum State { NONE = 0; PAID = 1; }
`

func compile(t *testing.T, text string) *protobuf.File {
	t.Helper()
	file, err := protobuf.Compile("t.proto", text, nil)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return file
}

// message compiles t.M with the given fields.
func message(t *testing.T, fields string) *protobuf.Message {
	t.Helper()
	prefix := header
	if strings.HasPrefix(fields, "required") {
		prefix = `syntax = "proto2"; package t; enum State { NONE = 0; }`
	}
	m, err := compile(t, prefix+"message M {"+fields+"}").Message("")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func json(t *testing.T, text string) any {
	t.Helper()
	v, err := value.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestValuesAndTheirBytes(t *testing.T) {
	for _, c := range []struct{ fields, written, bytes, read string }{
		{`int32 n = 2; string s = 1; State e = 3; repeated bool r = 4; map<string, M> k = 5; M m = 6; optional int32 o = 7;`,
			`{"m":null}`, "", `{"n":0,"s":"","e":"NONE","r":[],"k":{}}`},
		{`optional int32 o = 1;`, `{"o":0}`, "0800", `{"o":0}`},
		{`uint64 big_id = 1;`, `{"bigId":"18446744073709551615"}`, "08ffffffffffffffffff01", `{"big_id":18446744073709551615}`},
		{`State e = 1;`, `{"e":1}`, "0801", `{"e":"PAID"}`},
		{`State e = 1;`, `{"e":7}`, "0807", `{"e":7}`},
		{`bytes b = 1;`, `{"b":"0x00ff"}`, "0a0200ff", `{"b":"0x00ff"}`},
		{`map<bool, sint32> k = 1;`, `{"k":{"true":-1}}`, "0a0408011001", `{"k":{"true":-1}}`},
		{`repeated KEntry k = 1; message KEntry { option map_entry = true; string key = 1; int32 value = 2; }`,
			`{"k":{"a":1}}`, "0a050a01611001", `{"k":{"a":1}}`},
		{`google.protobuf.Timestamp at = 1;`, `{"at":"1970-01-01T01:00:01+01:00"}`, "0a020801", `{"at":"1970-01-01T00:00:01Z"}`},
		{`google.protobuf.Int64Value w = 1;`, `{"w":0}`, "0a00", `{"w":0}`},
		{`google.protobuf.Value v = 1;`, `{"v":null}`, "0a020800", `{"v":null}`},
		{`confluent.type.Decimal d = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];`,
			`{"d":19.99}`, "0a080a0207cf10041802", `{"d":19.99}`},
		{`google.protobuf.Any a = 1; int32 n = 2;`, `{"a":{"@type":"x/t.M","n":1}}`, "0a0b0a05782f742e4d12021001", `{"a":{"@type":"x/t.M","n":1},"n":0}`},
		{`google.protobuf.Any a = 1;`, `{"a":{"type_url":"x/y","value":"0x01"}}`, "0a080a03782f79120101", `{"a":{"type_url":"x/y","value":"0x01"}}`},
		{`required int32 n = 1; optional int32 d = 2 [default = 5]; optional int32 o = 3;`, `{"n":0}`, "0800", `{"n":0,"d":5}`},
	} {
		m := message(t, c.fields)
		data, err := m.Encode(json(t, c.written))
		if err != nil || data == nil || hex.EncodeToString(data) != c.bytes {
			t.Errorf("%s as %s: got %x, %v; want %s", c.written, c.fields, data, err, c.bytes)
			continue
		}
		if v, unknown, err := m.Inspect(data); err != nil || unknown != nil || value.JSON(v) != c.read {
			t.Errorf("%s as %s: read %s, %v, %v; want %s", c.bytes, c.fields, value.JSON(v), unknown, err, c.read)
		}
	}
}

func TestMisfits(t *testing.T) {
	for _, c := range []struct{ fields, written, want string }{
		{`string name = 1;`, `{"namez":"secret"}`, "/namez is not a field of t.M (did you mean name?)"},
		{`int32 a_b = 1;`, `{"a_b":1,"aB":2}`, "/aB is already given as a_b"},
		{`repeated uint32 n = 1;`, `{"n":[1,-1]}`, "/n/1 must be a whole number from 0 to 4294967295"},
		{`repeated string s = 1;`, `{"s":[null]}`, "/s/0 must be a string, not a JSON null"},
		{`int64 n = 1;`, `{"n":1.5}`, "/n must be a whole number"},
		{`float f = 1;`, `{"f":16777217}`, "/f has more digits"},
		{`State e = 1;`, `{"e":"secret"}`, "/e must be one of NONE, PAID"},
		{`oneof o { int32 a = 1; int32 b = 2; }`, `{"a":0,"b":1}`, "/b cannot stand beside a"},
		{`map<int32, bool> k = 1;`, `{"k":{"x":true}}`, "/k/x has a key that must be a whole number"},
		{`map<int32, bool> k = 1;`, `{"k":{"1":true,"1.0":false}}`, "/k/1.0 has the same key"},
		{`google.protobuf.Timestamp at = 1;`, `{"at":"secret"}`, "/at must be a google.protobuf.Timestamp"},
		{`google.protobuf.Timestamp at = 1;`, `{"at":"2031-01-01T00:00:00.0000000001Z"}`, "/at must be"},
		{`google.protobuf.Struct s = 1;`, `{"s":{"n":9007199254740993}}`, "/s holds a number that has more digits"},
		{`google.protobuf.Any a = 1;`, `{"a":{"@type":"secret"}}`, "/a/@type must name a message"},
		{`required int32 n = 1; optional M m = 2;`, `{"n":1,"m":{}}`, "/m/n is required"},
		{`required State e = 1;`, `{"e":7}`, "/e must be one of NONE"},
		{`M m = 1;`, strings.Repeat(`{"m":`, 100) + "{}" + strings.Repeat("}", 100), strings.Repeat("/m", 100) + " is nested more than"},
	} {
		_, err := message(t, c.fields).Encode(json(t, c.written))
		if misfit, ok := errors.AsType[*codec.Misfit](err); !ok || !strings.HasPrefix(misfit.Error(), c.want) || strings.Contains(misfit.Problem, "secret") {
			t.Errorf("%s as %s: got %v; want %s", c.written, c.fields, err, c.want)
		}
	}
}

func TestUnknownFieldsAreKeptAndListed(t *testing.T) {
	data, _ := hex.DecodeString("0a023801" + "1200")
	v, unknown, err := message(t, `repeated M m = 1; int32 n = 2;`).Inspect(data)
	if got := value.JSON(v); err != nil || got != `{"m":[{"m":[],"n":0,"#7":"0x3801"}],"n":0,"#2":"0x1200"}` {
		t.Errorf("got %s, %v", got, err)
	}
	if got := fmt.Sprint(unknown); got != "[/m/0/#7 is not a field of t.M /#2 has the number of n, and another type than its int32]" {
		t.Errorf("got %s", got)
	}
}

func TestBadBytesAreRefused(t *testing.T) {
	var deep []byte
	for range 2000 {
		deep = protowire.AppendBytes([]byte{0x0a}, deep)
	}
	for _, c := range []struct{ fields, bytes string }{
		{`string s = 1;`, "0affffffffffffffff7f"}, {`string s = 1;`, "0a01ff"}, {`string s = 1;`, "00"},
		{`required int32 n = 1;`, ""}, {`M m = 1;`, hex.EncodeToString(deep)}, {`M m = 1;`, strings.Repeat("13", 100_000)},
	} {
		data, _ := hex.DecodeString(c.bytes)
		v, err := message(t, c.fields).Decode(data)
		if _, ok := errors.AsType[*codec.Misfit](err); !ok {
			t.Errorf("%.20s as %s: got %v, %v", c.bytes, c.fields, v, err)
		}
	}
}

func TestMessagesByNameAndByIndexes(t *testing.T) {
	source := compile(t, header+`message A { message X {} } message B { map<string, string> k = 1; message X { message Y {} } }`)
	serialized, err := source.Serialized()
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []*protobuf.File{source, compile(t, serialized)} {
		for name, want := range map[string][]int{"": {0}, "t.A.X": {0, 0}, "B": {1}, ".t.B.X": {1, 1}, "Y": {1, 1, 0}} {
			m, err := file.Message(name)
			if err != nil || !slices.Equal(m.Indexes(), want) {
				t.Fatalf("%s: got %v, %v", name, m, err)
			}
			if found, err := file.MessageAt(want); err != nil || !found.Same(m) {
				t.Errorf("%v: got %v, %v", want, found, err)
			}
		}
	}
	for _, name := range []string{"X", "t.C", "KEntry"} {
		if m, err := source.Message(name); err == nil {
			t.Errorf("%s found %s", name, m.Name())
		}
	}
	for _, indexes := range [][]int{{2}, {-1}, {0, 1}, {1, 0}} {
		if m, err := source.MessageAt(indexes); err == nil {
			t.Errorf("%v found %s", indexes, m.Name())
		}
	}
}

func TestInARegistryOnlyMapEntriesThatAreSpelledOutTakeAnIndex(t *testing.T) {
	const long = `repeated LongEntry long = 2; message LongEntry { option map_entry = true; string key = 1; string value = 2; }`
	for more, want := range map[string][]int{"": {0, 0, 0}, long: {0, 1, 0}} {
		source, err := protobuf.CompileRegistered("t.proto", `syntax = "proto3";
			message M { map<int32, int32> short = 1; `+more+` message X { map<int32, int32> short = 1; message Y {} } }`, nil)
		if err != nil {
			t.Fatal(err)
		}
		serialized, err := source.Serialized()
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range []*protobuf.File{source, compile(t, serialized)} {
			if m, err := file.MessageAt(want); err != nil || m.Name() != "M.X.Y" || !slices.Equal(m.Indexes(), want) {
				t.Errorf("%v: got %v, %v", want, m, err)
			}
		}
	}
}

func TestGooglesTypesNeedNoFile(t *testing.T) {
	for file, name := range map[string]string{
		"calendar_period": "CalendarPeriod", "color": "Color", "date": "Date", "datetime": "DateTime", "dayofweek": "DayOfWeek",
		"decimal": "Decimal", "expr": "Expr", "fraction": "Fraction", "interval": "Interval", "latlng": "LatLng", "money": "Money", "month": "Month",
		"phone_number": "PhoneNumber", "postal_address": "PostalAddress", "quaternion": "Quaternion", "timeofday": "TimeOfDay",
	} {
		compile(t, fmt.Sprintf(`syntax = "proto3"; import "google/type/%s.proto"; message M { google.type.%s f = 1; }`, file, name))
	}
}

func TestMistakesInFiles(t *testing.T) {
	imports := func(path string) (string, error) {
		if path == "loop.proto" {
			return `import "t.proto";`, nil
		}
		return "", errors.New("no such file")
	}
	for text, want := range map[string]string{
		"syntax = \"proto3\";\nmessage M { Absent a = 1; }": "t.proto:2:13: field M.a: unknown type Absent",
		`import "absent.proto";`:                            "t.proto: cannot import absent.proto: no such file",
		`import "loop.proto";`:                              "loop.proto: its import of t.proto leads in a circle",
	} {
		_, err := protobuf.Compile("t.proto", text, imports)
		if _, ok := errors.AsType[*protobuf.Error](err); !ok || err.Error() != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestBrokenMapEntriesAreRefused(t *testing.T) {
	for _, fields := range []string{"", "double key = 1; int32 value = 2;", "string key = 3; int32 value = 4;"} {
		_, err := protobuf.Compile("t.proto", `syntax = "proto3"; message M { repeated KEntry k = 1; message KEntry { option map_entry = true; `+fields+"} }", nil)
		if _, ok := errors.AsType[*protobuf.Error](err); !ok {
			t.Errorf("%s: got %v", fields, err)
		}
	}
}

func TestRoundTrips(t *testing.T) {
	m := message(t, `sint32 i = 1; sfixed64 l = 2; fixed64 u = 3; float f = 4; double d = 5; string s = 6; bytes b = 7; State e = 8;
		map<int64, string> k = 9; repeated confluent.type.Decimal prices = 10; google.protobuf.Duration wait = 11;
		google.protobuf.Struct extra = 12; google.type.Money money = 13; google.protobuf.Any any = 14; google.protobuf.BytesValue w = 15;
		oneof choice { bool yes = 16; M inner = 17; }`)
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var draw func() string
		draw = func() string {
			choice := `"yes":false`
			if r.IntN(2) == 0 {
				choice = `"inner":` + draw()
			}
			return fmt.Sprintf(`{"i":%d,"l":%d,"u":%d,"f":%v,"d":%v,"s":"é%d","b":"0x00%016x","e":"PAID","k":{"%d":"a"},"prices":[%d.%d,1e%d],"wait":"%ds",%s}`,
				int32(r.Uint32()), int64(r.Uint64()), r.Uint64(), float32(r.NormFloat64()), r.NormFloat64()*1e30, r.Int(), r.Uint64(),
				int64(r.Uint64()), int64(r.Uint64())>>r.IntN(64), r.Int(), r.IntN(99)-50, r.IntN(1e6), choice)
		}
		for _, v := range []any{m.Sample(), json(t, draw())} {
			data, err := m.Encode(v)
			if err != nil {
				t.Fatalf("seed %d: %s: %v", seed, value.JSON(v), err)
			}
			if read, err := m.Decode(data); err != nil || !value.Equal(read, v) {
				t.Fatalf("seed %d: wrote %s, read %s, %v", seed, value.JSON(v), value.JSON(read), err)
			}
			data[r.IntN(len(data))] = byte(r.Uint32())
			if read, err := m.Decode(data); err == nil && !value.IsJSON([]byte(value.JSON(read))) {
				t.Fatalf("seed %d: %x was read as %s", seed, data, value.JSON(read))
			}
		}
	}
}
