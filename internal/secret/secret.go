// Package secret knows which texts must not be shown, and masks them.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"apigenie/internal/value"
)

// Redacted stands in a secret's place.
const Redacted = "[redacted]"

// prefixLength is the length of the shortest text that is searched for wherever it stands.
const prefixLength = 5

// Set is the secrets seen so far. The zero value is ready, and it is safe for concurrent use.
type Set struct {
	mu sync.RWMutex
	// known holds each secret, and whether the user declared it one.
	known map[string]bool
	// forms holds the distinctive secrets and their encodings, and whether each is masked only as a whole word.
	forms map[string]bool
	// lengths holds the lengths of the forms, by their first bytes.
	lengths map[string][]int
	// starts spares most places in a text a look into lengths.
	starts [2048]bool
}

// Add registers a secret. One that could be an ordinary word or number is masked only where it stands as a credential.
func (s *Set) Add(secret string) { s.add(secret, false) }

// Declare registers what the user called a secret. However short, it is also masked wherever it is a whole value, and
// from six characters on wherever it is a whole word.
func (s *Set) Declare(secret string) { s.add(secret, true) }

// Clear forgets all secrets.
func (s *Set) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known, s.forms, s.lengths = nil, nil, nil
	clear(s.starts[:])
}

// Adopt registers another set's secrets.
func (s *Set) Adopt(other *Set) {
	other.mu.RLock()
	known := maps.Clone(other.known)
	other.mu.RUnlock()
	for secret, declared := range known {
		s.add(secret, declared)
	}
}

func (s *Set) add(secret string, declared bool) {
	if secret = strings.TrimSpace(secret); secret == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known, s.forms, s.lengths = map[string]bool{}, map[string]bool{}, map[string][]int{}
	}
	wasDeclared, seen := s.known[secret]
	if seen && (wasDeclared || !declared) {
		return
	}
	s.known[secret] = declared
	if declared && ordinary(secret) && len(secret) > prefixLength && !IsName(secret) {
		s.addForm(secret, true)
	}
	for _, form := range forms(secret) {
		if len(form) >= prefixLength {
			s.addForm(form, false)
		}
	}
}

func (s *Set) addForm(form string, asWord bool) {
	prefix := form[:prefixLength]
	s.starts[startOf(form)] = true
	if s.forms[form] = asWord; !slices.Contains(s.lengths[prefix], len(form)) {
		s.lengths[prefix] = append(s.lengths[prefix], len(form))
	}
}

// forms lists the spellings of a secret that are distinctive enough to be masked anywhere. The commonest escapes
// are among them, for where undoing fails: in bytes that are not UTF-8, and after a stray % or backslash.
func forms(secret string) []string {
	if ordinary(secret) {
		return []string{base64.StdEncoding.EncodeToString([]byte(secret))}
	}
	digits, quoted, query := hex.EncodeToString([]byte(secret)), strconv.Quote(secret), url.QueryEscape(secret)
	list := []string{
		secret, digits, strings.ToUpper(digits), strings.ReplaceAll(secret, " ", "+"),
		value.Escape(secret), quoted[1 : len(quoted)-1], query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret),
		strings.NewReplacer("~", "~0", "/", "~1").Replace(secret), strings.TrimLeft(secret, "0"), // in a JSON pointer, and as a number
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		list = append(list, encoding.EncodeToString([]byte(secret)))
		// Inside a longer Base64 text, the characters depend on where the secret starts within a group of three bytes.
		for skip := range 3 {
			groups := secret[skip:]
			if core := encoding.EncodeToString([]byte(groups[:len(groups)/3*3])); len(core) >= 8 {
				list = append(list, core)
			}
		}
	}
	return list
}

func ordinary(secret string) bool {
	only := func(class func(rune) bool) bool { return strings.TrimFunc(secret, class) == "" }
	return len(secret) < prefixLength || len(secret) <= 8 && (only(unicode.IsLetter) || only(unicode.IsDigit))
}

// Learn registers text if its name says that it is a secret, along with the credentials inside it.
func (s *Set) Learn(name, text string) {
	if !IsName(name) {
		return
	}
	switch strings.ToLower(name) {
	case "authorization", "proxy-authorization":
		scheme, credential, _ := strings.Cut(text, " ")
		s.Add(credential)
		if decoded, err := base64.StdEncoding.DecodeString(credential); err == nil && strings.EqualFold(scheme, "Basic") {
			_, password, _ := strings.Cut(string(decoded), ":")
			s.Add(password)
		}
	case "set-cookie":
		text, _, _ = strings.Cut(text, ";")
		fallthrough
	case "cookie":
		for cookie := range strings.SplitSeq(text, ";") {
			_, content, _ := strings.Cut(cookie, "=")
			s.Add(content)
		}
	}
	s.Add(text)
}

// LearnValue registers the fields of v that are named as secrets. Name is what v itself is called, if anything.
func (s *Set) LearnValue(name string, v any) {
	switch v := v.(type) {
	case string:
		s.Learn(name, v)
		s.LearnText(v)
	case value.Number:
		s.Learn(name, string(v))
	case []any:
		for _, item := range v {
			s.LearnValue(name, item)
		}
	case *value.Object:
		inherited := inheritedName(name)
		for key, member := range v.All() {
			s.LearnValue(cmp.Or(inherited, key), member)
		}
	}
}

// LearnText registers the credentials that stand in free text, such as a URL or a form.
func (s *Set) LearnText(text string) {
	for _, c := range credentials(text, false) {
		if found := text[c.start:c.end]; c.certain && !strings.Contains(found, "{{") {
			s.Add(found)
			if decoded, err := url.QueryUnescape(found); err == nil {
				s.Add(decoded)
			}
		}
	}
}
