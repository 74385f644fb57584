// Package environment reads the variables that the files around a request file define: http-client.env.json and its
// private twins, .env files, and the settings of httpyac and REST Client.
package environment

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
)

// Loader reads environments. It is not safe for concurrent use.
type Loader struct {
	Read diag.ReadFunc
	// Names are the chosen environments. A later one wins over an earlier.
	Names []string
	// Files are read last, for every folder.
	Files   []string
	Secrets *secret.Set
	// Getenv finds the user's own folders.
	Getenv func(name string) (string, bool)

	// Findings are the mistakes in the files so far.
	Findings diag.List

	projects map[string]*expr.Project // by folder
	files    map[string]*diag.Source  // nil for one that is not there
	reported map[findingKey]bool
	// defined lists the environments that were met, and dotenvDirs where more may be.
	defined, dotenvDirs []string
}

type findingKey struct {
	message string
	at      diag.Span
}

// loading is the work for one folder.
type loading struct {
	*Loader
	*expr.Project
	// dirs leads from the project's top down to the folder.
	dirs []string
	// dotenvDir is what each folder's own folder of .env files is called.
	dotenvDir string
}

// Load returns what holds for the request files in a folder. From the lowest precedence to the highest, it reads
// REST Client's settings, httpyac's, .env files, and the public, user's and private http-client files. Among files of
// one kind, the nearer to the folder wins.
func (l *Loader) Load(dir string) *expr.Project {
	if l.projects == nil {
		l.projects, l.files, l.reported = map[string]*expr.Project{}, map[string]*diag.Source{}, map[findingKey]bool{}
	}
	if known := l.projects[dir]; known != nil {
		return known
	}
	w := &loading{Loader: l, dotenvDir: "env", Project: &expr.Project{
		Environment: map[string]*expr.Definition{}, Dotenv: map[string]*expr.Definition{}, Shared: map[string]*expr.Definition{},
		DefinedIn: map[string][]string{},
	}}
	w.dirs, w.Root = climb(dir)
	for _, read := range []func(dir string){w.readRESTClient, w.readHttpyac, w.readDotenvs} {
		for _, dir := range w.dirs {
			read(dir)
		}
	}
	for i, name := range httpClientFiles {
		for _, dir := range w.dirs {
			for _, dir := range []string{dir, filepath.Join(dir, w.dotenvDir)} {
				w.readHTTPClient(filepath.Join(dir, name), i > 0)
			}
		}
	}
	for _, path := range l.Files {
		w.readNamed(path)
	}
	l.projects[dir] = w.Project
	return w.Project
}

// readNamed reads a file that the user has named. An http-client.env.json brings its private twins.
func (w *loading) readNamed(path string) {
	name := strings.ToLower(filepath.Base(path))
	switch {
	case w.source(path, diag.Error) == nil:
		w.report(diag.Errorf("file.unreadable", "cannot read the environment file %s", path))
	case name == httpClientFiles[0]:
		w.readHTTPClient(path, false)
		for _, twin := range httpClientFiles[1:] {
			w.readHTTPClient(filepath.Join(filepath.Dir(path), twin), true)
		}
	case strings.Contains(name, ".json"):
		w.readHTTPClient(path, strings.Contains(name, "private") || strings.HasSuffix(name, ".user"))
	default:
		w.readDotenv(path, diag.Error)
	}
}

// climb lists the folders from the top down to dir. The top is the nearest with a repository or httpyac's settings,
// and is also the project's root. Without one, the root is the working folder if dir is inside it.
func climb(dir string) (dirs []string, root string) {
	root, _ = filepath.Abs(dir)
	if filepath.IsLocal(dir) {
		root, _ = filepath.Abs(".")
	}
	for ; ; dir = filepath.Join(dir, "..") {
		dirs = slices.Insert(dirs, 0, dir)
		whole, err := filepath.Abs(dir)
		for _, mark := range slices.Concat([]string{".git"}, httpyacJSON, httpyacScripts) {
			if exists(filepath.Join(dir, mark)) {
				return dirs, whole
			}
		}
		if err != nil || filepath.Dir(whole) == whole {
			return dirs, root
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// source is nil for a file that is not there, or cannot be read. That is only a warning for a file that may be another
// program's.
func (l *Loader) source(path string, ifUnreadable diag.Severity) *diag.Source {
	source, known := l.files[path]
	if known {
		return source
	}
	data, err := l.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err != nil && isFolder(path) {
		l.files[path] = nil
		return nil
	}
	if err == nil {
		source, err = diag.NewSource(path, data)
	}
	if l.files[path] = source; err != nil {
		l.report(unquoted(diag.From(err, "file.unreadable").WithSeverity(ifUnreadable)))
	}
	return source
}

// isFolder is true of .env where it is Python's virtual environment.
func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// unquoted keeps a finding from showing its line, whose secrets are not known.
func unquoted(f *diag.Finding) *diag.Finding {
	if !f.Span.IsZero() {
		f.Message, f.Span = f.Span.String()+": "+f.Message, diag.Span{}
	}
	return f
}

// report leaves out what was found for another folder already.
func (l *Loader) report(f *diag.Finding) {
	if key := (findingKey{f.Message, f.Span}); !l.reported[key] {
		l.reported[key] = true
		l.Findings.Add(f)
	}
}

// Available lists the environments that the folders so far have.
func (l *Loader) Available() []string {
	names := slices.Clone(l.defined)
	for _, dir := range l.dotenvDirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			name, found := strings.CutPrefix(entry.Name(), ".env.")
			if !found {
				name, found = strings.CutSuffix(entry.Name(), ".env")
			}
			if found && name != "" && !entry.IsDir() {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unknown reports the chosen environments that none of the folders so far has.
func (l *Loader) Unknown() (findings diag.List) {
	for _, name := range l.Names {
		if slices.Contains(l.defined, name) {
			continue
		}
		unknown := diag.Errorf("env.unknown", "there is no environment %s", name).
			WithHint("environments are defined in http-client.env.json or .env.NAME, beside the request files or in a folder above")
		if names := l.Available(); len(names) > 0 {
			unknown.WithHint("there are %s", strings.Join(names, ", "))
		}
		findings.Add(unknown)
	}
	return findings
}
