package expr

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/value"
)

const isoLayout = "2006-01-02T15:04:05.000Z07:00"

var (
	offsetUnits  = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour}
	offsetDays   = map[string]int{"d": 1, "w": 7}
	offsetMonths = map[string]int{"M": 1, "Q": 3, "y": 12}
)

// clock reads the present time, moved by an optional amount and unit.
func clock(args []string) (func() time.Time, error) {
	if len(args) == 0 {
		return time.Now, nil
	}
	amount, err := strconv.Atoi(args[0])
	if err != nil || len(args) != 2 {
		return nil, errors.New("an offset is a whole number and a unit")
	}
	unit, days, months := offsetUnits[args[1]], offsetDays[args[1]], offsetMonths[args[1]]
	if unit == 0 && days == 0 && months == 0 {
		return nil, fmt.Errorf("%q is not one of y, Q, M, w, d, h, m, s, ms", args[1])
	}
	return func() time.Time {
		now := time.Now()
		moved := now.AddDate(0, amount*months, 0)
		if moved.Day() != now.Day() { // a month after 31 January is in February
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		return moved.AddDate(0, 0, amount*days).Add(time.Duration(amount) * unit)
	}, nil
}

func compileTimestamp(args []string) (dynamic, error) {
	now, err := clock(args)
	return drawing(func() any { return value.Int(now().Unix()) }), err
}

func compileISOTimestamp(args []string) (dynamic, error) {
	return compileUTCDatetime(append([]string{"iso8601"}, args...))
}

func compileUTCDatetime(args []string) (dynamic, error) {
	return compileDatetime(args, time.UTC, http.TimeFormat)
}

func compileLocalDatetime(args []string) (dynamic, error) {
	return compileDatetime(args, time.Local, time.RFC1123Z)
}

func compileDatetime(args []string, zone *time.Location, rfc1123 string) (dynamic, error) {
	var format func(time.Time) string
	switch {
	case len(args) == 0:
		return nil, errors.New("it needs a format")
	case args[0] == "iso8601":
		format = func(t time.Time) string { return t.Format(isoLayout) }
	case args[0] == "rfc1123":
		format = func(t time.Time) string { return t.Format(rfc1123) }
	case args[0][0] == '"' || args[0][0] == '\'':
		format = func(t time.Time) string { return formatPattern(t, args[0][1:]) }
	default:
		return nil, fmt.Errorf("%q is not iso8601, rfc1123 or a quoted pattern", args[0])
	}
	now, err := clock(args[1:])
	// Supplied, so that the + of a time zone is escaped in a query.
	return func(*Scope) (segment, error) { return segment{format(now().In(zone)), supplied}, nil }, err
}

// patternTokens maps Day.js's tokens, and .NET's where they do not clash, to Go's layouts. Longer ones come first.
var patternTokens = [][2]string{
	{"YYYY", "2006"}, {"yyyy", "2006"}, {"YY", "06"}, {"yy", "06"}, {"MMMM", "January"}, {"MMM", "Jan"}, {"MM", "01"}, {"M", "1"},
	{"DD", "02"}, {"D", "2"}, {"dddd", "Monday"}, {"ddd", "Mon"}, {"dd", "02"}, {"HH", "15"}, {"hh", "03"}, {"h", "3"},
	{"mm", "04"}, {"m", "4"}, {"ss", "05"}, {"s", "5"}, {"SSS", ".000"}, {"fff", ".000"}, {"ZZ", "-0700"}, {"Z", "-07:00"},
	{"A", "PM"}, {"a", "pm"},
}

func formatPattern(t time.Time, pattern string) string {
	var out strings.Builder
next:
	for pattern != "" {
		if literal, rest, ok := strings.Cut(pattern[1:], "]"); ok && pattern[0] == '[' {
			out.WriteString(literal)
			pattern = rest
			continue
		}
		for _, token := range patternTokens {
			if rest, ok := strings.CutPrefix(pattern, token[0]); ok {
				out.WriteString(strings.TrimPrefix(t.Format(token[1]), "."))
				pattern = rest
				continue next
			}
		}
		if pattern[0] == 'H' { // Go has no layout for the hour without its zero
			out.WriteString(strconv.Itoa(t.Hour()))
		} else {
			out.WriteByte(pattern[0])
		}
		pattern = pattern[1:]
	}
	return out.String()
}
