package regions

import (
	"strconv"
	"testing"

	"apigenie/internal/wire"
)

func TestFlightsThatAreOverAreNotKeptBehindOneThatWaits(t *testing.T) {
	tracker := &tracker{Scenario: &Scenario{Region: &Region{exchange: &exchangeRegion{}}}, inbox: make(chan func(), 1)}
	for i := range 1000 {
		f := &flight{}
		tracker.launch([]*flight{f})
		if (<-tracker.inbox)(); i > 0 {
			tracker.forget(f)
		}
	}
	if kept := len(tracker.flights); kept > 5 || tracker.flights[0].isOver {
		t.Errorf("%d flights are kept", kept)
	}
}

func TestOnlyTheLatestInvalidRecordsAreKept(t *testing.T) {
	s := &Session{invalid: map[recordDigest]bool{}}
	nth := func(n int) *wire.Message { return &wire.Message{Topic: strconv.Itoa(n)} }
	for n := range 2*maxInvalid + 1 {
		s.noteInvalid(nth(n))
	}
	if s.isInvalid(nth(0)) || !s.isInvalid(nth(maxInvalid)) || !s.isInvalid(nth(2*maxInvalid)) {
		t.Error("the wrong records are remembered")
	}
}
