package web

import (
	"fmt"
	"net/url"
	"strings"

	"apigenie/internal/diag"
)

// unsafe is the printable ASCII that a URL may not hold, and that strict servers refuse.
const unsafe = "\"<>\\^`{|}"

// ParseURL supplies a missing scheme, resolves . and .., and escapes what cannot stand in a URL. What is already escaped
// is left alone. AsWritten leaves the dots and the query alone too, but for what would break the request line.
func ParseURL(text string, asWritten bool) (string, error) {
	whole := text
	if authority, _, _ := strings.Cut(text, "/"); !strings.HasSuffix(authority, ":") {
		if whole = "http://" + text; strings.HasSuffix(authority, ":443") || strings.HasSuffix(authority, ":8443") {
			whole = "https://" + text
		}
	}
	if base, query, found := strings.Cut(whole, "?"); found && asWritten {
		whole = escape(base, unsafe) + "?" + escapeIf(query, func(i int) bool { return query[i] <= ' ' || query[i] == 0x7f })
	} else {
		whole = escape(whole, unsafe)
	}
	parsed, err := url.Parse(whole)
	if err != nil || !isHTTP(parsed) {
		return "", diag.Errorf("url.invalid", "%s is not an HTTP address", text).WithHint("for example: http://localhost:8080/orders; a Kafka region starts with KAFKA")
	}
	if !asWritten && strings.Contains(parsed.EscapedPath(), "/.") {
		return parsed.ResolveReference(parsed).String(), nil
	}
	return whole, nil
}

func isHTTP(address *url.URL) bool {
	return address.Hostname() != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// EncodeForm takes the spaces from around each = and & of a form, and escapes it as ParseURL does a query.
func EncodeForm(form string) string {
	form = withoutMarks(form)
	var tidy strings.Builder
	for {
		end := strings.IndexAny(form, "=&")
		if end < 0 {
			return escape(tidy.String()+strings.TrimSpace(form), unsafe)
		}
		tidy.WriteString(strings.TrimSpace(form[:end]))
		tidy.WriteByte(form[end])
		form = form[end+1:]
	}
}

// withoutMarks reads JetBrains' %+, %= and %& as those characters. After a digit, the % is a percentage's.
func withoutMarks(form string) string {
	var out []byte
	for i := 0; i < len(form); i++ {
		afterDigit := i > 0 && '0' <= form[i-1] && form[i-1] <= '9'
		if form[i] == '%' && !afterDigit && i+1 < len(form) && strings.IndexByte("+=&", form[i+1]) >= 0 {
			i++
			out = fmt.Appendf(out, "%%%02X", form[i])
		} else {
			out = append(out, form[i])
		}
	}
	return string(out)
}

// escape percent-encodes all but printable ASCII, a % that starts no escape, and the characters in also.
func escape(text, also string) string {
	return escapeIf(text, func(i int) bool {
		if text[i] == '%' {
			_, err := url.PathUnescape(text[i:min(i+3, len(text))])
			return err != nil
		}
		return text[i] <= ' ' || text[i] > '~' || strings.IndexByte(also, text[i]) >= 0
	})
}

func escapeIf(text string, needed func(i int) bool) string {
	escaped := make([]byte, 0, len(text))
	for i := range len(text) {
		if needed(i) {
			escaped = fmt.Appendf(escaped, "%%%02X", text[i])
		} else {
			escaped = append(escaped, text[i])
		}
	}
	return string(escaped)
}
