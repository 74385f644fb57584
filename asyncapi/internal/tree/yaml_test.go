package tree

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// readYAML gives a text's value as JSON, or else the line of its mistake.
func readYAML(t *testing.T, text string, keysAtOnce int) string {
	source, err := diag.NewSource("a.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	root, err := parseYAML(source, keysAtOnce)
	if err != nil {
		return fmt.Sprint("line ", diag.From(err, "").Span.Line())
	}
	return value.JSON(root.Value())
}

func TestAMappingInPiecesReadsTheSame(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n  b: 1\n  # note\n  c:\n  'd': {e: 1,\n    f: 2}\ng: 3": `{"a":{"b":1,"c":null,"d":{"e":1,"f":2}},"g":3}`,
		"a:\n- b: 1\n  c: 2\n- b: 3\n  c: |\n    d: 4\ne: 5":         `{"a":[{"b":1,"c":2},{"b":3,"c":"d: 4\n"}],"e":5}`,
		"a: &a\n  b: 1\n  c: &c\nd:\n  c: 2\n  <<: *a\n  b: *c":      `{"a":{"b":1,"c":null},"d":{"c":2,"b":null}}`,
		"a: 1\nb: 2\n? c\n: 3\n&d d: 4\ne: *d\n...\n":                `{"a":1,"b":2,"c":3,"d":4,"e":"d"}`,
		"a: &a # note\nb: *a": `{"a":null,"b":null}`,
		"a:\n- # note\nb:\n-\n-\n !!str 1\n-\n c: 2\n-\n&d d: 3": `{"a":[null],"b":[null,"1",{"c":2},null],"d":3}`,
		"a: 1\nb: 2\nc: 3\na: 4":                                 "line 4",
		"a:\n    b: 1\n    c: 2\n  d: 3":                         "line 4",
		"a: 1\nb: 2\n---\nc: 3":                                  "line 4",
	} {
		for _, size := range []int{1, 2, longMapping} {
			if got := readYAML(t, text, size); got != want {
				t.Errorf("%q in pieces of %d is %s, want %s", text, size, got, want)
			}
		}
	}
}

func TestALongMappingTakesMemoryInProportion(t *testing.T) {
	bytesFor := func(keys int) uint64 {
		var text strings.Builder
		for i := range keys {
			fmt.Fprintf(&text, "k%d: v\n", i)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		readYAML(t, text.String(), longMapping)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := bytesFor(1000), bytesFor(10_000); many > 15*few {
		t.Errorf("1,000 keys take %d bytes, and 10,000 take %d", few, many)
	}
}
