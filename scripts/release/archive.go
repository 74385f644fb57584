package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing/fstest"
	"time"
)

// pack makes the archive around a binary. Owners, modes and times are not the builder's, so one commit always gives
// the same bytes.
func (p platform) pack(binary string) (name string, archive []byte, err error) {
	built, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	var committed time.Time
	for _, setting := range built.Settings {
		if setting.Key == "vcs.time" {
			committed, _ = time.Parse(time.RFC3339, setting.Value) // Go wrote it
		}
	}
	sources, err := p.licences()
	if err != nil {
		return "", nil, err
	}
	// Only what git tracks: trying the examples may have left reports or private environment files among them.
	tracked, err := p.run("git", "ls-files", "-z", "README.md", "docs", "examples", "editors/neovim/apigenie.lua", "Dockerfile")
	if err != nil {
		return "", nil, err
	}
	for file := range strings.SplitSeq(strings.TrimSuffix(tracked, "\x00"), "\x00") {
		sources[file] = file
	}
	sources["apigenie"+map[string]string{"windows": ".exe"}[p.system]] = binary

	files := fstest.MapFS{}
	for to, from := range sources {
		file := &fstest.MapFile{Mode: 0o644, ModTime: committed}
		if from == binary {
			file.Mode = 0o755
		}
		if file.Data, err = os.ReadFile(from); err != nil {
			return "", nil, err
		}
		to = path.Join("apigenie", to)
		files[to] = file
		for dir := path.Dir(to); dir != "."; dir = path.Dir(dir) {
			files[dir] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: committed}
		}
	}

	name = fmt.Sprintf("apigenie_%s_%s_%s", built.Main.Version, p.system, p.architecture)
	var out bytes.Buffer
	if p.system == "windows" {
		zipped := zip.NewWriter(&out)
		err = errors.Join(zipped.AddFS(files), zipped.Close())
		return name + ".zip", out.Bytes(), err
	}
	compressed := gzip.NewWriter(&out)
	tarred := tar.NewWriter(compressed)
	err = errors.Join(tarred.AddFS(files), tarred.Close(), compressed.Close())
	return name + ".tar.gz", out.Bytes(), err
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|e[dp]l-v)`)

// licences maps places in the archive to the licence and notice files of all that is in the binary. A package that a
// module took from elsewhere has its own, so they are looked for in each package's folder and in those above it.
func (p platform) licences() (map[string]string, error) {
	goRoot, err := p.run("go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	format := "{{if .Standard}}go\t" + strings.TrimSpace(goRoot) + "\t{{.Dir}}{{else if not .Module.Main}}{{.Module.Path}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	packages, err := p.run("go", "list", "-deps", "-f", format, program)
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for line := range strings.Lines(packages) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		module, root, licensed := fields[0], fields[1], false
		for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if name := entry.Name(); !entry.IsDir() && licenceName.MatchString(name) && path.Ext(name) != ".go" {
					sources[path.Join("licences", module, filepath.ToSlash(dir[len(root):]), name)] = filepath.Join(dir, name)
					licensed = true
				}
			}
		}
		if !licensed {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
	}
	return sources, nil
}
