package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestParseIsStrictAndKeepsOrderAndDigits(t *testing.T) {
	for _, text := range []string{"", `{"a":}`, "[1.]", "[1,]", "1 2", "\"\xff\"", "NaN", strings.Repeat("[", 2000) + strings.Repeat("]", 2000)} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("%.20q parses", text)
		}
	}
	v, err := Parse([]byte(` {"z": 1.50, "a": [true, null, "\u00e9\n<"], "z": 12345678901234567890} `))
	if want := `{"z":12345678901234567890,"a":[true,null,"é\n<"]}`; err != nil || JSON(v) != want {
		t.Errorf("got %s, %v", JSON(v), err)
	}
}

func TestWhatIsNotUnicodeIsReplaced(t *testing.T) {
	if v, err := Parse([]byte(`"a\ud800b"`)); v != "a\ufffdb" || err != nil {
		t.Errorf("got %q, %v", v, err)
	}
	if got, want := Escape("\"\x00\xff<"), `\"\u0000`+"\ufffd<"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCompareAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func() (Number, *big.Rat) {
		text := fmt.Sprintf("%s%d.%02de%d", []string{"", "-"}[random.IntN(2)], random.IntN(12), random.IntN(3)*10, random.IntN(5)-2)
		exact, _ := new(big.Rat).SetString(text)
		return Number(text), exact
	}
	for range 5000 {
		a, exactA := draw()
		b, exactB := draw()
		if got := Compare(a, b); got != exactA.Cmp(exactB) {
			t.Fatalf("Compare(%s, %s) = %d", a, b, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a\"": [1e5, {"b": "\\"}], "": -0}`))
	decode := func(data []byte) (v any, err error) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		err = decoder.Decode(&v)
		return v, err
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		if err != nil {
			return
		}
		want, _ := decode(data)
		if got, err := decode(AppendJSON(nil, v)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s came back as %s", data, JSON(v))
		}
	})
}
