package expr

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/value"
)

// Response is what a named region leaves for later ones.
type Response struct {
	Body          any
	Status        int         // of HTTP
	Headers       http.Header // of HTTP
	Records, Sent []*codec.Record
	Raw           []byte // an HTTP body before it was parsed, in UTF-8 if it is text
	Duration      time.Duration
	Request       *Request // of HTTP, as it was sent
}

// Request is an HTTP request with its variables filled in.
type Request struct {
	Method, URL string
	Headers     http.Header
	Body        []byte
}

// Member returns what stands beside the body under a name. Inner is the path that will be applied to it.
func (r *Response) Member(name string, inner *Path) (any, bool) {
	switch name {
	case "response.body":
		return r.Body, true
	case "records", "response.records":
		return codec.Objects(r.Records), r.Headers == nil
	case "sent":
		return codec.Objects(r.Sent), r.Headers == nil
	case "response.status", "response.statusCode":
		return value.Int(r.Status), r.Headers != nil
	case "response.headers":
		headers := &value.Object{}
		for _, key := range slices.Sorted(maps.Keys(r.Headers)) {
			spelling := strings.ToLower(key)
			if asked := inner.LastKey(); strings.EqualFold(asked, key) {
				spelling = asked
			}
			headers.Set(spelling, strings.Join(r.Headers[key], ", "))
		}
		return headers, r.Headers != nil
	}
	return nil, false
}
