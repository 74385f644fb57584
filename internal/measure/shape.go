// Package measure is the arithmetic of a load test: when each iteration is due, what became of them, and whether the
// thresholds hold. It sends nothing.
package measure

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DefaultLength is the length of a stage that states none.
const DefaultLength = 10 * time.Second

// Limits on a stage.
const (
	maxRate   = 1e9
	maxUsers  = 1e6
	maxLength = 30 * 24 * time.Hour
)

// Model is what starts a stage's iterations.
type Model int

// The models.
const (
	Arrivals Model = iota // the clock, however slow the answers are
	Users                 // the end of a user's last iteration
	Max                   // as Users, with as many as keep the generator busy
)

// Stage is one @load line. Its level, in iterations a second or in users, goes in a straight line From To.
type Stage struct {
	Model    Model
	From, To float64
	Length   time.Duration
}

// Shape is the stages of a scenario.
type Shape []Stage

// ParseStage reads N/s, A..B/s, N users, A..B users or max, each with an optional "for T".
func ParseStage(text string) (Stage, error) {
	level, length, timed := strings.Cut(strings.Join(strings.Fields(strings.ToLower(text)), " "), " for ")
	stage, err := parseLevel(level)
	if stage.Length = DefaultLength; timed && err == nil {
		stage.Length, err = ParseLength(length)
	}
	return stage, err
}

func parseLevel(text string) (Stage, error) {
	if text == "max" {
		return Stage{Model: Max}, nil
	}
	stage, limit := Stage{}, maxRate
	numbers, unit, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	seconds := map[string]float64{"s": 1, "m": 60, "h": 3600}[unit]
	if count, ok := strings.CutSuffix(strings.TrimSuffix(numbers, "s"), "user"); ok && unit == "" {
		stage.Model, numbers, seconds, limit = Users, count, 1, maxUsers
	}
	if seconds == 0 {
		return stage, fmt.Errorf("%q is not a rate, a number of users or max", text)
	}
	from, to, ramps := strings.Cut(numbers, "..")
	if !ramps {
		to = from
	}
	for written, level := range map[*string]*float64{&from: &stage.From, &to: &stage.To} {
		n, err := strconv.ParseFloat(*written, 64)
		if *level = n / seconds; err != nil || !(0 <= n && n <= limit) || stage.Model == Users && n != math.Trunc(n) {
			return stage, fmt.Errorf("%q needs numbers from 0 to %.0f, and whole ones for users", text, limit)
		}
	}
	return stage, nil
}

// ParseLength reads the length of a stage. A bare number is milliseconds, as elsewhere, unless it is so small that it
// was probably meant as seconds.
func ParseLength(text string) (time.Duration, error) {
	written := strings.ReplaceAll(text, " ", "")
	if n, err := strconv.ParseFloat(written, 64); err == nil && n < 1000 {
		return 0, fmt.Errorf("%s needs a unit, as in %[1]ss", written)
	} else if err == nil {
		written += "ms"
	}
	length, err := time.ParseDuration(written)
	if err != nil || length <= 0 || length > maxLength {
		return 0, fmt.Errorf("%q is not a length of time above 0 and up to 720h", text)
	}
	return length, nil
}

// Check refuses a shape that starts nothing.
func (s Shape) Check() error {
	if !slices.ContainsFunc(s, func(stage Stage) bool { return stage.Model == Max || stage.From+stage.To > 0 }) {
		return errors.New("the load is zero throughout")
	}
	return nil
}

// Length is that of all stages.
func (s Shape) Length() (length time.Duration) {
	for _, stage := range s {
		length += stage.Length
	}
	return length
}

// Peak is the highest level among the stages of one model.
func (s Shape) Peak(model Model) (peak float64) {
	for _, stage := range s {
		if stage.Model == model {
			peak = max(peak, stage.From, stage.To)
		}
	}
	return peak
}

// Stretched is the same stages, in proportion, over another length.
func (s Shape) Stretched(length time.Duration) Shape {
	stretched := slices.Clone(s)
	for i := range stretched {
		stretched[i].Length = max(time.Duration(float64(length)*(float64(s[i].Length)/float64(s.Length()))), 1)
	}
	return stretched
}

// At returns the stage under way at a time, and its level. OK is false once the shape is over.
func (s Shape) At(elapsed time.Duration) (model Model, level float64, ok bool) {
	for _, stage := range s {
		if elapsed < stage.Length {
			return stage.Model, stage.From + stage.slope()*max(elapsed, 0).Seconds(), true
		}
		elapsed -= stage.Length
	}
	return 0, 0, false
}

func (s Shape) String() string {
	texts := make([]string, len(s))
	for i, stage := range s {
		level := Figure(stage.From)
		if stage.To != stage.From {
			level += ".." + Figure(stage.To)
		}
		texts[i] = [...]string{Arrivals: level + "/s", Users: level + " users", Max: "max"}[stage.Model] + " for " + Length(stage.Length)
	}
	return strings.Join(texts, ", ")
}

// Length writes a time as a user would: 5m, and not 5m0s.
func Length(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(time.Millisecond).String())
}

// Figure writes a number with three significant digits, or whole.
func Figure(n float64) string {
	if rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 3, 64), 64); math.Abs(n) < 100 {
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', 0, 64)
}

func (s Stage) slope() float64 { return (s.To - s.From) / s.Length.Seconds() }

// arrivals is how many iterations are due by a time in the stage, of which the first is due at once.
func (s Stage) arrivals(elapsed time.Duration) int64 {
	area := func(t float64) float64 { return s.From*t + s.slope()*t*t/2 }
	total := math.Ceil(area(s.Length.Seconds()) - 1e-6)
	if elapsed < 0 {
		return 0
	}
	return int64(min(math.Floor(area(min(elapsed, s.Length).Seconds()))+1, total))
}

// due is the time in the stage of an iteration.
func (s Stage) due(iteration int64) time.Duration {
	if iteration == 0 {
		return 0
	}
	n := float64(iteration)
	return time.Duration(math.Ceil(2 * n / (s.From + math.Sqrt(max(s.From*s.From+2*s.slope()*n, 0))) * float64(time.Second)))
}

// Shard is one of the processes that share a test, counted from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Whole is the shard of a test that one process runs.
var Whole = Shard{1, 1}

// Share is how many of the first n things fall to the shard, when they are dealt out in turn.
func (s Shard) Share(n int64) int64 { return (n + int64(s.Count-s.Index)) / int64(s.Count) }

// Nth is the number among all things of the shard's own nth, both from 0.
func (s Shard) Nth(n int64) int64 { return n*int64(s.Count) + int64(s.Index-1) }
