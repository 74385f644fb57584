package script

import (
	"embed"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"apigenie/internal/diag"
)

//go:embed js/*.js
var librarySources embed.FS

// libraries holds the files of js/ that have been needed, each compiled once for the process.
var libraries sync.Map

func library(name string) *goja.Program {
	compile, _ := libraries.LoadOrStore(name, sync.OnceValue(func() *goja.Program {
		source, _ := librarySources.ReadFile("js/" + name + ".js")
		return goja.MustCompile(name, "(function(host,load){"+string(source)+"})", true)
	}))
	return compile.(func() *goja.Program)()
}

// builtIn returns the file of js/ that stands for a module, and the member of it, if the module is only that.
func builtIn(name string) (file, member string, ok bool) {
	switch name = strings.TrimPrefix(name, "node:"); name {
	case "assert", "buffer", "chai", "crypto", "url":
		return name, "", true
	case "assert/strict":
		return "assert", "strict", true
	case "uuid":
		return "random", "uuid", true
	}
	return "", "", false
}

func missingModule(name string) *diag.Finding {
	return diag.Errorf("script.module", "the module %s is not available to scripts", name).
		WithHint("scripts have assert, buffer, chai, crypto, url and uuid, and your own .js files by a path that is written out")
}

// link reads a module of the user's now, since a script reads no file when it runs.
func (c *Compiler) link(p *Program, name string, at diag.Span) diag.List {
	if _, _, ok := builtIn(name); ok {
		return nil
	}
	if !strings.HasPrefix(name, "./") && !strings.HasPrefix(name, "../") || strings.HasSuffix(name, ".json") {
		// The line may never run, and fails if it does.
		return diag.List{missingModule(name).At(at).WithSeverity(diag.Warning)}
	}
	path := filepath.Join(filepath.Dir(p.code.File()), filepath.FromSlash(name))
	if ext := filepath.Ext(path); ext != ".js" && ext != ".cjs" && ext != ".mjs" {
		path += ".js"
	}
	var findings diag.List
	if c.modules[path] == nil {
		source, err := c.Read.Source(path)
		if err != nil {
			return diag.List{diag.From(err, "file.unreadable").At(at)}
		}
		if c.modules == nil {
			c.modules = map[string]*Program{}
		}
		c.modules[path] = &Program{kind: module, code: source.Span(0, len(source.Text))}
		c.Imported = append(c.Imported, c.modules[path].code)
		findings = c.compile(c.modules[path])
	}
	if p.imports == nil {
		p.imports = map[string]*Program{}
	}
	p.imports[name] = c.modules[path]
	return findings
}

var moduleSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:import\s*(?:(?P<names>[\w$\s,*{}]+?)\s*from\s*)?(?P<path>'[^'\n]+'|"[^"\n]+")` +
		`|export\s+(?P<default>default)\b|export\s*\{(?P<list>[\w$\s,]*)\}` +
		`|export\s+(?P<declaration>(?:async\s+)?(?:function\s*\*?|class|const|let|var)\s*(?P<declared>[\w$]+)))`)
})

// fromModuleSyntax writes import and export, which the engine lacks, as require and exports. Lines keep their numbers.
// Exports is the statements that have to follow the code.
func fromModuleSyntax(code string) (text, exports string) {
	if !strings.Contains(code, "import") && !strings.Contains(strings.ReplaceAll(code, "exports", ""), "export") {
		return code, ""
	}
	syntax := moduleSyntax()
	text = syntax.ReplaceAllStringFunc(code, func(statement string) (written string) {
		match := syntax.FindStringSubmatch(statement)
		part := func(name string) string { return match[syntax.SubexpIndex(name)] }
		switch {
		case part("path") != "":
			written = importing(part("names"), "require("+part("path")+")")
		case part("default") != "":
			written = "exports.default ="
		case part("declared") != "":
			exports += fmt.Sprintf(";exports.%s=%[1]s", part("declared"))
			return strings.Replace(statement, "export", "      ", 1)
		}
		for item := range strings.SplitSeq(part("list"), ",") {
			if words := strings.Fields(item); len(words) > 0 {
				exports += fmt.Sprintf(";exports.%s=%s", words[len(words)-1], words[0])
			}
		}
		return written + strings.Repeat("\n", strings.Count(statement, "\n"))
	})
	return text, exports
}

func importing(names, module string) string {
	whole, members, hasMembers := strings.Cut(strings.Join(strings.Fields(names), " "), "{")
	statements := module + ";"
	for name := range strings.SplitSeq(whole, ",") {
		if words := strings.Fields(name); len(words) == 1 {
			statements += fmt.Sprintf("const %s=(m=>'default' in m?m.default:m)(%s);", words[0], module)
		} else if len(words) > 1 { // * as name
			statements += fmt.Sprintf("const %s=%s;", words[len(words)-1], module)
		}
	}
	if hasMembers {
		statements += fmt.Sprintf("const {%s=%s;", strings.ReplaceAll(members, " as ", ":"), module)
	}
	return statements
}
