package protobuf

import (
	"strings"

	// These register the well-known types' files, whose descriptors are built on first use.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/apipb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

// IsBuiltIn reports whether registries and their clients know an imported file without a reference to it.
func IsBuiltIn(path string) bool {
	return strings.HasPrefix(path, "google/protobuf/") || builtInText(path) != ""
}

// builtInText declares the types in a file that schemas in Confluent's registry import with no reference.
// It is empty for any other file.
func builtInText(path string) string {
	const (
		syntax = `syntax = "proto3"; `
		google = syntax + "package google.type; "
	)
	switch path {
	case "confluent/meta.proto":
		return syntax + `package confluent; import "google/protobuf/descriptor.proto";
			message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; repeated Rule rules = 4; }
			message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }
			extend google.protobuf.FileOptions { Meta file_meta = 1088; }
			extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
			extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
			extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
			extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`
	case "confluent/type/decimal.proto":
		return syntax + `package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`
	case "confluent/types/decimal.proto": // where some clients kept it
		return syntax + `import public "confluent/type/decimal.proto";`
	case "google/type/date.proto":
		return google + `message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`
	case "google/type/datetime.proto":
		return google + `import "google/protobuf/duration.proto";
			message DateTime {
				int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7;
				oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }
			}
			message TimeZone { string id = 1; string version = 2; }`
	case "google/type/timeofday.proto":
		return google + `message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`
	case "google/type/money.proto":
		return google + `message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`
	case "google/type/decimal.proto":
		return google + `message Decimal { string value = 1; }`
	case "google/type/latlng.proto":
		return google + `message LatLng { double latitude = 1; double longitude = 2; }`
	}
	return ""
}
