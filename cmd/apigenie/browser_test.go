package main

import (
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"apigenie/internal/brokertest"
)

// The report fits a phone's width in a real browser, and what a record holds makes no element.
func TestHTMLReportInChromium(t *testing.T) {
	brokertest.RequireReal(t)
	long := strings.Repeat("x", 300)
	file := "### <img src=x> " + long + "\n# @property correlationId {{$uuid}}\n# @property " + long + " <script>\n" +
		"KAFKA localhost\ntopic: shop.orders\nkey: cust-1\n\n{\"sku\": \"A-1\", \"note\": \"</pre><script>alert(1)</script>" + long + "\"}\n\n?? sent count == 2\n"
	spec := projectRoot + "/examples/shop/asyncapi.yaml"
	code, report, stderr := execute(t, file, "run", "-", "--embedded", "--spec", spec, "--mock", spec, "--report", "html")
	if code != 1 {
		t.Fatalf("exit %d\n%s", code, stderr)
	}
	dir := t.TempDir()
	page := `<iframe style="width: 360px; height: 3000px" srcdoc="` + html.EscapeString(report) + `" onload="const d = this.contentDocument;` +
		`document.title = ['overflow', d.documentElement.scrollWidth - d.documentElement.clientWidth, 'foreign', d.querySelectorAll('script, img').length,` +
		`'text', ['<script>alert(1)', 'assert.failed', 'Confirmation', '2 mocked'].every(s => d.body.innerText.includes(s))].join(' ')"></iframe>`
	if err := os.WriteFile(filepath.Join(dir, "phone.html"), []byte(`<meta charset="utf-8">`+page), 0o600); err != nil {
		t.Fatal(err)
	}
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	profile, _ := os.MkdirTemp("", "chromium") // its children may still write here when it has ended
	defer os.RemoveAll(profile)
	dom := string(tool(t, nil, "chromium", append(args, "--user-data-dir="+profile, "file://"+filepath.Join(dir, "phone.html"))...))
	if !strings.Contains(dom, "<title>overflow 0 foreign 0 text true</title>") {
		t.Errorf("%.200s", dom)
	}
}
