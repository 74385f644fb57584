package auth

import (
	"maps"
	"slices"
	"strings"

	"apigenie/internal/diag"
)

// Extensions are the SASL extensions that go with an OAUTHBEARER token. They are comparable, and the zero value is none.
type Extensions struct{ encoded string }

// extensionEnd closes each pair in RFC 7628, so no name or value can hold it.
const extensionEnd = "\x01"

// ParseExtensions reads a=b,c=d. As in librdkafka, \, is a comma within a value.
func ParseExtensions(text string) (Extensions, error) {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(strings.NewReplacer(`\\`, `\`, `\,`, ",", ",", extensionEnd).Replace(text), extensionEnd) {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, value, ok := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !ok {
			return Extensions{}, invalidExtension("a SASL extension is not written as name=value")
		}
		if _, repeated := pairs[name]; repeated {
			return Extensions{}, invalidExtension("the SASL extension %q is given twice", name)
		}
		pairs[name] = strings.TrimSpace(value)
	}
	return NewExtensions(pairs)
}

// NewExtensions refuses the names and values that a broker would.
func NewExtensions(pairs map[string]string) (Extensions, error) {
	notLetter := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
	notText := func(r rune) bool { return (r < ' ' || r > '~') && r != '\t' && r != '\r' && r != '\n' }
	var encoded strings.Builder
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		switch value := pairs[name]; {
		case name == "" || strings.ContainsFunc(name, notLetter):
			return Extensions{}, invalidExtension("the name of a SASL extension has only ASCII letters, unlike %q", name)
		case name == "auth":
			return Extensions{}, invalidExtension("auth cannot name a SASL extension: it carries the token")
		case value == "" || strings.ContainsFunc(value, notText):
			return Extensions{}, invalidExtension("the SASL extension %s needs a value in printable ASCII", name)
		default:
			encoded.WriteString(name + "=" + value + extensionEnd)
		}
	}
	return Extensions{encoded.String()}, nil
}

// String writes what ParseExtensions reads.
func (e Extensions) String() string {
	return strings.NewReplacer(`\`, `\\`, ",", `\,`, extensionEnd, ",").Replace(strings.TrimSuffix(e.encoded, extensionEnd))
}

// Map returns the values by name.
func (e Extensions) Map() map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(e.encoded, extensionEnd) {
		if name, value, ok := strings.Cut(pair, "="); ok {
			pairs[name] = value
		}
	}
	return pairs
}

func invalidExtension(format string, args ...any) error {
	return diag.Errorf("auth.extension.invalid", format, args...).WithHint(`for example: logicalCluster=lkc-1,identityPoolId=pool-2; write \, for a comma in a value`)
}
