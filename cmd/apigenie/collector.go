package main

import "runtime"

// collectLazily is for a load test, which keeps little and discards much. The collector runs when the heap has doubled,
// and this makes it look larger than it is, without touching the memory.
func collectLazily() (stop func()) {
	ballast := make([]byte, 24<<20)
	return func() { runtime.KeepAlive(ballast) }
}
