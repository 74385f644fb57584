package regions

import (
	"crypto/sha256"
	"maps"
	"sync"

	"apigenie/internal/diag"
)

// Inputs reads the files for one run in an editor, and notes what each held. It is safe for concurrent use.
type Inputs struct {
	read diag.ReadFunc
	mu   sync.Mutex
	held map[input]fileDigest
}

// input is a file, and the index of the region that it was read for.
type input struct {
	path   string
	region int
}

// everyRegion is whom the environment, contracts, schemas, mocks and imported files are read for.
const everyRegion = -1

// fileDigest is zero for a file that cannot be read.
type fileDigest [sha256.Size]byte

func digestOfFile(data []byte, err error) fileDigest {
	if err != nil {
		return fileDigest{}
	}
	return sha256.Sum256(data)
}

// NewInputs has read nothing yet.
func NewInputs(read diag.ReadFunc) *Inputs { return &Inputs{read: read, held: map[input]fileDigest{}} }

// Read reads a file that any region's result may rest on.
func (in *Inputs) Read(path string) ([]byte, error) { return in.readerFor(everyRegion)(path) }

func (in *Inputs) readerFor(region int) diag.ReadFunc {
	return func(path string) ([]byte, error) {
		data, err := in.read(path)
		in.mu.Lock()
		defer in.mu.Unlock()
		if _, known := in.held[input{path, region}]; !known {
			in.held[input{path, region}] = digestOfFile(data, err)
		}
		return data, err
	}
}

// share makes a file that one region has read count for all.
func (in *Inputs) share(path string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for read, digest := range maps.Clone(in.held) {
		if read.path == path {
			in.held[input{path, everyRegion}] = digest
		}
	}
}

// areUnchanged reports whether the files that count for a region still hold what they did.
func (in *Inputs) areUnchanged(region int, now func(path string) fileDigest) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	for read, digest := range in.held {
		if (read.region == region || read.region == everyRegion) && now(read.path) != digest {
			return false
		}
	}
	return true
}

// noteInputsOf has what is read or evaluated from here on count for a region.
func (c *compilation) noteInputsOf(u *unit) {
	c.trial.Used = func(name string) { u.tried = append(u.tried, name) }
	if c.Read = c.Inputs.readerFor(u.region.index); u.region.StandIn || u.isSetup() {
		c.Read = c.Inputs.Read
	}
}
