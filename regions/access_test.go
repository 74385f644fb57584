package regions

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
)

// accessOf lists the settings that a region ends up with, or its error. In each argument, semicolons end lines, and the
// environment's variables go by their headers' names. It connects to nothing.
func accessOf(t *testing.T, scheme, headers, config, env string) string {
	t.Helper()
	variables := map[string]string{}
	for line := range strings.SplitSeq(env, "; ") {
		name, text, _ := strings.Cut(line, "=")
		header, _ := findHeader(KafkaHeaders, name)
		variables[header.Env] = text
	}
	compiler := &Compiler{
		Secrets: &secret.Set{},
		Read: func(string) ([]byte, error) {
			return []byte("client.id=x\n" + strings.ReplaceAll(config, "; ", "\n")), nil
		},
		Getenv: func(name string) (string, bool) { return variables[name], variables[name] != "" },
	}
	source, _ := diag.NewSource("test.http", []byte("KAFKA "+scheme+"://broker.invalid\ntopic: t\nconfig: c.properties\n"+strings.ReplaceAll(headers, "; ", "\n")))
	plan := compiler.Compile(source, nil)
	if len(plan.Findings) > 0 {
		return plan.Findings[0].Code + ": " + plan.Findings[0].Message
	}
	a, err := plan.Regions[0].exchange.kafka.resolveAccess(&Session{Secrets: compiler.Secrets}, expr.NewScope(plan.variables, compiler.Secrets))
	if err != nil {
		return diag.From(err, "").Code + ": " + err.Error()
	}
	var settings []string
	for _, header := range KafkaHeaders {
		if text := a.get(header.Name); text != "" {
			settings = append(settings, header.Name+"="+text)
		}
	}
	for name, text := range map[string]string{"ca": a.cluster.tls.CAPEM, "certificate": a.cluster.tls.CertPEM, "registry-keystore": a.registry.tls.CertPath} {
		if text != "" {
			settings = append(settings, fmt.Sprintf("(%s=%s)", name, text))
		}
	}
	slices.Sort(settings)
	return strings.Join(settings, " ")
}

