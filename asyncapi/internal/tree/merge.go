package tree

import "slices"

// Merge applies patch to target as JSON Merge Patch does, looking through references, and changes neither.
func (r *Resolver) Merge(target, patch *Node) *Node {
	return r.merge(target, patch, map[[2]*Node]*Node{})
}

func (r *Resolver) merge(target, patch *Node, merged map[[2]*Node]*Node) *Node {
	// A reference that is broken is kept, to be reported by whatever needs it.
	base, err := r.Resolve(target)
	changes, patchErr := r.Resolve(patch)
	switch {
	case patchErr != nil || !changes.IsObject() || err == nil && !base.IsObject():
		return patch
	case err != nil:
		return target
	case base == changes:
		return patch
	}
	result, seen := merged[[2]*Node{base, changes}] // recursive schemas meet again
	if !seen {
		result = changes.emptyLike()
		merged[[2]*Node{base, changes}] = result
		for _, member := range slices.Concat(base.Members(), changes.Members()) {
			switch change := changes.Get(member.Key); {
			case change == nil:
				result.set(member)
			case !change.IsNull() && result.Get(member.Key) == nil:
				result.set(r.merge(base.Get(member.Key), change, merged))
			}
		}
	}
	named := *result
	named.Key = patch.Key
	return &named
}
