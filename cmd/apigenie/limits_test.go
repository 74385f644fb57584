package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"apigenie/internal/secret"
)

func TestAChainOfVariablesHasALimit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		length int
		body   string
		code   int
		want   string
	}{
		{2000, "{{a2000}}", 0, "the start"},
		{50_000, "{{a50000}}", 2, "a50000 is built from more than 2000 variables"},
		{50_000, "none is used", 1, "a2001 is built from more than 2000 variables"},
	} {
		var file strings.Builder
		file.WriteString("@a0 = the start\n")
		for i := range c.length {
			fmt.Fprintf(&file, "@a%d = {{a%d}}\n", i+1, i)
		}
		code, stdout, stderr := execute(t, file.String()+"KAFKA localhost\ntopic: t\n\n"+c.body, "run", "--embedded", "-")
		if code != c.code || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: exit %d\n%s%s", c.body, code, stdout, stderr)
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }

func TestReplayNeitherDrainsNorLeavesAStreamThatIsNoRecording(t *testing.T) {
	temporary, taken := t.TempDir(), 0
	t.Setenv("TMPDIR", temporary)
	stream := readerFunc(func(into []byte) (int, error) {
		if left, _ := os.ReadDir(temporary); len(left) > 0 {
			t.Errorf("a kill would leave %s behind", left[0].Name())
		}
		if taken += len(into); taken > 8<<20 {
			t.Error("it reads on")
			return 0, io.EOF
		}
		return len(into), nil
	})
	var out strings.Builder
	p := &process{stdin: stream, stdout: &out, stderr: &out, getenv: os.LookupEnv, secrets: &secret.Set{}}
	if code := p.execute(t.Context(), []string{"replay", "-", "--http", "-"}); code != 2 || !strings.Contains(out.String(), "is not a recording") {
		t.Errorf("exit %d\n%s", code, &out)
	}
}
