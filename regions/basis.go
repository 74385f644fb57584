package regions

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"apigenie/internal/event"
	"apigenie/internal/expr"
)

// basis is all that a region's run in an editor rested on, apart from the servers and their cookies.
type basis struct {
	// servesRef is whether the region passed, with no variables from a run line.
	servesRef bool
	recipe    [sha256.Size]byte
	// Of the inputs, those count that were read for the index which the region had then.
	inputs *Inputs
	index  int
	names  map[string]expr.Standing
	// refs holds those of the regions that it refers to, in the order of its unit's.
	refs []*basis
}

// witness follows a run in an editor. It notes the basis of each region, and tells which need not run again.
type witness struct {
	run *fileRun
	// bases is the memory's, by the plan's keys.
	bases map[string]*basis
	keys  []string
	// ran holds the regions that were not only recalled.
	ran   []*Region
	files map[string]fileDigest

	// Stand-ins use names too, on their own goroutines.
	mu sync.Mutex
	// used holds the names that the present region has asked for, and served those that stand-ins needed to start.
	used, served map[string]bool
}

// watch makes a witness part of a run whose plan was compiled with Inputs.
func (m *Memory) watch(f *fileRun) {
	if m.bases == nil {
		m.bases, m.moments = map[string]*basis{}, map[string]*moment{}
	}
	w := &witness{run: f, bases: m.bases, keys: f.plan.keys(), files: map[string]fileDigest{}, used: map[string]bool{}, served: map[string]bool{}}
	f.witness, f.scope.Used = w, func(name string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.used[name] = true
	}
}

// follow is called as a region starts, and end when it has its status.
func (w *witness) follow(region *Region, hasOverrides bool) (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	u, outer := w.run.plan.units[region.index], w.used
	w.used, w.ran = map[string]bool{}, append(w.ran, region)
	return func() {
		b := &basis{
			servesRef: w.run.statuses[region] == event.Passed && !hasOverrides, recipe: w.run.plan.recipe(u),
			inputs: w.run.plan.inputs, index: region.index, names: map[string]expr.Standing{},
		}
		for _, name := range slices.Concat(w.takeNames(region, outer), u.tried, region.responseNames()) {
			if _, known := b.names[name]; !known && name != expr.LastName {
				b.names[name] = w.run.scope.Standing(name, region.index)
			}
		}
		for _, r := range u.refs {
			b.refs = append(b.refs, w.bases[w.keys[r.target.region.index]])
		}
		w.bases[w.keys[region.index]] = b
	}
}

// takeNames lists the names that a region which has ended rests on, and goes back to those of the region around it.
func (w *witness) takeNames(region *Region, outer map[string]bool) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if region.StandIn {
		maps.Copy(w.served, w.used)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(w.used)), maps.Keys(w.served))
	w.used = outer
	return names
}

// recalls reports whether an earlier run of a region can serve a @ref now. Outside an editor, none can.
func (w *witness) recalls(u *unit) bool {
	if w == nil {
		return false
	}
	region, plan := u.region, w.run.plan
	if region.Name == "" || region.Selected || w.run.scope.Response(region.Name) == nil ||
		plan.needsLiveReading() && (region.exchange != nil || len(plan.readers[region]) > 0) {
		return false
	}
	b := w.bases[w.keys[region.index]]
	return b != nil && b.servesRef && w.holds(b, u, map[*basis]bool{})
}

// holds reports whether a region would run on the same basis now. Seen spares it a second look at a common @ref.
func (w *witness) holds(b *basis, u *unit, seen map[*basis]bool) bool {
	if seen[b] {
		return true
	}
	if seen[b] = true; b == nil || b.recipe != w.run.plan.recipe(u) || !b.inputs.areUnchanged(b.index, w.fileNow) {
		return false
	}
	for name, then := range b.names {
		if w.run.scope.Standing(name, u.region.index) != then {
			return false
		}
	}
	return slices.EqualFunc(b.refs, u.refs, func(then *basis, r *ref) bool { return w.holds(then, r.target, seen) })
}

func (w *witness) fileNow(path string) fileDigest {
	digest, known := w.files[path]
	if !known {
		digest = digestOfFile(w.run.plan.inputs.read(path))
		w.files[path] = digest
	}
	return digest
}

// recipe stands for a region's text, its documents, and what other regions add to it other than through a name.
func (p *Plan) recipe(u *unit) [sha256.Size]byte {
	texts := []string{u.tree.Span.Trim().Text()}
	if contract := u.region.Contract; contract != nil {
		for _, d := range contract.Documents {
			texts = append(texts, d.Path)
		}
	}
	for _, other := range p.units {
		if !other.region.disabled.IsZero() {
			continue
		}
		if other.region.StandIn {
			texts = append(texts, other.tree.Span.Trim().Text())
		}
		for _, script := range other.tree.Scripts {
			if script.Everywhere || other.isSetup() {
				texts = append(texts, script.Span.Text(), script.Code.Text())
			}
		}
		for _, namespace := range other.tree.Namespaces {
			texts = append(texts, namespace.Name.Text(), namespace.Value.Text())
		}
		for _, fragment := range other.tree.Fragments {
			for _, line := range fragment.Lines {
				texts = append(texts, line.Span.Text())
			}
		}
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q", texts))
}
