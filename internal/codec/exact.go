package codec

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"apigenie/internal/value"
)

// Lost finds what parsing valid JSON into v has dropped or changed: a repeated name, or half of a surrogate pair.
func Lost(text []byte, v any) *Misfit {
	// Each member has a colon, so as a rule this shows that none is missing without reading the text again.
	if !bytes.Contains(text, []byte(`\u`)) && bytes.Count(text, []byte(":")) == colons(v) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return lostIn(decoder, text)
}

func colons(v any) (n int) {
	switch v := v.(type) {
	case string:
		return strings.Count(v, ":")
	case []any:
		for _, item := range v {
			n += colons(item)
		}
	case *value.Object:
		for name, member := range v.All() {
			n += 1 + colons(name) + colons(member)
		}
	}
	return n
}

func lostIn(decoder *json.Decoder, text []byte) *Misfit {
	token, misfit := nextToken(decoder, text)
	if _, opens := token.(json.Delim); !opens {
		return misfit
	}
	seen := map[string]bool{}
	for i := 0; decoder.More(); i++ {
		name := strconv.Itoa(i)
		if token == json.Delim('{') {
			key, misfit := nextToken(decoder, text)
			if name, _ = key.(string); misfit != nil {
				return misfit.Under(name)
			}
			if seen[name] {
				return Misfitf("is given twice").Under(name)
			}
			seen[name] = true
		}
		if misfit := lostIn(decoder, text); misfit != nil {
			return misfit.Under(name)
		}
	}
	_, _ = decoder.Token() // the closing bracket
	return nil
}

// nextToken refuses a string with a replacement character that was not written as one.
func nextToken(decoder *json.Decoder, text []byte) (json.Token, *Misfit) {
	const replacement = string(utf8.RuneError)
	start := decoder.InputOffset()
	token, _ := decoder.Token() // the text is valid
	if read, _ := token.(string); strings.Contains(read, replacement) {
		written := strings.ToLower(strings.ReplaceAll(string(text[start:decoder.InputOffset()]), `\\`, " "))
		if strings.Count(read, replacement) > strings.Count(written, replacement)+strings.Count(written, `\ufffd`) {
			return token, Misfitf("has half of a surrogate pair, which UTF-8 cannot hold")
		}
	}
	return token, nil
}
