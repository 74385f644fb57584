package measure

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Latencies is the filled buckets of an HDR histogram, in order. Adding two loses nothing.
type Latencies []Bucket

// Bucket counts the samples up to a number of microseconds, and above the bucket before.
type Bucket struct{ UpTo, Count int64 }

// Metric is a latency's figures in milliseconds, and the histogram that they come from.
type Metric struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P95   float64 `json:"p95"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
	// Sum and Max are exact.
	Sum       float64   `json:"sum"`
	Histogram Latencies `json:"histogram"`
}

// Plus is the metric of both's samples.
func (m Metric) Plus(other Metric) Metric {
	sum := Metric{Sum: m.Sum + other.Sum, Max: max(m.Max, other.Max), Histogram: m.Histogram.plus(other.Histogram)}
	sum.Count = sum.Histogram.CountUpTo(math.MaxInt64)
	sum.Mean = math.Round(sum.Sum/float64(max(sum.Count, 1))*1000) / 1000
	sum.P50, sum.P90, sum.P95, sum.P99 = sum.Percentile(50), sum.Percentile(90), sum.Percentile(95), sum.Percentile(99)
	return sum
}

// Percentile is never below the true value, and at most 0.1% above it.
func (m Metric) Percentile(p float64) float64 { return min(m.Histogram.Percentile(p), m.Max) }

// Percentile is in milliseconds.
func (l Latencies) Percentile(p float64) float64 {
	rank := int64(math.Ceil(p/100*float64(l.CountUpTo(math.MaxInt64)) - 1e-9))
	for _, b := range l {
		if rank -= b.Count; rank <= 0 {
			return float64(b.UpTo) / 1000
		}
	}
	return 0
}

// CountUpTo counts the samples of at most so many microseconds.
func (l Latencies) CountUpTo(limit int64) (count int64) {
	for _, b := range l {
		if b.UpTo <= limit {
			count += b.Count
		}
	}
	return count
}

func (l Latencies) plus(other Latencies) Latencies {
	all := slices.Concat(l, other)
	slices.SortFunc(all, func(a, b Bucket) int { return cmp.Compare(a.UpTo, b.UpTo) })
	return all.regrouped(func(upTo int64) int64 { return upTo })
}

// coarse keeps five bits of each bound, which is enough for a chart.
func (l Latencies) coarse() Latencies {
	return l.regrouped(func(upTo int64) int64 { return upTo | (1<<max(bits.Len64(uint64(upTo))-5, 0) - 1) })
}

func (l Latencies) regrouped(bound func(upTo int64) int64) (grouped Latencies) {
	for _, b := range l {
		if last := len(grouped) - 1; last >= 0 && grouped[last].UpTo == bound(b.UpTo) {
			grouped[last].Count += b.Count
		} else {
			grouped = append(grouped, Bucket{bound(b.UpTo), b.Count})
		}
	}
	return grouped
}

// MarshalText writes each bucket as bound:count, with spaces between.
func (l Latencies) MarshalText() (text []byte, _ error) {
	for i, b := range l {
		if i > 0 {
			text = append(text, ' ')
		}
		text = fmt.Appendf(text, "%d:%d", b.UpTo, b.Count)
	}
	return text, nil
}

// UnmarshalText reads what MarshalText wrote.
func (l *Latencies) UnmarshalText(text []byte) error {
	var read Latencies
	for field := range strings.FieldsSeq(string(text)) {
		bound, count, _ := strings.Cut(field, ":")
		upTo, badBound := strconv.ParseUint(bound, 10, 62)
		n, badCount := strconv.ParseUint(count, 10, 50)
		if cmp.Or(badBound, badCount) != nil {
			return fmt.Errorf("%q is not a bucket of a histogram", field)
		}
		read = append(read, Bucket{int64(upTo), int64(n)})
	}
	*l = read.plus(nil)
	return nil
}

// longestSample is where the last bucket ends. A longer sample still shows in the mean and the maximum.
const longestSample = 24 * time.Hour

// sampler takes a metric's samples.
type sampler struct {
	buckets  *hdrhistogram.Histogram
	sum, max float64 // in microseconds
}

func (s *sampler) add(latency time.Duration, count int64) {
	if s.buckets == nil {
		s.buckets = hdrhistogram.New(1, longestSample.Microseconds(), 3)
	}
	micros := max(latency.Microseconds(), 0)
	_ = s.buckets.RecordValues(min(micros, longestSample.Microseconds()), count) // it is within the range
	s.sum, s.max = s.sum+float64(micros)*float64(count), max(s.max, float64(micros))
}

// drain returns the samples so far, and forgets them.
func (s *sampler) drain() (m Metric, hasSamples bool) {
	if s.buckets == nil || s.buckets.TotalCount() == 0 {
		return m, false
	}
	for _, bar := range s.buckets.Distribution() {
		if bar.Count > 0 {
			m.Histogram = append(m.Histogram, Bucket{bar.To, bar.Count})
		}
	}
	s.buckets.Reset()
	m.Sum, m.Max, s.sum, s.max = s.sum/1000, s.max/1000, 0, 0
	return m, true
}
