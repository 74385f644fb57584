package reporter

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"apigenie/internal/measure"
)

// The drawing is stretched to fit the page. Its labels are HTML around it, so that they stay readable on a phone.
const plotSize = 1000

// chart draws lines over the seconds of a run, and nothing if they have no points. A line is broken where a step
// has no point, since it would otherwise show figures that nobody measured.
func (m *markup) chart(title string, all []measure.Series, seconds float64, step int) {
	low, high := 0.0, math.Inf(-1)
	for _, series := range all {
		for _, p := range series.Points {
			low, high, seconds = min(low, p[1]), max(high, p[1]), max(seconds, p[0])
		}
	}
	if math.IsInf(high, -1) {
		return
	}
	if high = roundedUp(high); low < 0 {
		low = -roundedUp(-low)
	}
	m.put(`<figure><figcaption>%s</figcaption><div class="plot"><div class="y"><span>%s</span><span>%s</span><span>%s</span></div>`+
		`<svg viewBox="0 0 %s %[5]s" preserveAspectRatio="none" role="img" aria-label="%[1]s"><path class="grid" d="M0 0H%[5]sM0 %[6]sH%[5]s"/>`,
		title, grouped(high), grouped((low+high)/2), grouped(low), plotSize, plotSize/2)
	for i, series := range all {
		var path strings.Builder
		for n, p := range series.Points {
			if n > 0 && p[0]-series.Points[n-1][0] > 1.5*float64(step) {
				path.WriteString(" h0 M")
			}
			fmt.Fprintf(&path, " %.1f %.1f", plotSize*p[0]/max(seconds, 0.001), plotSize*(high-p[1])/(high-low))
		}
		if len(series.Points) > 0 { // h0 shows a lone point
			m.put(`<path class="line c%s" d="M%s h0"/>`, i%6, path.String())
		}
	}
	label := func(share float64) time.Duration { return seconds64(share * seconds).Round(100 * time.Millisecond) }
	m.put(`</svg><div class="x"><span>0</span><span>%s</span><span>%s</span></div></div><p class="legend">`, label(0.5), label(1))
	for i, series := range all {
		if len(series.Points) > 0 && series.Name != "" {
			m.put(`<span><i class="c%s"></i>%s</span>`, i%6, series.Name)
		}
	}
	m.put(`</p></figure>`)
}

// roundedUp is the next number that halves well.
func roundedUp(n float64) float64 {
	if n <= 0 {
		return 1
	}
	magnitude := math.Pow(10, math.Floor(math.Log10(n)))
	steps := []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10, 12}
	return magnitude * steps[max(slices.IndexFunc(steps, func(step float64) bool { return step*magnitude >= n }), 0)]
}

// bars draws a count for each partition.
func (m *markup) bars(title string, counts []int64) {
	m.put(`<figure><figcaption>%s</figcaption><div class="bars">`, title)
	most := slices.Max(counts)
	for partition, count := range counts {
		m.put(`<i style="height: %s%%" title="partition %s: %s"></i>`, 100*count/most, partition, grouped(count))
	}
	m.put(`</div></figure>`)
}
