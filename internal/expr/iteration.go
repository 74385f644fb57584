package expr

import (
	"slices"

	"apigenie/internal/secret"
	"apigenie/internal/value"
)

// drawnName is used by every definition that takes a new value in each iteration of a load test.
const drawnName = "$"

// iteration is a load test's pass through a region.
type iteration struct {
	renewed bool
	index   int64
	row     *value.Object
	arena   []byte
}

// Renew starts an iteration of a load test, with its number and its row of data, if any. Variables that were drawn
// at random or from the clock are drawn again.
func (s *Scope) Renew(index int64, row *value.Object) {
	if !s.renewed {
		for _, name := range append(row.Keys(), IndexName) {
			s.versions[name]++
		}
	}
	if s.renewed, s.index, s.row = true, index, row; len(s.values) > 0 {
		s.versions[drawnName]++
	}
}

// Recycle has all bytes that are rendered from now on share one buffer, which the next call empties.
func (s *Scope) Recycle() { s.arena = slices.Grow(s.arena[:0], 1) }

// KeepSecretsIn has the scope's further secrets go to another set.
func (s *Scope) KeepSecretsIn(secrets *secret.Set) { s.secrets = secrets }

func (i *iteration) lookup(name string) (any, bool) {
	if name == IndexName {
		return value.Int(i.index), i.renewed
	}
	return i.row.Get(name)
}

func (t *Template) draws() bool {
	return slices.ContainsFunc(t.pieces, func(p piece) bool {
		_, isDrawn := p.called().(dynamic)
		_, isComputed := p.term.(expression)
		return isDrawn || isComputed
	})
}
