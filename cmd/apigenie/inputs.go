package main

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// inputs holds the state that each file was in before a run first read it, which is nil for one that was not there.
// Looking at them again and again sees what notifications miss: a save by rename, a new folder, a mounted volume.
type inputs struct {
	mu     sync.Mutex
	states map[string]fs.FileInfo
	// written holds the files that the run wrote itself, which would start one run after another.
	written []string
}

func newInputs() *inputs { return &inputs{states: map[string]fs.FileInfo{}} }

func (in *inputs) note(path string) {
	if in == nil {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, known := in.states[path]; !known {
		in.states[path], _ = os.Stat(path)
	}
}

// has reports whether a file was read, under this name or another.
func (in *inputs) has(path string) bool {
	file, err := os.Stat(path)
	if in == nil || err != nil || !file.Mode().IsRegular() {
		return false
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(in.states)), func(read fs.FileInfo) bool { return os.SameFile(read, file) })
}

func (in *inputs) wrote(path string) {
	if in != nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.written = append(in.written, absolute(path))
	}
}

// now is the present state of the same files, and of the request files that the arguments have come to name.
func (in *inputs) now(arguments []string) map[string]fs.FileInfo {
	paths, _ := expandPaths(arguments, nil)
	states := map[string]fs.FileInfo{}
	for _, path := range slices.AppendSeq(paths, maps.Keys(in.states)) {
		states[path], _ = os.Stat(path)
	}
	return states
}

// changed names a file that differs, or is "".
func changed(before, after map[string]fs.FileInfo) string {
	for _, path := range slices.Sorted(maps.Keys(after)) {
		a, b := before[path], after[path]
		if (a == nil) != (b == nil) || a != nil && !a.IsDir() && (!os.SameFile(a, b) || a.Size() != b.Size() || !a.ModTime().Equal(b.ModTime())) {
			return path
		}
	}
	return ""
}

// await returns a file that has changed, once the files have come to rest, or "" when ctx ends.
func (in *inputs) await(ctx context.Context, arguments []string) (path string) {
	for path := range in.states {
		if slices.Contains(in.written, absolute(path)) {
			in.states[path], _ = os.Stat(path)
		}
	}
	for last := in.states; ; {
		began, now := time.Now(), in.now(arguments)
		if path = changed(in.states, now); path != "" && changed(last, now) == "" {
			return path
		}
		last = now
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(max(100*time.Millisecond, 20*time.Since(began))): // a large tree is looked at less often
		}
	}
}
