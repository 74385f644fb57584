// Package projectfile reads apigenie.yaml, which holds what would otherwise be flags of every command. It names files
// and environments, and nothing in it can start a program or a connection.
package projectfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"apigenie/internal/diag"
)

const (
	// Name is what the file is called.
	Name = "apigenie.yaml"
	// Version is that of the format.
	Version = 1

	maxSize = 64 << 10
)

// File is a project's settings. Its paths lead from the working folder.
type File struct {
	Path string
	// Findings are its mistakes. With any, nothing should run.
	Findings diag.List

	Specs, Environments, EnvironmentFiles, EmbeddedMocks Values
	CACerts, ClientCert, ClientKey                       Values

	source *diag.Source
}

// Value is a setting, and where it is written.
type Value struct {
	Text string
	Span diag.Span
}

// Values are those of one key.
type Values []Value

// Unless returns the values of a flag if it was given, and otherwise these.
func (v Values) Unless(flag ...string) []string {
	if len(flag) > 0 {
		return flag
	}
	texts := make([]string, len(v))
	for i := range v {
		texts[i] = v[i].Text
	}
	return texts
}

type key struct {
	name           string
	values         *Values
	isPath, single bool
}

func (f *File) keys() []key {
	return []key{
		{name: "spec", values: &f.Specs, isPath: true},
		{name: "env", values: &f.Environments},
		{name: "env-file", values: &f.EnvironmentFiles, isPath: true},
		{name: "embedded-mock", values: &f.EmbeddedMocks, isPath: true},
		{name: "ca-cert", values: &f.CACerts, isPath: true},
		{name: "client-cert", values: &f.ClientCert, isPath: true, single: true},
		{name: "client-key", values: &f.ClientKey, isPath: true, single: true},
	}
}

// Keys lists what the file may set.
func Keys() []string {
	names := []string{"version"}
	for _, k := range new(File).keys() {
		names = append(names, k.name)
	}
	return names
}

// Finder reads each project file once. It is not safe for concurrent use.
type Finder struct {
	Read diag.ReadFunc

	byFolder map[string]*File
	none     File
}

// Find returns the nearest file in a folder or above it, up to the top of its repository. Without one it returns a
// File that sets nothing, the same each time.
func (f *Finder) Find(dir string) *File {
	whole, _ := filepath.Abs(dir)
	if known := f.byFolder[whole]; known != nil {
		return known
	}
	if f.byFolder == nil {
		f.byFolder = map[string]*File{}
	}
	file := &f.none
	switch source, err := f.source(filepath.Join(dir, Name)); {
	case source != nil || err != nil:
		file = &File{Path: filepath.Join(dir, Name), source: source}
		if err != nil {
			file.Findings.Add(diag.From(err, "file.unreadable"))
		} else {
			file.parse()
		}
	case filepath.Dir(whole) != whole && !isRepository(dir):
		file = f.Find(parent(dir, whole))
	}
	f.byFolder[whole] = file
	return file
}

// parent keeps a path short for messages, but where .. would lead out of a link's target instead.
func parent(dir, whole string) string {
	above := filepath.Join(dir, "..")
	a, _ := os.Stat(above)
	if b, _ := os.Stat(filepath.Dir(whole)); os.SameFile(a, b) {
		return above
	}
	return filepath.Dir(whole)
}

func (f *Finder) source(path string) (*diag.Source, error) {
	data, err := f.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		// Passing over it would run the files without their contracts.
		misnamed := strings.TrimSuffix(path, ".yaml") + ".yml"
		if _, err := f.Read(misnamed); err == nil {
			return nil, diag.Errorf("project.invalid", "%s is not read under that name", misnamed).WithHint("rename it to %s", Name)
		}
		return nil, nil
	case err != nil:
		return nil, err
	case len(data) > maxSize:
		return nil, diag.Errorf("limit.exceeded", "%s is larger than the limit of %d KiB", path, maxSize>>10)
	}
	return diag.NewSource(path, data)
}

func isRepository(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil
}

func (f *File) report(at *token.Token, format string, args ...any) *diag.Finding {
	finding := diag.Errorf("project.invalid", format, args...).At(f.span(at))
	f.Findings.Add(finding)
	return finding
}

func (f *File) span(at *token.Token) diag.Span {
	if at == nil {
		return f.source.Position(1, 1)
	}
	return f.source.Position(at.Position.Line, at.Position.Column)
}

func (f *File) parse() {
	// Text that is copied from a web page has no-break spaces, which YAML does not take for spaces.
	parsed, err := parser.ParseBytes([]byte(strings.ReplaceAll(f.source.Text, "\u00a0", " ")), 0)
	if mistake, ok := errors.AsType[yaml.Error](err); ok {
		f.report(mistake.GetToken(), "this is not YAML: %s", mistake.GetMessage())
		return
	} else if err != nil {
		f.report(nil, "this is not YAML: %v", err)
		return
	}
	var members []*ast.MappingValueNode
	for _, document := range parsed.Docs {
		switch mapping, isMapping := document.Body.(*ast.MappingNode); {
		case document.Body == nil:
		case !isMapping || members != nil:
			f.report(document.Body.GetToken(), "a project file is one set of keys and values").WithHint("apigenie init writes an example")
			return
		default:
			members = mapping.Values
		}
	}
	// Another version's keys may mean something else, so they are not looked at.
	at := slices.IndexFunc(members, func(m *ast.MappingValueNode) bool { return m.Key.GetToken().Value == "version" })
	if at < 0 {
		f.report(nil, "the project file does not say its version").WithHint("add the line version: %d", Version)
		return
	}
	if version := members[at].Value.GetToken(); version.Value != strconv.Itoa(Version) {
		f.report(version, "this apigenie reads project files of version %d, not %q", Version, version.Value).WithHint("a later version needs a later apigenie")
		return
	}
	for _, member := range slices.Delete(members, at, at+1) {
		f.set(member)
	}
}

func (f *File) set(member *ast.MappingValueNode) {
	name, keys := member.Key.GetToken(), f.keys()
	at := slices.IndexFunc(keys, func(k key) bool { return k.name == name.Value })
	if at < 0 {
		// Its line is not quoted, since it may hold a password.
		unknown := diag.Errorf("project.invalid", "%s: %s is not a key of the project file", f.span(name), name.Value)
		f.Findings.Add(unknown.WithHint("there are %s", strings.Join(Keys(), ", ")).Suggesting(name.Value, Keys()))
		return
	}
	k, items := keys[at], []ast.Node{member.Value}
	if list, isList := member.Value.(*ast.SequenceNode); isList && !k.single {
		items = list.Values
	}
	for _, item := range items {
		text := item.GetToken().Value
		switch item.(type) {
		case *ast.NullNode:
			continue
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		default:
			text = ""
		}
		if text == "" {
			f.report(item.GetToken(), "%s takes %s", k.name, k.expects())
			continue
		}
		if k.isPath {
			if text = filepath.FromSlash(strings.ReplaceAll(text, `\`, "/")); !filepath.IsAbs(text) {
				text = filepath.Join(filepath.Dir(f.Path), text)
			}
		}
		*k.values = append(*k.values, Value{text, f.span(item.GetToken())})
	}
}

func (k key) expects() string {
	one := "a name"
	if k.isPath {
		one = "a path"
	}
	if k.single {
		return one
	}
	return one + ", or a list of them"
}
