// Package tree reads YAML and JSON documents into nodes that know their place, and follows references between them.
package tree

import (
	"strconv"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Node is a value in a document. A nil *Node is an absent value, and every method accepts one.
type Node struct {
	// Key is what the node is called in the object that holds it.
	Key string

	scalar  any
	members *value.Object // of *Node
	items   []*Node       // not nil in an array

	source *diag.Source
	// A YAML node has a line and a column. A JSON node has no line, and an offset in column.
	line, column int
}

// Span is where the node's key is, or the node itself if it has none.
func (n *Node) Span() diag.Span {
	switch {
	case n == nil:
		return diag.Span{}
	case n.line == 0:
		return n.source.Span(n.column, n.column)
	default:
		return n.source.Position(n.line, n.column)
	}
}

// IsObject reports whether the node is an object.
func (n *Node) IsObject() bool { return n != nil && n.members != nil }

// IsArray reports whether the node is an array.
func (n *Node) IsArray() bool { return n != nil && n.items != nil }

// IsNull reports whether the node is null or absent.
func (n *Node) IsNull() bool { return n.Scalar() == nil && !n.IsObject() && !n.IsArray() }

// Scalar is a string, bool or value.Number, and nil for any other node.
func (n *Node) Scalar() any {
	if n == nil {
		return nil
	}
	return n.scalar
}

// Text is a scalar as it is written, and "" for any other node.
func (n *Node) Text() string {
	if n.Scalar() == nil {
		return ""
	}
	return value.Text(n.scalar)
}

// Get returns an object's member.
func (n *Node) Get(key string) *Node {
	if !n.IsObject() {
		return nil
	}
	member, _ := n.members.Get(key)
	node, _ := member.(*Node)
	return node
}

// Members lists an object's members in order.
func (n *Node) Members() []*Node {
	if !n.IsObject() {
		return nil
	}
	members := make([]*Node, 0, n.members.Len())
	for _, member := range n.members.All() {
		members = append(members, member.(*Node))
	}
	return members
}

// Items lists an array's items.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.items
}

// List is an array's items, or else a node that is not null as the only item.
func (n *Node) List() []*Node {
	if n.IsArray() || n.IsNull() {
		return n.Items()
	}
	return []*Node{n}
}

// Child takes one step of a JSON pointer.
func (n *Node) Child(token string) *Node {
	if i, err := strconv.Atoi(token); err == nil && 0 <= i && i < len(n.Items()) {
		return n.items[i]
	}
	return n.Get(token)
}

// Value is the node as data, in which $ref means nothing.
func (n *Node) Value() any {
	switch {
	case n.IsObject():
		object := &value.Object{}
		for _, member := range n.Members() {
			object.Set(member.Key, member.Value())
		}
		return object
	case n.IsArray():
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = item.Value()
		}
		return items
	default:
		return n.Scalar()
	}
}

// set adds a member under its key.
func (n *Node) set(member *Node) { n.members.Set(member.Key, member) }

// emptyLike is an object with no members, in n's place.
func (n *Node) emptyLike() *Node {
	return &Node{Key: n.Key, members: &value.Object{}, source: n.source, line: n.line, column: n.column}
}

// Without copies an object, leaving out one member.
func (n *Node) Without(key string) *Node {
	if n.Get(key) == nil {
		return n
	}
	rest := n.emptyLike()
	for _, member := range n.Members() {
		if member.Key != key {
			rest.set(member)
		}
	}
	return rest
}

// AsReference is an object whose $ref is the node's text.
func (n *Node) AsReference() *Node {
	reference := n.emptyLike()
	reference.Key = ""
	reference.set(&Node{Key: "$ref", scalar: n.Text(), source: n.source, line: n.line, column: n.column})
	return reference
}
