package avro

import (
	"math/big"
	"strings"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

const day = 24 * time.Hour

// moment is a date, a time of day or a timestamp: a count of units since 1970 or since midnight.
type moment struct {
	layout string
	unit   time.Duration
}

func (moment) jsonKind() string { return "string" }

func (m moment) sample(*node) any { return m.format(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)) }

func (m moment) encode(n *node, v any) (any, *codec.Misfit) {
	if _, raw := v.(value.Number); raw {
		return toInteger(n, v)
	}
	written, _ := v.(string)
	t, err := time.Parse(m.layout, written)
	if err != nil {
		return nil, codec.Misfitf("must be %s in ISO 8601, as in %s, or its number", n.describe(), m.sample(n))
	}
	if m.layout == time.TimeOnly {
		t = t.AddDate(1970, 0, 0)
	}
	count := big.NewInt(t.Unix())
	count.Mul(count, big.NewInt(int64(time.Second))).Add(count, big.NewInt(int64(t.Nanosecond())))
	_, rest := count.QuoRem(count, big.NewInt(int64(m.unit)), new(big.Int))
	switch {
	case rest.Sign() != 0 || len(fraction(written)) > 9: // time.Parse drops what is finer than a nanosecond
		return nil, codec.Misfitf("has finer digits than %s keeps", n.describe())
	case !count.IsInt64():
		return nil, codec.Misfitf("is outside the years that %s can hold", n.describe())
	}
	return toInteger(n, value.Int(count.Int64()))
}

// fraction is the digits after the seconds, without zeros at their end.
func fraction(written string) string {
	_, digits, _ := strings.Cut(strings.Replace(written, ",", ".", 1), ".")
	if zone := strings.IndexAny(digits, "Z+-"); zone >= 0 {
		digits = digits[:zone]
	}
	return strings.TrimRight(digits, "0")
}

// decode gives the bare count where ISO 8601 has no text for it.
func (m moment) decode(_ *node, base any) (any, *codec.Misfit) {
	count, _ := base.(int64)
	if small, ok := base.(int32); ok {
		count = int64(small)
	}
	var t time.Time
	if perSecond := int64(time.Second / m.unit); perSecond > 0 {
		t = time.Unix(count/perSecond, count%perSecond*int64(m.unit)).UTC()
	} else {
		t = time.Unix(count*int64(m.unit/time.Second), 0).UTC()
	}
	if t.Year() < 0 || t.Year() > 9999 || m.layout == time.TimeOnly && (count < 0 || count >= int64(day/m.unit)) {
		return value.Int(count), nil
	}
	return m.format(t), nil
}

// format writes no, 3, 6 or 9 digits after the seconds, as Java and Protobuf's JSON do.
func (m moment) format(t time.Time) string {
	digits := ".000000000"
	for rest := t.Nanosecond(); digits != "." && rest%1000 == 0; rest /= 1000 {
		digits = digits[:len(digits)-3]
	}
	return t.Format(strings.Replace(m.layout, ":05", ":05"+strings.TrimSuffix(digits, "."), 1))
}
