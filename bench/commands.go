package main

import (
	"fmt"
	"strings"
)

// numbered repeats a format that takes each number from 0 up.
func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// commands times those that have no peer, each beside the nearest thing that does less.
func (b *bench) commands() {
	version := []string{b.apigenie, "version"}
	for _, regions := range []int{10, 5000} {
		file := b.file("check.http", "@broker = localhost:9092\n"+numbered(regions, editedRegion))
		times := medians(15, []string{b.apigenie, "check", file}, version)
		b.compare(fmt.Sprintf("check %d regions", regions), times[0], "start-up", times[1], 0)
	}
	for _, channels := range []int{4, 1000} {
		spec := b.file("generate.yaml", document(channels))
		times := medians(7, []string{b.apigenie, "generate", "--spec", spec}, []string{b.apigenie, "check", "--spec", spec})
		b.compare(fmt.Sprintf("generate for %d channels", channels), times[0], "check of the document", times[1], 0)
	}
}

// reports times what each report adds to a run.
func (b *bench) reports() {
	server := web()
	defer server.Close()
	formats := []string{"json", "junit", "html"}
	for _, regions := range []int{10, 3000} {
		run := []string{b.apigenie, "run", b.file("reports.http", entries(regions, httpRegion, server))}
		commands := [][]string{run}
		for _, format := range formats {
			commands = append(commands, append(run[:3:3], "--report", format+"="+b.file("report."+format, "")))
		}
		times := medians(9, commands...)
		for i, format := range formats {
			b.compare(fmt.Sprintf("%d regions with a report in %s", regions, format), times[i+1], "none", times[0], 0)
		}
	}
}

// mocks times a client that mock answers, beside one that a bare franz-go responder does.
func (b *bench) mocks() {
	names := []string{"a bare responder", "mock of a file", "mock of a document"}
	in := func(i int) string { return fmt.Sprint(b.prefix, "mock.in", i) }
	out := func(i int) string { return fmt.Sprint(b.prefix, "mock.out", i) }
	defer b.topics(in(0), out(0), in(1), out(1), in(2), out(2))()
	defer b.respond(in(0), out(0))()
	standIn := fmt.Sprintf("# @respond\nKAFKA %s\nsubscribe: %s\ntopic: %s\n\n{{record.value}}\n", b.broker, in(1), out(1))
	defer serve("ready", b.apigenie, "mock", b.file("mock.http", standIn))()
	defer serve("ready", b.apigenie, "mock", b.file("mock.yaml", fmt.Sprintf(exchangeSpec, in(2), out(2))), "--broker", b.broker)()
	client := b.build("./bench/bare/sarama")
	for _, count := range []int{1, 500} {
		var commands [][]string
		for i := range names {
			commands = append(commands, []string{client, b.broker, in(i), out(i), fmt.Sprint(count)})
		}
		times := medians(max(101/count, 7), commands...)
		for i := 1; i < len(names); i++ {
			b.compare(fmt.Sprintf("%d answered by %s", count, names[i]), times[i], names[0], times[0], 0)
		}
	}
}
