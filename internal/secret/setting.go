package secret

import (
	"slices"
	"strings"
	"unicode"
)

// LearnSetting registers a variable of a process or a .env file, if it is a secret. Those hold hosts and topics beside
// credentials, so it goes by their usual names, and by the look of a generated key.
func (s *Set) LearnSetting(name, text string) {
	s.LearnValue(name, text)
	last := strings.ToLower(name[strings.LastIndexAny(name, "_.-")+1:])
	// A short KEY is more likely a record's.
	if slices.Contains([]string{"pass", "pw", "pat", "auth", "salt", "dsn"}, last) || last == "key" && len(text) >= 16 ||
		strings.HasSuffix(strings.ReplaceAll(strings.ToLower(name), "_", ""), "connectionstring") || looksGenerated(text) {
		s.Add(text)
	}
}

// looksGenerated is true of one long word in which capitals, small letters and digits keep taking turns.
func looksGenerated(text string) bool {
	turns, last := 0, -1
	for _, r := range text {
		class := slices.IndexFunc([]func(rune) bool{unicode.IsUpper, unicode.IsLower, unicode.IsDigit}, func(is func(rune) bool) bool { return is(r) })
		if class < 0 && !strings.ContainsRune("_-.+/=", r) {
			return false
		}
		if class >= 0 && class != last {
			turns, last = turns+1, class
		}
	}
	return len(text) >= 20 && turns >= 10 && strings.ContainsFunc(text, unicode.IsUpper) && strings.ContainsFunc(text, unicode.IsLower) &&
		strings.ContainsFunc(text, unicode.IsDigit)
}
