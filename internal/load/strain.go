package load

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
)

const codeGenerator = "load.generator"

const (
	// A process that sleeps for beat and wakes more than stall later was kept from running.
	beat  = 50 * time.Millisecond
	stall = 20 * time.Millisecond
	// busy is the share of its processors from which on the generator is taken to have had no more to give.
	busy = 0.85
)

// strain watches the generator itself.
type strain struct {
	mu                    sync.Mutex
	cpu, elapsed, stalled time.Duration
	// exhausted is the time during which it was busy.
	exhausted time.Duration
}

func (s *strain) watch(ctx context.Context) {
	began, before := time.Now(), processTime()
	for going := true; going; {
		asleep := time.Now()
		going = pause(ctx, beat)
		now, cpu := time.Now(), processTime()-before
		slept := now.Sub(asleep)
		s.mu.Lock()
		if slept > beat+stall {
			s.stalled += slept - beat
		}
		if float64(cpu-s.cpu) > busy*float64(slept)*float64(runtime.GOMAXPROCS(0)) {
			s.exhausted += slept
		}
		s.cpu, s.elapsed = cpu, now.Sub(began)
		s.mu.Unlock()
	}
}

func (s *strain) generator() measure.Generator {
	limited := len(s.findings()) > 0
	s.mu.Lock()
	defer s.mu.Unlock()
	return measure.Generator{CPUSeconds: math.Round(s.cpu.Seconds()*1000) / 1000, Limited: limited}
}

func (s *strain) findings() (findings diag.List) {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := func(format string, share time.Duration) {
		findings.Add(diag.Errorf(codeGenerator, "the generator was the limit: "+format, 100*share.Seconds()/s.elapsed.Seconds()).
			WithHint("latencies include that wait; use an idle machine, or several with --shard").WithSeverity(diag.Warning))
	}
	if s.exhausted > s.elapsed/5 && s.exhausted > 4*beat {
		limit("it used all of its processors for %.0f%% of the run", s.exhausted)
	} else if s.stalled > s.elapsed/100 && s.stalled > 4*beat { // enough to show in p99
		limit("it was kept from running for %.0f%% of the run", s.stalled)
	}
	return findings
}
