package web

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"apigenie/internal/diag"
)

const acceptedEncodings = "gzip, deflate, br, zstd"

// readBody reads and uncompresses a body. Each stage is held to the limit on size.
func readBody(response *http.Response) ([]byte, error) {
	isTunnel := response.Request.Method == http.MethodConnect && response.StatusCode == http.StatusOK
	if isTunnel || response.StatusCode == http.StatusSwitchingProtocols { // what follows is another protocol, and has no end
		return []byte{}, nil
	}
	body, err := diag.ReadAll(response.Body, "the response")
	for _, encoding := range slices.Backward(strings.Split(strings.Join(response.Header["Content-Encoding"], ","), ",")) {
		if err == nil && len(body) > 0 {
			body, err = uncompress(body, strings.ToLower(strings.TrimSpace(encoding)))
		}
	}
	return body, err
}

func uncompress(data []byte, encoding string) ([]byte, error) {
	var plain io.Reader
	var err error
	switch packed := bytes.NewReader(data); encoding {
	case "", "identity", "none", "utf-8": // the last two are common mistakes
		return data, nil
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(packed)
	case "deflate":
		if plain, err = zlib.NewReader(packed); err != nil { // some servers leave out zlib's wrapper
			plain, err = flate.NewReader(bytes.NewReader(data)), nil
		}
	case "br":
		plain = brotli.NewReader(packed)
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(diag.MaxFileSize)); err == nil {
			defer decoder.Close()
		}
		plain = decoder
	default:
		return nil, diag.Unsupported("the content encoding "+encoding).WithHint("these are: %s", acceptedEncodings)
	}
	if err == nil {
		data, err = diag.ReadAll(plain, "it")
	}
	if err != nil {
		return nil, diag.Errorf("http.encoding", "the response cannot be uncompressed as %s: %v", encoding, err).
			WithHint("Accept-Encoding: identity asks for it uncompressed")
	}
	return data, nil
}
