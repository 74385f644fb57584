package schema

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"iter"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/internal/value"
)

// scalarVariants is how many strings or numbers are proposed for one goal.
const scalarVariants = 128

// formatted is the i-th text of a format, or "" if the format is not known. Hosts are those reserved for examples.
func formatted(format string, i int) string {
	at := time.Date(2030, time.January, i, 12, i/60, i%60-1, 0, time.UTC)
	switch format {
	case "date-time":
		return at.Format(time.RFC3339)
	case "date":
		return at.Format(time.DateOnly)
	case "time":
		return at.Format("15:04:05Z")
	case "duration":
		return fmt.Sprintf("PT%dM", i)
	case "uuid":
		return fmt.Sprintf("00000000-0000-4000-8000-%012d", i)
	case "email", "idn-email":
		return fmt.Sprintf("user%d@example.com", i)
	case "uri", "url", "iri", "uri-reference", "iri-reference", "uri-template":
		return fmt.Sprintf("https://example.com/%d", i)
	case "hostname", "idn-hostname":
		return fmt.Sprintf("host%d.example.com", i)
	case "ipv4":
		return fmt.Sprintf("192.0.2.%d", i)
	case "ipv6":
		return fmt.Sprintf("2001:db8::%x", i)
	case "byte":
		return base64.StdEncoding.EncodeToString([]byte(numbered("data", i)))
	case "json-pointer":
		return "/" + strconv.Itoa(i)
	case "int32", "int64", "decimal", "relative-json-pointer":
		return strconv.Itoa(i)
	default:
		return ""
	}
}

// strings yields texts of the goal's formats, then of its patterns, and then plain ones.
func (m *sampler) strings(g goal, name string) iter.Seq[any] {
	return func(yield func(any) bool) {
		least, most := g.span(func(s *jsonschema.Schema) (int, int) { return s.MinLength, s.MaxLength })
		if least > most {
			return
		}
		for _, part := range g.parts {
			format := m.nodeOf(part).Get("format").Text()
			if part.Extensions["contentEncoding"] != nil {
				format = "byte"
			}
			for i := 1; i <= scalarVariants && formatted(format, i) != ""; i++ {
				if !yield(formatted(format, i)) {
					return
				}
			}
		}
		for _, part := range g.parts {
			if source := m.nodeOf(part).Get("pattern"); !source.IsNull() {
				for text := range matching(source.Text(), least, most) {
					if !yield(text) {
						return
					}
				}
			}
		}
		for i := 1; i <= scalarVariants; i++ {
			text := []rune(padded(numbered(cmp.Or(name, "text"), i), least))
			if !yield(string(text[max(len(text)-most, 0):])) { // the end is what differs
				return
			}
		}
	}
}

func padded(text string, length int) string {
	return text + strings.Repeat("x", max(length-len([]rune(text)), 0))
}

// bounds is the tightest of the goal's limits on a number, exclusive or not. Either may be nil.
func (g goal) bounds() (low, high *big.Rat) {
	for _, s := range g.parts {
		for _, limit := range []*big.Rat{s.Minimum, s.ExclusiveMinimum} {
			if limit != nil && (low == nil || limit.Cmp(low) > 0) {
				low = limit
			}
		}
		for _, limit := range []*big.Rat{s.Maximum, s.ExclusiveMaximum} {
			if limit != nil && (high == nil || limit.Cmp(high) < 0) {
				high = limit
			}
		}
	}
	return low, high
}

// stride is the distance between the numbers to try: a multiple of every multipleOf, and small enough for the bounds.
func (g goal) stride(kind types) *big.Rat {
	var stride *big.Rat
	if kind == integerType {
		stride = big.NewRat(1, 1)
	}
	for _, s := range g.parts {
		if s.MultipleOf != nil && stride == nil {
			stride = s.MultipleOf
		} else if s.MultipleOf != nil { // their least common multiple
			ratio := new(big.Rat).Quo(stride, s.MultipleOf)
			stride = new(big.Rat).Mul(stride, new(big.Rat).SetInt(ratio.Denom()))
		}
	}
	if stride != nil {
		return stride
	}
	if low, high := g.bounds(); low != nil && high != nil && low.Cmp(high) <= 0 {
		if low.Cmp(high) == 0 && low.Sign() != 0 {
			return new(big.Rat).Abs(low)
		}
		if width := new(big.Rat).Sub(high, low); width.Sign() > 0 {
			for stride = big.NewRat(1, 10); stride.Cmp(width) >= 0; {
				stride.Quo(stride, big.NewRat(10, 1))
			}
			return stride
		}
	}
	return big.NewRat(1, 2)
}

// numbers yields multiples of the stride, upwards and then downwards from the allowed one that is nearest to 1.
func numbers(g goal, kind types) iter.Seq[any] {
	return func(yield func(any) bool) {
		start, stride := big.NewRat(1, 1), g.stride(kind)
		low, high := g.bounds()
		if low != nil && start.Cmp(low) < 0 {
			start = low
		} else if high != nil && start.Cmp(high) > 0 {
			start = high
		}
		quotient := new(big.Rat).Quo(start, stride)
		first := new(big.Int).Div(quotient.Num(), quotient.Denom())
		if !quotient.IsInt() {
			first.Add(first, big.NewInt(1))
		}
		for _, direction := range []int64{1, -1} {
			for i := range int64(scalarVariants) {
				n := new(big.Rat).SetInt(new(big.Int).Add(first, big.NewInt(direction*i)))
				if n.Mul(n, stride); direction > 0 && high != nil && n.Cmp(high) > 0 || direction < 0 && low != nil && n.Cmp(low) < 0 {
					break
				}
				if !yield(decimal(n)) {
					return
				}
			}
		}
	}
}

func decimal(n *big.Rat) value.Number {
	digits, _ := n.FloatPrec()
	return value.Number(n.FloatString(digits))
}
