package regions

import (
	"slices"

	"apigenie/internal/expr"
	"apigenie/internal/secret"
)

// Footprint is what a file does that could make another file's region count a record that is not meant for it.
type Footprint struct {
	topics map[string]bool
	// anyTopic is whether a topic is known only in the run.
	anyTopic bool
	calls    bool // it sends HTTP requests
	// overhears is whether a region only reads, and takes whatever comes.
	overhears bool
}

// Footprint works out the file's topics, as far as that needs no response.
func (p *Plan) Footprint() *Footprint {
	f := &Footprint{topics: map[string]bool{}}
	scope := expr.NewScope(p.variables, &secret.Set{})
	for _, region := range p.Regions {
		x := region.exchange
		if x == nil {
			f.calls = true
			continue
		}
		scope.Enter(region.index)
		r := &resolver{scope: scope}
		topics := topicsOf(resolve(r, x.subscribe, nil))
		if topic := resolve(r, x.topic, ""); topic != "" {
			topics = slices.Concat(topics, []string{topic}, region.replyTopics(topic))
		}
		for _, topic := range topics {
			f.topics[topic] = true
		}
		f.anyTopic = f.anyTopic || r.err != nil || x.assignedTopic || x.assignedTarget
		f.overhears = f.overhears || x.parts == 0 && len(x.where) == 0
	}
	return f
}

// replyTopics lists where the contract says that a record on a topic is answered.
func (r *Region) replyTopics(topic string) (topics []string) {
	if r.Contract == nil {
		return nil
	}
	for _, document := range r.Contract.Documents {
		for _, o := range document.Operations {
			if o.Reply != nil && o.Reply.Channel != nil && o.Channel.Has(topic) {
				if reply := o.Reply.Channel.TopicLike(o.Channel, topic); reply != "" {
					topics = append(topics, reply)
				}
			}
		}
	}
	return topics
}

// Clash says why two files must not run at the same time, and is "" if they may.
func (f *Footprint) Clash(other *Footprint) string {
	for _, topic := range sortedKeys(f.topics) {
		if other.topics[topic] {
			return "both use " + topic
		}
	}
	switch {
	case f.anyTopic && (other.anyTopic || len(other.topics) > 0) || other.anyTopic && len(f.topics) > 0:
		return "a topic is not known before the run"
	case f.calls && other.calls && (f.overhears || other.overhears):
		return "a region without @where could count what the other's HTTP requests cause"
	}
	return ""
}
