package regions

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"apigenie/internal/corpustest"
	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

// compileText compiles a file that can read no other, and checks that every finding lies inside it.
func compileText(t *testing.T, text string) *Plan {
	t.Helper()
	source, err := diag.NewSource("test.http", []byte(text))
	if err != nil {
		return nil
	}
	compiler := &Compiler{
		Read:    func(string) ([]byte, error) { return nil, fs.ErrNotExist },
		Secrets: &secret.Set{},
	}
	plan := compiler.Compile(source, nil)
	for _, f := range plan.Findings {
		if f.Code == "" || f.Span.Source != source || f.Span.Start > f.Span.End || f.Span.End > len(source.Text) {
			t.Fatalf("%q: %s %q has no place in the file", text, f.Code, f.Message)
		}
	}
	return plan
}

func examples(tb testing.TB) []string {
	tb.Helper()
	paths, _ := filepath.Glob("../examples/*/*.http")
	var texts []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		texts = append(texts, string(data))
	}
	return texts
}

func TestEveryPrefixOfTheExamplesCompiles(t *testing.T) {
	for _, text := range examples(t) {
		for end := range text {
			compileText(t, text[:end])
		}
	}
}

func TestTheCorpusCompilesWithoutAFault(t *testing.T) {
	dir := corpustest.Dir(t, "http")
	for _, entry := range corpustest.Lines[struct{ File string }](t, filepath.Join(dir, "expected.jsonl")) {
		data, err := os.ReadFile(filepath.Join(dir, entry.File))
		if err != nil || compileText(t, string(data)) == nil {
			t.Errorf("%s cannot be read: %v", entry.File, err)
		}
	}
}

// A directive must take effect wherever in its region it stands, and a comment must never become a record.
func TestDirectivesAndCommentsAroundTheBody(t *testing.T) {
	const head = "KAFKA localhost\ntopic: t\n"
	for text, parts := range map[string]int{
		head + "# @expect 1\n":                                0,
		head + "\n# only a comment\n# @expect 1\n":            0,
		head + "\n{}\n\n# @expect 1\n":                        1,
		head + "\n===\na\n===\n\n===\nb\n# @expect 1\n===\n":  2,
		"GET http://localhost\n\n# @expect 1\n" + head + "\n": 0,
	} {
		plan := compileText(t, text)
		if x := plan.Regions[len(plan.Regions)-1].exchange; len(plan.Findings) > 0 || x.expect == nil || x.parts != parts {
			t.Errorf("%q: %d parts, expect %v, findings %v", text, x.parts, x.expect, plan.Findings)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, text := range examples(f) {
		f.Add(text)
	}
	f.Add("@a := {{b.c[0]}}\n# @from x\nPOST /x\n  ?a={{$randomInt 1 2}} HTTP/1.1\n\n<@ f\n> {%\n%}\n{{\n}}\nKAFKA a\n=== wait-for-server\n# @key {{record.key}}\n")
	archives, _ := filepath.Glob("../cmd/apigenie/testdata/*/*.txtar")
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if filepath.Ext(file.Name) == ".http" {
				f.Add(string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		compileText(t, text)
	})
}
