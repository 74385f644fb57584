// Package rows reads the CSV and JSON files of @data.
package rows

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// Table is a file's rows, of which there is at least one. Columns lists every name that a row has.
type Table struct {
	Columns []string
	Rows    []*value.Object
}

const (
	objectHint = `each row is an object, as in {"sku": "A-1"}`
	headerHint = "the first line names the columns"
)

// Read takes a .json file as an array of objects, a .jsonl file as one on each line, and any other as CSV with a header
// row. The error is a *diag.Finding that gives its place in the message, since a row may hold a secret.
func Read(read diag.ReadFunc, path string) (*Table, error) {
	source, err := read.Source(path)
	if err != nil {
		finding := diag.From(err, "")
		finding.Message, finding.Span = mistake(finding.Span, "%s", finding.Message).Message, diag.Span{}
		return nil, finding
	}
	table, hint := &Table{}, objectHint
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
		err = table.readJSON(source.Span(0, len(source.Text)))
	case ".jsonl", ".ndjson":
		for start := 0; start < len(source.Text) && err == nil; {
			line, _, _ := strings.Cut(source.Text[start:], "\n")
			err = table.readJSON(source.Span(start, start+len(line)))
			start += len(line) + 1
		}
	default:
		err, hint = table.readCSV(source), headerHint
	}
	if err == nil && len(table.Rows) == 0 {
		err = diag.Errorf("data.invalid", "%s has no rows", path).WithHint("%s", hint)
	}
	return table, err
}

func mistake(at diag.Span, format string, args ...any) *diag.Finding {
	finding := diag.Errorf("data.invalid", format, args...)
	if !at.IsZero() {
		finding.Message = at.String() + ": " + finding.Message
	}
	return finding
}

// readJSON takes comments and trailing commas, as in an environment file.
func (t *Table) readJSON(text diag.Span) error {
	data := jsonc.ToJSON([]byte(text.Text())) // each byte keeps its place
	if len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	parsed, err := value.Parse(data)
	if err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			text = text.From(max(int(syntax.Offset)-1, 0))
		}
		return mistake(text, "this is not JSON: %v", err)
	}
	items, isList := parsed.([]any)
	if !isList {
		items = []any{parsed}
	}
	for _, item := range items {
		row, ok := item.(*value.Object)
		if !ok {
			return mistake(text, "row %d is of type %s", len(t.Rows)+1, value.Kind(item)).WithHint(objectHint)
		}
		for name := range row.All() {
			if !slices.Contains(t.Columns, name) {
				t.Columns = append(t.Columns, name)
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return nil
}

// separator is the one that the header row uses outside quotes: spreadsheets write commas, semicolons or tabs.
func separator(header string) rune {
	var bare strings.Builder
	for i, piece := range strings.Split(header, `"`) {
		if i%2 == 0 {
			bare.WriteString(piece)
		}
	}
	for _, candidate := range ",;\t" {
		if strings.ContainsRune(strings.TrimSpace(bare.String()), candidate) {
			return candidate
		}
	}
	return ','
}

func (t *Table) readCSV(source *diag.Source) error {
	// Editors leave blanks at the ends of lines. A value that ends in one is quoted.
	lines := strings.Split(source.Text, "\n")
	inQuotes, comma := false, rune(0)
	for i, line := range lines {
		if declared, ok := strings.CutPrefix(strings.TrimRight(line, " "), "sep="); ok && i == 0 && len(declared) == 1 {
			lines[i], comma = "", rune(declared[0]) // Excel's own
			continue
		}
		if comma == 0 && strings.TrimSpace(line) != "" {
			comma = separator(line)
		}
		if inQuotes = inQuotes != (strings.Count(line, `"`)%2 == 1); !inQuotes {
			lines[i] = strings.TrimRight(line, strings.ReplaceAll(" \t", string(comma), ""))
		}
	}
	reader := csv.NewReader(strings.NewReader(strings.Join(lines, "\n")))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = cmp.Or(comma, ','), -1, comma != '\t'
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return mistake(source.Position(broken.StartLine, 1), "%v", broken.Err).WithHint(`put a value that holds a " in quotes, and double that one`)
		} else if err != nil {
			return mistake(source.Span(0, 0), "%v", err)
		}
		line, _ := reader.FieldPos(0)
		if err := t.add(fields, source.Position(line, 1)); err != nil {
			return err
		}
	}
}

// add takes the header or a row. Spreadsheets keep empty rows, and empty columns at the right.
func (t *Table) add(fields []string, at diag.Span) error {
	filled := len(fields)
	for filled > 0 && fields[filled-1] == "" {
		filled--
	}
	switch {
	case filled == 0:
	case t.Columns == nil:
		seen := map[string]bool{}
		for _, field := range fields[:filled] {
			name := strings.TrimSpace(field)
			if seen[name] && name != "" {
				return mistake(at, "two columns are called %s", name).WithHint(headerHint)
			}
			seen[name], t.Columns = true, append(t.Columns, name)
		}
	case filled > len(t.Columns) || len(fields) < len(t.Columns):
		return mistake(at, "the row has %s, and the header has %d", diag.Count(len(fields), "value"), len(t.Columns)).
			WithHint(headerHint + ", with no title above it; a value that holds the separator goes in quotes")
	default:
		row := &value.Object{}
		for i, name := range t.Columns {
			row.Set(name, fields[i])
		}
		t.Rows = append(t.Rows, row)
	}
	return nil
}
