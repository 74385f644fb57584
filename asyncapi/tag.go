package asyncapi

import (
	"slices"

	"apigenie/asyncapi/internal/schema"
	"apigenie/internal/codec"
	"apigenie/internal/wire"
)

// Tag is a place where a message has a constant value, and others have not.
type Tag struct {
	Location *Location
	Value    any
}

// Tags lists the constants in a valid record of the message that tell it from other candidates, the best first.
// An optional one is listed only if another candidate refuses it, since a right record may be without it.
func (u Use) Tags(valid *wire.Message, candidates []Use) []Tag {
	const maxPlaces = 200
	r, f := u.Message.rules(), judge(codec.Default.Record(valid), u)
	var tags []Tag
	worth := map[*Location]int{}
	for _, inHeader := range []bool{false, true} {
		root, rules := f.payload, r.payload
		if inHeader {
			root, rules = f.headers, r.headers
		}
		for _, path := range schema.Paths(root, maxPlaces)[1:] {
			l := &Location{InHeader: inHeader, Path: path}
			v, _ := schema.At(root, path)
			if !l.schemaIn(u).Pinned() {
				continue
			}
			required := rules.Requires(root, path)
			for _, other := range candidates {
				switch theirs := l.schemaIn(other); {
				case other.Message == u.Message:
				case !theirs.Accepts(v):
					worth[l] += 4
				case required && !theirs.Pinned():
					worth[l] += 2
				}
			}
			if worth[l] == 0 {
				continue
			}
			if tags = append(tags, Tag{l, v}); required {
				worth[l]++
			}
		}
	}
	slices.SortStableFunc(tags, func(a, b Tag) int { return worth[b.Location] - worth[a.Location] })
	return tags
}
