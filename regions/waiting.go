package regions

import "time"

func (f *fileRun) begin(region *Region) time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.current, f.since, f.doing = &region.Region, time.Now(), "connecting"
	return f.since
}

// status says what the region under way is waiting for.
func (f *fileRun) status(doing string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.doing = doing
}

// showLife tells the sink each second about a region that takes its time, until stop is called.
func (f *fileRun) showLife() (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var timer *time.Timer
	stopped := false
	timer = time.AfterFunc(time.Second, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if stopped {
			return
		}
		if elapsed := time.Since(f.since); f.current != nil && elapsed > time.Second/2 {
			f.sink.Waiting(*f.current, elapsed, f.doing)
		}
		timer.Reset(time.Second)
	})
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		stopped = true
		timer.Stop()
	}
}
