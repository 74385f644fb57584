// Command bench times apigenie beside its peers and beside the bare libraries, as whole processes and in one run.
// Run it from the project's root, on an idle machine: go run ./bench [NAME...]
//
// It uses the Apache Kafka of scripts/kafka/kafka.sh if APIGENIE_TEST_KAFKA is set, and otherwise an embedded broker.
package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apigenie/kafka/kafkatest"
)

var benchmarks = []struct {
	name string
	run  func(*bench)
}{
	{"exchange", (*bench).exchange}, {"secured", (*bench).secured}, {"backlog", (*bench).backlog},
	{"editor", (*bench).editor}, {"documents", (*bench).documents}, {"records", (*bench).records}, {"requests", (*bench).requests}, {"growth", (*bench).growth},
	{"produce", (*bench).produce}, {"checked", (*bench).checked}, {"http-load", (*bench).httpLoad}, {"breakpoint", (*bench).breakpoint},
	{"protocols", (*bench).protocols}, {"payloads", (*bench).payloads}, {"commands", (*bench).commands}, {"reports", (*bench).reports}, {"mocks", (*bench).mocks},
	{"ready", (*bench).ready}, {"recording", (*bench).recording},
}

type bench struct {
	dir, broker, prefix string
	apigenie            string
	real, missed        bool
}

func main() {
	log.SetFlags(0)
	check(os.Setenv("K6_NO_USAGE_REPORT", "true"))
	if !run(os.Args[1:]) {
		os.Exit(1)
	}
}

func run(names []string) (met bool) {
	b := &bench{dir: must(os.MkdirTemp("", "bench")), broker: os.Getenv("APIGENIE_TEST_KAFKA"), prefix: fmt.Sprintf("bench%d.", os.Getpid())}
	defer os.RemoveAll(b.dir)
	if b.real = b.broker != ""; !b.real {
		cluster := must(kafkatest.Start(kafkatest.Options{}))
		defer cluster.Close()
		b.broker = cluster.Addr()
		fmt.Println("On the embedded broker.")
	} else {
		fmt.Println("On Apache Kafka.")
	}
	b.apigenie = b.build("./cmd/apigenie")
	for _, benchmark := range benchmarks {
		if len(names) == 0 || slices.Contains(names, benchmark.name) {
			benchmark.run(b)
		}
	}
	return !b.missed
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func (b *bench) build(pkg string) string {
	binary := filepath.Join(b.dir, filepath.Base(pkg))
	command := exec.Command("go", "build", "-o", binary, pkg)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(command.Run())
	return binary
}

func (b *bench) file(name, text string) string {
	path := filepath.Join(b.dir, name)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// execute runs a command that must succeed, with its output going to a pipe as it does in CI.
func execute(argv []string) time.Duration {
	command, began := exec.Command(argv[0], argv[1:]...), time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		log.Panicf("%s: %v\n%s", strings.Join(argv, " "), err, out)
	}
	return time.Since(began)
}

// serve starts a command, and returns once it has printed a line with the text in it.
func serve(text string, argv ...string) (stop func()) {
	command := exec.Command(argv[0], argv[1:]...)
	output := must(command.StdoutPipe())
	command.Stderr = command.Stdout
	check(command.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return func() { _, _ = command.Process.Kill(), command.Wait() }
		}
	}
	panic(argv[0] + " ended before it was ready")
}

// medians runs the commands in turn, so that a drift in the machine's speed touches all alike. The first quarter of
// the rounds only warms the broker up.
func medians(rounds int, commands ...[]string) []time.Duration {
	times := make([][]time.Duration, len(commands))
	for round := -rounds / 4; round < rounds; round++ {
		for i, argv := range commands {
			if elapsed := execute(argv); round >= 0 {
				times[i] = append(times[i], elapsed)
			}
		}
	}
	result := make([]time.Duration, len(commands))
	for i := range times {
		slices.Sort(times[i])
		result[i] = times[i][rounds/2]
	}
	return result
}

// compare prints a ratio, and holds it to a limit if there is one.
func (b *bench) compare(work string, ours time.Duration, other string, theirs time.Duration, limit float64) {
	ratio := float64(ours) / float64(theirs)
	fmt.Printf("%-52s %9.3f ms   %-24s %9.3f ms   ratio %.2f%s\n", work, ours.Seconds()*1000, other, theirs.Seconds()*1000, ratio, b.verdict(ratio, limit))
}

func (b *bench) verdict(figure, limit float64) string {
	if limit == 0 {
		return ""
	}
	b.missed = b.missed || figure > limit
	return fmt.Sprintf(" (limit %g: %s)", limit, cmp.Or(map[bool]string{true: "MISSED"}[figure > limit], "met"))
}
