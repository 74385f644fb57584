package lsp

import (
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
)

// pathOf is where a document is. One that is not a file, such as a new one, counts as being in the working folder.
func pathOf(uri string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Scheme != "file" {
		path, _ := filepath.Abs(url.PathEscape(uri))
		return path
	}
	path := parsed.Path
	if parsed.Host != "" && parsed.Host != "localhost" {
		path = "//" + parsed.Host + path
	} else if inner := strings.TrimPrefix(path, "/"); filepath.VolumeName(inner) != "" {
		path = inner
	}
	return filepath.Clean(filepath.FromSlash(path))
}

// keyOf is the same for all spellings of a path. On Windows, editors and users differ even in the drive letter's case.
func keyOf(path string) string {
	whole, _ := filepath.Abs(path)
	if runtime.GOOS == "windows" {
		return strings.ToLower(whole)
	}
	return whole
}

func uriOf(path string) string {
	whole, _ := filepath.Abs(path)
	return uriOfWhole(filepath.ToSlash(whole))
}

// uriOfWhole takes /path, C:/path or //server/share/path.
func uriOfWhole(path string) string {
	uri := url.URL{Scheme: "file"}
	if shared, isShared := strings.CutPrefix(path, "//"); isShared {
		uri.Host, path, _ = strings.Cut(shared, "/")
	}
	uri.Path = "/" + strings.TrimPrefix(path, "/")
	return uri.String()
}
