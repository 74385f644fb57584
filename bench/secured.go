package main

import (
	"fmt"
	"net"
	"os"
	"strconv"

	"apigenie/internal/registry/registrytest"
)

// secured times what Avro, a login and TLS add to a request-reply.
func (b *bench) secured() {
	in, out := b.prefix+"secured.in", b.prefix+"secured.out"
	defer b.topics(in, out)()
	defer b.respond(in, out)()
	registry := must(registrytest.Start(registrytest.Config{}))
	defer registry.Close()
	b.file("item.avsc", `{"type": "record", "name": "Item", "fields": [{"name": "sku", "type": "string"}]}`)
	ours := func(name string, count int, broker, headers string) []string {
		return []string{b.apigenie, "run", b.file(fmt.Sprintf("%s%d.http", name, count), exchanges(count, broker, in, out, headers))}
	}
	withRegistry := "registry: " + registry.URL() + "\n"
	execute(ours("register", 1, b.broker, withRegistry+"schema: ./item.avsc\nregister: true\n"))
	for _, count := range []int{1, 200} {
		commands := [][]string{ours("plain", count, b.broker, ""), ours("avro", count, b.broker, withRegistry+"schema: "+in+"-value\n")}
		if b.real {
			host, port, _ := net.SplitHostPort(b.broker)
			listener := func(n int) string { return net.JoinHostPort(host, strconv.Itoa(must(strconv.Atoi(port))+n)) }
			commands = append(commands, ours("scram", count, "kafka://"+listener(2), "mechanism: SCRAM-SHA-256\nusername: alice\npassword: alice-secret\n"),
				append(ours("tls", count, "kafkas://"+listener(1), ""), "--ca-cert", os.Getenv("APIGENIE_TEST_KAFKA_CA")))
		}
		before := registry.Requests()
		execute(commands[1])
		requests := registry.Requests() - before
		times := medians(max(101/count, 11), commands...)
		b.compare(fmt.Sprintf("%d with Avro (%d registry requests a run)", count, requests), times[1], "plain JSON", times[0], 0)
		if b.real {
			b.compare(fmt.Sprintf("%d with SCRAM-SHA-256", count), times[2], "no login", times[0], 0)
			b.compare(fmt.Sprintf("%d with TLS", count), times[3], "none", times[0], 0)
		}
	}
}
