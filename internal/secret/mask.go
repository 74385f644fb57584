package secret

import (
	"cmp"
	"slices"
	"strings"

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
		for _, form := range s.forms[text[i:i+prefixLength]] {
			if strings.HasPrefix(text[i:], form) {
				hidden = append(hidden, stretch{start: i, end: i + len(form)})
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
			object.Set(s.Mask(key), s.MaskValue(key, member))
		}
		return object
	}
	text := value.Text(v)
	if masked := s.MaskField(name, text); masked != text {
		return masked
	}
	return v
}
