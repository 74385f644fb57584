package regions

import "sync"

// shared holds one of something for each key, made when it is first asked for. The zero value is empty.
type shared[K comparable, V any] struct {
	mu   sync.Mutex
	made map[K]V
}

// get does not keep a failure, which may be mended by the next call.
func (s *shared[K, V]) get(key K, build func() (V, error)) (V, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, ok := s.made[key]; ok {
		return v, nil
	}
	v, err := build()
	if err == nil {
		if s.made == nil {
			s.made = map[K]V{}
		}
		s.made[key] = v
	}
	return v, err
}
