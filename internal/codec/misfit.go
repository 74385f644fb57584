package codec

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Misfit is a value that its schema does not allow.
type Misfit struct {
	// Pointer is the JSON pointer of the field, and "" for the whole value.
	Pointer string
	// Problem reads on from the field's name: "must be a whole number". It never quotes the value, which may be a secret.
	Problem string
}

func (m *Misfit) Error() string { return cmp.Or(m.Pointer, "it") + " " + m.Problem }

// Misfitf makes a misfit of the whole value.
func Misfitf(format string, args ...any) *Misfit {
	return &Misfit{Problem: fmt.Sprintf(format, args...)}
}

// Under returns the misfit as seen from the object or array that holds the value under key.
func (m *Misfit) Under(key string) *Misfit {
	return &Misfit{Pointer: string(jsontext.Pointer("").AppendToken(key)) + m.Pointer, Problem: m.Problem}
}

// WrongKind is the misfit of a value of another JSON type than the one wanted.
func WrongKind(wanted string, v any) *Misfit {
	return Misfitf("must be %s, not a JSON %s", wanted, value.Kind(v))
}

// UnknownField is the misfit of an object's member that its type does not have.
func UnknownField(name, owner string, fields []string) *Misfit {
	misfit := Misfitf("is not a field of %s", owner)
	if nearest := diag.Nearest(name, fields); nearest != "" {
		misfit.Problem += " (did you mean " + nearest + "?)"
	}
	return misfit.Under(name)
}
