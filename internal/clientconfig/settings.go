// Package clientconfig reads a team's client.properties, in the names of Kafka's Java client or of librdkafka.
// A security setting that cannot be honoured is an error; tuning is ignored.
package clientconfig

import (
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

// CodeNoCredentials marks a file that asks for SASL and has no credentials, or only some. A caller that has them
// from elsewhere may drop the finding.
const CodeNoCredentials = "config.credentials.missing"

// Settings is what a file says. A zero field is something that it does not say.
type Settings struct {
	Bootstrap []string // host:port
	Protocol  string   // PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL
	TLS       auth.TLS
	ClientID  string
	SASL
	Registry Registry
}

// SASL is a login. Only the fields that its mechanism uses are set. It is comparable.
type SASL struct {
	Mechanism          string // PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM
	Username, Password string
	Bearer
	Extensions auth.Extensions
	IAM        auth.IAM
}

// Bearer is a fixed token, or else the way to fetch one.
type Bearer struct {
	Token    string
	OAuth    auth.OAuth
	OAuthTLS auth.TLS // for the token endpoint, which does not share the brokers' settings
}

// Load reads the file at path. getenv fills in ${env:NAME}. The settings are never nil, but are incomplete if there
// are errors. Findings give their place in the message and have no span, since any line may hold a secret.
func Load(read diag.ReadFunc, path string, getenv func(string) (string, bool), secrets *secret.Set) (*Settings, diag.List) {
	f := &file{path: path, read: read, secrets: secrets, lines: map[*diag.Finding]int{}}
	all := f.parse()
	if f.findings.HasErrors() {
		return &Settings{}, f.findings
	}
	all.resolveReferences(getenv)
	s := &Settings{Bootstrap: bootstrap(all.take("bootstrap.servers", "metadata.broker.list")), ClientID: all.take("client.id").value}
	protocol := all.take("security.protocol")
	name := protocol.oneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if s.Protocol, s.TLS = name, all.tls(""); strings.HasSuffix(name, "PLAINTEXT") && s.TLS.HasStores() {
		protocol.report(diag.Errorf("config.unused", "the TLS settings are used only with a kafkas:// address, because security.protocol is %s", name).
			WithSeverity(diag.Warning).WithHint("for TLS, write %s", strings.Replace(name, "PLAINTEXT", "SSL", 1)))
	}
	if name == "PLAINTEXT" || name == "SSL" {
		all.skipSASL(name)
	} else {
		s.SASL = all.sasl(protocol)
	}
	s.Registry = all.registry(s.SASL)
	all.refuseLeftovers(protocol.given())
	return s, f.sorted()
}

func bootstrap(p property) []string {
	servers := p.list()
	for i, server := range servers {
		// Both clients accept a listener's name before the address, and leave the choice of TLS to security.protocol.
		if _, address, ok := strings.Cut(server, "://"); ok {
			servers[i] = address
		}
	}
	return servers
}
