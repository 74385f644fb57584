// Command release writes static archives and their checksums to dist. Run it from the project's root:
// go run ./scripts/release [OS/ARCH...]
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

const program = "./cmd/apigenie"

func main() {
	if log.SetFlags(0); len(os.Args) > 1 {
		platforms = os.Args[1:]
	}
	if err := os.MkdirAll("dist", 0o777); err != nil {
		log.Fatal(err)
	}
	var sums bytes.Buffer
	for _, text := range platforms {
		system, architecture, _ := strings.Cut(text, "/")
		if system == "" || architecture == "" {
			log.Fatalf("%q is not OS/ARCH, such as linux/amd64", text)
		}
		if err := (platform{system, architecture}).release(io.MultiWriter(&sums, os.Stdout)); err != nil {
			log.Fatalf("%s: %v", text, err)
		}
	}
	if err := os.WriteFile(filepath.Join("dist", "SHA256SUMS"), sums.Bytes(), 0o666); err != nil {
		log.Fatal(err)
	}
}

type platform struct{ system, architecture string }

func (p platform) release(sums io.Writer) error {
	stage, err := os.MkdirTemp("", "release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	binary := filepath.Join(stage, "apigenie")
	if _, err := p.run("go", "build", "-buildvcs=true", "-trimpath", "-ldflags=-s", "-o", binary, program); err != nil {
		return err
	}
	name, archive, err := p.pack(binary)
	if err != nil {
		return err
	}
	fmt.Fprintf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	return os.WriteFile(filepath.Join("dist", name), archive, 0o666)
}

// run returns a tool's output. Go's tools then work for this platform.
func (p platform) run(tool string, args ...string) (string, error) {
	command := exec.Command(tool, args...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.system, "GOARCH="+p.architecture), os.Stderr
	output, err := command.Output()
	return string(output), err
}
