package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"apigenie/internal/wire"
)

const heading = `{"format":"apigenie-recording","version":1}` + "\n"

// readAll also holds a skim to the same outcome.
func readAll(text string) (*Reader, []Record, error) {
	r, all, err := read(text, false)
	skimmer, skimmed, skimErr := read(text, true)
	if fmt.Sprint(err) != fmt.Sprint(skimErr) || err == nil && (r.CutAt != skimmer.CutAt || !slices.EqualFunc(all, skimmed, samePlace)) {
		panic(fmt.Sprintf("%.300q gives %v, and when skimmed %v", text, err, skimErr))
	}
	return r, all, err
}

func samePlace(a, b Record) bool {
	return a.Line == b.Line && a.Topic == b.Topic && a.Place() == b.Place() && a.Time.Equal(b.Time) && a.Side == b.Side
}

func read(text string, skim bool) (r *Reader, all []Record, err error) {
	if r, err = NewReader(strings.NewReader(text), "r"); err == nil && skim {
		r.Skim()
	}
	for err == nil {
		var records []Record
		records, err = r.Next()
		for _, record := range records {
			record.Message = *record.Detach()
			all = append(all, record)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return r, all, err
}

func version1(t *testing.T) (string, []Record) {
	text, err := os.ReadFile("testdata/version1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text), []Record{
		{Line: 2, Side: Fetched,
			Topic: "orders", Partition: 2, Offset: 7, Time: time.UnixMilli(1700000000123), Compression: "zstd", Key: []byte{0xff, 0},
			Headers: []wire.Header{{Name: "a", Value: []byte("1")}, {Name: "a"}, {Value: []byte{}}}, Value: []byte("{\"é\":\"\\\"}\r\n\t")},
		{Line: 3, Side: Produced, Topic: "receipts", Offset: wire.Unset, Key: []byte{}},
		{Line: 4, Topic: "orders", Time: time.UnixMilli(0), Value: []byte{}},
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	text, want := version1(t)
	for _, saved := range []string{text, strings.TrimSpace(text), "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n") + "\r\n"} {
		r, got, err := readAll(saved)
		if err != nil || !reflect.DeepEqual(got, want) || r.CutAt != 0 || r.Heading.Partitions["orders"] != 3 {
			t.Errorf("%q gave %v, %v", saved, got, err)
		}
	}
}

func TestACutAnywhereLeavesTheWholeRecords(t *testing.T) {
	text, want := version1(t)
	text += `{"topic":"t","partition":0,"value":"\u00e9\ud83d\ude00"}`
	for end := strings.Index(text, "\n"); end < len(text); end++ {
		whole := strings.Count(text[:end+1], "\n") - 1
		r, got, err := readAll(text[:end])
		if isCut := text[end] != '\n' && text[end-1] != '\n'; err != nil || len(got) != whole || whole > 0 && !reflect.DeepEqual(got, want[:whole]) || (r.CutAt > 0) != isCut {
			t.Fatalf("cut to %q gave %d records, and %v", text[:end], len(got), err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		`{"topic":"t","partition":0}`:                                     "needs a topic, a partition and a value",
		`{"topic":"t","partition":-1,"value":""}`:                         "a whole number",
		`{"topic":"t","partition":4294967296,"value":""}`:                 "over the limit",
		`{"topic":"a b","partition":0,"value":""}`:                        "not a topic's name",
		`{"topic":"t","partition":0,"value":1}`:                           "expected a string",
		`{"topic":"t","partition":0,"value":{"base64":"!"}}`:              "base64",
		`{"topic":"t","partition":0,"value":"\ud800"}`:                    "surrogate",
		`{"topic":"t","partition":0,"value":"\x"}`:                        "escape",
		`{"topic":"t","partition":0,"value":"\u12"}`:                      "escape",
		`{"topic":"t","partition":0,"compression":"zip","value":""}`:      "the compression is one of",
		`{"topic":"t","partition":0,"value":""}{}`:                        "more after",
		`{"topic":"t","partition":0,"value":"` + "\xe9" + `"}`:            "not UTF-8",
		`{"topic":"t",` + "\n" + `{"topic":"t","partition":0,"value":""}`: "breaks off",
	} {
		if _, _, err := readAll(heading + line); err == nil || !strings.Contains(err.Error(), "r:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", line, err, want)
		}
	}
}

func TestADamagedHeadingIsNamed(t *testing.T) {
	_, _, err := readAll(`{"format":"apigenie-recording","version":1,"began":"yesterday"}`)
	if err == nil || !strings.Contains(err.Error(), "r:1: ") || !strings.Contains(err.Error(), "yesterday") {
		t.Error(err)
	}
}

func TestEveryNumberThatIsWrittenIsRead(t *testing.T) {
	for n := int64(math.MaxInt64); n > 0; n /= 3 {
		var file bytes.Buffer
		stamped := wire.Message{Topic: "t", Partition: int32(n % math.MaxInt32), Offset: n, Time: time.UnixMilli(n)}
		w, err := NewWriter(&file, Heading{})
		err = errors.Join(err, w.Add(&stamped, ""), w.Add(&stamped, ""), w.Add(&wire.Message{Topic: "t", Time: time.UnixMilli(-1)}, ""), w.Flush())
		_, got, readErr := readAll(file.String())
		if err != nil || readErr != nil || !reflect.DeepEqual(got[0].Message, stamped) || !reflect.DeepEqual(got[1].Message, stamped) || !got[2].Time.IsZero() {
			t.Fatalf("%s gave %v, %v, %v", &file, got, err, readErr)
		}
	}
}

// Each line is read twice: the first of a topic takes the general way, and the second the quick one.
func TestDamageIsFoundAsEncodingJSONFindsIt(t *testing.T) {
	const line = `{"topic":"t","partition":1,"offset":123456789,"timestamp":1700000000123,"side":"fetched","compression":"lz4","key":"k",` +
		`"headers":[["a","b"]],"value":"{\"id\":1,\"name\":\"a longer text\"}"}` + "\n"
	for at := range len(line) - 1 {
		for _, damage := range []string{"", `"`, `\`, "\xe9", "é", "\n", "/", ":"} {
			damaged := line[:at] + damage + line[at+1:]
			_, first, firstErr := readAll(heading + damaged + line)
			_, second, secondErr := readAll(heading + line + damaged + line)
			if (firstErr == nil) != (secondErr == nil) || firstErr == nil && !reflect.DeepEqual(first[0].Message, second[1].Message) {
				t.Fatalf("%s gave %v, and after another line %v", damaged, firstErr, secondErr)
			} else if hasLeadingZero := strings.Contains(damaged, ":0"); firstErr == nil && !json.Valid([]byte(damaged)) && !hasLeadingZero {
				t.Fatalf("%s was accepted", damaged)
			}
		}
	}
}

// FuzzBytesAreExact also holds the lines to encoding/json, in both directions.
func FuzzBytesAreExact(f *testing.F) {
	for _, seed := range []string{"", `"\`, "a\n\r\t", "\x00\x1b\x7f", "é😀\u2028\ufffd<\u0085", "\xff", "1234567\x7f", "1234567\x1f", "12345678é", `""""""""\\\\\\\\`, strings.Repeat(`"x`, chunkBytes)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = append([]byte{}, data...)
		var file bytes.Buffer
		m := wire.Message{Topic: "t", Key: data, Value: data, Headers: []wire.Header{{Name: string(data), Value: data}}}
		w, err := NewWriter(&file, Heading{})
		if err = errors.Join(err, w.Add(&m, ""), w.Flush()); err != nil {
			t.Fatal(err)
		}
		var generic map[string]any
		_, line, _ := bytes.Cut(file.Bytes(), []byte("\n"))
		if err := json.Unmarshal(line, &generic); err != nil || !utf8.Valid(line) {
			t.Fatalf("%q: %v", line, err)
		}
		_ = json.NewEncoder(&file).Encode(generic)
		_, got, err := readAll(file.String())
		if err != nil || len(got) != 2 || !reflect.DeepEqual(got[0].Message, m) || !reflect.DeepEqual(got[1].Message, m) {
			t.Fatalf("%.200q was not read back: %v", &file, err)
		}
		_, _, _ = readAll(heading + string(data)) // which must not panic
	})
}

func TestEscapesAreReadAtEveryPlaceInAWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `"`, `"`, "a", "b", "cde", "#", "]", `\`, "\n", "é", "<"}
	for range 5000 {
		var text string
		for range random.IntN(30) {
			text += pieces[random.IntN(1+random.IntN(len(pieces)))]
		}
		quoted, _ := json.Marshal(text)
		if written := appendBytes(nil, []byte(text)); !bytes.Equal(written, bytes.ReplaceAll(quoted, []byte(`\u003c`), []byte("<"))) {
			t.Fatalf("%s was written as %s", quoted, written)
		}
		var record Record
		if err := new(parser).parse([]byte(`{"key":`+string(quoted)+`,"topic":"t","partition":0,"value":`+string(quoted)+"}"), &record); err != nil || string(record.Key) != text || string(record.Value) != text {
			t.Fatalf("%s gave %q and %q: %v", quoted, record.Key, record.Value, err)
		}
	}
}
