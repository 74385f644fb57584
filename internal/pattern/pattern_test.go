package pattern

import "testing"

func TestPatternsReadAsInJavaScript(t *testing.T) {
	for _, c := range []struct {
		source, text string
		want         bool
	}{
		{`^.$`, "é", true}, {`^.$`, "\r", false}, {`^.$`, "\u2028", false}, {`^(?=.).$`, "\r", false}, {`(?is)^.$`, "\r", true},
		{`^[.\]]\.\\.$`, `].\a`, true}, {`^[.]$`, "a", false}, {`^\.$`, "a", false}, {`^[[:alnum:].-]+$`, "a.b-1", true},
		{`^a$`, "a\n", false}, {`^(?=a)a$`, "a\n", false}, {`^\s$`, "\u00a0", true}, {`^\s\d$`, " ٣", false},
	} {
		matches, err := Compile(c.source)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := matches(c.text); got != c.want || err != nil {
			t.Errorf("%s on %q: %v, %v", c.source, c.text, got, err)
		}
	}
}
