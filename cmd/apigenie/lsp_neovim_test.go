package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestNeovim has a real Neovim use the manual's configuration. TestMain has put apigenie on the PATH.
func TestNeovim(t *testing.T) {
	neovim, dir := os.Getenv("APIGENIE_TEST_NVIM"), absolute(projectRoot+"/editors/neovim")
	if neovim == "" {
		t.Skip("APIGENIE_TEST_NVIM is not set")
	}
	command := exec.CommandContext(t.Context(), neovim, "--headless", "--clean", "-n", "-u", dir+"/apigenie.lua", "-l", dir+"/test.lua")
	command.Dir, command.Env = projectRoot+"/examples/shop", append(os.Environ(), "XDG_STATE_HOME="+t.TempDir())
	if out, err := command.CombinedOutput(); err != nil || !strings.Contains(string(out), "passed") {
		t.Fatalf("%v\n%s", err, out)
	}
}
