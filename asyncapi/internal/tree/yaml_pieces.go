package tree

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// longMapping is the number of keys from which go-yaml's parser is slow: at each key of a block mapping it copies all
// the entries that follow.
const longMapping = 128

// openMapping is a block mapping whose end has not been reached.
type openMapping struct {
	column, keys int
	lastKey      *token.Token
	piece        *token.Tokens // where its tokens go
}

// cutMappings leaves each block mapping its first size keys. The others are in pieces of that size that parse as
// mappings of their own, by the key before each piece.
func cutMappings(tokens token.Tokens, size int) (kept token.Tokens, rest map[*token.Token]*token.Tokens) {
	rest = map[*token.Token]*token.Tokens{}
	open, flowDepth := []*openMapping{{piece: &kept}}, 0
	for i, t := range tokens {
		isKey := flowDepth == 0 && flowStep(t) == 0 && i+1 < len(tokens) && tokens[i+1].Type == token.MappingValueType
		if t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType {
			open = open[:1]
		}
		if isKey || flowDepth == 0 && slices.Contains(entryStarts, t.Type) {
			for len(open) > 1 && open[len(open)-1].column > t.Position.Column {
				open = open[:len(open)-1]
			}
		}
		m := open[len(open)-1]
		if isKey && m.column < t.Position.Column {
			m = &openMapping{column: t.Position.Column, piece: m.piece}
			open = append(open, m)
		}
		if isKey {
			if m.keys++; m.keys > size {
				m.keys, m.piece = 1, &token.Tokens{}
				rest[m.lastKey] = m.piece
			}
			m.lastKey = t
		}
		*m.piece, flowDepth = append(*m.piece, t), flowDepth+flowStep(t)
	}
	return kept, rest
}

// entryStarts are the tokens other than keys whose column tells which collection they are in.
var entryStarts = []token.Type{
	token.SequenceEntryType, token.MappingKeyType, token.MappingValueType, token.AnchorType, token.AliasType, token.TagType,
}

// flowStep is how a token changes the depth of brackets and braces.
func flowStep(t *token.Token) int {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		return 1
	case token.SequenceEndType, token.MappingEndType:
		return -1
	default:
		return 0
	}
}
