package clientconfig

import (
	"crypto/tls"
	"slices"
	"strings"

	"apigenie/internal/auth"
)

// tls reads the ssl.* settings under a prefix. Where a file serves both clients, Java's stores are used.
func (g *group) tls(prefix string) auth.TLS {
	take := func(names ...string) property {
		for i := range names {
			names[i] = prefix + names[i]
		}
		return g.take(names...)
	}
	t := auth.TLS{
		CAPassword:    take("ssl.truststore.password").value,
		StorePassword: take("ssl.keystore.password").value,
		KeyPassword:   take("ssl.key.password").value,
		MinVersion:    minVersion(take("ssl.enabled.protocols")),
		Insecure:      isFalse(take("enable.ssl.certificate.verification")),
	}
	t.CAPath, t.CAPEM = pathOrPEM(take("ssl.truststore.certificates"), take("ssl.truststore.location"), take("ssl.ca.pem"), take("ssl.ca.location"))
	keystore := take("ssl.keystore.location")
	t.CertPath, t.CertPEM = pathOrPEM(take("ssl.keystore.certificate.chain"), keystore, take("ssl.certificate.pem"), take("ssl.certificate.location"))
	t.KeyPath, t.KeyPEM = pathOrPEM(take("ssl.keystore.key"), take("ssl.key.pem"), take("ssl.key.location"))
	if keystore.given() && t.CertPath != "" {
		t.KeyPath, t.KeyPEM = "", ""
	}
	if check := take("ssl.endpoint.identification.algorithm"); check.name != "" {
		t.SkipHostname = !check.given() || check.oneOf("https", "none") == "none"
	}

	// The content tells the formats apart. These refuse what is not a file, such as PKCS11.
	take("ssl.keystore.type").oneOf("JKS", "PKCS12", "PEM")
	take("ssl.truststore.type").oneOf("JKS", "PKCS12", "PEM")
	take("ssl.protocol").oneOf("TLS", "SSL", "TLSv1.2", "TLSv1.3")
	take("ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.secure.random.implementation", "ssl.client.auth")
	return t
}

// pathOrPEM takes the first that is given: a path from a *.location, and otherwise inline PEM.
func pathOrPEM(alternatives ...property) (path, pem string) {
	p := firstGiven(alternatives...)
	switch {
	case p.value == "probe": // librdkafka's word for the system's authorities
		return "", ""
	case strings.HasSuffix(p.name, ".location"):
		return p.path(), ""
	case strings.Contains(p.value, "PRIVATE KEY"):
		p.file.secrets.Add(p.value)
	}
	return "", p.value
}

func isFalse(p property) bool {
	return slices.Contains([]string{"false", "f", "0"}, p.oneOf("true", "false", "t", "f", "1", "0"))
}

func minVersion(p property) uint16 {
	switch versions := p.list(); {
	case !p.given() || slices.Contains(versions, "TLSv1.2"):
	case slices.Contains(versions, "TLSv1.3"):
		return tls.VersionTLS13
	default:
		p.refuse("TLSv1.2", "TLSv1.3")
	}
	return 0
}
