package main

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"apigenie/internal/load"
	"apigenie/internal/measure"
)

// prometheusFlags give figures to Prometheus during a load test, and take some from it afterwards.
type prometheusFlags struct {
	listen, server string
	queries        []string
}

func (f *prometheusFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.listen, "metrics", "", "serve /metrics for Prometheus on this `[HOST:]PORT`; loopback unless a host is named")
	f.registerQueries(command)
}

func (f *prometheusFlags) registerQueries(command *cobra.Command) {
	command.Flags().StringVar(&f.server, "prometheus", "", "the `URL` of the Prometheus server to query")
	command.Flags().StringArrayVar(&f.queries, "query", nil, "draw this `PROMQL` query beside the charts (repeatable)")
	command.MarkFlagsRequiredTogether("prometheus", "query")
}

func (f *prometheusFlags) serve(exposition *load.Exposition) (stop func(), _ error) {
	if f.listen == "" {
		return func() {}, nil
	}
	address := strings.TrimPrefix(f.listen, ":")
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return func() {}, usage("--metrics cannot %v", err)
	}
	server := &http.Server{Handler: exposition, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return func() { _ = server.Close() }, nil
}

func (f *prometheusFlags) addQueries(ctx context.Context, p *process, config *tls.Config, result *measure.Result) {
	p.secrets.LearnText(f.server)
	client := &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{TLSClientConfig: config, Proxy: http.ProxyFromEnvironment}}
	load.AddQueries(ctx, client, f.server, f.queries, result)
}
