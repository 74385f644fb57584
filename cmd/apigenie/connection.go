package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"apigenie/internal/auth"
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
	flags.StringArrayVar(&f.authorities, "ca-cert", nil, "also trust the certificates in this `FILE` (repeatable)")
	flags.BoolVar(&f.insecure, "insecure", false, "do not verify servers' certificates")
	flags.StringVar(&f.cert, "client-cert", "", "present the certificate in this PEM, PKCS#12 or JKS `FILE`; its password is $"+regions.CertPasswordVariable)
	flags.StringVar(&f.key, "client-key", "", "the certificate's key, if it is in a PEM `FILE` of its own")
	flags.Var(&f.connectTimeout, "connect-timeout", "the limit on connecting (default 10s)")
}

// files lists the certificates and the key, however their paths are spelled.
func (f *connectionFlags) files() (paths []string) {
	for _, path := range append([]string{f.cert, f.key}, f.authorities...) {
		paths = append(paths, absolute(path))
	}
	return paths
}

func (f *connectionFlags) tlsConfig(p *process) (*tls.Config, error) {
	password, _ := p.getenv(regions.CertPasswordVariable)
	p.secrets.Add(password)
	config, err := auth.TLS{CertPath: f.cert, KeyPath: f.key, StorePassword: password, Insecure: f.insecure}.Apply(nil, p.read)
	for i := 0; i < len(f.authorities) && err == nil; i++ {
		if i == 0 {
			config.RootCAs, _ = x509.SystemCertPool() // without one, only the named authorities are trusted
		}
		config, err = auth.TLS{CAPath: f.authorities[i]}.Apply(config, p.read)
	}
	return config, err
}
