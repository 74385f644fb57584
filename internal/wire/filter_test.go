package wire

import "testing"

func TestFilters(t *testing.T) {
	for _, test := range []struct {
		a, b            string
		covers, overlap bool
	}{
		{"a/b", "a/b", true, true}, {"a/b", "a/c", false, false}, {"a/+", "a/b", true, true}, {"a/+", "a/", true, true},
		{"a/+", "a", false, false}, {"a/+", "a/b/c", false, false}, {"a/#", "a", true, true}, {"a/#", "a/+/c", true, true},
		{"a/+", "a/#", false, true}, {"a/b", "a/+", false, true}, {"a", "a/#", false, true}, {"+/b", "a/+", false, true},
		{"a/+/#", "a", false, false}, {"#", "$SYS/a", false, false}, {"$SYS/#", "$SYS/a", true, true}, {"+", "/a", false, false},
	} {
		if Covers(test.a, test.b) != test.covers || Overlap(test.a, test.b) != test.overlap || Overlap(test.b, test.a) != test.overlap {
			t.Errorf("wrong for %+v", test)
		}
	}
}
