package schema

import (
	"encoding/base64"
	"math/big"
	"net/mail"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/internal/pattern"
	"apigenie/internal/value"
)

// formatCheck is nil for a format that is ignored. Where the library lets too much pass, a further check is added.
func formatCheck(name string) func(v any) bool {
	library := jsonschema.Formats[name]
	also := func(holds func(text string) bool) func(v any) bool {
		return ofText(func(text string) bool { return holds(text) && library(text) })
	}
	switch name {
	case "date", "date-time", "time", "uuid", "ipv6", "json-pointer", "relative-json-pointer":
		return library
	case "uri-template": // the library parses it as a URL, which a variable in the host or the port is not
		return ofText(uriTemplate().MatchString)
	case "uri", "uri-reference":
		return also(func(text string) bool {
			return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || isOutsideIRI(r) })
		})
	case "iri", "iri-reference":
		return also(func(text string) bool { return !strings.ContainsFunc(text, isOutsideIRI) })
	case "hostname":
		return also(func(text string) bool { return !strings.Contains(text, ".-") })
	case "email":
		return also(isBareAddress)
	case "ipv4":
		return ofText(func(text string) bool {
			address, err := netip.ParseAddr(text)
			return err == nil && address.Is4()
		})
	case "regex":
		return ofText(func(text string) bool {
			_, err := pattern.Compile(text)
			return err == nil
		})
	case "byte":
		return ofText(isBase64)
	case "int32":
		return fitsBits(32)
	case "int64":
		return fitsBits(64)
	default:
		return nil
	}
}

// uriTemplate is the grammar of RFC 6570.
var uriTemplate = sync.OnceValue(func() *regexp.Regexp {
	const variable = `(?:[\w.]|%[[:xdigit:]]{2})+(?::[1-9]\d{0,3}|\*)?`
	return regexp.MustCompile(`^(?:[^\x00- "<>\\^\x60{|}]|\{[+#./;?&]?` + variable + `(?:,` + variable + `)*\})*$`)
})

func isOutsideIRI(r rune) bool { return r <= ' ' || strings.ContainsRune("\"<>\\^`{|}", r) }

// isBareAddress refuses the white space that a mail header may have around an address and its @.
func isBareAddress(text string) bool {
	address, err := mail.ParseAddress(text)
	return err == nil && (address.Address == text || text[0] == '"')
}

func isBase64(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}

func fitsBits(bits int) func(v any) bool {
	return func(v any) bool {
		number, ok := v.(value.Number)
		if !ok {
			return true
		}
		n, err := number.Int64()
		if err != nil {
			exact, _ := new(big.Rat).SetString(string(number))
			if !exact.IsInt() || !exact.Num().IsInt64() {
				return false
			}
			n = exact.Num().Int64()
		}
		return bits == 64 || n == int64(int32(n))
	}
}
