package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"apigenie/internal/diag"
)

// overlay reads files, with the editor's text in place of what is saved. It is safe for concurrent use.
type overlay struct {
	mu    sync.Mutex
	texts map[string]string
	// wasRead holds the files that some other has led to. Both are by keyOf.
	wasRead map[string]bool
}

// set stores a document's text, or forgets it for nil, and reports whether another file may depend on it.
func (o *overlay) set(path string, text *string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := keyOf(path)
	if delete(o.texts, key); text != nil {
		o.texts[key] = *text
	}
	return o.wasRead[key]
}

// read is for a file that another has led to.
func (o *overlay) read(path string) ([]byte, error) {
	o.mu.Lock()
	o.wasRead[keyOf(path)] = true
	o.mu.Unlock()
	return o.look(path)
}

// look is read for a file on which nothing comes to depend.
func (o *overlay) look(path string) ([]byte, error) {
	key := keyOf(path)
	o.mu.Lock()
	text, isOpen := o.texts[key]
	foreign := o.isOnForeignShare(key)
	o.mu.Unlock()
	if isOpen {
		return []byte(text), nil
	}
	if foreign {
		return nil, fmt.Errorf("%s is on another machine, which the editor does not connect to", path)
	}
	// A pipe or a device could block for ever, or be the editor's own connection.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return diag.ReadFile(path)
}

// isOnForeignShare reports whether Windows would log in somewhere for a path, where no open document is.
func (o *overlay) isOnForeignShare(path string) bool {
	share := filepath.VolumeName(path)
	if len(share) <= len("C:") {
		return false
	}
	for open := range o.texts {
		if filepath.VolumeName(open) == share {
			return false
		}
	}
	return true
}
