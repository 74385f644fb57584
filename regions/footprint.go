package regions

import (
	"slices"

	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

// Footprint is what a file does that could make another file's region count a record, or send a file, that is not meant for it.
type Footprint struct {
	topics []string // sorted
	// anyTopic is whether a topic is known only in the run.
	anyTopic bool
	calls    bool // it sends HTTP requests
	// overhears is whether a region only reads, and takes whatever comes.
	overhears bool
	// saves is whether it has a >> line, and sendsSaved whether it has a < line whose file is read only in the run.
	saves, sendsSaved bool
}

// Footprint works out the file's topics, as far as that needs no response.
func (p *Plan) Footprint() *Footprint {
	f := &Footprint{}
	scope := expr.NewScope(p.variables, &secret.Set{})
	for _, region := range p.Regions {
		f.saves = f.saves || len(region.outputs) > 0
		f.sendsSaved = f.sendsSaved || slices.ContainsFunc(region.bodies(), (*body).readsInRun)
		x := region.exchange
		if x == nil {
			f.calls = true
			continue
		}
		f.calls = f.calls || x.socket != nil
		scope.Enter(region.index)
		r := &resolver{scope: scope}
		topics := topicsOf(resolve(r, x.subscribe, nil))
		if topic := resolve(r, x.topic, ""); topic != "" {
			if topics = append(topics, topic); region.Contract != nil {
				topics = append(topics, region.Contract.ReplyTopics(topic)...)
			}
		}
		if x.mqtt != nil {
			topics = append(topics, x.mqttFootprint(r)...)
		}
		f.topics = append(f.topics, topics...)
		f.anyTopic = f.anyTopic || r.err != nil || x.assignedTopic || x.assignedTarget
		f.overhears = f.overhears || x.parts == 0 && len(x.where) == 0
	}
	slices.Sort(f.topics)
	f.topics = slices.Compact(f.topics)
	return f
}

// bodies lists all that a region may send. Some may be nil.
func (r *Region) bodies() (all []*body) {
	switch {
	case r.exchange != nil:
		for _, p := range slices.Concat(r.exchange.stages...) {
			all = append(all, p.value)
		}
		return all
	case r.http.body.graphQL != nil:
		return []*body{r.http.body.graphQL.query, r.http.body.graphQL.variables}
	}
	return []*body{r.http.body.text}
}

// mqttFootprint lists a region's response topics, and its client id, which a broker gives to one connection at a time.
func (x *exchangeRegion) mqttFootprint(r *resolver) (names []string) {
	if id := resolve(r, x.mqtt.clientID, ""); id != "" {
		names = append(names, "$client-id "+id)
	}
	for _, p := range slices.Concat(x.stages...) {
		for _, own := range p.properties {
			if own.builtin && own.name == wire.ResponseTopic {
				names = append(names, resolve(r, &setting[string]{template: own.value, parse: asText}, ""))
			}
		}
	}
	return names
}

// Clash says why two files must not run at the same time, and is "" if they may.
func (f *Footprint) Clash(other *Footprint) string {
	for _, topic := range f.topics {
		for _, theirs := range other.topics {
			if wire.Overlap(topic, theirs) {
				return "both use " + topic
			}
		}
	}
	switch {
	case f.anyTopic && (other.anyTopic || len(other.topics) > 0) || other.anyTopic && len(f.topics) > 0:
		return "a topic is not known before the run"
	case f.calls && other.calls && (f.overhears || other.overhears):
		return "a region without @where could count what the other's HTTP requests cause"
	case f.saves && other.sendsSaved || other.saves && f.sendsSaved:
		return "one may send a file that the other saves"
	}
	return ""
}
