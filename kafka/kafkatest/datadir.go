package kafkatest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"apigenie/internal/diag"
)

// dataVersion is that of the directory's layout, kfake's files included. Every later release must open each version.
const dataVersion = 1

const (
	versionFile = "apigenie-broker.json"
	lockFile    = "lock"
)

// dataDir is a directory that this cluster alone is using.
type dataDir struct {
	path string
	lock *flock.Flock
}

func openDataDir(path string) (*dataDir, error) {
	if err := checkDataDir(path); err != nil {
		return nil, diag.From(err, "data.invalid")
	}
	d := &dataDir{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, diag.From(err, "data.invalid")
	} else if !locked {
		return nil, diag.Errorf("data.busy", "another broker is using %s", path).WithHint("stop it, or use another directory")
	}
	return d, errors.Join(os.MkdirAll(d.logs(), 0o700), d.forgetOptions())
}

// checkDataDir makes a new directory ours, and refuses one that is not.
func checkDataDir(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	marker := filepath.Join(path, versionFile)
	if len(entries) == 0 || len(entries) == 1 && entries[0].Name() == "lost+found" {
		return os.WriteFile(marker, fmt.Appendf(nil, "{\"version\": %d}\n", dataVersion), 0o600)
	}
	var stored struct{ Version int }
	switch text, err := os.ReadFile(marker); {
	case errors.Is(err, fs.ErrNotExist):
		return diag.Errorf("data.invalid", "%s holds other files, and is not a broker's data directory", path).WithHint("name one that is new or empty")
	case err != nil:
		return err
	case json.Unmarshal(text, &stored) != nil || stored.Version < 1:
		return diag.Errorf("data.invalid", "%s does not state a version", marker)
	case stored.Version > dataVersion:
		return diag.Errorf("data.version", "%s is of version %d, and this apigenie reads up to %d", path, stored.Version, dataVersion).WithHint("use a newer apigenie")
	}
	return nil
}

func (d *dataDir) logs() string { return filepath.Join(d.path, "kafka") }

// forgetOptions removes kfake's copies of the users, with their passwords, and of the settings. They would otherwise
// prevail over the next start's.
func (d *dataDir) forgetOptions() error {
	return errors.Join(os.RemoveAll(filepath.Join(d.logs(), "sasl.json")), os.RemoveAll(filepath.Join(d.logs(), "broker_configs.json")))
}

func (d *dataDir) close() {
	_ = d.forgetOptions() // the next start does it too
	_ = d.lock.Unlock()
}
