package schema

import (
	"slices"
	"strings"

	"apigenie/asyncapi/internal/tree"
)

// Kind is the language that a schema is written in.
type Kind int

// The kinds of schema.
const (
	Unknown Kind = iota
	JSON
	Avro
	Protobuf
)

// KindOf reads a schemaFormat. None means JSON Schema.
func KindOf(schemaFormat string) Kind {
	mediaType, _, _ := strings.Cut(strings.ToLower(schemaFormat), ";")
	mediaType, _, _ = strings.Cut(strings.TrimSpace(mediaType), "+")
	switch mediaType {
	case "", "application/vnd.aai.asyncapi", "application/schema", "application/vnd.oai.openapi":
		return JSON
	case "application/vnd.apache.avro":
		return Avro
	case "application/vnd.google.protobuf":
		return Protobuf
	default:
		return Unknown
	}
}

// Wrapped is the schema inside {schemaFormat, schema}, of which the format may be left out, or else nil.
// Documents also refer to a message where they mean its payload.
func Wrapped(n *tree.Node) *tree.Node {
	switch {
	case n.Get("schema") != nil && (n.Get("schemaFormat") != nil || AsksNothing(n.Without("schema"))):
		return n.Get("schema")
	case isShapeless(n):
		return n.Get("payload")
	default:
		return nil
	}
}

func isShapeless(n *tree.Node) bool { return n.Get("type") == nil && n.Get("properties") == nil }

// annotations are the keywords that no value can break.
var annotations = []string{"title", "description", "example", "examples", "default", "deprecated", "externalDocs", "$id", "$schema", "$comment"}

// AsksNothing reports whether n is a schema of annotations and extensions alone.
func AsksNothing(n *tree.Node) bool {
	return n.IsObject() && !slices.ContainsFunc(n.Members(), func(member *tree.Node) bool {
		return !slices.Contains(annotations, member.Key) && !strings.HasPrefix(member.Key, "x-")
	})
}
