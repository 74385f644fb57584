package parser_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"apigenie/internal/corpustest"
	"apigenie/internal/diag"
	"apigenie/parser"
)

type request struct{ Method, URL, Name string }

func TestCorpus(t *testing.T) {
	dir := corpustest.Dir(t, "http")
	type expectation struct {
		File     string
		Requests []request
	}
	for _, want := range corpustest.Lines[expectation](t, filepath.Join(dir, "expected.jsonl")) {
		clean, err := diag.ReadFile(filepath.Join(dir, want.File))
		if err != nil {
			t.Fatal(err)
		}
		clean = bytes.ReplaceAll(bytes.TrimPrefix(clean, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
		windows := append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...)
		for _, data := range [][]byte{clean, windows} {
			source, err := diag.NewSource(want.File, data)
			if err != nil {
				t.Fatal(err)
			}
			var got []request
			for _, region := range parser.Parse(source).Regions {
				if r := region.Request; r != nil {
					got = append(got, request{r.Method, r.URLText(), region.Name()})
				}
			}
			if !slices.Equal(got, want.Requests) {
				t.Errorf("%s:\n got %q\nwant %q", want.File, got, want.Requests)
				break
			}
		}
	}
}
