package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/kafka"
	"apigenie/regions"
)

// remoteFlags are for a command that works on a cluster's records without a file of regions.
type remoteFlags struct {
	connectionFlags
	topics, where, headers []string
	config                 string
}

func (f *remoteFlags) registerSelection(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.topics, "topic", nil, "take the records of the topic `NAME` (repeatable)")
	flags.StringArrayVar(&f.where, "where", nil, "take only the records that pass this `TEST`, as for @where (repeatable)")
}

func (f *remoteFlags) registerConnection(flags *pflag.FlagSet) {
	flags.StringVar(&f.config, "config", "", "connect as this client.properties `FILE` says")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a KAFKA region's `HEADER` about connecting or reading, as 'username: alice' (repeatable)")
	f.register(flags)
}

// patience bounds a request that may first have to connect.
func (f *remoteFlags) patience() time.Duration {
	return 2 * cmp.Or(time.Duration(f.connectTimeout), 10*time.Second)
}

// remote is a cluster, and the records of it that were asked for.
type remote struct {
	*regions.Remote
	filter *regions.Filter
	close  func()
}

// open does not connect.
func (f *remoteFlags) open(p *process, url string, contract *asyncapi.Contract) (*remote, error) {
	for i := range f.topics {
		f.topics[i] = strings.TrimSpace(f.topics[i])
		if err := kafka.CheckTopic(f.topics[i]); err != nil {
			return nil, err
		}
	}
	f.topics = slices.Compact(slices.Sorted(slices.Values(f.topics)))
	tlsConfig, err := f.tlsConfig(p)
	if err != nil {
		return nil, err
	}
	if f.config != "" {
		f.headers = append(f.headers, "config: "+f.config)
	}
	session := regions.NewSession(regions.Options{Secrets: p.secrets, TLS: tlsConfig, ConnectTimeout: time.Duration(f.connectTimeout)})
	r := &remote{close: session.Close}
	var findings, mistakes diag.List
	if r.Remote, findings = session.Open(url, f.headers, contract, p.getenv); r.Remote != nil {
		r.filter, mistakes = r.Where(f.where)
	}
	findings.Add(mistakes...)
	if p.console(p.stderr).Findings(findings); findings.HasErrors() {
		session.Close()
		return nil, exitUnusable
	}
	return r, nil
}

// unjudged warns of the records that a filter could not look into, or is nil.
func (r *remote) unjudged() diag.List {
	if r.filter.Unjudged == 0 {
		return nil
	}
	return diag.List{diag.Errorf("where.unjudged", "--where could not look into %s, and left them out", diag.Count(int(r.filter.Unjudged), "record")).
		WithHint("values that are not JSON need their registry: pass -H 'registry: URL'").WithSeverity(diag.Warning)}
}
