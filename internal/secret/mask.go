package secret

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// stretch is a range of a text that may have to be masked.
type stretch struct {
	start, end int
	certain    bool // its label names a secret
	login      bool // its label names a user, or a variable, which is secret if the value is a known one
}

// Mask hides the secrets in free text. A nil Set hides nothing.
func (s *Set) Mask(text string) string {
	if s == nil {
		return text
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.known[text] {
		return Redacted
	}
	hidden := slices.DeleteFunc(credentials(text), func(c stretch) bool {
		declared, known := s.known[text[c.start:c.end]]
		return !c.certain && !declared && (!known || !c.login)
	})
	for i := 0; len(s.forms) > 0 && i+prefixLength <= len(text); i++ {
		for _, length := range s.lengths[text[i:i+prefixLength]] {
			end := min(i+length, len(text))
			inWord := i > 0 && isWordByte(text[i-1]) || end < len(text) && isWordByte(text[end])
			if asWord, found := s.forms[text[i:end]]; found && (!asWord || !inWord) {
				hidden = append(hidden, stretch{start: i, end: end})
			}
		}
	}
	if len(hidden) == 0 {
		return text
	}
	slices.SortFunc(hidden, func(a, b stretch) int { return cmp.Compare(a.start, b.start) })
	var masked strings.Builder
	done := 0
	for i, h := range hidden {
		if i == 0 || h.start > done {
			masked.WriteString(text[done:h.start] + Redacted)
		}
		done = max(done, h.end)
	}
	return masked.String() + text[done:]
}

func isWordByte(c byte) bool { return isLabelRune(rune(c)) && c != '-' && c != '_' }

// MaskLine masks a line of a file that is quoted for a mistake. The mistake may be what hides a credential's label, as
// in "pasword: x" or "password x", so all that follows a word like a secret's name goes too.
func (s *Set) MaskLine(line string) string {
	if s == nil || strings.ContainsAny(strings.TrimSpace(line + " x")[:1], `{["`) {
		return s.Mask(line)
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

// propertyName returns a line up to its value, if it is a client's setting such as basic.auth.user.info=x.
func propertyName(line string) (string, bool) {
	name := strings.TrimSpace(line[:max(strings.IndexAny(line, ":="), 0)])
	isName := !strings.ContainsFunc(name, func(r rune) bool { return r != '.' && !isLabelRune(r) })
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

// MaskField hides the whole of a text that is named as a secret, and otherwise the secrets in it.
func (s *Set) MaskField(name, text string) string {
	if s == nil || text == "" {
		return text
	}
	s.mu.RLock()
	declared, known := s.known[strings.Trim(text, `"`)]
	s.mu.RUnlock()
	if IsName(name) || declared || known && isLogin(name) {
		return Redacted
	}
	return s.Mask(text)
}

// MaskValue copies v with its secrets hidden, keeping its shape.
func (s *Set) MaskValue(name string, v any) any {
	switch v := v.(type) {
	case nil, bool:
		return v
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = s.MaskValue(name, item)
		}
		return items
	case *value.Object:
		object := &value.Object{}
		for key, member := range v.All() {
			object.Set(s.Mask(key), s.MaskValue(memberName(name, key), member))
		}
		return object
	}
	text := value.Text(v)
	if masked := s.MaskField(name, text); masked != text {
		return masked
	}
	return v
}
