package secret

import (
	"slices"
	"strings"
	"unicode/utf8"

	"apigenie/internal/diag"
)

// MaskLine masks a line of a file that is quoted for a mistake. The mistake may be what hides a credential's label, as
// in "pasword: x" or "password x", so all that follows a word like a secret's name goes too.
func (s *Set) MaskLine(line string) string {
	if s == nil {
		return line
	}
	if start := strings.TrimSpace(line + " x"); strings.ContainsAny(start[:1], `{["`) && !strings.HasPrefix(start, "{{") {
		return s.Mask(maskLoneValue(line))
	}
	if name, ok := propertyName(line); ok {
		return s.Mask(name) + Redacted
	}
	line = maskLogins(line)
	isTest := strings.HasPrefix(strings.TrimSpace(line), "??") || strings.Contains(line, "@where")
	for rest, previous := line, ""; strings.TrimSpace(rest) != ""; {
		var word string
		word, rest = cutWord(rest)
		label := strings.TrimRight(strings.Trim(word, "@#"), ":=")
		isValue := strings.HasSuffix(previous, ":") || previous == "=" || strings.ContainsAny(label, "/:={")
		if previous = word; isValue || !IsName(label) && diag.Within(2, label, []string{"password"}) == "" {
			continue
		}
		if operator, after := cutWord(rest); isTest || operator == "=" {
			rest = after
		}
		if kept := line[:len(line)-len(rest)]; strings.TrimSpace(rest) != "" {
			return s.Mask(kept) + " " + Redacted
		}
	}
	return s.Mask(line)
}

// maskLoneValue hides the rest of a line of JSON from where a secret's name lacks its colon.
func maskLoneValue(line string) string {
	for rest := line; ; {
		_, name, _ := strings.Cut(rest, `"`)
		name, after, closed := strings.Cut(name, `"`)
		next := strings.TrimSpace(after)
		if rest = after; !closed || next == "" {
			return line
		} else if !strings.ContainsAny(next[:1], ":,]}") && IsName(name) {
			return line[:len(line)-len(after)] + " " + Redacted
		}
	}
}

// propertyName returns a line up to its value, if it is a client's setting such as basic.auth.user.info=x.
func propertyName(line string) (string, bool) {
	name := strings.TrimSpace(line[:max(strings.IndexAny(line, ":="), 0)])
	isName := !strings.ContainsFunc(name, func(r rune) bool { return r != '.' && (r >= utf8.RuneSelf || !isLabelByte(byte(r))) })
	isProperty := isName && slices.ContainsFunc(strings.Split(name, "."), func(word string) bool {
		return word != name && slices.Contains([]string{"auth", "sasl", "ssl", "oauth"}, word)
	})
	rest := strings.TrimLeft(line[strings.IndexAny(line, ":=")+1:], " \t")
	return line[:len(line)-len(rest)], isProperty
}

// maskLogins hides USER:PASSWORD before an @, also in an address that has no scheme or a password that is not escaped.
func maskLogins(line string) string {
	words := strings.Split(line, " ")
	for i, word := range words {
		login := word[:max(strings.LastIndexByte(word, '@'), 0)]
		start := 0
		if scheme := strings.Index(login, "://"); scheme >= 0 {
			start = scheme + len("://")
		}
		user, password, found := strings.Cut(login[start:], ":")
		afterPort := strings.TrimLeft(password, "0123456789")
		if inPath := strings.Contains(user, "/") || afterPort != password && strings.HasPrefix(afterPort, "/"); found && !inPath {
			words[i] = word[:start] + Redacted + word[len(login):]
		}
	}
	return strings.Join(words, " ")
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, " \t")
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}
