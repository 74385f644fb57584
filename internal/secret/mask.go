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
	hidden := slices.DeleteFunc(credentials(text, len(s.known) > 0), func(c stretch) bool {
		declared, known := s.known[text[c.start:c.end]]
		return !c.certain && !declared && (!known || !c.login)
	})
	if len(s.forms) > 0 {
		hidden = append(hidden, s.find(text, maxEscapings, map[string]int{})...)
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

// find lists where the forms stand in a text, also under so many layers of escapes and encodings. Searched holds the
// texts that undoing them in another order has led to, with the layers that were left.
func (s *Set) find(text string, layers int, searched map[string]int) (found []stretch) {
	for i := 0; i+prefixLength <= len(text); i++ {
		if !s.starts[startOf(text[i:])] {
			continue
		}
		for _, length := range s.lengths[text[i:i+prefixLength]] {
			end := min(i+length, len(text))
			inWord := i > 0 && isWordByte(text[i-1]) || end < len(text) && isWordByte(text[end])
			if asWord, known := s.forms[text[i:end]]; known && (!asWord || !inWord) {
				found = append(found, stretch{start: i, end: end})
			}
		}
	}
	if layers == 0 {
		return found
	}
	for word := range encodedWords(text) {
		for _, inner := range s.find(word.decoded, layers-1, map[string]int{}) {
			found = append(found, word.writtenAs(inner))
		}
	}
	for _, escaping := range escapings {
		if plain, shifts := escaping.undo(text); shifts != nil && searched[plain] < layers {
			searched[plain] = layers
			for _, inner := range s.find(plain, layers-1, searched) {
				found = append(found, stretch{start: writtenAt(inner.start, shifts), end: writtenAt(inner.end, shifts)})
			}
		}
	}
	return found
}

// startOf hashes the first two bytes of a text.
func startOf(text string) int { return (int(text[0])<<5 ^ int(text[1])) % len(Set{}.starts) }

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

// MaskValue returns v with its secrets hidden, keeping its shape. What holds none is shared with v, not copied.
func (s *Set) MaskValue(name string, v any) any {
	masked, _ := s.maskValue(name, v)
	return masked
}

func (s *Set) maskValue(name string, v any) (_ any, changed bool) {
	switch typed := v.(type) {
	case nil, bool:
		return v, false
	case []any:
		return s.maskItems(name, typed)
	case *value.Object:
		return s.maskMembers(inheritedName(name), typed)
	}
	text := value.Text(v)
	if masked := s.MaskField(name, text); masked != text {
		return masked, true
	}
	return v, false
}

func (s *Set) maskItems(name string, items []any) (_ []any, changed bool) {
	for i, item := range items {
		if masked, hides := s.maskValue(name, item); hides {
			if !changed {
				items, changed = slices.Clone(items), true
			}
			items[i] = masked
		}
	}
	return items, changed
}

func (s *Set) maskMembers(inherited string, object *value.Object) (_ *value.Object, changed bool) {
	result, done := object, 0
	for key, member := range object.All() {
		maskedKey := s.Mask(key)
		masked, hides := s.maskValue(cmp.Or(inherited, key), member)
		if !changed && (hides || maskedKey != key) {
			result, changed = object.First(done), true
		}
		if done++; changed {
			result.Set(maskedKey, masked)
		}
	}
	return result, changed
}
