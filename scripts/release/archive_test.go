package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"strings"
	"testing"
)

// The test's own binary stands in for the product's, which takes minutes to compile for a release.
func TestAnArchive(t *testing.T) {
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("../..")
	if _, err := os.Stat(".git"); err != nil {
		t.Skip("a release is made from a git checkout")
	}
	name, archive, err := platform{"windows", "arm64"}.pack(binary)
	if err != nil || !strings.HasSuffix(name, "_windows_arm64.zip") {
		t.Fatal(name, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"apigenie.exe", "README.md", "docs/install.md", "examples/shop/shop.http", "editors/neovim/apigenie.lua",
		"licences/go/LICENSE", "licences/github.com/aws/smithy-go/NOTICE",
		"licences/github.com/dop251/goja/ftoa/internal/fast/LICENSE_V8", // of one package
		"licences/github.com/inconshreveable/mousetrap/LICENSE",         // of one platform
	} {
		if info, err := fs.Stat(files, "apigenie/"+want); err != nil || info.Size() == 0 || (info.Mode() == 0o755) != (want == "apigenie.exe") {
			t.Errorf("%s: %v, %v", want, info, err)
		}
	}
}
