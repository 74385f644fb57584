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
	Bytes         []byte // the same in the charset that it came in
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
	isHTTP := r.Headers != nil
	switch name {
	case "response.body", "response.parsedBody":
		return r.Body, true
	case "records", "response.records":
		return codec.Objects(r.Records), !isHTTP
	case "sent", "response.sent":
		return codec.Objects(r.Sent), !isHTTP
	case "response.status", "response.statusCode":
		return value.Int(r.Status), isHTTP
	case "response.headers":
		return headerObject(r.Headers, inner.LastKey()), isHTTP
	}
	if r.Request == nil {
		return nil, false
	}
	switch name {
	case "request.body":
		body, _, _ := codec.Detect.Decode(r.Request.Body)
		return body, true
	case "request.headers":
		return headerObject(r.Request.Headers, inner.LastKey()), true
	case "request.url":
		return r.Request.URL, true
	}
	return r.Request.Method, name == "request.method"
}

// Object is the whole response, in httpyac's names.
func (r *Response) Object() *value.Object {
	object := &value.Object{}
	for _, name := range []string{"statusCode", "headers", "body", "parsedBody", "records", "sent"} {
		if member, ok := r.Member("response."+name, &Path{}); ok {
			object.Set(name, member)
		}
	}
	return object
}

// headerObject has its names in lower case, but for the one that is asked for in another.
func headerObject(all http.Header, asked string) *value.Object {
	headers := &value.Object{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		spelling := strings.ToLower(key)
		if strings.EqualFold(asked, key) {
			spelling = asked
		}
		headers.Set(spelling, strings.Join(all[key], ", "))
	}
	return headers
}
