package codec

import (
	"cmp"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"strings"

	"apigenie/internal/value"
)

// The conversions in this file are exact, or else return a misfit.

// maxDigits bounds a number's length and its exponent, so that writing it out in full is always quick.
const maxDigits = 2000

// Decimal is the number Unscaled × 10^-Scale.
type Decimal struct {
	Unscaled *big.Int
	Scale    int
}

// ToDecimal reads a number, or a string that holds one, with the scale that it is written in.
func ToDecimal(v any) (Decimal, *Misfit) {
	n, ok := Unquote(v).(value.Number)
	if !ok {
		return Decimal{}, WrongKind("a number", v)
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(string(n)), "e")
	exponent, err := strconv.ParseInt(cmp.Or(power, "0"), 10, 32)
	if err != nil || max(exponent, -exponent, int64(len(mantissa))) > maxDigits {
		return Decimal{}, Misfitf("is over the limit of %d digits", maxDigits)
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	unscaled, _ := new(big.Int).SetString(whole+fraction, 10)
	return Decimal{unscaled, len(fraction) - int(exponent)}, nil
}

// Unquote turns a string that holds a JSON number into that number, and leaves any other value as it is.
func Unquote(v any) any {
	if text, ok := v.(string); ok {
		if n, ok := value.ParseNumber(text); ok {
			return n
		}
	}
	return v
}

// Rescale returns the same number at another scale, unless that would lose digits.
func (d Decimal) Rescale(scale int) (_ Decimal, exact bool) {
	shift := scale - d.Scale
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(shift, -shift))), nil)
	if shift >= 0 {
		return Decimal{factor.Mul(d.Unscaled, factor), scale}, true
	}
	quotient, remainder := new(big.Int).QuoRem(d.Unscaled, factor, new(big.Int))
	return Decimal{quotient, scale}, remainder.Sign() == 0
}

// Precision counts the digits of Unscaled.
func (d Decimal) Precision() int { return len(new(big.Int).Abs(d.Unscaled).String()) }

// Bytes is Unscaled in big-endian two's complement, sign-extended to size bytes if it needs fewer.
func (d Decimal) Bytes(size int) []byte {
	if d.Unscaled.Sign() >= 0 {
		return d.Unscaled.FillBytes(make([]byte, max(size, d.Unscaled.BitLen()/8+1)))
	}
	data := Decimal{Unscaled: new(big.Int).Not(d.Unscaled)}.Bytes(size)
	for i := range data {
		data[i] = ^data[i]
	}
	return data
}

// FromDecimal reads what Decimal.Bytes writes, as a number with scale digits after its point.
func FromDecimal(data []byte, scale int) (any, *Misfit) {
	if len(data) > maxDigits {
		return nil, Misfitf("is over the limit of %d digits", maxDigits)
	}
	unscaled, sign := new(big.Int).SetBytes(data), ""
	if len(data) > 0 && data[0] >= 0x80 {
		unscaled.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))), unscaled)
		sign = "-"
	}
	digits := unscaled.String()
	switch {
	case scale < 0 || scale > maxDigits:
		digits += "e" + strconv.Itoa(-scale)
	case scale > 0:
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	return value.Number(sign + digits), nil
}

// ToInt converts a whole number that fits a signed integer of so many bits.
func ToInt(v any, bits int) (int64, *Misfit) {
	n, err := strconv.ParseInt(wholeDigits(v), 10, bits)
	if err != nil {
		return 0, notWhole(v, int64(-1)<<(bits-1), 1<<(bits-1)-1)
	}
	return n, nil
}

// ToUint converts a whole number that fits an unsigned integer of so many bits.
func ToUint(v any, bits int) (uint64, *Misfit) {
	n, err := strconv.ParseUint(wholeDigits(v), 10, bits)
	if err != nil {
		return 0, notWhole(v, 0, math.MaxUint64>>(64-bits))
	}
	return n, nil
}

// wholeDigits writes 1.0 as 1 and 1e3 as 1000. It is empty for what is not a whole number.
func wholeDigits(v any) string {
	n, ok := v.(value.Number)
	if !ok || !strings.ContainsAny(string(n), ".eE") {
		return string(n)
	}
	if d, misfit := ToDecimal(n); misfit == nil {
		if whole, exact := d.Rescale(0); exact {
			return whole.Unscaled.String()
		}
	}
	return ""
}

func notWhole(v any, least int64, most uint64) *Misfit {
	if _, ok := v.(value.Number); !ok {
		return WrongKind("a whole number", v)
	}
	return Misfitf("must be a whole number from %d to %d", least, most)
}

// ToFloat converts a number whose every written digit a float of so many bits keeps: 0.1 fits 32 bits, 16777217 does not.
func ToFloat(v any, bits int) (float64, *Misfit) {
	if v == "NaN" || v == "Infinity" || v == "-Infinity" {
		f, _ := strconv.ParseFloat(v.(string), bits)
		return f, nil
	}
	n, ok := v.(value.Number)
	if !ok {
		return 0, WrongKind("a number", v)
	}
	f, err := strconv.ParseFloat(string(n), bits)
	if err != nil {
		return 0, Misfitf("is too large for a %d-bit float", bits)
	}
	// A float keeps any 6 digits and a double any 15, which spares most numbers the proof below.
	if (len(n) <= 6 || bits == 64 && len(n) <= 15) && !strings.ContainsAny(string(n), "eE") {
		return f, nil
	}
	keeps := func(decimals int) bool {
		return value.Compare(n, value.Number(strconv.FormatFloat(f, 'e', decimals, bits))) == 0
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(string(n)), "e")
	if digits := len(strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")); !keeps(-1) && !keeps(min(digits, maxDigits)-1) {
		return 0, Misfitf("has more digits than a %d-bit float keeps", bits)
	}
	return f, nil
}

// FromFloat is the shortest number that ToFloat turns into f, or the name of what JSON has no number for.
func FromFloat(f float64, bits int) any {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || 1e-6 <= size && size < 1e21:
		return value.Number(strconv.FormatFloat(f, 'f', -1, bits))
	default:
		return value.Number(strconv.FormatFloat(f, 'e', -1, bits))
	}
}

// ToBytes converts text, or 0x and hex.
func ToBytes(v any) ([]byte, *Misfit) {
	switch v := v.(type) {
	case value.Binary:
		return []byte(v), nil
	case string:
		digits, isHex := strings.CutPrefix(v, "0x")
		if !isHex {
			return []byte(v), nil
		}
		data, err := hex.DecodeString(digits)
		if err != nil {
			return nil, Misfitf("starts with 0x, so pairs of hex digits must follow")
		}
		return data, nil
	}
	return nil, WrongKind("text, or 0x and hex", v)
}

// FromBytes is text where ToBytes would read that back as the same bytes, and otherwise hex.
func FromBytes(data []byte) any {
	switch {
	case len(data) == 0:
		return ""
	case len(data) >= 2 && string(data[:2]) == "0x":
		return value.Binary(data)
	default:
		return value.OfBytes(data)
	}
}
