package measure

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func stage(t *testing.T, text string) Stage {
	t.Helper()
	s, err := ParseStage(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestArrivalsAreDueInOrderAndAddUp(t *testing.T) {
	for text, total := range map[string]int64{
		"500/s for 10s": 5000, "0..500/s for 1m": 15000, "500..0/s for 2s": 500, "0.5/s for 3s": 2, "90/m for 2s": 3, "0/s for 1s": 0, " 10 .. 30 /S  for 1 s": 20,
	} {
		s := stage(t, text)
		if got := s.arrivals(s.Length); got != total {
			t.Errorf("%s has %d iterations, want %d", text, got, total)
		}
		for i := range total {
			if due := s.due(i); due > s.Length || s.arrivals(due+time.Microsecond) <= i || s.arrivals(due-time.Microsecond) > i {
				t.Fatalf("%s: iteration %d is due at %s", text, i, due)
			}
		}
	}
}

// A pacer whose clock is already at the end of its shape has all its iterations to hand out.
func TestShardsDivideTheIterations(t *testing.T) {
	shape := Shape{stage(t, "0..101/s for 10s"), stage(t, "7/s for 3s")}
	take := func(shard Shard) (all []time.Duration) {
		p := NewPacer(t.Context(), shape, shard)
		p.Origin, p.Limit, p.Patience = time.Now().Add(-shape.Length()), math.MaxInt32, time.Hour
		for {
			_, dues := p.Next(make([]time.Duration, 1000))
			if all = append(all, dues...); len(dues) == 0 {
				return all
			}
		}
	}
	parts := slices.Concat(take(Shard{1, 3}), take(Shard{2, 3}), take(Shard{3, 3}))
	if slices.Sort(parts); len(parts) != 526 || !slices.Equal(parts, take(Whole)) {
		t.Errorf("the shards have %d iterations, or at other times", len(parts))
	}
}

func TestMergedShardsEqualOneRecorder(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(1, 2)), NewRecorder(Scenario{})
	var samples []time.Duration
	var shards []*Result
	for index := range 3 {
		own := NewRecorder(Scenario{})
		for second := range 700 {
			latency := time.Duration(math.Exp(random.Float64()*float64(10+index))) * time.Microsecond
			samples = append(samples, latency)
			for _, r := range []*Recorder{own, whole} {
				r.Add(func(t *Tally) { t.Sent++; t.Sample(Reply, latency) })
			}
			if second%100 == 0 {
				own.Snapshot(time.Duration(second)*time.Second, time.Second)
			}
		}
		saved, _ := json.Marshal(&Result{Version: Version, Shard: &Shard{index + 1, 3}, Scenarios: []Scenario{own.Snapshot(700*time.Second, time.Second)}})
		shard, err := Read(saved)
		if err != nil {
			t.Fatal(err)
		}
		shards = append(shards, shard)
	}
	merged, err := Merge(shards)
	if err != nil {
		t.Fatal(err)
	}
	got, want := merged.Scenarios[0].Metrics["reply"], whole.Snapshot(0, time.Second).Metrics["reply"]
	if !slices.Equal(got.Histogram, want.Histogram) || got.Max != want.Max || got.Mean != want.Mean || got.Count != 2100 {
		t.Errorf("merged %+v, want %+v", got.P99, want.P99)
	}
	slices.Sort(samples)
	for _, p := range []int{50, 90, 99} {
		if exact, got := samples[len(samples)*p/100-1].Seconds()*1000, got.Percentile(float64(p)); got < exact-1e-9 || got > exact*1.001 {
			t.Errorf("p%d is %g, and exactly %g", p, got, exact)
		}
	}
	var sent int64
	for _, point := range merged.Scenarios[0].Timeline.Points {
		sent += point.Sent
	}
	if points := len(merged.Scenarios[0].Timeline.Points); points > maxPoints || sent != 2100 {
		t.Errorf("the timeline has %d points and %d records", points, sent)
	}
}

func TestVerdicts(t *testing.T) {
	recorder := NewRecorder(Scenario{})
	recorder.Add(func(t *Tally) { t.Sample(Ack, 2*time.Millisecond) })
	s := recorder.Snapshot(0, time.Second)
	s.Counts, s.Rate, s.Failures = Counts{Iterations: 1000, Failed: 2, Dropped: 1}, 998, []Failure{{}}
	for _, test := range []struct {
		thresholds []string
		passed     bool
	}{
		{nil, false},
		{[]string{"ack p99 < 5"}, false},
		{[]string{"dropped <= 1"}, false},
		{[]string{"failed < 0.2%"}, false},
		{[]string{"failed<=0.2 %"}, true},
		{[]string{"failed < 3", "ack max == 2", "ack p99.9 < 0.003s", "rate >= 998/s", "ack count > 0"}, true},
		{[]string{"failed < 3", "dropped < 1"}, false},
		{[]string{"failed < 3", "reply p99 < 5"}, false},
		{[]string{"failed < 3", "reply count < 5"}, false},
		{[]string{"failed < 3", "lag max < 5"}, false},
	} {
		r := &Result{Scenarios: []Scenario{s}}
		for _, text := range test.thresholds {
			r.Thresholds = append(r.Thresholds, Verdict{Text: text})
		}
		if r.Judge(); r.Passed != test.passed || (r.Breach() == "") != test.passed {
			t.Errorf("%q: passed is %t, for %q", test.thresholds, r.Passed, r.Breach())
		}
	}
}

func TestAStallAtTheEndKeepsItsIterations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, dropped := NewPacer(t.Context(), Shape{stage(t, "100/s for 1s")}, Whole), int64(0)
		p.Origin, p.Limit, p.Patience, p.Dropped = time.Now(), 1000, time.Minute, func(count int64) { dropped += count }
		time.Sleep(5 * time.Second)
		if _, dues := p.Next(make([]time.Duration, 60)); len(dues) != 60 {
			t.Errorf("%d iterations after the stall", len(dues))
		}
		time.Sleep(2 * overtime) // but a generator that cannot keep up does not go on
		if _, dues := p.Next(make([]time.Duration, 60)); len(dues) != 0 || dropped != 40 || p.Total() != 60 {
			t.Errorf("%d more iterations, and %d dropped", len(dues), dropped)
		}
	})
}

func TestARateIsOverTheTimeThatItsAnswersTook(t *testing.T) {
	for gap, want := range map[time.Duration]float64{10 * time.Millisecond: 101, 100 * time.Millisecond: 10.1} {
		synctest.Test(t, func(t *testing.T) {
			r := NewRecorder(Scenario{})
			time.Sleep(time.Minute) // a latency that they all have takes nothing from it
			for range 101 {
				time.Sleep(gap)
				r.Add(func(t *Tally) { t.Sent++ })
			}
			if got := r.Snapshot(0, time.Second).Rate; got != want {
				t.Errorf("an answer every %s is %g/s, want %g", gap, got, want)
			}
		})
	}
}
