package environment

import (
	"io/fs"
	"path/filepath"
	"testing"

	"apigenie/internal/secret"
)

// Otherwise the run would go on with the values of the other files, to another server.
func TestChosenFileMustBeReadable(t *testing.T) {
	for latin1, isMistake := range map[string]bool{".env.staging": true, ".env": false} {
		files := map[string]string{"http-client.env.json": `{"staging": {}}`, latin1: "CITY=K\xf6ln"}
		loader := &Loader{Names: []string{"staging"}, Secrets: &secret.Set{}, Read: func(path string) ([]byte, error) {
			if text, found := files[filepath.ToSlash(path)]; found {
				return []byte(text), nil
			}
			return nil, fs.ErrNotExist
		}}
		if loader.Load("."); len(loader.Findings) != 1 || loader.Findings.HasErrors() != isMistake {
			t.Errorf("%s gave %v", latin1, loader.Findings)
		}
	}
}
