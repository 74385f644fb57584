package avro

import (
	"slices"
	"strings"

	"apigenie/internal/value"
)

// IsNamed reports whether types of a kind have names of their own.
func IsNamed(kind string) bool {
	return kind == "record" || kind == "error" || kind == "enum" || kind == "fixed"
}

func isUnnamed(kind string) bool {
	return slices.Contains([]string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "array", "map"}, kind)
}

// FullName is what a name means inside a namespace.
func FullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// NamespaceOf is the namespace that the types inside a named type are in.
func NamespaceOf(fullName string) string { return fullName[:max(strings.LastIndex(fullName, "."), 0)] }

// Names lists the full names of the types that a schema defines, and of those that it needs from other schemas.
// It does not check the schema, and finds nothing in text that is not JSON.
func Names(text string) (defined, needed []string) {
	tree, _ := value.Parse([]byte(text))
	visit(tree, "", func(name string, definition *value.Object) {
		if definition != nil {
			defined = append(defined, name)
		} else if !slices.Contains(needed, name) {
			needed = append(needed, name)
		}
	})
	return defined, slices.DeleteFunc(needed, func(name string) bool { return slices.Contains(defined, name) })
}

// WithoutDefaults returns the schema with no default on any field. Reading needs none, and registries hold
// schemas whose defaults do not fit their types.
func WithoutDefaults(text string) string {
	tree, err := value.Parse([]byte(text))
	if err != nil {
		return text
	}
	visit(tree, "", func(_ string, definition *value.Object) {
		fields := memberOf[[]any](definition, "fields")
		for i, f := range fields {
			written, _ := f.(*value.Object)
			kept := &value.Object{}
			for key, member := range written.All() {
				if key != "default" {
					kept.Set(key, member)
				}
			}
			fields[i] = kept
		}
	})
	return value.JSON(tree)
}

// visit calls f with each named type in a schema's JSON: with its definition, or with nil where it is only used.
func visit(tree any, namespace string, f func(fullName string, definition *value.Object)) {
	switch tree := tree.(type) {
	case string:
		if !isUnnamed(tree) && !IsNamed(tree) {
			f(FullName(tree, namespace), nil)
		}
	case []any:
		for _, item := range tree {
			visit(item, namespace, f)
		}
	case *value.Object:
		if IsNamed(memberOf[string](tree, "type")) {
			if tree.Index("namespace") >= 0 {
				namespace = memberOf[string](tree, "namespace")
			}
			name := FullName(memberOf[string](tree, "name"), namespace)
			namespace = NamespaceOf(name)
			f(name, tree)
		}
		for _, key := range []string{"type", "fields", "items", "values"} {
			visit(memberOf[any](tree, key), namespace, f)
		}
	}
}

func memberOf[T any](object *value.Object, key string) T {
	member, _ := object.Get(key)
	typed, _ := member.(T)
	return typed
}
