package main

import (
	"encoding/json"
	"errors"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const dialectDir = "testdata/dialect"

// Each file must pass, and give a site the same requests as httpyac does.
func TestDialectsSendWhatHttpyacSends(t *testing.T) {
	httpyac := os.Getenv("APIGENIE_TEST_HTTPYAC")
	if httpyac == "" {
		t.Skip("no httpyac: set APIGENIE_TEST_HTTPYAC")
	}
	files, _ := filepath.Glob(filepath.Join(dialectDir, "*.http"))
	if len(files) < 40 {
		t.Fatalf("only %d files", len(files))
	}
	// httpyac is slow to start, so one process runs all the files. Each has its own project folder and site.
	theirs, paths := map[string]func() string{}, []string{}
	for _, file := range files {
		path, requests := stage(t, file)
		theirs[file], paths = requests, append(paths, path)
	}
	runClient(t, httpyac, append([]string{"send", "--all", "--output", "short"}, paths...)...)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".http"), func(t *testing.T) {
			path, requests := stage(t, file)
			runClient(t, "apigenie", "run", path)
			if got, want := requests(), theirs[file](); got != want || got == "" {
				t.Errorf("apigenie sent\n%s\nhttpyac sent\n%s", got, want)
			}
		})
	}
}

func runClient(t *testing.T, program string, args ...string) {
	client := exec.CommandContext(t.Context(), program, append(args, "--env", "dev")...)
	client.Dir = filepath.Dir(t.TempDir()) // httpyac takes no file from outside its working folder
	client.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "SHOP_REGION=north", "GORACE=atexit_sleep_ms=0"}
	if output, err := client.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// stage copies a file's project, and points its host and place at a new site. Requests gives a line for each that came.
func stage(t *testing.T, file string) (path string, requests func() string) {
	echo, dir := &site{}, t.TempDir()
	server := httptest.NewServer(echo)
	t.Cleanup(server.Close)
	place := server.Listener.Addr().String()
	err := os.CopyFS(dir, os.DirFS(dialectDir))
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, ".env"), []byte("host="+server.URL+"\nplace="+place), 0o600)); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, filepath.Base(file)), func() string {
		echo.mu.Lock()
		defer echo.mu.Unlock()
		var lines []string
		for _, request := range echo.requests {
			line, _ := json.Marshal(withoutKnownDifferences(request))
			lines = append(lines, strings.ReplaceAll(string(line), place, "site"))
		}
		return strings.Join(lines, "\n")
	}
}

// perRequest matches what differs on each run in a Digest or AWS login. The site checks a Digest answer itself.
var perRequest = regexp.MustCompile(`^(Digest) .*|(/)\d{8}|(SignedHeaders)=.*`)

// withoutKnownDifferences leaves out only what docs/dialects.md lists.
func withoutKnownDifferences(r seen) seen {
	for _, name := range []string{"user-agent", "accept-encoding", "connection", "x-amz-date"} {
		delete(r.Headers, name)
	}
	if r.Body == "" {
		delete(r.Headers, "content-length")
	}
	r.Headers["authorization"] = perRequest.ReplaceAllString(r.Headers["authorization"], "$1$2$3")
	if r.URI == "/token" {
		form, _ := url.ParseQuery(r.Body)
		r.Body, r.Hex = form.Encode(), ""
		delete(r.Headers, "accept")
		delete(r.Headers, "content-length")
	}
	return r
}
