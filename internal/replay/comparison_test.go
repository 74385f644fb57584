package replay

import (
	"strings"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

func TestIgnoringAPartKeepsWhatIsAroundIt(t *testing.T) {
	for _, c := range []struct{ ignore, was, is, want string }{
		{"a", `{"a":1}`, `{}`, ""},
		{"a", `{"a":{"b":[1]},"c":1}`, `{"c":1}`, ""},
		{"a", `{"a":[[1],2]}`, `{"a":[]}`, ""},
		{"$..at", `{"a":{"at":[1]},"at":{"b":1}}`, `{"a":{}}`, ""},
		{"$.lines[*].id", `{"lines":[{"id":1}]}`, `{"lines":[{"id":2}]}`, ""},
		{"$.lines[*].id", `{"lines":[{"id":1},{"id":2}]}`, `{"lines":[{"id":3}]}`, "body $.lines[1] was {}, is absent"},
		{"$.lines[*].id", `{"lines":[1]}`, `{"lines":[2]}`, "body $.lines[0] was 1, is 2"},
		{"$.lines[*]", `{"lines":[1,2],"n":1}`, `{"lines":[],"n":1}`, ""},
		{"$.lines[0:1]", `{"lines":[1,2]}`, `{"lines":[3,4]}`, "body $.lines[1] was 2, is 4"},
		{"meta.at", `{"meta":{"at":1},"n":1}`, `{"n":1}`, "body $.meta was {}, is absent"},
	} {
		place, err := ParsePlace(c.ignore)
		if err != nil {
			t.Fatal(err)
		}
		of := func(text string) leaves {
			return (&Comparison{Ignore: []Place{place}}).leaves(codec.Default.Record(&wire.Message{Value: []byte(text)}))
		}
		if got := strings.Join(of(c.was).differences(of(c.is), &secret.Set{}), "; "); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}
