package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// jsonBase is what the references of a schema with no $id are relative to.
const jsonBase = "registry:///"

// jsonType is JSON that is checked against its schema when it is written. Reading needs no schema.
type jsonType struct {
	name   string
	schema *jsonschema.Schema
}

func compileJSON(name, text string, references []reference) (Type, error) {
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft7 // what Confluent assumes
	// A $ref is only ever looked for among the references.
	compiler.LoadURL = func(address string) (io.ReadCloser, error) {
		found := reference{text: text}
		if address != jsonBase {
			found = referredTo(address, references)
		}
		if found.text == "" {
			return nil, fmt.Errorf("none of its references is called %s", strings.TrimPrefix(address, jsonBase))
		}
		v, err := value.Parse([]byte(found.text))
		if err != nil {
			return nil, err
		}
		if misfit := checkNumbers(v); misfit != nil {
			return nil, misfit
		}
		return io.NopCloser(strings.NewReader(found.text)), nil
	}
	compiled, err := compiler.Compile(jsonBase)
	if failure, ok := errors.AsType[*jsonschema.SchemaError](err); ok {
		err = failure.Err
	}
	return &jsonType{name, compiled}, err
}

// referredTo finds the reference whose name is the longest end of an address, which has been made absolute.
func referredTo(address string, references []reference) (found reference) {
	for _, r := range references {
		if name := strings.TrimLeft(r.name, "./"); (address == r.name || strings.HasSuffix(address, "/"+name)) && len(r.name) > len(found.name) {
			found = r
		}
	}
	return found
}

// checkNumbers refuses the numbers that the validator would panic on, or take minutes to write out.
func checkNumbers(v any) (misfit *codec.Misfit) {
	value.Walk(v, "", func(_ string, scalar any) {
		if n, ok := scalar.(value.Number); ok && misfit == nil {
			if _, huge := codec.ToDecimal(n); huge != nil {
				misfit = codec.Misfitf("holds a number that %s", huge.Problem)
			}
		}
	})
	return misfit
}

func (t *jsonType) Name() string { return t.name }

func (t *jsonType) Decode(data []byte) (any, error) {
	v, _, err := codec.JSON.Decode(data)
	return v, err
}

func (t *jsonType) Encode(v any) ([]byte, error) {
	if misfit := checkNumbers(v); misfit != nil {
		return nil, misfit
	}
	data := value.AppendJSON(nil, v)
	var instance any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&instance); err != nil {
		return nil, err
	}
	err := t.schema.Validate(instance)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return nil, deepest(invalid)
	}
	return data, err
}

// deepest picks the broken rule that lies furthest into the value, which is the likeliest mistake.
func deepest(e *jsonschema.ValidationError) *codec.Misfit {
	if len(e.Causes) > 0 {
		misfits := make([]*codec.Misfit, len(e.Causes))
		for i, cause := range e.Causes {
			misfits[i] = deepest(cause)
		}
		return slices.MinFunc(misfits, func(a, b *codec.Misfit) int {
			return cmp.Or(strings.Count(b.Pointer, "/")-strings.Count(a.Pointer, "/"), strings.Compare(a.Error(), b.Error()))
		})
	}
	keyword := path.Base(e.KeywordLocation)
	misfit := codec.Misfitf("breaks %s", keyword)
	misfit.Pointer, _ = url.PathUnescape(e.InstanceLocation)
	switch keyword { // the validator's other messages quote the value
	case "type", "required", "additionalProperties", "enum", "const", "pattern", "minLength", "maxLength", "minItems", "maxItems":
		misfit.Problem += ": " + e.Message
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		rule, _, _ := strings.Cut(e.Message, " but found")
		misfit.Problem += ": " + rule
	}
	return misfit
}
