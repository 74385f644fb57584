package regions

import (
	"crypto/sha256"
	"fmt"

	"apigenie/internal/wire"
)

// recordDigest knows a record by its content, for when it is read before its place is known.
type recordDigest [sha256.Size]byte

const maxInvalid = 200_000

func digest(m *wire.Message) recordDigest {
	text := fmt.Appendf(nil, "%q %q %q", m.Topic, m.Key, m.Value)
	for _, h := range m.Headers {
		if !h.Builtin { // which a broker may add or change
			text = fmt.Appendf(text, " %q %q", h.Name, h.Value)
		}
	}
	return sha256.Sum256(text)
}

func (s *Session) noteInvalid(m *wire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.invalid) >= maxInvalid {
		s.invalid, s.olderInvalid = map[recordDigest]bool{}, s.invalid
	}
	if s.invalid != nil {
		s.invalid[digest(m)] = true
	}
}

func (s *Session) isInvalid(m *wire.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.invalid) > 0 && (s.invalid[digest(m)] || s.olderInvalid[digest(m)])
}
