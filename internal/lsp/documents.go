package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"sync"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
	"apigenie/parser"
)

// document is a request file that the editor has open.
type document struct {
	uri, path string
	version   int
	text      string
	// analysis is nil if it has to be made again, and published is whether the editor has its diagnostics.
	analysis  *Analysis
	published bool
	// glanced is when diagnostics were published that rest on a glance, and secrets are the last whole analysis's.
	glanced time.Time
	secrets *secret.Set
	edits
}

// overlay reads files, with the editor's text in place of what is saved. It is safe for concurrent use.
type overlay struct {
	mu    sync.Mutex
	texts map[string]string
	// wasRead holds the paths that some file has led to.
	wasRead map[string]bool
}

// set stores a document's text, or forgets it for nil, and reports whether another file may depend on it.
func (o *overlay) set(path string, text *string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if delete(o.texts, path); text != nil {
		o.texts[path] = *text
	}
	return o.wasRead[path]
}

func (o *overlay) read(path string) ([]byte, error) {
	whole, _ := filepath.Abs(path)
	o.mu.Lock()
	text, isOpen := o.texts[whole]
	o.wasRead[whole] = true
	foreign := o.isOnForeignShare(whole)
	o.mu.Unlock()
	if isOpen {
		return []byte(text), nil
	}
	if foreign {
		return nil, fmt.Errorf("%s is on another machine, which the editor does not connect to", path)
	}
	// A pipe or a device could block for ever, or be the editor's own connection.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return diag.ReadFile(path)
}

// isOnForeignShare reports whether Windows would log in somewhere for a path, where no open document is.
func (o *overlay) isOnForeignShare(path string) bool {
	share := filepath.VolumeName(path)
	if len(share) <= len("C:") {
		return false
	}
	for open := range o.texts {
		if strings.EqualFold(filepath.VolumeName(open), share) {
			return false
		}
	}
	return true
}

func (s *server) open(p documentParams) {
	d := &document{uri: p.TextDocument.URI, path: pathOf(p.TextDocument.URI), text: p.TextDocument.Text}
	s.documents[d.uri] = d
	s.change(p)
}

func (s *server) change(p documentParams) {
	d := s.documents[p.TextDocument.URI]
	if d == nil {
		return
	}
	for _, change := range p.ContentChanges {
		d.text = change.applyTo(d.text)
		d.note(change)
	}
	if d.version, d.analysis, d.published = p.TextDocument.Version, nil, false; s.files.set(d.path, &d.text) {
		s.invalidate()
	}
	s.wake()
}

func (s *server) close(p documentParams) {
	if d := s.documents[p.TextDocument.URI]; d != nil {
		if delete(s.documents, d.uri); s.files.set(d.path, nil) {
			s.invalidate()
		}
		s.notify("textDocument/publishDiagnostics", object{"uri": d.uri, "diagnostics": []diagnostic{}})
	}
}

// invalidate has every document looked at again.
func (s *server) invalidate() {
	for _, d := range s.documents {
		d.analysis, d.published, d.shown = nil, false, nil
	}
	s.wake()
}

// document finds an open document, or else reads one for a single request.
func (s *server) document(uri string) (*document, error) {
	if d := s.documents[uri]; d != nil {
		return d, nil
	}
	source, err := diag.ReadFunc(s.files.read).Source(pathOf(uri))
	if err != nil {
		return nil, err
	}
	return &document{uri: uri, path: source.Name, text: source.Text}, nil
}

// parse keeps each position where the editor has it, even behind a byte order mark. Text that cannot be read is empty.
func (d *document) parse() (*parser.File, error) {
	text := d.text
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		text = " " + rest
	}
	empty := &parser.File{Source: &diag.Source{Name: d.path}}
	if len(text) > diag.MaxFileSize {
		return empty, diag.Errorf("limit.exceeded", "the file is larger than the limit of %d MiB", diag.MaxFileSize>>20)
	}
	source, err := diag.NewSource(d.path, []byte(text))
	if err != nil {
		return empty, err
	}
	return parser.Parse(source), nil
}

// requestAt is the region that holds a line, counted from 1, or nil if that has no request.
func requestAt(file *parser.File, line int) *parser.Region {
	after := sort.Search(len(file.Regions), func(i int) bool { return file.Regions[i].Span.Line() > line })
	if after == 0 || file.Regions[after-1].Request == nil {
		return nil
	}
	return file.Regions[after-1]
}

func (s *server) analyze(d *document) *Analysis {
	if d.analysis == nil {
		file, err := d.parse()
		s.analyzeTree(d, file, err)
	}
	return d.analysis
}

// analyzeTree takes what parse has returned for the document's present text.
func (s *server) analyzeTree(d *document, file *parser.File, unreadable error) {
	if d.analysis = s.backend.Analyze(file, s.choice, nil); unreadable != nil {
		d.analysis.Findings.Add(diag.From(unreadable, "file.encoding"))
	}
}
