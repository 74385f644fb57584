package environment

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

func (w *loading) readDotenvs(dir string) {
	for _, dir := range []string{dir, filepath.Join(dir, w.dotenvDir)} {
		if !slices.Contains(w.dotenvDirs, dir) {
			w.dotenvDirs = append(w.dotenvDirs, dir)
		}
		w.readDotenv(filepath.Join(dir, ".env"), diag.Warning)
		for _, name := range w.Names {
			for _, file := range []string{name + ".env", ".env." + name} {
				if name != "" && file == filepath.Base(file) && w.readDotenv(filepath.Join(dir, file), diag.Error) {
					w.defined = append(w.defined, name)
				}
			}
		}
	}
}

// readDotenv follows Node's dotenv, as httpyac and REST Client do. Go's libraries follow the shell instead: they drop
// $WORD and backslashes from a password, and refuse a name with a hyphen.
func (w *loading) readDotenv(path string, ifUnreadable diag.Severity) (found bool) {
	source := w.source(path, ifUnreadable)
	if source == nil {
		return false
	}
	for rest := source.Text; rest != ""; {
		start := len(source.Text) - len(rest)
		line, next, _ := strings.Cut(rest, "\n")
		end := strings.IndexAny(line+"=", "=:")
		words := strings.Fields(line[:end])
		if len(words) == 2 && words[0] == "export" {
			words = words[1:]
		}
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#':
		case len(words) != 1 || strings.ContainsFunc(words[0], isForeignToNames):
			w.report(unquoted(diag.Errorf("env.syntax", "this line is not NAME=VALUE, and has no effect").At(source.Span(start, start)).WithSeverity(diag.Warning)))
		case end < len(line): // a name alone is for Docker, which passes that variable on
			text, after, closed := cutValue(rest[end+1:])
			w.Secrets.LearnSetting(words[0], text)
			d := expr.Define(path, words[0], text)
			if next = after; !closed {
				d = expr.Unavailable(d.Name, diag.Errorf("env.syntax", "%s: the quotes around the value of %s do not close at its end", source.Span(start, start), d.Name))
			}
			w.Dotenv[d.Name], w.Environment[d.Name] = d, d
		}
		rest = next
	}
	return true
}

func isForeignToNames(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-", r)
}

// cutValue takes a value, and the rest of the line on which it ends.
func cutValue(text string) (value, rest string, closed bool) {
	line, next, _ := strings.Cut(text, "\n")
	if value = strings.TrimSpace(line); value == "" || !strings.ContainsAny(value[:1], "\"'`") {
		// A # is part of a password, unless a space stands before it.
		for _, comment := range []string{" #", "\t#"} {
			line, _, _ = strings.Cut(line, comment)
		}
		return strings.TrimSpace(line), next, true
	}
	quote := value[:1]
	_, text, _ = strings.Cut(text, quote)
	for end := 0; ; end++ {
		length := strings.Index(text[end:], quote)
		if length < 0 {
			return value, next, false
		}
		end += length
		after := strings.TrimLeftFunc(text[end+1:], func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
		if after == "" || after[0] == '\n' || after[0] == '#' && text[max(end-1, 0)] != '\\' {
			if value = text[:end]; quote == `"` {
				value = strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(value)
			}
			_, rest, _ = strings.Cut(after, "\n")
			return value, rest, true
		}
		if strings.Contains(text[:end], "\n") && text[end-1] != '\\' { // it opens another variable's value
			return value, next, false
		}
	}
}
