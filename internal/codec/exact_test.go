package codec_test

import (
	"testing"

	"apigenie/internal/codec"
)

func TestLost(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": 1, "b": {"a": "\ud83d\ude00 \ufffd \\ud83d"}, "c": 1e999}`: "",
		`{"a/b": [0, {"c": 1, "\u0063": 2}]}`:                             "/a~1b/1/c is given twice",
		`{"a": ["x", "\ud83d"]}`:                                          "/a/1 has half of a surrogate pair, which UTF-8 cannot hold",
		`{"a": "\ude00 and more"}`:                                        "/a has half of a surrogate pair, which UTF-8 cannot hold",
		`"\ud83d"`:                                                        "it has half of a surrogate pair, which UTF-8 cannot hold",
	} {
		got := ""
		if misfit := codec.Lost([]byte(text)); misfit != nil {
			got = misfit.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