func TestEachIdentityComesFromOneSource(t *testing.T) {
	const (
		scram    = "sasl.mechanism=SCRAM-SHA-512; sasl.username=al; sasl.password=pw"
		oauth    = "sasl.oauthbearer.token.endpoint.url=https://a/t; sasl.oauthbearer.client.id=c; sasl.oauthbearer.client.secret=s"
		registry = "schema.registry.url=https://a; basic.auth.user.info=al:pw; schema.registry.ssl.keystore.location=r.p12"
	)
	for _, c := range []struct{ name, headers, config, env, want string }{
		{"a header's client beats a token", "token-url: https://a/t; client-id: c", "", "token=t", "client-id=c mechanism=OAUTHBEARER token-url=https://a/t"},
		{"a config's client beats a token", "", oauth, "token=t", "client-id=c client-secret=s mechanism=OAUTHBEARER token-url=https://a/t"},
		{"a header's token beats a config's mechanism", "token: t", scram, "", "mechanism=OAUTHBEARER token=t"},
		{"a header's login beats a config's mechanism", "username: bo; password: p", oauth, "", "mechanism=PLAIN password=p username=bo"},
		{"a mechanism that suits is kept", "username: bo; password: p", scram, "", "mechanism=SCRAM-SHA-512 password=p username=bo"},
		{"a mechanism picks among credentials", "mechanism: PLAIN", oauth, "username=bo; password=p", "mechanism=PLAIN password=p username=bo"},
		{"a password completes a user", "username: bo", "", "password=p", "mechanism=PLAIN password=p username=bo"},
		{"but not another user", "username: bo", scram, "", "connect.auth: SASL SCRAM-SHA-512 needs both a username and a password"},
		{"nor a secret another client", "client-id: d", oauth, "", "client-id=d mechanism=OAUTHBEARER token-url=https://a/t"},
		{"empty headers turn a login off", "username:; password:", "", "username=bo; password=p", ""},
		{"so does a protocol without SASL", "", "security.protocol=SSL", "username=bo; password=p", ""},
		{"a profile gets no role", "mechanism: AWS_MSK_IAM; aws-profile: p", "", "aws-role=r; aws-region=x", "aws-profile=p aws-region=x mechanism=AWS_MSK_IAM"},

		{"inline PEM beats stores", "", "ssl.ca.pem=A; ssl.certificate.pem=C; ssl.key.pem=K", "truststore=t; keystore=k; keystore-password=p", "(ca=A) (certificate=C)"},
		{"a store does not get another's key", "keystore: k", "", "keystore=other; private-key=key; key-password=p", "keystore=k"},
		{"a password completes a store", "keystore: k", "", "keystore-password=p", "keystore-password=p keystore=k"},

		{"a registry's login beats a token", "registry: https://a; registry-username: u", "", "registry-token=t; registry-password=p", "registry-password=p registry-username=u registry=https://a"},
		{"so does one in its URL", "registry: https://u:p@a", "", "registry-username=x; registry-password=y", "registry-password=p registry-username=u registry=https://u:p@a"},
		{"a config's token beats a login", "", "schema.registry.url=https://a; bearer.auth.token=t", "registry-username=x; registry-password=y", "registry-token=t registry=https://a"},

		{"the same origin keeps its login", "registry: https://A:443/v7", registry, "", "(registry-keystore=r.p12) registry-password=pw registry-username=al registry=https://A:443/v7"},
		{"another host does not get it", "registry: https://a,https://b", registry, "registry-token=t", "registry=https://a,https://b"},
		{"nor another scheme", "registry: http://a", "", "registry=https://a; registry-token=t", "registry=http://a"},
		{"nor the config's registry the environment's", "", "schema.registry.url=https://a", "registry=https://b; registry-token=t", "registry=https://a"},
		{"nor another token endpoint a client", "token-url: https://b/t", oauth, "", "connect.auth: token-url is not the server that the config's or the environment's client is for"},
		{"nor its secret", "token-url: https://b/t; client-id: c", "", "token-url=https://a/t; client-secret=s", "client-id=c mechanism=OAUTHBEARER token-url=https://b/t"},
	} {
		if got := accessOf(t, "kafkas", c.headers, c.config, c.env); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestUnusedSecuritySettingsAreReported(t *testing.T) {
	for _, c := range []struct{ scheme, headers, config, want string }{
		{"kafka", "truststore: ca.pem", "", "header.unused: truststore would not be used, because the address is not kafkas://"},
		{"kafkas", "keystore-password: p", "", "header.unused: keystore-password would not be used, because there is no store"},
		{"kafka", "", "ssl.ca.location=ca.pem", "config.unused: the config has TLS settings"},
		{"kafka", "", "ssl.ca.location=ca.pem; security.protocol=PLAINTEXT", "used only with a kafkas:// address"},
		{"kafka", "", "security.protocol=SASL_PLAINTEXT", "connect.auth: security.protocol is SASL_PLAINTEXT, but there are no credentials"},
		{"kafka", "client-id: c", "", "connect.auth: an OAuth client is given without a place to get its token"},
		{"kafka", "token: t; username: u; password: p", "", "header.unused: username would not be used"},
		{"kafka", "token: t; scope: s", "", "header.unused: scope would not be used, because the login is by a fixed token"},
		{"kafka", "extensions: a=b", "", "header.unused: extensions would not be used, because the login is off"},
		{"kafka", "aws-profile: p", "", "header.unused: aws-profile"},
		{"kafka", "registry-token: t", "", "header.unused: registry-token would not be used, because no registry is named"},
		{"kafka", "registry: http://a; registry-token: t; registry-username: u", "", "header.unused: registry-username"},
	} {
		if got := accessOf(t, c.scheme, c.headers, c.config, ""); !strings.Contains(got, c.want) {
			t.Errorf("%s%s:\n got %s\nwant %s", c.headers, c.config, got, c.want)
		}
	}
}
