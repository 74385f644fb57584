// Package corpustest finds the corpus of other people's files, which lives outside the project.
package corpustest

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Dir returns a folder of the corpus: under $APIGENIE_TEST_CORPUS, or else ../shared/corpus beside the project.
// Without the variable, a missing corpus skips the test.
func Dir(tb testing.TB, name string) string {
	tb.Helper()
	if root := os.Getenv("APIGENIE_TEST_CORPUS"); root != "" {
		return filepath.Join(root, name)
	}
	_, here, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(here), "..", "..", "..", "shared", "corpus", name)
	if _, err := os.Stat(dir); err != nil {
		tb.Skip("no corpus: set APIGENIE_TEST_CORPUS")
	}
	return dir
}

// Lines decodes a JSON Lines file, which must not be empty.
func Lines[T any](tb testing.TB, path string) []T {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		tb.Fatalf("%s is unreadable or empty: %v", path, err)
	}
	var rows []T
	for line := range bytes.Lines(data) {
		var row T
		if err := json.Unmarshal(line, &row); err != nil {
			tb.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}
