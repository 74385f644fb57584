package main

import (
	"errors"
	"io/fs"
	"os"

	"apigenie/internal/diag"
)

// private is the mode of a file that holds records as they are, with whatever secrets they carry.
const private fs.FileMode = 0o600

// createFile refuses to replace a file unasked.
func createFile(path string, replace bool, mode fs.FileMode) (*os.File, error) {
	ifExists := os.O_EXCL
	if replace {
		ifExists = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|ifExists, mode)
	if errors.Is(err, fs.ErrExist) {
		return nil, diag.Errorf("file.exists", "%s already exists", path).WithHint("pass --force to replace it")
	} else if err != nil {
		return nil, diag.From(err, "file.unwritable")
	}
	if info, err := file.Stat(); err == nil && mode == private && info.Mode().IsRegular() {
		_ = file.Chmod(mode) // one that is replaced has its old mode, and some file systems have none
	}
	return file, nil
}
