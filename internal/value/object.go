package value

import "iter"

// Object is a JSON object that keeps the order of its keys. Reading a nil *Object finds nothing.
type Object struct {
	members []member
	index   map[string]int // only once a linear search would be slow
}

type member struct {
	key   string
	value any
}

const indexFrom = 16

// NewObject makes an object from keys and values in turn.
func NewObject(pairs ...any) *Object {
	o := &Object{members: make([]member, 0, len(pairs)/2)}
	for i := 0; i+1 < len(pairs); i += 2 {
		o.Set(pairs[i].(string), pairs[i+1])
	}
	return o
}

// Len counts the members.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.members)
}

// Index is the position of key, or -1.
func (o *Object) Index(key string) int {
	if o != nil && o.index != nil {
		if i, ok := o.index[key]; ok {
			return i
		}
		return -1
	}
	for i := range o.Len() {
		if o.members[i].key == key {
			return i
		}
	}
	return -1
}

// Get returns the member called key.
func (o *Object) Get(key string) (any, bool) {
	if i := o.Index(key); i >= 0 {
		return o.members[i].value, true
	}
	return nil, false
}

// Set replaces the member called key where it stands, or appends it.
func (o *Object) Set(key string, v any) {
	if i := o.Index(key); i >= 0 {
		o.members[i].value = v
		return
	}
	o.members = append(o.members, member{key, v})
	if o.index != nil {
		o.index[key] = len(o.members) - 1
	} else if len(o.members) > indexFrom {
		o.index = make(map[string]int, 2*indexFrom)
		for i, m := range o.members {
			o.index[m.key] = i
		}
	}
}

// First is a new object with the first n members.
func (o *Object) First(n int) *Object {
	first := &Object{}
	for _, m := range o.members[:n] {
		first.Set(m.key, m.value)
	}
	return first
}

// Keys lists the keys in order.
func (o *Object) Keys() []string {
	keys := make([]string, o.Len())
	for i := range keys {
		keys[i] = o.members[i].key
	}
	return keys
}

// All visits the members in order.
func (o *Object) All() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for i := range o.Len() {
			if !yield(o.members[i].key, o.members[i].value) {
				return
			}
		}
	}
}
