package replay

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"apigenie/internal/wire"
)

// accepting acknowledges every record.
type accepting struct{ wire.Conn }

func (accepting) Send(_ context.Context, messages []*wire.Message, _ wire.Acks) ([]*wire.Message, error) {
	return messages, nil
}

func TestAFileThatChangesAfterTheSurveyFails(t *testing.T) {
	const heading, line = `{"format":"apigenie-recording","version":1}` + "\n", `{"topic":"a","partition":0,"value":""}` + "\n"
	for _, later := range []string{line, line + strings.Replace(line, `"a"`, `"b"`, 1)} {
		file, err := os.Create(filepath.Join(t.TempDir(), "r"))
		if err != nil {
			t.Fatal(err)
		}
		size, _ := file.WriteString(heading + line + line)
		r := New("r", io.NewSectionReader(file, 0, int64(size)), Options{})
		if err := errors.Join(r.Survey(t.Context()), os.WriteFile(file.Name(), []byte(heading+later), 0o600)); err != nil {
			t.Fatal(err)
		}
		if r.Run(t.Context(), accepting{}); !r.Findings.HasErrors() || !strings.Contains(r.Findings[0].Message, "was changed") {
			t.Errorf("%q gave %v", later, r.Findings)
		}
		_ = file.Close()
	}
}
