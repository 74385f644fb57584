package load

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"apigenie/internal/diag"
	"apigenie/internal/measure"
)

// Exposition serves the latest result in Prometheus' text format. The client library would cost every command its start-up.
type Exposition struct{ atomic.Pointer[measure.Result] }

var bucketBounds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, math.Inf(1)}

func (e *Exposition) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	r := e.Load()
	if r == nil {
		return
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	scenario := func(s measure.Scenario) string {
		return fmt.Sprintf(`scenario="%s",line="%d"`, escape(s.Name), s.Line)
	}
	for i, name := range []string{"iterations", "sent", "received", "bytes", "failed", "dropped"} {
		fmt.Fprintf(w, "# TYPE apigenie_%s_total counter\n", name)
		for _, s := range r.Scenarios {
			fmt.Fprintf(w, "apigenie_%s_total{%s} %d\n", name, scenario(s), []int64{s.Iterations, s.Sent, s.Received, s.Bytes, s.Failed, s.Dropped}[i])
		}
	}
	fmt.Fprintln(w, "# TYPE apigenie_latency_seconds histogram")
	for _, s := range r.Scenarios {
		for _, name := range slices.Sorted(maps.Keys(s.Metrics)) {
			m, labels := s.Metrics[name], fmt.Sprintf(`%s,metric="%s"`, scenario(s), name)
			for _, bound := range bucketBounds {
				fmt.Fprintf(w, "apigenie_latency_seconds_bucket{%s,le=\"%g\"} %d\n", labels, bound, m.Histogram.CountUpTo(int64(min(bound*1e6, 1e18))))
			}
			fmt.Fprintf(w, "apigenie_latency_seconds_sum{%s} %g\napigenie_latency_seconds_count{%[1]s} %[3]d\n", labels, m.Sum/1000, m.Count)
		}
	}
	fmt.Fprintln(w, "# TYPE apigenie_consumer_lag gauge")
	for _, lag := range r.Lag {
		for _, p := range lag.Partitions {
			fmt.Fprintf(w, "apigenie_consumer_lag{group=\"%s\",topic=\"%s\",partition=\"%d\"} %d\n", escape(lag.Group), p.Topic, p.Partition, p.Final)
		}
	}
}

// Limits on the answer to one query.
const (
	maxSeries      = 12
	maxAnswerBytes = 32 << 20
)

// AddQueries asks a Prometheus server about the time of a run. One that fails is a warning, since no verdict rests on it.
func AddQueries(ctx context.Context, client *http.Client, server string, queries []string, r *measure.Result) {
	warn := func(format string, args ...any) {
		r.Findings = append(r.Findings, measure.NoteOf(diag.Errorf("query.failed", format, args...).WithSeverity(diag.Warning)))
	}
	for _, text := range queries {
		switch series, err := query(ctx, client, server, text, r); {
		case err != nil:
			warn("%s: %v", text, err)
		case len(series) == 0:
			warn("%s has no values in the time of the run", text)
		default:
			if len(series) > maxSeries {
				warn("%s has %d series, of which %d are drawn", text, len(series), maxSeries)
			}
			r.Queries = append(r.Queries, measure.Query{Text: text, Series: series[:min(len(series), maxSeries)]})
		}
	}
}

func query(ctx context.Context, client *http.Client, server, text string, r *measure.Result) (all []measure.Series, _ error) {
	start := float64(r.Started.UnixMilli()) / 1000
	number := func(n float64) []string { return []string{strconv.FormatFloat(n, 'f', 3, 64)} }
	form := url.Values{"query": {text}, "start": number(start), "end": number(start + r.Seconds), "step": number(float64(r.QueryStep()))}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(server, "/")+"/api/v1/query_range?"+form.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Values [][2]any
			}
		}
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s, and no series %s", response.Status, answer.Error)
	}
	for _, result := range answer.Data.Result {
		var labels []string
		for _, name := range slices.Sorted(maps.Keys(result.Metric)) {
			labels = append(labels, strings.TrimPrefix(name+"="+result.Metric[name], "__name__="))
		}
		series := measure.Series{Name: strings.Join(labels, " ")}
		for _, pair := range result.Values {
			at, _ := pair[0].(float64)
			if v, err := strconv.ParseFloat(fmt.Sprint(pair[1]), 64); err == nil && !math.IsNaN(v) && !math.IsInf(v, 0) {
				series.Points = append(series.Points, [2]float64{math.Round((at-start)*1000) / 1000, v})
			}
		}
		if len(series.Points) > 0 {
			all = append(all, series)
		}
	}
	return all, nil
}
