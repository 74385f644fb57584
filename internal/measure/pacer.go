package measure

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// overtime is how long the iterations that are late at the end of a shape get to start. It counts from the first of
// them that can, or a stall at the end would lose its samples.
const overtime = time.Second

// levelCheck is how often a number of users that may be changing is looked at.
const levelCheck = 20 * time.Millisecond

// Pacer hands out a scenario's iterations as they fall due. A worker asks when it is ready to send, so that lateness is
// only a count, and takes no memory. All times are since Origin.
type Pacer struct {
	Shape Shape
	Shard Shard
	// Origin is set before the first iteration is asked for.
	Origin time.Time
	// Limit bounds the iterations under way, and Window is how many there are in a max stage.
	Limit, Window int64
	// Patience is how late an iteration may start. Dropped is told of those that are later.
	Patience time.Duration
	Dropped  func(count int64)

	active    atomic.Int64
	saturated atomic.Bool
	freed     chan struct{}
	over      chan struct{}
	running   context.Context
	stop      func()

	mu           sync.Mutex
	stage        int
	stageStart   time.Duration
	issued       int64 // in the stage
	lastCall     time.Duration
	total, ended atomic.Int64
}

// NewPacer returns a pacer that stops early when ctx ends.
func NewPacer(ctx context.Context, shape Shape, shard Shard) *Pacer {
	p := &Pacer{Shape: shape, Shard: shard, freed: make(chan struct{}, 1), over: make(chan struct{}), Dropped: func(int64) {}}
	p.running, p.stop = context.WithCancel(ctx)
	return p
}

// Stop hands out no more.
func (p *Pacer) Stop() { p.stop() }

// Running ends when the pacer is stopped.
func (p *Pacer) Running() context.Context { return p.running }

// Now is the time on the scenario's clock.
func (p *Pacer) Now() time.Duration { return time.Since(p.Origin) }

// Elapsed is for how long iterations have been handed out.
func (p *Pacer) Elapsed() time.Duration {
	if ended := p.ended.Load(); ended > 0 {
		return time.Duration(ended)
	}
	return p.Now()
}

// End notes that the shape is over, or was stopped.
func (p *Pacer) End() {
	if p.ended.CompareAndSwap(0, int64(max(p.Now(), 1))) {
		close(p.over)
	}
}

// Total waits for End, and returns how many iterations were handed out.
func (p *Pacer) Total() int64 {
	<-p.over
	return p.total.Load()
}

// Saturated reports whether Limit has held an iteration back.
func (p *Pacer) Saturated() bool { return p.saturated.Load() }

// Users is how many of a level's users fall to this shard.
func (p *Pacer) Users(level float64) int64 { return p.Shard.Share(int64(math.Round(level))) }

// Done ends iterations.
func (p *Pacer) Done(count int) {
	p.active.Add(-int64(count))
	select {
	case p.freed <- struct{}{}:
	default:
	}
}

// Next waits for iterations, and returns when each was due, in as much of the buffer as it takes. First counts the
// shard's iterations before them. There are none once the shape is over.
func (p *Pacer) Next(buffer []time.Duration) (first int64, dues []time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.stage < len(p.Shape) && p.running.Err() == nil {
		stage, now := p.Shape[p.stage], p.Now()
		take := p.takeArrivals
		if stage.Model != Arrivals {
			take = p.takeUsers
		}
		count, pause := take(stage, now, buffer)
		switch {
		case count > 0:
			p.active.Add(count)
			if p.issued += count; p.lastCall == 0 && now >= p.Shape.Length() {
				p.lastCall = now + overtime
			}
			return p.total.Add(count) - count, buffer[:count]
		case pause > 0:
			select {
			case <-time.After(pause):
			case <-p.freed:
			case <-p.running.Done():
			}
		default:
			p.stage, p.stageStart, p.issued = p.stage+1, p.stageStart+stage.Length, 0
		}
	}
	p.End()
	return 0, nil
}

// takeArrivals returns how many may start now, or else how long to wait. With neither, the stage is over.
func (p *Pacer) takeArrivals(stage Stage, now time.Duration, dues []time.Duration) (count int64, pause time.Duration) {
	dueBy := func(t time.Duration) int64 { return p.Shard.Share(stage.arrivals(t - p.stageStart)) }
	all, tooLate := dueBy(p.stageStart+stage.Length), dueBy(now-p.Patience)
	if 0 < p.lastCall && p.lastCall < now {
		tooLate = all
	}
	if missed := tooLate - p.issued; missed > 0 {
		p.issued += missed
		p.Dropped(missed)
	}
	if p.issued == all {
		return 0, p.stageStart + stage.Length - now
	}
	waiting, room := dueBy(now)-p.issued, p.Limit-p.active.Load()
	if waiting <= 0 {
		return 0, max(p.stageStart+stage.due(p.Shard.Nth(p.issued))-now, time.Microsecond)
	}
	if room < min(waiting, int64(len(dues))) {
		p.saturated.Store(true)
	}
	count = min(waiting, room, int64(len(dues)))
	for i := range count {
		dues[i] = min(p.stageStart+stage.due(p.Shard.Nth(p.issued+i)), now)
	}
	return count, levelCheck
}

func (p *Pacer) takeUsers(stage Stage, now time.Duration, dues []time.Duration) (count int64, pause time.Duration) {
	left, users := p.stageStart+stage.Length-now, p.Window
	if left <= 0 {
		return 0, 0
	}
	if _, level, _ := p.Shape.At(now); stage.Model == Users {
		users = p.Users(level)
	}
	count = min(users-p.active.Load(), int64(len(dues)))
	for i := range count {
		dues[i] = now
	}
	return count, min(left, levelCheck)
}
