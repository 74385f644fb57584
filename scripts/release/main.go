// Command release writes static archives and their checksums to dist. Run it from the project's root:
// go run ./scripts/release [OS/ARCH...]
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	if log.SetFlags(0); len(os.Args) > 1 {
		platforms = os.Args[1:]
	}
	if err := os.MkdirAll("dist", 0o777); err != nil {
		log.Fatal(err)
	}
	var sums bytes.Buffer
	for _, platform := range platforms {
		name, archive, err := pack(platform)
		if err == nil {
			err = os.WriteFile(filepath.Join("dist", name), archive, 0o666)
		}
		if err != nil {
			log.Fatalf("%s: %v", platform, err)
		}
		fmt.Fprintf(io.MultiWriter(&sums, os.Stdout), "%x  %s\n", sha256.Sum256(archive), name)
	}
	if err := os.WriteFile(filepath.Join("dist", "SHA256SUMS"), sums.Bytes(), 0o666); err != nil {
		log.Fatal(err)
	}
}

func pack(platform string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	system, architecture, _ := strings.Cut(platform, "/")
	root := filepath.Join(stage, "apigenie")
	binary := filepath.Join(root, "apigenie"+map[string]string{"windows": ".exe"}[system])
	build := exec.Command("go", "build", "-buildvcs=true", "-trimpath", "-ldflags=-s", "-o", binary, "./cmd/apigenie")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture), os.Stderr
	if err := build.Run(); err != nil {
		return "", nil, err
	}
	built, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", nil, err
	}
	readme, err := os.ReadFile("README.md")
	if err = cmp.Or(err, os.WriteFile(filepath.Join(root, "README.md"), readme, 0o666), copyLicences(built, filepath.Join(root, "licences")),
		os.CopyFS(filepath.Join(root, "docs"), os.DirFS("docs")), os.CopyFS(filepath.Join(root, "examples"), os.DirFS("examples"))); err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("apigenie_%s_%s_%s", built.Main.Version, system, architecture)
	var out bytes.Buffer
	if system == "windows" {
		zipped := zip.NewWriter(&out)
		err = errors.Join(zipped.AddFS(os.DirFS(stage)), zipped.Close())
		return name + ".zip", out.Bytes(), err
	}
	compressed := gzip.NewWriter(&out)
	tarred := tar.NewWriter(compressed)
	err = errors.Join(tarred.AddFS(os.DirFS(stage)), tarred.Close(), compressed.Close())
	return name + ".tar.gz", out.Bytes(), err
}

// copyLicences takes the licence and notice files of Go itself, and of each module that is in the binary.
func copyLicences(built *buildinfo.BuildInfo, to string) error {
	arguments := []string{"list", "-m", "-f", "{{.Path}}\t{{.Dir}}"}
	for _, module := range built.Deps {
		arguments = append(arguments, module.Path)
	}
	modules, listErr := exec.Command("go", arguments...).Output()
	goRoot, envErr := exec.Command("go", "env", "GOROOT").Output()
	errs := []error{listErr, envErr}
	for line := range strings.Lines("go\t" + string(goRoot) + string(modules)) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		var names []string
		for _, pattern := range []string{"[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*", "COPYING*", "NOTICE*", "e[dp]l-v*"} {
			matches, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well-formed
			names = append(names, matches...)
		}
		if len(names) == 0 {
			errs = append(errs, fmt.Errorf("%s has no licence file", module))
		}
		for _, name := range names {
			text, err := os.ReadFile(filepath.Join(dir, name))
			errs = append(errs, err, os.MkdirAll(filepath.Join(to, module), 0o777), os.WriteFile(filepath.Join(to, module, name), text, 0o666))
		}
	}
	return errors.Join(errs...)
}
