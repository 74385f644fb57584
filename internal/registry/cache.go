package registry

import (
	"context"
	"sync"
	"sync/atomic"

	"apigenie/internal/diag"
)

// cache loads each key once, however many ask at the same time. Of failures it keeps only those that asking
// again would not change.
type cache[K comparable, V any] struct{ entries sync.Map }

type entry[V any] struct {
	turn   chan struct{} // held while loading; unlike a mutex, a waiter can give up
	result atomic.Pointer[result[V]]
}

type result[V any] struct {
	value   V
	failure *diag.Finding
}

// get returns a copy of a failure, since callers give findings their place.
func (c *cache[K, V]) get(ctx context.Context, key K, load func() (V, error)) (none V, _ error) {
	found, ok := c.entries.Load(key)
	if !ok {
		found, _ = c.entries.LoadOrStore(key, &entry[V]{turn: make(chan struct{}, 1)})
	}
	e := found.(*entry[V])
	if e.result.Load() == nil {
		select {
		case e.turn <- struct{}{}:
			defer func() { <-e.turn }()
		case <-ctx.Done():
			return none, gaveUp(ctx.Err())
		}
	}
	r := e.result.Load()
	if r == nil {
		v, err := load()
		if r = (&result[V]{value: v}); err != nil {
			if r.failure = diag.From(err, codeFailed); !isDefinite(r.failure) {
				return none, r.failure
			}
		}
		e.result.Store(r)
	}
	if r.failure != nil {
		return none, diag.From(r.failure, "")
	}
	return r.value, nil
}

// offer keeps a value that came along with another answer.
func (c *cache[K, V]) offer(key K, v V) {
	e := &entry[V]{}
	e.result.Store(&result[V]{value: v})
	c.entries.Store(key, e)
}

func (c *cache[K, V]) forget(key K) { c.entries.Delete(key) }
