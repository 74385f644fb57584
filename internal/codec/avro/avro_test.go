package avro_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/codec/avro"
	"apigenie/internal/value"
)

func parse(t *testing.T, text string, dependencies ...string) *avro.Schema {
	t.Helper()
	s, err := avro.Parse(text, dependencies...)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func json(t *testing.T, text string) any {
	t.Helper()
	v, err := value.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func holding(typ string) string {
	return `{"type":"record","name":"R","fields":[{"name":"f","type":` + typ + `}]}`
}

const (
	price    = `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`
	list     = `{"type":"record","name":"L","fields":[{"name":"next","type":["null","L"]}]}`
	either   = `[{"type":"record","name":"s.A","fields":[{"name":"a","type":"int"}]},{"type":"record","name":"s.B","fields":[{"name":"b","type":"int"}]}]`
	interval = `{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`
)

func TestValuesAndTheirBytes(t *testing.T) {
	for _, c := range []struct{ schema, written, bytes, read string }{
		{`["null","int"]`, `1`, "0202", `1`},
		{`["null","int"]`, `{"int":1}`, "0202", `1`},
		{`["null","int"]`, `null`, "00", `null`},
		{`["int","null"]`, `null`, "02", `null`},
		{`["double","long"]`, `1`, "0202", `1`},
		{`["bytes","string"]`, `"a"`, "020261", `"a"`},
		{`["int","long"]`, `{"long":1}`, "0202", `1`},
		{`["int",{"type":"map","values":"int"}]`, `{"int":1}`, "020206696e740200", `{"int":1}`},
		{`["null",{"type":"map","values":"int"}]`, `{}`, "0200", `{}`},
		{`["null",{"type":"array","items":"int"}]`, `[]`, "0200", `[]`},
		{`["null","bytes"]`, `"0x"`, "0200", `""`},
		{either, `{"b":1}`, "0202", `{"b":1}`},
		{either, `{"B":{"b":1}}`, "0202", `{"b":1}`},
		{price, `19.99`, "0407cf", `19.99`},
		{price, `"19.990"`, "0407cf", `19.99`},
		{price, `-1.28`, "0280", `-1.28`},
		{price, `1.28`, "040080", `1.28`},
		{price, `0`, "0200", `0.00`},
		{`{"type":"fixed","name":"F","size":3,"logicalType":"decimal","precision":6,"scale":2}`, `-0.01`, "ffffff", `-0.01`},
		{`"long"`, `9223372036854775807`, "feffffffffffffffff01", `9223372036854775807`},
		{`"int"`, `1e1`, "14", `10`},
		{`"float"`, `0.1`, "cdcccc3d", `0.1`},
		{`"double"`, `0.10000000000000001`, "9a9999999999b93f", `0.1`},
		{`"float"`, `"-Infinity"`, "000080ff", `"-Infinity"`},
		{`"bytes"`, `"0x00ff"`, "0400ff", `"0x00ff"`},
		{`"bytes"`, `"0x3078"`, "043078", `"0x3078"`},
		{`"null"`, `null`, "", `null`},
		{logical("int", "date"), `"1969-12-31"`, "01", `"1969-12-31"`},
		{logical("int", "time-millis"), `"00:00:00.01"`, "14", `"00:00:00.010"`},
		{logical("int", "time-millis"), `-1`, "01", `-1`},
		{logical("long", "timestamp-millis"), `"1970-01-01T01:00:00.001+01:00"`, "02", `"1970-01-01T00:00:00.001Z"`},
		{`["null",` + logical("long", "timestamp-micros") + `]`, `-1`, "0201", `"1969-12-31T23:59:59.999999Z"`},
		{logical("long", "timestamp-millis"), `9223372036854775807`, "feffffffffffffffff01", `9223372036854775807`},
		{logical("long", "local-timestamp-nanos"), `"1970-01-01T00:00:00"`, "00", `"1970-01-01T00:00:00"`},
		{logical("long", "unheard-of"), `1`, "02", `1`},
		{logical("string", "date"), `"a"`, "0261", `"a"`},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, `"00000000-0000-0000-0000-0000000000FF"`,
			"000000000000000000000000000000ff", `"00000000-0000-0000-0000-0000000000ff"`},
		{interval, `{"days":2}`, "000000000200000000000000", `{"months":0,"days":2,"milliseconds":0}`},
		{`{"type":"record","name":"R","fields":[{"name":"z","type":` + price + `,"default":"\u0001"},{"name":"n","type":["int","null"]},{"name":"a","type":"int"}]}`,
			`{"a":1}`, "02010202", `{"z":0.01,"n":null,"a":1}`},
	} {
		s := parse(t, c.schema)
		data, err := s.Encode(json(t, c.written))
		if err != nil || data == nil || hex.EncodeToString(data) != c.bytes {
			t.Errorf("%s as %s: got %x, %v; want %s", c.written, c.schema, data, err, c.bytes)
			continue
		}
		if v, err := s.Decode(data); err != nil || value.JSON(v) != c.read {
			t.Errorf("%s as %s: read %s, %v; want %s", c.bytes, c.schema, value.JSON(v), err, c.read)
		}
	}
}

func TestMisfits(t *testing.T) {
	for _, c := range []struct{ typ, written, want string }{
		{price, `19.999`, "/f has more decimal places than the 2 of its scale"},
		{`["null",` + price + `]`, `19.999`, "/f has more decimal places"},
		{price, `10000`, "/f has more digits than the 6"},
		{price, `1e999999999`, "/f is over the limit"},
		{`"int"`, `3000000000`, "/f must be a whole number from -2147483648 to 2147483647"},
		{`"long"`, `1.5`, "/f must be a whole number from"},
		{`"long"`, `1e999999999999`, "/f must be a whole number from"},
		{`"long"`, `"77"`, "/f must be a whole number, not a JSON string"},
		{`"float"`, `16777217`, "/f has more digits than a 32-bit float keeps"},
		{`"double"`, `1e-400`, "/f has more digits"},
		{`"double"`, `1e400`, "/f is too large"},
		{`"bytes"`, `"0xabc"`, "/f starts with 0x"},
		{`{"type":"fixed","name":"F","size":2}`, `"secret"`, "/f must have 2 bytes, and has 6"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, `"secret"`, "/f must be one of A, B"},
		{`["null","int"]`, `"secret"`, "/f must be null or an int, not a JSON string"},
		{`["null","int"]`, `{"int":1.5}`, "/f/int must be a whole number"},
		{either, `{"b":true}`, "/f/b must be a whole number"},
		{`{"type":"map","values":{"type":"array","items":"string"}}`, `{"a/b":["x",77]}`, "/f/a~1b/1 must be a string, not a JSON number"},
		{list, `{"nxet":null}`, "/f/nxet is not a field of L (did you mean next?)"},
		{`{"type":"record","name":"I","fields":[{"name":"id","type":"int"}]}`, `{}`, "/f/id is required"},
		{logical("long", "timestamp-millis"), `"2031-01-01T00:00:00.0001Z"`, "/f has finer digits"},
		{logical("long", "timestamp-nanos"), `"2031-01-01T00:00:00.0000000001Z"`, "/f has finer digits"},
		{logical("long", "timestamp-nanos"), `"3000-01-01T00:00:00Z"`, "/f is outside the years"},
		{logical("long", "timestamp-millis"), `"2031-01-01T00:00:00"`, "/f must be a timestamp-millis in ISO 8601"},
		{logical("int", "date"), `"2031-01-01T10:00:00Z"`, "/f must be a date"},
		{logical("string", "uuid"), `"secret"`, "/f must be a UUID"},
		{interval, `{"day":1}`, "/f/day is not a field"},
	} {
		_, err := parse(t, holding(c.typ)).Encode(json(t, `{"f":`+c.written+`}`))
		misfit, ok := errors.AsType[*codec.Misfit](err)
		if !ok || !strings.HasPrefix(misfit.Error(), c.want) || strings.Contains(misfit.Problem, strings.Trim(c.written, `"`)) {
			t.Errorf("%s as %s: got %v; want %s", c.written, c.typ, err, c.want)
		}
	}
}

func TestBadBytesAreRefused(t *testing.T) {
	const huge = "feffffffffffffff7f"
	for _, c := range []struct{ schema, bytes string }{
		{`"int"`, "0200"}, {`"int"`, ""}, {`"int"`, huge}, {`"string"`, huge}, {`"string"`, "01"}, {`"string"`, "02ff"},
		{`["null","int"]`, "04"}, {`{"type":"enum","name":"E","symbols":["A"]}`, "02"},
		{`{"type":"array","items":"null"}`, huge + "00"}, {`{"type":"map","values":"int"}`, huge},
		{list, strings.Repeat("02", 100_000) + "00"},
		{price, "80897a" + strings.Repeat("01", 1_000_000)},
	} {
		data, _ := hex.DecodeString(c.bytes)
		v, err := parse(t, c.schema).Decode(data)
		if _, ok := errors.AsType[*codec.Misfit](err); !ok || len(err.Error()) > 500 {
			t.Errorf("%.20s as %s: got %v, %.600v", c.bytes, c.schema, v, err)
		}
	}
}

func TestUnionsOfLikeRecordsDoNotMultiplyTheWork(t *testing.T) {
	s := parse(t, `{"type":"record","name":"A","fields":[{"name":"n","type":["A",{"type":"record","name":"B","fields":[{"name":"n","type":["A","B","int"]}]},"int"]}]}`)
	for depth, want := range map[int]string{200: "must be", 990: "is nested too deeply"} {
		_, err := s.Encode(json(t, strings.Repeat(`{"n":`, depth)+"true"+strings.Repeat("}", depth)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("depth %d: got %v", depth, err)
		}
	}
}

func TestSchemasWithNoEndAreRefused(t *testing.T) {
	doubling := `{"type":"record","name":"T0","fields":[]}`
	for i := range 40 {
		doubling = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":%s},{"name":"b","type":"T%d"}]}`, i+1, doubling, i)
	}
	for _, text := range []string{doubling, holding(`"R"`), holding(`"Absent"`), `{`} {
		if _, err := avro.Parse(text); err == nil {
			t.Errorf("%.80s was accepted", text)
		}
	}
}

func TestDependencies(t *testing.T) {
	order := `{"type":"record","name":"Order","namespace":"shop","fields":[{"name":"line","type":"Line"},{"name":"total","type":["null","pay.Money"]}]}`
	line := `{"type":"record","name":"shop.Line","fields":[{"name":"price","type":"pay.Money"}]}`
	money := `{"type":"record","name":"pay.Money","fields":[{"name":"amount","type":` + price + `}]}`
	if defined, needed := avro.Names(order); !slices.Equal(defined, []string{"shop.Order"}) || !slices.Equal(needed, []string{"shop.Line", "pay.Money"}) {
		t.Errorf("defines %v and needs %v", defined, needed)
	}
	s := parse(t, order, line, money)
	if got := value.JSON(s.Sample()); s.Name() != "shop.Order" || got != `{"line":{"price":{"amount":0.01}},"total":{"amount":0.01}}` {
		t.Errorf("%s: %s", s.Name(), got)
	}
	if !s.Same(parse(t, s.Text())) || s.Same(parse(t, order, line, strings.Replace(money, `"scale":2`, `"scale":3`, 1))) {
		t.Error("Same must ignore where a type is defined, and heed a scale")
	}
}

func TestSamplesOfRecursiveTypesEnd(t *testing.T) {
	for schema, want := range map[string]string{
		list:                                    `{"next":null}`,
		holding(`{"type":"array","items":"R"}`): `{"f":[]}`,
		holding(`["R","string"]`):               `{"f":"f"}`,
	} {
		if got := value.JSON(parse(t, schema).Sample()); got != want {
			t.Errorf("%s: got %s", schema, got)
		}
	}
}

// generator makes a schema along with a function that draws its values, as Decode writes them.
type generator struct {
	*rand.Rand
	names int
}

func (g *generator) leaf() (string, func() string) {
	digits := func(n int) string { return fmt.Sprintf("%0*d", n, 1+g.IntN(998)) }
	leaves := []struct {
		schema string
		draw   func() string
	}{
		{`"boolean"`, func() string { return fmt.Sprint(g.IntN(2) == 0) }},
		{`"int"`, func() string { return fmt.Sprint(int32(g.Uint32())) }},
		{`"long"`, func() string { return fmt.Sprint(int64(g.Uint64())) }},
		{`"float"`, func() string { return fmt.Sprint(float32(g.NormFloat64() * 1e9)) }},
		{`"double"`, func() string { return fmt.Sprint(g.NormFloat64() / 1e9) }},
		{`"string"`, func() string { return `"é\n` + digits(3) + `"` }},
		{`"bytes"`, func() string { return fmt.Sprintf(`"0x00%016x"`, g.Uint64()) }},
		{`{"type":"bytes","logicalType":"decimal","precision":30,"scale":3}`, func() string { return fmt.Sprint(int64(g.Uint64())>>g.IntN(64), ".", digits(3)) }},
		{logical("int", "date"), func() string { return `"` + digits(4) + `-02-28"` }},
		{logical("long", "time-micros"), func() string { return `"23:59:59.` + digits(6) + `"` }},
		{logical("long", "timestamp-millis"), func() string { return `"1` + digits(3) + `-12-31T01:02:03.` + digits(3) + `Z"` }},
		{logical("string", "uuid"), func() string { return `"00000000-0000-4000-8000-` + digits(12) + `"` }},
	}
	leaf := leaves[g.IntN(len(leaves))]
	return leaf.schema, leaf.draw
}

func (g *generator) schema(depth int) (string, func() string) {
	if depth == 0 {
		return g.leaf()
	}
	a, drawA := g.schema(depth - 1)
	switch g.IntN(4) {
	case 0:
		return `{"type":"array","items":` + a + `}`, func() string { return "[" + drawA() + "," + drawA() + "]" }
	case 1:
		return `{"type":"map","values":` + a + `}`, func() string { return `{"int":` + drawA() + `,"b":` + drawA() + "}" }
	}
	b, drawB := g.schema(depth - 1)
	other, drawOther := g.leaf()
	if depth == 1 {
		other, drawOther = `{"type":"array","items":"null"}`, func() string { return "[null]" }
	}
	g.names++
	return fmt.Sprintf(`{"type":"record","name":"n.R%d","fields":[{"name":"z","type":%s},{"name":"a","type":[%s,"null",%s]}]}`, g.names, a, b, other),
		func() string {
			return `{"z":` + drawA() + `,"a":` + []string{drawB(), "null", drawOther()}[g.IntN(3)] + "}"
		}
}

func TestRoundTrips(t *testing.T) {
	for seed := range uint64(300) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		text, draw := g.schema(g.IntN(4))
		s := parse(t, text)
		for _, v := range []any{s.Sample(), json(t, draw()), json(t, draw()), json(t, draw())} {
			data, err := s.Encode(v)
			if err != nil {
				t.Fatalf("seed %d: %s as %s: %v", seed, value.JSON(v), text, err)
			}
			if read, err := s.Decode(data); err != nil || !value.Equal(read, v) {
				t.Fatalf("seed %d: wrote %s, read %s, %v", seed, value.JSON(v), value.JSON(read), err)
			}
			if _, err := s.Decode(data[:len(data)-1]); err == nil {
				t.Fatalf("seed %d: %x was read without its last byte", seed, data)
			}
			damaged := bytes.Clone(data)
			damaged[g.IntN(len(data))] = byte(g.Uint32())
			if read, err := s.Decode(damaged); err == nil && !value.IsJSON([]byte(value.JSON(read))) {
				t.Fatalf("seed %d: %x was read as %s", seed, damaged, value.JSON(read))
			}
		}
	}
}
