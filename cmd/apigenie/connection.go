package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"apigenie/internal/diag"
	"apigenie/regions"
)

// duration is a flag that reads as @timeout does.
type duration time.Duration

func (d *duration) Set(text string) error {
	parsed, err := regions.ParseDuration(text)
	if *d = duration(parsed); err != nil || parsed == 0 {
		return errors.New("it must be a time above 0, such as 500 (milliseconds), 10s or 2m")
	}
	return nil
}

func (d *duration) String() string { return "" }
func (d *duration) Type() string   { return "T" }

// connectionFlags govern https:// and kafkas:// alike.
type connectionFlags struct {
	authorities    []string
	insecure       bool
	cert, key      string
	connectTimeout duration
}

func (f *connectionFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.authorities, "ca-cert", nil, "also trust the certificates in this PEM `FILE` (repeatable)")
	flags.BoolVar(&f.insecure, "insecure", false, "do not verify servers' certificates")
	flags.StringVar(&f.cert, "client-cert", "", "present the certificate in this PEM `FILE`")
	flags.StringVar(&f.key, "client-key", "", "the certificate's key, if it is in a PEM `FILE` of its own")
	flags.Var(&f.connectTimeout, "connect-timeout", "the limit on connecting (default 10s)")
}

func (f *connectionFlags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: f.insecure}
	for _, path := range f.authorities {
		if config.RootCAs == nil {
			system, _ := x509.SystemCertPool() // without one, only the named authorities are trusted
			config.RootCAs = cmp.Or(system, x509.NewCertPool())
		}
		source, err := diag.ReadFunc(diag.ReadFile).Source(path)
		if err != nil || !config.RootCAs.AppendCertsFromPEM([]byte(source.Text)) {
			finding := diag.Errorf("file.unreadable", "--ca-cert %s has no certificate in PEM form", path)
			if err != nil {
				finding.Details = []string{err.Error()}
			}
			return nil, finding
		}
	}
	if f.cert != "" || f.key != "" {
		identity, err := tls.LoadX509KeyPair(f.cert, cmp.Or(f.key, f.cert))
		if err != nil {
			return nil, diag.Errorf("file.unreadable", "--client-cert: %v", err).WithHint("it takes a PEM file with the certificate and its key, or the key in --client-key")
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return config, nil
}
