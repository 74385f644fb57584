package main

import (
	"runtime"
	"runtime/debug"
)

// collectLate lets the heap grow to 16 MB before the first collection, which most runs never reach.
func collectLate() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// collectLazily is for work that keeps little and discards much. The collector runs when the heap has doubled, and this
// makes it look larger than it is, without touching the memory.
func collectLazily(megabytes int) (stop func()) {
	ballast := make([]byte, megabytes<<20)
	return func() { runtime.KeepAlive(ballast) }
}

// useOneProcessor is for work that waits for one answer at a time. Handing each on to a goroutine on another thread
// costs more than the work itself.
func useOneProcessor() (stop func()) {
	before := runtime.GOMAXPROCS(1)
	return func() { runtime.GOMAXPROCS(before) }
}
