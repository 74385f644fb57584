package main

import (
	"maps"
	"slices"
	"sync"

	"apigenie/asyncapi"
	"apigenie/internal/registry/registrytest"
	"apigenie/kafka"
	"apigenie/kafka/kafkatest"
	"apigenie/regions"
)

// embeddedTopics lists the contracts' topics, for a suite and any more plans. A topic has the partitions that its channel
// says, or else enough for the partition numbers that the files write.
func (s *suite) embeddedTopics(more ...*regions.Plan) []kafkatest.Topic {
	plans, documents := slices.Concat(s.standIns, s.plans, more), slices.Concat(s.contracts, s.applications)
	for _, plan := range slices.Concat(s.standIns, more) {
		for _, region := range plan.Regions {
			if region.Contract != nil {
				documents = append(documents, region.Contract.Documents...)
			}
		}
	}
	contract := asyncapi.NewContract(documents...)
	topics := map[string]kafkatest.Topic{}
	for _, plan := range plans {
		for name, count := range plan.WrittenPartitions() {
			topics[name] = kafkatest.Topic{Name: name, Partitions: max(count, topics[name].Partitions)}
		}
	}
	return withContractTopics(topics, contract)
}

// withContractTopics adds the topics of a contract's channels, and lists them all.
func withContractTopics(topics map[string]kafkatest.Topic, contract *asyncapi.Contract) (all []kafkatest.Topic) {
	if contract != nil {
		for _, channel := range contract.Channels() {
			name, fixed := channel.FixedTopic()
			if !fixed {
				continue
			}
			topic := topics[name]
			if topic.Name = name; channel.Partitions > 0 {
				topic.Partitions = channel.Partitions
			}
			if channel.Compacted {
				topic.Config = map[string]string{"cleanup.policy": "compact"}
			}
			topics[name] = topic
		}
	}
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		if topic := topics[name]; kafka.CheckTopic(name) == nil {
			topic.Partitions = min(topic.Partitions, kafkatest.MaxPartitions)
			all = append(all, topic)
		}
	}
	return all
}

// embeddedRegistry starts a registry when its URL is first asked for, since most runs need none.
func embeddedRegistry() (url func() (string, error), stop func()) {
	var running *registrytest.Registry
	url = sync.OnceValues(func() (_ string, err error) {
		if running, err = registrytest.Start(registrytest.Config{}); err != nil {
			return "", err
		}
		return running.URL(), nil
	})
	return url, func() {
		if running != nil {
			running.Close()
		}
	}
}
