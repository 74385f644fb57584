package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/value"
)

// Comparison is how output is held to what was recorded.
type Comparison struct {
	Match  Place
	Ignore []Place
	// Timeout is how long to wait for the next record while some are missing, and Settle how long once none is.
	Timeout, Settle time.Duration
}

// Place is a part of a record.
type Place struct {
	subject, header string
	path            *expr.Path
	text            string
}

// ParsePlace reads key, value, header NAME, body PATH, or only PATH.
func ParsePlace(text string) (Place, error) {
	text = strings.TrimSpace(text)
	subject, rest, _ := strings.Cut(text, " ")
	switch rest = strings.TrimSpace(rest); {
	case text == "key":
		return Place{subject: "key", text: text}, nil
	case text == "value" || text == "body":
		return Place{subject: "body", text: text}, nil
	case subject == "header" && rest != "":
		return Place{subject: subject, header: rest, text: text}, nil
	case subject != "body":
		rest = text
	}
	path, err := expr.ParsePath(rest)
	if err != nil || rest == "" || rest == "header" || strings.Contains(rest, "[?") {
		return Place{}, diag.Errorf("usage", "%q is not a part of a record", text).WithHint("write key, value, header NAME or body PATH; a path may have wildcards, but no filter")
	}
	return Place{subject: "body", path: &path, text: text}, nil
}

// id is what a record has at the place, or "" if it has nothing there.
func (p Place) id(record *codec.Record) string {
	var v any
	switch p.subject {
	case "key":
		v = record.DecodedKey().Value
	case "header":
		data, _ := record.Header(p.header)
		v = value.OfBytes(data)
	default:
		if v = record.DecodedValue().Value; p.path != nil {
			v, _ = p.path.Select(v)
		}
	}
	if v == nil {
		return ""
	}
	return value.JSON(v)
}

// leaf is a scalar of a record, or an empty list or object. Name is the member or header that it is known by.
type leaf struct {
	name  string
	value any
}

// leaves is all that is compared of a record, by place.
type leaves map[string]leaf

func (c *Comparison) leaves(record *codec.Record) leaves {
	all := leaves{}
	c.addValue(all, "key", record.DecodedKey())
	c.addValue(all, "body", record.DecodedValue())
	repeats := map[string]int{}
	for _, h := range record.Headers {
		place := "header " + h.Name
		if repeats[h.Name]++; repeats[h.Name] > 1 {
			place += fmt.Sprintf(" (%d)", repeats[h.Name])
		}
		if !slices.ContainsFunc(c.Ignore, func(p Place) bool { return p.subject == "header" && p.header == h.Name }) {
			all[place] = leaf{h.Name, exact(h.Value)}
		}
	}
	return all
}

// exact tells bytes from the text that spells them in hex.
func exact(data []byte) any { return tagged(value.OfBytes(data)) }

func tagged(v any) any {
	if binary, ok := v.(value.Binary); ok {
		return value.NewObject("bytes", binary.String())
	}
	return v
}

func (c *Comparison) addValue(all leaves, subject string, decoded codec.Decoded) {
	if slices.ContainsFunc(c.Ignore, func(p Place) bool { return p.subject == subject && p.path == nil }) {
		return
	}
	all[subject+" format"] = leaf{value: decoded.Format}
	// In this copy each leaf is its own place, so a path selects the parts that it covers.
	places, ignored := placesOf(subject+" $", decoded.Value), map[any]bool{}
	for _, p := range c.Ignore {
		if p.subject != subject {
			continue
		}
		if selected, found := p.path.Select(places); found {
			cover(selected, ignored)
		}
	}
	all.add(subject+" $", "", decoded.Value, places, ignored)
}

func memberPlace(place, key string) string {
	if key == "" || strings.ContainsAny(key, `.[]" `) {
		return place + "[" + strconv.Quote(key) + "]"
	}
	return place + "." + key
}

func itemPlace(place string, i int) string { return place + "[" + strconv.Itoa(i) + "]" }

// placesOf returns a copy of a value that has each leaf's place in its stead.
func placesOf(place string, v any) any {
	if object, ok := v.(*value.Object); ok && object.Len() > 0 {
		places := &value.Object{}
		for key, member := range object.All() {
			places.Set(key, placesOf(memberPlace(place, key), member))
		}
		return places
	} else if list, ok := v.([]any); ok && len(list) > 0 {
		places := make([]any, len(list))
		for i, item := range list {
			places[i] = placesOf(itemPlace(place, i), item)
		}
		return places
	}
	return place
}

// identity tells a part of such a copy from every other.
func identity(part any) any {
	if list, ok := part.([]any); ok && len(list) > 0 {
		return &list[0]
	} else if ok {
		return nil
	}
	return part
}

// cover marks what a path selected, which for a wildcard is a new list of parts.
func cover(selected any, ignored map[any]bool) {
	ignored[identity(selected)] = true
	list, _ := selected.([]any)
	for _, item := range list {
		ignored[identity(item)] = true
	}
}

// add notes the leaves of a value that are not ignored. An object or list whose content is all ignored counts as an empty one.
func (l leaves) add(place, name string, v, places any, ignored map[any]bool) {
	if ignored[identity(places)] {
		return
	}
	before := len(l)
	switch places := places.(type) {
	case *value.Object:
		for key, member := range v.(*value.Object).All() {
			known := key
			if secret.IsName(name) { // all that lies under a secret's name is one
				known = name
			}
			inner, _ := places.Get(key)
			l.add(memberPlace(place, key), known, member, inner, ignored)
		}
		v = &value.Object{}
	case []any:
		for i, item := range v.([]any) {
			l.add(itemPlace(place, i), name, item, places[i], ignored)
		}
		v = []any{}
	}
	if len(l) == before {
		l[place] = leaf{name, tagged(v)}
	}
}

// String is the same for two records that have the same leaves, spelled the same way.
func (l leaves) String() string {
	var text []byte
	for _, place := range slices.Sorted(maps.Keys(l)) {
		text = value.AppendJSON(strconv.AppendQuote(text, place), l[place].value)
	}
	return string(text)
}

// differences describes each place at which two records differ.
func (l leaves) differences(now leaves, secrets *secret.Set) (lines []string) {
	both := maps.Clone(l)
	maps.Copy(both, now)
	for _, place := range slices.Sorted(maps.Keys(both)) {
		before, had := l[place]
		after, has := now[place]
		if had && has && value.Kind(before.value) == value.Kind(after.value) && value.Equal(before.value, after.value) {
			continue
		}
		show := func(at leaf, exists bool) string {
			if !exists {
				return "absent"
			}
			return value.JSON(secrets.MaskValue(cmp.Or(before.name, after.name), at.value))
		}
		lines = append(lines, fmt.Sprintf("%s was %s, is %s", strings.TrimSuffix(place, " $"), show(before, had), show(after, has)))
	}
	return lines
}
