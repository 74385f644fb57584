package registry

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"apigenie/internal/diag"
)

// unknownFor is how long an id is taken to stay unknown. A replica of the registry may hear of it after its first
// record has come, and bytes may start with it by chance before it is given out.
const unknownFor = time.Second

// cache loads each key once, however many ask at the same time. Of failures it keeps only those that each of a
// topic's records would meet again.
type cache[K comparable, V any] struct{ entries sync.Map }

type entry[V any] struct {
	turn   chan struct{} // held while loading; unlike a mutex, a waiter can give up
	result atomic.Pointer[result[V]]
}

type result[V any] struct {
	value   V
	failure *diag.Finding
	loaded  time.Time
}

// holds reports whether a result is there, and may be given again.
func (r *result[V]) holds() bool {
	return r != nil && (r.failure == nil || r.failure.Code == codeInvalidSchema || r.failure.Code == codeUnknownID && time.Since(r.loaded) < unknownFor)
}

// get returns a copy of a failure, since callers give findings their place.
func (c *cache[K, V]) get(ctx context.Context, key K, load func() (V, error)) (none V, _ error) {
	found, ok := c.entries.Load(key)
	if !ok {
		found, _ = c.entries.LoadOrStore(key, &entry[V]{turn: make(chan struct{}, 1)})
	}
	e := found.(*entry[V])
	r := e.result.Load()
	if !r.holds() {
		select {
		case e.turn <- struct{}{}:
			defer func() { <-e.turn }()
		case <-ctx.Done():
			return none, gaveUp(ctx.Err())
		}
		if r = e.result.Load(); !r.holds() {
			v, err := load()
			if r = (&result[V]{value: v, loaded: time.Now()}); err != nil {
				r.failure = diag.From(err, codeFailed)
			}
			e.result.Store(r)
		}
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
