package expr

import (
	"strings"
	"testing"

	"apigenie/internal/value"
)

func TestXPath(t *testing.T) {
	const shop = `<?xml version="1.0" encoding="ISO-8859-1"?>
<s:shop xmlns:s="urn:shop" name="Café"><item id="9007199254740993">A</item><item><![CDATA[B<]]></item><empty/></s:shop>`
	for _, c := range []struct{ document, path, want string }{
		{shop, "/s:shop/@name", `"Café"`},
		{shop, "//item[1]/@id", `"9007199254740993"`},
		{shop, "//item", `["A","B<"]`},
		{shop, "//item[2]/text()", `"B<"`},
		{shop, "//empty", `""`},
		{shop, "count(//item)", `2`},
		{shop, "count(//item) > 1", `true`},
		{shop, "//missing", "nothing"},
		{shop, "number(//empty)", "nothing"},
		{shop, "//item[", "is not an XPath"},
		{shop, "//item junk", "is not an XPath"},
		{"<a>x<b>y</b></a>", "/", `"xy"`},
		{"\ufeff<a>x</a>", "/a", `"x"`},
		{"<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>\xe9</a>", "/a", `"é"`},
		{`<a xmlns="urn:a"><b>x</b></a>`, "/a/b", `"x"`},
		{`{"a": 1}`, "//a", "not XML"},
		{"", "//a", "not XML"},
		{"<a><b></a>", "//a", "not XML"},
		{"<a><b>", "//a", "not XML"},
		{strings.Repeat("<a>", 2000) + strings.Repeat("</a>", 2000), "/a", "levels deep"},
	} {
		v, found, err := XPath([]byte(c.document), c.path)
		got := value.JSON(v)
		if err != nil {
			got = err.Error()
		} else if !found {
			got = "nothing"
		}
		if got != c.want && (err == nil || !strings.Contains(got, c.want)) {
			t.Errorf("%s in %.30q: got %s, want %s", c.path, c.document, got, c.want)
		}
	}
	if v, _, err := (Namespaces{"x": "urn:shop"}).XPath([]byte(shop), "/x:shop/@name"); v != "Café" {
		t.Errorf("with a prefix of the path's own: got %v, %v", v, err)
	}
}
