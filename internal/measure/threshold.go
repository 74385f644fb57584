package measure

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"apigenie/internal/diag"
)

// Threshold is one @threshold line.
type Threshold struct {
	// Metric is a timing, lag, rate, failed or dropped.
	Metric, Statistic, Group string
	Operator                 string
	Limit                    float64
	Percent                  bool
	// Aborts is whether it stops the run when it is broken, from After on.
	Aborts bool
	After  time.Duration
}

var (
	metrics    = append(Timings[:], "lag", "rate", "failed", "dropped")
	statistics = []string{"count", "mean", "p50", "p90", "p95", "p99", "max"}
	comparison = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.*?) ?(<=|>=|==|<|>) ?([0-9.]+) ?(%|ms|s|/s)?( abort(?: after (.+))?)?$`)
	})
)

// ParseThreshold reads METRIC [STATISTIC] OPERATOR LIMIT [abort [after T]].
func ParseThreshold(text string) (Threshold, error) {
	parts := comparison().FindStringSubmatch(strings.Join(strings.Fields(text), " "))
	if parts == nil || parts[1] == "" {
		return Threshold{}, errors.New("a threshold compares a metric with a number, by <, <=, >, >= or ==")
	}
	subject, unit := strings.Fields(parts[1]), parts[4]
	t := Threshold{Metric: strings.ToLower(subject[0]), Operator: parts[2], Percent: unit == "%", Aborts: parts[5] != ""}
	units, err := t.parseSubject(subject[1:])
	if err != nil {
		return t, err
	}
	if t.Limit, err = strconv.ParseFloat(parts[3], 64); err != nil {
		return t, fmt.Errorf("%s is not a number", parts[3])
	}
	if unit != "" && !slices.Contains(units, unit) {
		return t, fmt.Errorf("%s is not measured in %s", parts[1], unit)
	} else if unit == "s" {
		t.Limit *= 1000
	}
	if t.Aborts && !t.isEarly() {
		return t, errors.New("only an upper limit on a latency, on failures or on the highest lag can stop a run")
	}
	if parts[6] != "" {
		t.After, err = ParseLength(parts[6])
	}
	return t, err
}

// parseSubject returns the units that the limit may have.
func (t *Threshold) parseSubject(words []string) (units []string, err error) {
	switch {
	case !slices.Contains(metrics, t.Metric):
		return nil, diag.Errorf("", "%s is not a metric", t.Metric).WithHint("there are %s", strings.Join(metrics, ", ")).Suggesting(t.Metric, metrics)
	case t.Metric == "lag":
		at := slices.IndexFunc(words, func(word string) bool { return word == "max" || word == "final" })
		if at < 0 || len(words) > 2 {
			return nil, errors.New("lag takes max or final, and may take a group")
		}
		if t.Statistic = words[at]; len(words) == 2 {
			t.Group = words[1-at]
		}
		return nil, nil
	case !slices.Contains(Timings[:], t.Metric):
		if len(words) > 0 {
			return nil, fmt.Errorf("%s is a single number, and has no %s", t.Metric, words[0])
		}
		return []string{map[bool]string{true: "/s", false: "%"}[t.Metric == "rate"]}, nil
	}
	t.Statistic = strings.ToLower(strings.Join(words, " "))
	if _, isPercentile := t.percentile(); !isPercentile && !slices.Contains(statistics, t.Statistic) {
		return nil, fmt.Errorf("%s takes one of %s, or another percentile such as p99.9", t.Metric, strings.Join(statistics, ", "))
	}
	if t.Statistic == "count" {
		return nil, nil
	}
	return []string{"ms", "s"}, nil
}

func (t Threshold) percentile() (float64, bool) {
	number, found := strings.CutPrefix(t.Statistic, "p")
	p, err := strconv.ParseFloat(number, 64)
	return p, found && err == nil && 0 < p && p <= 100
}

// isEarly reports whether the threshold can be found broken before the end.
func (t Threshold) isEarly() bool {
	return (t.Operator[0] == '<' || t.Operator == "==" && t.Limit == 0) && t.Metric != "rate" && t.Statistic != "final"
}

// needsAllShards reports whether one shard's figure says nothing.
func (t Threshold) needsAllShards(r *Result, scenario int) bool {
	switch {
	case r.Shard == nil:
		return false
	case t.Metric == "lag":
		return r.Shard.Index != 1
	case t.Metric == "rate" || t.Statistic == "count":
		return true
	}
	_, hasSamples := t.actual(r, scenario) // the other shards may have had all the users, or all the partitions
	return !hasSamples && (r.Scenarios[scenario].Iterations == 0 || t.Metric == Timings[EndToEnd])
}

func (t Threshold) holds(actual float64) bool {
	return strings.Contains(t.Operator, "=") && actual == t.Limit || t.Operator[0] == '<' && actual < t.Limit || t.Operator[0] == '>' && actual > t.Limit
}

// actual is the figure that the threshold is about. OK is false if there are no samples.
func (t Threshold) actual(r *Result, scenario int) (figure float64, ok bool) {
	s := r.Scenarios[scenario]
	switch t.Metric {
	case "lag":
		return t.lag(r, scenario)
	case "rate":
		return s.Rate, s.Iterations > 0
	case "failed", "dropped":
		if figure = float64(map[string]int64{"failed": s.Failed, "dropped": s.Dropped}[t.Metric]); t.Percent {
			figure = 100 * figure / float64(max(s.Iterations, 1))
		}
		return figure, s.Iterations > 0
	}
	m := s.Metrics[t.Metric]
	for i := 0; i < len(r.Scenarios) && t.Metric == Timings[EndToEnd] && !s.Reads; i++ { // it is the readers that measure it
		m = m.Plus(r.Scenarios[i].Metrics[t.Metric])
	}
	if p, isPercentile := t.percentile(); isPercentile {
		return m.Percentile(p), m.Count > 0
	}
	return map[string]float64{"count": float64(m.Count), "mean": m.Mean, "max": m.Max}[t.Statistic], m.Count > 0
}

// lag is that of the named group, or else of the scenario's group that does worst, or else of any scenario's.
func (t Threshold) lag(r *Result, scenario int) (worst float64, ok bool) {
	isOwn := func(l Lag) bool { return slices.Contains(l.Scenarios, scenario) }
	hasOwn := slices.ContainsFunc(r.Lag, isOwn)
	for _, l := range r.Lag {
		if t.Group != "" && l.Group != t.Group || t.Group == "" && hasOwn && !isOwn(l) {
			continue
		}
		figure := map[string]*int64{"max": l.Max, "final": l.Final}[t.Statistic]
		if figure == nil || l.Final == nil { // the highest may have come after the last look
			return 0, false
		}
		worse := math.Max
		if t.Operator[0] == '>' {
			worse = math.Min
		}
		if !ok {
			worst, ok = float64(*figure), true
		}
		worst = worse(worst, float64(*figure))
	}
	return worst, ok
}
