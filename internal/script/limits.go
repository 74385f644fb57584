package script

import (
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"

	"apigenie/internal/diag"
)

// The limits of one run of a script.
const (
	computeLimit = 10 * time.Second
	sleepLimit   = 10 * time.Minute
	memoryLimit  = 1 << 30
	maxCallDepth = 2000
	maxLogs      = 1000
	maxFailures  = 1000

	watchInterval = 100 * time.Millisecond
)

// limitPatterns ends the match that an abandoned engine is stuck in. The engine takes a match that timed out for one that
// failed, so this must come later than the script's own limit.
var limitPatterns = sync.OnceFunc(func() { regexp2.DefaultMatchTimeout = 2 * computeLimit })

// guard holds work to the limits. It runs on a goroutine of its own, since the engine cannot be interrupted within a
// built-in function, such as a pattern's match. If it does not stop when told to, it is left behind with its engine.
func (e *engine) guard(work func()) error {
	done, began := make(chan error, 1), time.Now()
	go func() { done <- e.try(work) }()
	watch := time.NewTicker(watchInterval)
	defer watch.Stop()
	var heapAtFirst uint64
	reason := e.overrun(0)
	for reason == nil {
		select {
		case err := <-done:
			e.spent += time.Since(began)
			return err
		case <-watch.C:
			heap := heapSize()
			if reason = e.overrun(time.Since(began)); heapAtFirst == 0 {
				heapAtFirst = heap
			} else if heap > heapAtFirst+memoryLimit {
				reason = diag.Errorf("limit.exceeded", "the script takes more memory than the limit of %d GiB", memoryLimit>>30)
			}
		case <-e.ctx.Done():
			reason = e.ctx.Err()
		}
	}
	e.spoiled.Store(true)
	e.vm.Interrupt(reason)
	select {
	case err := <-done:
		if err != nil {
			return diag.From(reason, "script.failed").At(diag.From(err, "").Span)
		}
	case <-time.After(5 * watchInterval):
		e.abandoned.Store(true)
	}
	return reason
}

func (e *engine) overrun(running time.Duration) error {
	if e.spent+running > e.limit {
		return diag.Errorf("limit.exceeded", "the script ran for longer than the limit of %s", e.limit).
			WithHint("look for a loop that does not end, or a pattern that backtracks; time in sleep() does not count")
	}
	return e.ctx.Err()
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// leaveIfAbandoned keeps a goroutine that was left behind away from the scope, which has moved on.
func (e *engine) leaveIfAbandoned() {
	if e.abandoned.Load() {
		runtime.Goexit()
	}
}

// timer is a call of setTimeout. Due counts only the time slept, so that timers fire in the same order on every run.
type timer struct {
	id       int
	due      time.Duration
	callback goja.Value
}

func (e *engine) setTimer(callback goja.Value, milliseconds float64) int {
	e.timerCount++
	t := &timer{e.timerCount, e.slept + time.Duration(min(milliseconds, 1e9)*float64(time.Millisecond)), callback}
	at, _ := slices.BinarySearchFunc(e.timers, t, func(other, t *timer) int {
		if other.due <= t.due {
			return -1
		}
		return 1
	})
	e.timers = slices.Insert(e.timers, at, t)
	return t.id
}

func (e *engine) clearTimer(id int) {
	e.timers = slices.DeleteFunc(e.timers, func(t *timer) bool { return t.id == id })
}

func (e *engine) fireTimer() error {
	next := e.timers[0]
	if e.timers = e.timers[1:]; next.due > sleepLimit {
		return diag.Errorf("limit.exceeded", "the script would sleep for longer than the limit of %.0f minutes", sleepLimit.Minutes()).WithHint("# @sleep has no limit")
	}
	select {
	case <-e.ctx.Done():
		return e.ctx.Err()
	case <-time.After(next.due - e.slept):
	}
	e.slept = next.due
	return e.guard(func() { e.call(next.callback) })
}
