package expr

import (
	"maps"
	"slices"
	"sync"
)

// Reach is how long a value that a script, a loop or a data row sets will last.
type Reach int

// The reaches.
const (
	ForRegion Reach = iota
	ForFile
	ForRun
)

type assignmentKey struct {
	name  string
	reach Reach
}

type assignment struct {
	segment
	region int // where it was made
	// collects is whether a list in it stands for a request with each item.
	collects bool
}

type assignments map[assignmentKey]assignment

// Globals holds the values that all files of a run share. The zero value is empty, and it is safe for concurrent use.
type Globals struct {
	sync.Map
	collecting sync.Map
}

// Set gives a name a value. It is data: it is never expanded, and is escaped where it is inserted.
func (s *Scope) Set(name string, v any, reach Reach) { s.Assign(name, v, reach, false) }

// Assign is Set for a script. Collects is whether it is in JetBrains' dialect, where a list is one of the Collections.
func (s *Scope) Assign(name string, v any, reach Reach, collects bool) {
	s.secrets.LearnValue(name, v)
	s.versions[name]++
	if reach == ForRun && s.Globals != nil {
		s.Globals.Store(name, v)
		s.Globals.collecting.Store(name, collects)
	}
	if reach == ForRegion && !slices.Contains(s.forRegion, name) {
		s.forRegion = append(s.forRegion, name)
	}
	s.assigned[assignmentKey{name, min(reach, ForFile)}] = assignment{segment{v, received}, s.region, collects}
}

// Unset takes back what Set did.
func (s *Scope) Unset(name string, reach Reach) {
	s.versions[name]++
	if reach == ForRun && s.Globals != nil {
		s.Globals.Delete(name)
	}
	delete(s.assigned, assignmentKey{name, min(reach, ForFile)})
}

// Nest puts aside the values that were set for the present region. Restore brings them back in place of any new ones.
func (s *Scope) Nest() (restore func()) {
	region, outer, picked := s.region, s.takeRegionValues(), s.picked
	s.picked = pick{}
	return func() {
		s.picked = picked
		s.takeRegionValues()
		for key := range outer {
			s.versions[key.name]++
			s.forRegion = append(s.forRegion, key.name)
		}
		maps.Copy(s.assigned, outer)
		s.Enter(region)
	}
}

func (s *Scope) takeRegionValues() (taken assignments) {
	defer func() { s.forRegion = s.forRegion[:0] }()
	for _, name := range s.forRegion {
		key := assignmentKey{name, ForRegion}
		if v, ok := s.assigned[key]; ok {
			if taken == nil {
				taken = assignments{}
			}
			taken[key] = v
			s.Unset(key.name, ForRegion)
		}
	}
	return taken
}

// Global is what a script of the run has set a name to, whatever the file makes of that name.
func (s *Scope) Global(name string) (any, bool) {
	s.use(name)
	return s.Globals.Load(name)
}

// assignedOver returns the value that was set for a name, unless the file has defined that name since.
func (s *Scope) assignedOver(name string, d *Definition) (assignment, bool) {
	inFile := d != nil && d != s.variables.Environment[name] && d.Region <= s.region
	if set, ok := s.assigned[assignmentKey{name, ForFile}]; ok {
		return set, !inFile || d.Region <= set.region
	}
	if s.Globals == nil || inFile {
		return assignment{}, false
	}
	v, ok := s.Global(name)
	collects, _ := s.Globals.collecting.Load(name)
	return assignment{segment: segment{v, received}, collects: collects == true}, ok
}

func (s *Scope) isSetForRegion(name string) bool {
	_, set := s.assigned[assignmentKey{name, ForRegion}]
	_, inRow := s.lookup(name)
	return set || inRow || s.renewed && name == drawnName
}
