package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"apigenie/internal/corpustest"
)

// Every document's generated suite passes against its own mock, and tests all that generate does not say it left out.
func TestCorpusSuitesPassAgainstTheirMocks(t *testing.T) {
	dir := corpustest.Dir(t, "asyncapi")
	for _, document := range corpustest.Lines[struct{ File string }](t, filepath.Join(dir, "expected.jsonl")) {
		path := filepath.Join(dir, document.File)
		code, suite, warnings := execute(t, "", "generate", "--spec", path, "--invalid")
		if !strings.Contains(suite, "\nKAFKA ") {
			t.Logf("%s has no region (exit %d): %s", document.File, code, strings.SplitN(warnings, "\n", 2)[0])
			continue
		}
		code, stdout, stderr := execute(t, suite, "run", "-", "--embedded", "--mock", path, "--spec", path, "--report", "json", "-q")
		if code != 0 {
			t.Errorf("%s: exit %d\n%s", document.File, code, stderr)
			continue
		}
		var report struct {
			Coverage struct {
				Covered    int
				Operations []struct {
					ID       string
					Messages []struct {
						Name, Status string
						Reply        bool
					}
				}
			}
		}
		if err := json.Unmarshal([]byte(stdout), &report); err != nil || report.Coverage.Covered > 0 {
			t.Errorf("%s: %d covered by a mock, %v", document.File, report.Coverage.Covered, err)
		}
		for _, operation := range report.Coverage.Operations {
			for _, m := range operation.Messages {
				leftOut := strings.Contains(warnings, m.Name+" is left out") || m.Reply && strings.Contains(warnings, operation.ID+": ")
				if m.Status != "mocked" && !leftOut {
					t.Errorf("%s: %s of %s is %s", document.File, m.Name, operation.ID, m.Status)
				}
			}
		}
	}
}
