package codec

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
)

// Lost finds what parsing valid JSON drops or changes: a repeated name, or half of a surrogate pair.
func Lost(text []byte) *Misfit {
	if jsontext.Value(text).IsValid() {
		return nil
	}
	_, err := jsontext.NewDecoder(bytes.NewBuffer(text)).ReadValue()
	misfit := Misfitf("has half of a surrogate pair, which UTF-8 cannot hold")
	if errors.Is(err, jsontext.ErrDuplicateName) {
		misfit = Misfitf("is given twice")
	}
	if placed, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		misfit.Pointer = string(placed.JSONPointer)
	}
	return misfit
}
