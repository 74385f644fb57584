package lsp

import (
	"sort"
	"strings"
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

func (s *server) open(p documentParams) {
	d := &document{uri: p.TextDocument.URI, path: pathOf(p.TextDocument.URI), text: p.TextDocument.Text}
	s.documents[keyOf(d.path)] = d
	s.change(p)
}

// opened is nil for a document that is not open. Editors do not always spell one URI in the same way.
func (s *server) opened(uri string) *document { return s.documents[keyOf(pathOf(uri))] }

func (s *server) change(p documentParams) {
	d := s.opened(p.TextDocument.URI)
	if d == nil {
		return
	}
	for _, change := range p.ContentChanges {
		d.text = change.applyTo(d.text)
		d.note(change)
	}
	if d.version, d.analysis, d.published = p.TextDocument.Version, nil, false; s.files.set(d.path, &d.text) {
		shown := d.shown // its own edit is all that has changed for it
		s.invalidate()
		d.shown = shown
	}
	s.wake()
}

func (s *server) close(p documentParams) {
	if d := s.opened(p.TextDocument.URI); d != nil {
		if delete(s.documents, keyOf(d.path)); s.files.set(d.path, nil) {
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
	if d := s.opened(uri); d != nil {
		return d, nil
	}
	source, err := diag.ReadFunc(s.files.look).Source(pathOf(uri))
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
