package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// There are more fixed topics than one stand-in takes, and more with a parameter than get one each.
func TestAMockAnswersOnEachOfManyTopics(t *testing.T) {
	const fixed, named = 70, 140
	var channels, operations, suite strings.Builder
	for i := range fixed + 1 {
		address := fmt.Sprint("ask.", i)
		if i == fixed {
			address = "tenant.{id}"
		}
		fmt.Fprintf(&channels, "  c%d: {address: '%s'}\n", i, address)
		fmt.Fprintf(&operations, "  o%d: {action: receive, channel: {$ref: '#/channels/c%[1]d'}, reply: {channel: {$ref: '#/channels/answers'}}}\n", i)
	}
	for i := range fixed + named {
		topic := fmt.Sprint("ask.", i)
		if i >= fixed {
			topic = fmt.Sprint("tenant.", i)
		}
		fmt.Fprintf(&suite, "###\n# @expect 1\nKAFKA kafka://embedded\ntopic: %s\n\n{}\n\n", topic)
	}
	path := filepath.Join(t.TempDir(), "api.yaml")
	document := "asyncapi: 3.0.0\nchannels:\n  answers: {address: answers}\n" + channels.String() + "operations:\n" + operations.String()
	if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	code, stdout, stderr := execute(t, suite.String(), "run", "-", "-q", "--embedded", "--spec", path, "--mock", path)
	if want := fmt.Sprint(fixed+named, " passed, 0 failed"); code != 0 || !strings.Contains(stdout, want) {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
}
