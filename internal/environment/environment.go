// Package environment reads the variables of http-client.env.json and its private twins.
package environment

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/value"
)

// fileNames are the files of one folder, from the lowest precedence to the highest. All but the first are private.
var fileNames = []string{"http-client.env.json", "http-client.env.json.user", "http-client.private.env.json"}

// shared is the section that holds for every environment.
const shared = "$shared"

// Environment is what the nearest environment files say.
type Environment struct {
	Variables map[string]*expr.Definition
	// Names lists the environments that the files have.
	Names []string
}

// Load reads the environment called name, or only what is shared if name is "", from the files in dir or else in the
// nearest folder above it that has any. The values of private files are added to secrets.
func Load(read diag.ReadFunc, dir, name string, secrets *secret.Set) (*Environment, diag.List) {
	e := &Environment{Variables: map[string]*expr.Definition{}}
	var findings diag.List
	for found := false; !found; dir = filepath.Join(dir, "..") {
		for i, fileName := range fileNames {
			path := filepath.Join(dir, fileName)
			data, err := read(path)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if found = true; err != nil {
				findings.Add(diag.From(err, "file.unreadable"))
				continue
			}
			findings.Add(e.add(path, data, name, i > 0, secrets)...)
		}
		if absolute, err := filepath.Abs(dir); err != nil || filepath.Dir(absolute) == absolute {
			break
		}
	}
	return e, findings
}

func (e *Environment) add(path string, data []byte, name string, private bool, secrets *secret.Set) diag.List {
	sections, mistake := parse(path, data)
	if mistake != nil {
		if private && !mistake.Span.IsZero() { // the line would be quoted, and its secrets are not known
			mistake.Message, mistake.Span = mistake.Span.String()+": "+mistake.Message, diag.Span{}
		}
		return diag.List{mistake}
	}
	for _, section := range []string{shared, name} {
		variables, _ := sections.Get(section)
		object, _ := variables.(*value.Object)
		for key, v := range object.All() {
			secrets.LearnValue(key, v)
			value.Walk(v, key, func(_ string, scalar any) {
				// A short value, such as a port, is masked only where it stands as a credential.
				if text := value.Text(scalar); private && len(text) > len("false") {
					secrets.Declare(text)
				} else if private {
					secrets.Add(text)
				}
			})
			source := &diag.Source{Name: path + "#" + key, Text: value.Text(v)}
			template, mistakes := expr.Compile(expr.Plain, "", source.Span(0, len(source.Text)))
			if len(mistakes) > 0 { // braces in a generated password, say
				template = expr.Constant(source.Text, diag.Span{})
			}
			e.Variables[key] = &expr.Definition{Name: key, Template: template}
		}
	}
	for _, section := range sections.Keys() {
		if !strings.HasPrefix(section, "$") && !slices.Contains(e.Names, section) {
			e.Names = append(e.Names, section)
		}
	}
	return nil
}

func parse(path string, data []byte) (*value.Object, *diag.Finding) {
	source, err := diag.NewSource(path, data)
	if err != nil {
		return nil, diag.From(err, "")
	}
	if strings.TrimSpace(source.Text) == "" {
		return nil, nil
	}
	parsed, err := value.Parse([]byte(source.Text))
	if sections, ok := parsed.(*value.Object); ok {
		return sections, nil
	}
	mistake, at := diag.Errorf("env.syntax", "an environment file is a JSON object"), 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		mistake.Message, at = "this is not JSON: "+err.Error(), max(int(syntax.Offset)-1, 0)
	}
	return nil, mistake.At(source.Span(at, at)).WithHint(`for example: {"dev": {"broker": "localhost:9092"}}`)
}
