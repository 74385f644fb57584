package script

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
)

func newRuntime(ctx context.Context) *Runtime {
	scope := expr.NewScope(&expr.Variables{}, &secret.Set{})
	scope.Globals = &expr.Globals{}
	return New(ctx, scope, nil)
}

func run(t *testing.T, r *Runtime, kind Kind, code string) error {
	t.Helper()
	span := (&diag.Source{Name: "a.http", Text: code}).Span(0, len(code))
	program, findings := (&Compiler{}).Compile(kind, span)
	if findings.HasErrors() {
		t.Fatalf("%s: %v", code, findings)
	}
	return r.Run(program, span)
}

// Each line of the file is a statement. One that starts with ! must throw, with the text that follows its // in the message.
func TestLibrary(t *testing.T) {
	text, err := os.ReadFile("testdata/library.txt")
	if err != nil {
		t.Fatal(err)
	}
	r := newRuntime(t.Context())
	for line := range strings.Lines(string(text)) {
		code, throws := strings.CutPrefix(line, "! ")
		_, message, _ := strings.Cut(code, " // ")
		err := run(t, r, JetBrains, "const chai = require('chai'), {expect} = chai, assert = require('assert'), is = assert.strictEqual;"+code)
		if (err != nil) != throws || throws && (message == "" || !strings.Contains(err.Error(), strings.TrimSpace(message))) {
			t.Errorf("%sgave %v", line, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for code, want := range map[string]string{
		"for (;;) try { for (;;); } catch {}":                          "longer than the limit",
		"for (;;) await 1":                                             "longer than the limit",
		"await sleep(1); for (;;);":                                    "longer than the limit",
		"/^(?=a)(a+)+\\1$/.test('a'.repeat(60) + 'b')":                 "longer than the limit",
		"let a = []; for (let i = 60; i--;) a = [a, a]; exports.a = a": "longer than the limit",
		"await sleep(1e7)":                                             "would sleep for longer",
		"const f = () => { try { f() } catch {} }; f()":                "nested more than",
		"const a = {}; a.a = a; exports.a = a":                         "holds itself",
	} {
		r := newRuntime(t.Context())
		if strings.HasPrefix(want, "longer") {
			r.limit = time.Millisecond
		}
		if err := run(t, r, HTTPYac, code); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", code, err)
		}
		if r.limit = computeLimit; run(t, r, HTTPYac, "exports.next = 1") != nil {
			t.Errorf("no script runs after %s", code)
		}
	}
}

func TestInterrupt(t *testing.T) {
	for _, code := range []string{"for (;;);", "await sleep(500000)"} {
		ctx, cancel := context.WithCancel(t.Context())
		r := newRuntime(ctx)
		r.scope.Variables().Getenv = func(string) (string, bool) { cancel(); return "", false }
		if err := run(t, r, HTTPYac, "process.env.NOW;"+code); err == nil || !strings.Contains(err.Error(), "canceled") {
			t.Errorf("%s gave %v", code, err)
		}
	}
}

func TestForkGetsFunctionsWithoutEffects(t *testing.T) {
	parent := newRuntime(t.Context())
	for _, code := range []string{"exports.twice = n => n * 2; exports.n = 1; console.log('once')", "exports.four = twice; exports.n = 2"} {
		if err := run(t, parent, HTTPYac, code); err != nil {
			t.Fatal(err)
		}
	}
	fork := New(t.Context(), parent.scope.Fork(), parent)
	if fork.engine != nil {
		t.Error("the engine was built before it was needed")
	}
	if err := run(t, fork, HTTPYac, "require('assert').equal(four(n), 4)"); err != nil || len(fork.Take().Findings) > 0 {
		t.Error("it failed, or logged again:", err)
	}
}
