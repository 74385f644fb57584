package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// growth runs each kind of job at one size and at ten times that. Start-up is part of both.
func (b *bench) growth() {
	server := web()
	defer server.Close()
	repeat := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(strings.NewReplacer("$N", fmt.Sprint(i+1), "$P", fmt.Sprint(i), "$URL", server.URL).Replace(format))
		}
		return text.String()
	}
	run := func(text string, flags ...string) []string {
		return append([]string{"run", b.file("growth.http", text), "--embedded", "-q"}, flags...)
	}
	const produce = "KAFKA localhost\ntopic: t\n\n"
	for _, job := range []struct {
		name      string
		size      int
		arguments func(n int) []string
	}{
		{"HTTP regions", 2000, func(n int) []string { return run(repeat(n, "### r$N\nGET $URL/$N\n\n?? body id == 7\n")) }},
		{"chained regions", 1000, func(n int) []string {
			return run(repeat(1, "### r0\nGET $URL\n") + repeat(n, "### r$N\n# @ref r$P\n@v$N = {{r$P.id}}\nGET $URL/{{v$N}}\nAuthorization: Bearer {{r$P.sku}}\n"))
		}},
		{"scripted regions", 500, func(n int) []string {
			return run(repeat(n, "###\nGET $URL\n\n> {% client.global.set('v$N', response.body.id) %}\n"))
		}},
		{"KAFKA regions", 1000, func(n int) []string {
			return run(repeat(n, "### s$N\n"+produce+"$N\n###\n# @expect 1\n# @from s$N\nKAFKA localhost\ntopic: t\n"))
		}},
		{"files", 300, func(n int) []string {
			dir := filepath.Join(b.dir, fmt.Sprint("files", n))
			check(os.MkdirAll(dir, 0o700))
			for i := range n {
				b.file(fmt.Sprintf("files%d/%d.http", n, i), repeat(1, "GET $URL\n"))
			}
			return []string{"run", dir, "-q"}
		}},
		{"parts", 10_000, func(n int) []string { return run(produce + repeat(n, "{\"n\": $N}\n===\n")) }},
		{"partitions", 500, func(n int) []string {
			return run("### s\n" + produce + repeat(n, "===\n# @partition $P\nx\n") + fmt.Sprintf("###\n# @expect %d\n# @from s\nKAFKA localhost\ntopic: t\n", n))
		}},
		{"data rows", 2000, func(n int) []string {
			return run("# @data " + b.file("rows.csv", "id\n"+repeat(n, "$N\n")) + "\n" + produce + "{{id}}\n")
		}},
		{"items in a record", 8000, func(n int) []string {
			return run("### s\n" + produce + "[" + repeat(n, `{"n":$N},`) + "0]\n###\n# @expect 1\n# @from s\nKAFKA localhost\ntopic: t\n\n?? body $[0] count > 1\n")
		}},
		{"regions in three reports", 1000, func(n int) []string {
			return run(repeat(n, "### r$N\nGET $URL/$N\nX-API-Key: key-number-$N\n"),
				"--report", "json="+b.file("g.json", ""), "--report", "junit="+b.file("g.xml", ""), "--report", "html="+b.file("g.html", ""))
		}},
	} {
		small := b.spend(0, append([]string{b.apigenie}, job.arguments(job.size)...)...)
		large := b.spend(0, append([]string{b.apigenie}, job.arguments(10*job.size)...)...)
		fmt.Printf("%6d %-26s %5.2f cpu-s %4.0f MB   ten times: %5.2f cpu-s %4.0f MB   %.1f times the time%s\n",
			job.size, job.name, small.cpu, small.megabytes, large.cpu, large.megabytes, large.cpu/small.cpu, b.verdict(large.cpu/small.cpu, 15))
	}
}
