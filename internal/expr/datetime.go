package expr

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/value"
)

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
	const year, farthest = 365 * 24 * time.Hour, 290 // a Duration holds little more
	if years := float64(amount) * (float64(unit)/float64(year) + float64(days)/365 + float64(months)/12); math.Abs(years) > farthest {
		return nil, fmt.Errorf("an offset is at most %d years", farthest)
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
	return compileDatetime(args, time.UTC, "2006-01-02T15:04:05.000Z", http.TimeFormat)
}

func compileLocalDatetime(args []string) (dynamic, error) {
	return compileDatetime(args, time.Local, "2006-01-02T15:04:05-07:00", time.RFC1123Z)
}

func compileDatetime(args []string, zone *time.Location, iso8601, rfc1123 string) (dynamic, error) {
	var format func(time.Time) string
	switch {
	case len(args) == 0:
		return nil, errors.New("it needs a format")
	case strings.EqualFold(args[0], "iso8601"):
		format = func(t time.Time) string { return t.Format(iso8601) }
	case strings.EqualFold(args[0], "rfc1123"):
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

// The tokens of patterns, with Go's layouts for them. Longer ones come first. Day.js's are those of httpyac and
// REST Client, and .NET's those of Visual Studio.
var (
	commonTokens = [][2]string{
		{"MMMM", "January"}, {"MMM", "Jan"}, {"MM", "01"}, {"M", "1"}, {"dddd", "Monday"}, {"ddd", "Mon"},
		{"HH", "15"}, {"H", unpaddedHour}, {"hh", "03"}, {"h", "3"}, {"mm", "04"}, {"m", "4"}, {"ss", "05"}, {"s", "5"}, {"SSS", ".000"},
	}
	dayjsTokens = [][2]string{
		{"YYYY", "2006"}, {"YY", "06"}, {"DD", "02"}, {"D", "2"}, {"dd", shortWeekday}, {"d", weekdayNumber},
		{"ZZ", "-0700"}, {"Z", "-07:00"}, {"A", "PM"}, {"a", "pm"},
	}
	dotnetTokens = [][2]string{
		{"yyyy", "2006"}, {"yy", "06"}, {"dd", "02"}, {"d", "2"}, {"zzz", "-07:00"}, {"zz", "-07"}, {"K", "Z07:00"}, {"tt", "PM"},
		{"fffffff", ".0000000"}, {"ffffff", ".000000"}, {"fffff", ".00000"}, {"ffff", ".0000"}, {"fff", ".000"}, {"ff", ".00"}, {"f", ".0"},
	}
)

// What Go has no layout for.
const (
	unpaddedHour  = "hour"
	shortWeekday  = "weekday"
	weekdayNumber = "weekday number"
)

// isDotnet tells the two kinds of pattern apart by how they write the year, the day or the parts of a second.
func isDotnet(pattern string) bool {
	pattern = strings.NewReplacer("dddd", "", "ddd", "").Replace(pattern)
	return !strings.Contains(pattern, "YY") && !strings.Contains(pattern, "DD") && !strings.Contains(pattern, "[") &&
		slices.ContainsFunc([]string{"yy", "dd", "ff", "tt", "zz"}, func(token string) bool { return strings.Contains(pattern, token) })
}

func formatPattern(t time.Time, pattern string) string {
	tokens, opens, closes := slices.Concat(commonTokens, dayjsTokens), byte('['), "]"
	dotnet := isDotnet(pattern)
	if dotnet {
		tokens, opens, closes = slices.Concat(commonTokens, dotnetTokens), '\'', "'"
	}
	var out strings.Builder
	for pattern != "" {
		text, rest := pattern[:1], pattern[1:]
		if i := slices.IndexFunc(tokens, func(token [2]string) bool { return strings.HasPrefix(pattern, token[0]) }); i >= 0 {
			text, rest = formatToken(t, tokens[i][1]), pattern[len(tokens[i][0]):]
		} else if pattern[0] == opens && strings.Contains(rest, closes) {
			text, rest, _ = strings.Cut(rest, closes)
		} else if dotnet && text == `\` && rest != "" {
			text, rest = rest[:1], rest[1:]
		}
		out.WriteString(text)
		pattern = rest
	}
	return out.String()
}

func formatToken(t time.Time, layout string) string {
	switch layout {
	case unpaddedHour:
		return strconv.Itoa(t.Hour())
	case shortWeekday:
		return t.Weekday().String()[:2]
	case weekdayNumber:
		return strconv.Itoa(int(t.Weekday()))
	}
	return strings.TrimPrefix(t.Format(layout), ".")
}
