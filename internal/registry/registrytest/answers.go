package registrytest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/codec/protobuf"
)

func (r *Registry) ask(request *http.Request) *httptest.ResponseRecorder {
	stored := httptest.NewRecorder()
	r.store.Handler().ServeHTTP(stored, request)
	return stored
}

func answer(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// serveRegistration answers with the whole new version, where the store gives only its id. A client that
// puts ids in headers takes the GUID from there.
func (r *Registry) serveRegistration(w http.ResponseWriter, request *http.Request) {
	var schema bytes.Buffer
	lookup := request.Clone(request.Context())
	lookup.URL.Path, lookup.URL.RawPath = path.Dir(request.URL.Path), path.Dir(request.URL.EscapedPath())
	lookup.Body = io.NopCloser(&schema)
	registration := request.Clone(request.Context())
	registration.Body = io.NopCloser(io.TeeReader(request.Body, &schema))
	stored := r.ask(registration)
	if stored.Code == http.StatusOK {
		if found := r.ask(lookup); found.Code == http.StatusOK {
			stored = found
		}
	}
	answer(w, stored.Code, stored.Body.Bytes())
}

// serveSerialized answers with a Protobuf schema's descriptor in place of its source. Confluent's Python, Go and
// .NET clients ask for that, having no compiler, and the store only gives back what it was given.
func (r *Registry) serveSerialized(w http.ResponseWriter, request *http.Request) {
	stored := r.ask(request)
	status, body := stored.Code, stored.Body.Bytes()
	var found sr.SubjectSchema
	if json.Unmarshal(body, &found) == nil && found.Type == sr.TypeProtobuf {
		var err error
		if found.Schema.Schema, err = r.serialize(found.Schema); err == nil {
			body, _ = json.Marshal(found)
		} else {
			status = http.StatusUnprocessableEntity
			body, _ = json.Marshal(sr.ResponseError{ErrorCode: sr.ErrInvalidSchema.Code, Message: err.Error()})
		}
	}
	answer(w, status, body)
}

func (r *Registry) serialize(s sr.Schema) (string, error) {
	// A file is always imported after one that refers to it, so its reference is known by then.
	references := s.References
	file, err := protobuf.CompileRegistered("schema.proto", s.Schema, func(path string) (string, error) {
		for _, ref := range references {
			if target, ok := r.store.GetSchema(ref.Subject, ref.Version); ok && ref.Name == path {
				references = append(references, target.References...)
				return target.Schema.Schema, nil
			}
		}
		return "", errors.New("it is not among the references")
	})
	if err != nil {
		return "", err
	}
	return file.Serialized()
}
