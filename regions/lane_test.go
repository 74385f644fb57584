package regions

import (
	"context"
	"slices"
	"testing"
)

func TestAFileThatEndsLeavesOtherFilesStandInsAlone(t *testing.T) {
	s := NewSession(Options{})
	defer s.Close()
	own, other := newLane(nil), newLane(nil)
	var paused []string
	for name, lane := range map[string]*lane{"own": own, "other": other, "mock": s.lane, "application": nil} {
		s.addStandIn(&standIn{lane: lane, pause: func() { paused = append(paused, name) }})
	}
	// With the context ended and every stand-in ending, settling only pauses.
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	s.settle(ended, own, s.standIns)
	if slices.Sort(paused); !slices.Equal(paused, []string{"application", "mock", "own"}) {
		t.Errorf("paused %v", paused)
	}
}
