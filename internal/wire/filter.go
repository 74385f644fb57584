package wire

import "strings"

// IsFilter reports whether a topic holds MQTT's wildcards, which no Kafka topic can.
func IsFilter(topic string) bool { return strings.ContainsAny(topic, "+#") }

// Covers reports whether a filter matches a topic, or every topic that another filter matches.
func Covers(filter, topic string) bool { return compare(filter, topic, false) }

// Overlap reports whether some topic matches both filters.
func Overlap(a, b string) bool { return compare(a, b, true) }

func compare(a, b string, eitherWay bool) bool {
	switch {
	case a == b:
		return true
	case !IsFilter(a) && (!eitherWay || !IsFilter(b)), strings.HasPrefix(a, "$") != strings.HasPrefix(b, "$"):
		return false
	}
	for moreA, moreB := true, true; moreA || moreB; {
		var x, y string
		hasBoth := moreA && moreB
		x, a, moreA = strings.Cut(a, "/")
		y, b, moreB = strings.Cut(b, "/")
		switch {
		case x == "#" || eitherWay && y == "#":
			return true
		case !hasBoth || y == "#" || x != y && x != "+" && (!eitherWay || y != "+"):
			return false
		}
	}
	return true
}
