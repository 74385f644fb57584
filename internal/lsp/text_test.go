package lsp

import "testing"

func TestChangesApplyWithAnyLineEnd(t *testing.T) {
	for _, test := range []struct {
		text       string
		start, end position
		want       string
	}{
		{"a😀b", position{0, 3}, position{0, 4}, "a😀X"},
		{"a😀b", position{0, 1}, position{0, 3}, "aXb"},
		{"a\r\nb", position{0, 1}, position{1, 0}, "aXb"},
		{"a\r\nb", position{0, 9}, position{0, 9}, "aX\r\nb"},
		{"a\rb\r\n😀c\nd", position{2, 2}, position{3, 0}, "a\rb\r\n😀Xd"},
		{"a\r\r\nb", position{2, 0}, position{2, 1}, "a\r\r\nX"},
		{"a\r", position{1, 0}, position{1, 0}, "a\rX"},
		{"a\n", position{0, 0}, position{7, 7}, "X"},
		{"\ufeffa", position{0, 1}, position{0, 2}, "\ufeffX"},
	} {
		if got := (contentChange{&textRange{test.start, test.end}, "X"}).applyTo(test.text); got != test.want {
			t.Errorf("%q from %v to %v: got %q, want %q", test.text, test.start, test.end, got, test.want)
		}
	}
}

func TestURIs(t *testing.T) {
	for path, want := range map[string]string{
		"/a b/é#?%.http":        "file:///a%20b/%C3%A9%23%3F%25.http",
		"C:/a/b.http":           "file:///C:/a/b.http",
		"//server/share/a.http": "file://server/share/a.http",
	} {
		if got := uriOfWhole(path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
