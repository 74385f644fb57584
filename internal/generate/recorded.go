package generate

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// Recorded writes a file with a region that sends each record, byte for byte.
func Recorded(broker string, messages []*wire.Message) (string, error) {
	var text strings.Builder
	text.WriteString("@broker = " + broker + "\n")
	for i, m := range messages {
		r := &region{topic: m.Topic, partition: strconv.Itoa(int(m.Partition)), compression: m.Compression}
		if m.Partition == wire.Unset {
			r.partition = ""
		}
		if err := r.carry(m, false); err != nil {
			return "", diag.Errorf("recording.unwritable", "record %d, of %s: %v", i+1, m.Topic, err)
		}
		if isPlainJSON(m.Value) {
			r.body = string(m.Value)
		}
		fmt.Fprintf(&text, "\n### %s %d\n%s", m.Topic, i+1, r)
	}
	return text.String(), nil
}

// isPlainJSON reports whether an object or a list can stand as a body just as it is.
func isPlainJSON(data []byte) bool {
	return value.IsJSON(data) && bytes.IndexAny(data, "{[") == 0 && literal(data, false) == string(data)
}
