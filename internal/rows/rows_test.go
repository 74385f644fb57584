package rows

import (
	"strings"
	"testing"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

func read(name, text string) (*Table, error) {
	return Read(func(string) ([]byte, error) { return []byte(text), nil }, name)
}

func TestReadTakesCommentsAndTrailingCommas(t *testing.T) {
	for name, text := range map[string]string{
		"rows.json":  "// the cases\n[\n  {\"url\": \"http://a\",},\n  /* {\"url\": \"off\"}, */\n]",
		"rows.jsonl": "// the cases\n{\"url\": \"http://a\",}\n\n// {\"url\": \"off\"}\n",
	} {
		table, err := read(name, text)
		if err != nil || len(table.Rows) != 1 || value.JSON(table.Rows[0]) != `{"url":"http://a"}` {
			t.Errorf("%s gave %v, %v", name, table, err)
		}
	}
}

func TestReadNamesTheCause(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"rows.csv", "Orders of May,\n\nsku,count\nA-1,2\n", "no title above it"},
		{"rows.json", "", "has no rows: each row is an object"},
		{"rows.json", "// none\n[\n{\"a\": NaN}]", "rows.json:3:7: this is not JSON"},
	} {
		_, err := read(c.name, c.text)
		if f := diag.From(err, ""); err == nil || !strings.Contains(f.Message+": "+f.Hint, c.want) {
			t.Errorf("%q gave %q with the hint %q", c.text, f.Message, f.Hint)
		}
	}
}
