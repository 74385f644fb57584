package environment

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// The sections that hold for every environment, and when none is chosen.
const (
	shared   = "$shared"
	unchosen = "$default"
)

// httpClientFiles go from the lowest precedence to the highest. All but the first are private.
var httpClientFiles = []string{"http-client.env.json", "http-client.env.json.user", "http-client.private.env.json"}

// Where httpyac keeps its settings.
var (
	httpyacJSON    = []string{".httpyac.json", "httpyac.config.json"}
	httpyacScripts = []string{".httpyac.js", ".httpyac.cjs", ".httpyac.config.js", ".httpyac.config.cjs", "httpyac.config.js", "httpyac.config.cjs"}
)

func (w *loading) readHTTPClient(path string, private bool) {
	w.addSections(path, w.object(path, ""), private)
}

func (w *loading) readRESTClient(dir string) {
	path := filepath.Join(dir, ".vscode", "settings.json")
	settings := w.object(path, `"rest-client.`)
	w.addSections(path, member(settings, "rest-client.environmentVariables"), false)
	w.addHeaders(path, member(settings, "rest-client.defaultHeaders"))
}

func (w *loading) readHttpyac(dir string) {
	path := filepath.Join(dir, "package.json")
	w.addHttpyac(path, member(w.object(path, `"httpyac"`), "httpyac"))
	if dir != w.dirs[0] { // a folder with any of the others is the top
		return
	}
	for _, name := range httpyacJSON {
		w.addHttpyac(filepath.Join(dir, name), w.object(filepath.Join(dir, name), ""))
	}
	for _, name := range httpyacScripts {
		if path := filepath.Join(dir, name); exists(path) {
			w.report(diag.Errorf("feature.unsupported", "%s is a program for Node, and has no effect", path).
				WithHint("put its environments in .httpyac.json").WithSeverity(diag.Warning))
		}
	}
}

func (w *loading) addHttpyac(path string, settings *value.Object) {
	for key, v := range settings.All() {
		switch key {
		case "environments":
			w.addSections(path, member(settings, key), false)
		case "defaultHeaders":
			w.addHeaders(path, member(settings, key))
		case "envDirName":
			w.dotenvDir = value.Text(v)
		case "request", "proxy", "proxyExcludeList", "clientCertificates", "cookieJarEnabled", "requestBodyInjectVariablesExtensions":
			w.report(diag.Errorf("feature.unsupported", "%s: the setting %s has no effect", path, key).
				WithHint("flags and directives govern how a request is sent").WithSeverity(diag.Warning))
		}
	}
}

func (w *loading) addHeaders(path string, headers *value.Object) {
	for name, v := range headers.All() {
		w.Secrets.LearnValue(name, v)
		w.Headers = slices.DeleteFunc(w.Headers, func(d *expr.Definition) bool { return strings.EqualFold(d.Name, name) })
		w.Headers = append(w.Headers, expr.Define(path, name, v))
	}
}

func (w *loading) addSections(path string, sections *value.Object, private bool) {
	for name, section := range sections.All() {
		if _, isObject := section.(*value.Object); isObject && !strings.HasPrefix(name, "$") {
			w.defined = append(w.defined, name)
			for _, variable := range member(sections, name).Keys() {
				if !slices.Contains(w.DefinedIn[variable], name) {
					w.DefinedIn[variable] = append(w.DefinedIn[variable], name)
				}
			}
		} else if !isObject && name != "$schema" {
			w.report(diag.Errorf("env.syntax", "%s: %s is not an environment, and has no effect", path, name).
				WithHint(sectionsHint).WithSeverity(diag.Warning))
		}
	}
	chosen := w.Names
	if len(chosen) == 0 {
		chosen = []string{unchosen}
	}
	for _, section := range slices.Concat([]string{shared}, chosen) {
		for name, v := range member(sections, section).All() {
			d := w.provided(path, name, v)
			if d == nil {
				w.learn(name, v, private)
				d = expr.Define(path, name, v)
			}
			if w.Environment[name] = d.Over(w.Environment[name]); section == shared {
				w.Shared[name] = w.Environment[name]
			}
		}
	}
}

func (w *loading) learn(name string, v any, private bool) {
	w.Secrets.LearnValue(name, v)
	value.Walk(v, name, func(_ string, scalar any) {
		// A short value, such as a port, is masked only where it stands as a credential.
		if text := value.Text(scalar); private && len(text) > len("false") {
			w.Secrets.Declare(text)
		} else if private {
			w.Secrets.Add(text)
		}
	})
}

const sectionsHint = `for example: {"dev": {"broker": "localhost:9092"}}`

// object reads a file of JSON, which may have comments and trailing commas. One that is mostly another program's is
// left alone unless it holds the marker.
func (l *Loader) object(path, marker string) *value.Object {
	severity := diag.Error
	if marker != "" {
		severity = diag.Warning
	}
	source := l.source(path, severity)
	if source == nil || !strings.Contains(source.Text, marker) {
		return nil
	}
	text := jsonc.ToJSON([]byte(source.Text)) // each byte keeps its place
	if strings.TrimSpace(string(text)) == "" {
		return nil
	}
	parsed, err := value.Parse(text)
	if object, ok := parsed.(*value.Object); ok {
		return object
	}
	mistake, at := diag.Errorf("env.syntax", "this file must be a JSON object"), 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		mistake.Message, at = "this is not JSON: "+err.Error(), min(max(int(syntax.Offset)-1, 0), len(source.Text))
	}
	if mistake.At(source.Span(at, at)); filepath.Base(path) == httpClientFiles[0] {
		l.report(mistake.WithHint(sectionsHint))
	} else {
		l.report(unquoted(mistake))
	}
	return nil
}

// member is nil unless it is an object.
func member(object *value.Object, key string) *value.Object {
	v, _ := object.Get(key)
	found, _ := v.(*value.Object)
	return found
}
