package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"apigenie/internal/diag"
)

const stdinPath = "-"

func isRequestFile(path string) bool {
	return slices.Contains([]string{".http", ".rest"}, strings.ToLower(filepath.Ext(path)))
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return whole
}

// expandPaths lists the request files that the arguments name, each once, leaving out those in except that a folder
// or glob would bring in.
func expandPaths(arguments, except []string) ([]string, diag.List) {
	var files []string
	var findings diag.List
	seen := map[string]bool{}
	for _, argument := range arguments {
		found, err := expandPath(argument)
		if err == nil && len(found) == 0 {
			err = diag.Errorf("file.missing", "%s has no .http or .rest files", argument)
		}
		if err != nil {
			findings.Add(diag.From(err, "file.unreadable"))
		}
		for _, path := range found {
			excepted := path != argument && slices.ContainsFunc(except, func(other string) bool { return absolute(other) == absolute(path) })
			if !seen[absolute(path)] && !excepted {
				files, seen[absolute(path)] = append(files, path), true
			}
		}
	}
	return files, findings
}

func expandPath(argument string) ([]string, error) {
	info, err := os.Stat(argument)
	switch {
	case err == nil && !info.IsDir() && isDocument(argument):
		return nil, diag.Errorf("usage", "%s is not a request file", argument).WithHint("an AsyncAPI document goes after --spec")
	case argument == stdinPath || err == nil && !info.IsDir():
		return []string{argument}, nil
	case err == nil:
		return requestFilesIn(argument)
	case !strings.ContainsAny(argument, "*?[{"):
		neighbours, _ := filepath.Glob(filepath.Join(filepath.Dir(argument), "*"))
		return nil, diag.Errorf("file.missing", "there is no file or folder %s", argument).Suggesting(filepath.Clean(argument), neighbours)
	}
	matches, err := doublestar.FilepathGlob(argument, doublestar.WithFilesOnly())
	if matches = slices.DeleteFunc(matches, func(path string) bool { return !isRequestFile(path) }); err == nil && len(matches) == 0 {
		return nil, diag.Errorf("file.missing", "no .http or .rest file matches %s", argument)
	}
	slices.Sort(matches)
	return matches, err
}

func requestFilesIn(root string) ([]string, error) {
	var files []string
	// The separator makes the walk follow a root that is a link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case filepath.Clean(path) == filepath.Clean(root):
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return filepath.SkipDir
		case !entry.IsDir() && isRequestFile(path) && !strings.HasPrefix(entry.Name(), "."):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}
