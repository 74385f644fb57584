package schema

import (
	"reflect"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// memo keeps a recursive schema from judging one object again for each alternative above it, which would double the
// time at every level of a tree. It holds the verdicts of one validation at a time.
type memo struct {
	sync.Mutex
	// root is a twin of the schema in which every way back into it leads through a remembered.
	root     *jsonschema.Schema
	verdicts map[visit]error
}

type visit struct {
	schema    *jsonschema.Schema
	container uintptr
}

type remembered struct {
	memo   *memo
	schema *jsonschema.Schema
}

func (r remembered) Validate(ctx jsonschema.ValidationContext, v any) error {
	container := reflect.ValueOf(v)
	if kind := container.Kind(); kind != reflect.Map && kind != reflect.Slice || container.Len() == 0 {
		return ctx.Validate(r.schema, "$ref", v, "")
	}
	key := visit{r.schema, container.Pointer()}
	verdict, known := r.memo.verdicts[key]
	if !known {
		verdict = ctx.Validate(r.schema, "$ref", v, "")
		r.memo.verdicts[key] = verdict
	}
	return verdict
}
