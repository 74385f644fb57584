package regions

import (
	"maps"
	"slices"

	"apigenie/internal/event"
	"apigenie/internal/wire"
)

// history is what a file has seen of its topics so far, which decides where its regions start to read and which
// records they leave out.
type history struct {
	// moments holds the instant before each region that a later one reads from.
	moments  map[*Region]*moment
	unmarked []*moment // those with pending readers
	// carried holds marks that were taken before the run, which stand in for new ones once.
	carried map[*Region]*moment
	dealt   map[wire.Place]reason
	logs    map[topicKey]string // of the records in dealt
	// onward holds the marks from the file's start, moved past the records that no region can take any more.
	onward map[topicKey]wire.Mark
	// unplaced holds the topics that were sent records whose offsets are unknown.
	unplaced map[string]bool
}

type topicKey struct {
	conn  wire.Conn
	topic string
}

func newHistory() history {
	return history{
		moments: map[*Region]*moment{}, dealt: map[wire.Place]reason{}, logs: map[topicKey]string{},
		onward: map[topicKey]wire.Mark{}, unplaced: map[string]bool{},
	}
}

func (h *history) earlier(place wire.Place) reason { return h.dealt[place] }

// note remembers what a region produced and what it took as its response.
func (h *history) note(conn wire.Conn, result *event.Result) {
	for _, record := range result.Sent {
		if h.dealt[record.Place()] = producedEarlier; record.Offset == wire.Unset {
			h.unplaced[record.Topic] = true
		}
	}
	for _, record := range result.Records {
		h.dealt[record.Place()] = max(h.dealt[record.Place()], takenEarlier)
		h.logs[topicKey{conn, record.Topic}] = record.Log
	}
}

// moveOn spares each region that only reads from going over all that those before it took. It stops short of what the
// file produced since, which a timeout has to mention.
func (h *history) moveOn(key topicKey, start wire.Mark) wire.Mark {
	if moved, ok := h.onward[key]; ok {
		start = moved
	}
	mark := wire.Mark{Topic: key.topic, Offsets: maps.Clone(start.Offsets), Log: start.Log}
	for _, partition := range slices.Concat(slices.Collect(maps.Keys(start.Offsets)), []int32{0}) { // a new topic has at least one
		place := wire.Place{Log: h.logs[key], Partition: partition, Offset: mark.Offsets[partition]}
		for ; h.dealt[place] != counts; place.Offset++ {
			if h.dealt[place] == takenEarlier {
				if mark.Offsets == nil {
					mark.Offsets = map[int32]int64{}
				}
				mark.Offsets[partition] = place.Offset
			}
		}
	}
	h.onward[key] = mark
	return mark
}
