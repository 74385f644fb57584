package value

import (
	"cmp"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
)

// Number is the text of a JSON number.
type Number = json.Number

// Int makes a Number.
func Int[T ~int | ~int32 | ~int64](n T) Number { return Number(strconv.FormatInt(int64(n), 10)) }

// ParseNumber accepts what JSON accepts as a number.
func ParseNumber(text string) (Number, bool) {
	if text == "" || !isDigit(text[len(text)-1]) || text[0] != '-' && !isDigit(text[0]) {
		return "", false
	}
	return Number(text), json.Valid([]byte(text))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Compare orders two numbers exactly. It never expands an exponent, so 1e999999999 is as quick as 1.
func Compare(a, b Number) int {
	if a == b {
		return 0
	}
	signA, digitsA, exponentA := scientific(a)
	signB, digitsB, exponentB := scientific(b)
	if signA != signB || signA == 0 {
		return cmp.Compare(signA, signB)
	}
	return signA * cmp.Or(exponentA.Cmp(exponentB), strings.Compare(digitsA, digitsB))
}

// scientific writes n as sign × 0.digits × 10^exponent, with no zero at either end of digits.
func scientific(n Number) (sign int, digits string, exponent *big.Int) {
	text, negative := strings.CutPrefix(strings.ToLower(string(n)), "-")
	mantissa, power, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits = strings.TrimLeft(whole+fraction, "0")
	exponent = big.NewInt(int64(len(digits) - len(fraction)))
	if written, ok := new(big.Int).SetString(power, 10); ok {
		exponent.Add(exponent, written)
	}
	switch digits = strings.TrimRight(digits, "0"); {
	case digits == "":
		return 0, "", exponent
	case negative:
		return -1, digits, exponent
	default:
		return 1, digits, exponent
	}
}
