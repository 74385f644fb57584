package registrytest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
)

// journal is a file of the requests that changed the registry, one to a line. Making them again gives the same ids.
type journal struct {
	mu   sync.Mutex
	file *os.File
	// registered holds the registrations since any other change, which clients repeat each time that they start.
	registered map[change]bool
}

type change struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Body   string `json:"body"`
}

func (r *Registry) openJournal(path string, authorization string) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1] // a line that a crash cut off was never acknowledged
	j, number := &journal{registered: map[change]bool{}}, 0
	for line := range bytes.Lines(text) {
		var c change
		number++
		err := json.Unmarshal(line, &c)
		request, invalid := http.NewRequest(c.Method, c.Path, bytes.NewBufferString(c.Body))
		if err = errors.Join(err, invalid); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
		request.Header.Set("Authorization", authorization)
		if stored := r.ask(request); stored.Code != http.StatusOK {
			return fmt.Errorf("%s:%d: %s", path, number, stored.Body)
		}
		j.isNew(c)
	}
	if j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	r.journal = j
	return os.Truncate(path, int64(len(text)))
}

func (j *journal) isNew(c change) bool {
	if c.Method != http.MethodPost {
		clear(j.registered)
		return true
	}
	repeated := j.registered[c]
	j.registered[c] = true
	return !repeated
}

// keep serves a request that may change the registry, and answers once the change is written.
func (j *journal) keep(w http.ResponseWriter, request *http.Request, serve http.HandlerFunc) {
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, 16<<20))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	j.mu.Lock()
	defer j.mu.Unlock()
	stored, c := httptest.NewRecorder(), change{request.Method, request.URL.RequestURI(), string(body)}
	if serve(stored, request); stored.Code == http.StatusOK && j.isNew(c) {
		if err := json.NewEncoder(j.file).Encode(c); err != nil {
			delete(j.registered, c)
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	answer(w, stored.Code, stored.Body.Bytes())
}
