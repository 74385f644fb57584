package regions

import (
	"context"

	"apigenie/internal/codec"
)

// fromRegistry reads by a schema id.
type fromRegistry struct {
	schemas  *schemas
	idHeader []byte
}

func (d fromRegistry) Decode(data []byte) (any, string, error) {
	client, err := d.schemas.registry()
	if err != nil {
		return nil, "", err
	}
	return client.Decode(context.Background(), data, d.idHeader)
}

// firstOf reads with the first decoder that can.
type firstOf [2]codec.Decoder

func (d firstOf) Decode(data []byte) (any, string, error) {
	if v, format, err := d[0].Decode(data); err == nil {
		return v, format, nil
	}
	return d[1].Decode(data)
}

// unframing reads JSON that follows a schema id which cannot be looked up.
type unframing struct{ otherwise codec.Decoder }

func (d unframing) Decode(data []byte) (any, string, error) {
	if _, isFormat := d.otherwise.(codec.Format); isFormat && len(data) > idPrefixLength && data[0] == 0 && (data[idPrefixLength] == '{' || data[idPrefixLength] == '[') {
		if v, format, err := codec.JSON.Decode(data[idPrefixLength:]); err == nil {
			return v, format, nil
		}
	}
	return d.otherwise.Decode(data)
}

// idPrefixLength is a zero byte and an id of four.
const idPrefixLength = 5
