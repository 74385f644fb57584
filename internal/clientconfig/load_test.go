package clientconfig

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

const (
	plainModule = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	scramModule = "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required "
	oauthModule = "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
)

func inFolder(name string) string { return filepath.Join("team", name) }

func load(text string) (*Settings, diag.List, *secret.Set) {
	read := func(path string) ([]byte, error) {
		content, ok := map[string]string{inFolder("client.properties"): text, inFolder("token"): "file-s3cret\n"}[path]
		if !ok {
			return nil, &os.PathError{Op: "open", Path: path, Err: os.ErrNotExist}
		}
		return []byte(content), nil
	}
	getenv := func(name string) (string, bool) { return "env-s3cret", name == "SET" }
	secrets := new(secret.Set)
	settings, findings := Load(read, inFolder("client.properties"), getenv, secrets)
	return settings, findings, secrets
}

func wantSettings(t *testing.T, text string, want Settings) {
	t.Helper()
	got, findings, secrets := load(text)
	if len(findings) > 0 || !reflect.DeepEqual(*got, want) {
		t.Errorf("%s\n got %+v %v\nwant %+v", text, *got, findings, want)
	}
	// Printed without names, so that only what was registered is masked.
	if shown := secrets.Mask(fmt.Sprint(*got)); strings.Contains(shown, "s3cret") {
		t.Errorf("a secret is not registered: %s", shown)
	}
}

func TestJavaFileHoweverItIsSaved(t *testing.T) {
	text := `# Caf` + "é" + `
bootstrap.servers = SASL_SSL://a:9093, b:9093
security.protocol: SASL_SSL
! tuning
linger.ms=5
group.id=${file:/etc/groups:shop}
client.id shop
sasl.mechanism=SCRAM-SHA-512
` + scramModule + `\
    username="alice" \
    password="é\u00e9 s3cret;${x}=#";
ssl.truststore.location=certs/trust.jks
ssl.truststore.password=trust-s3cret
ssl.keystore.type=pkcs12
ssl.keystore.location=/etc/alice.p12
ssl.keystore.password=store\\s3cret
ssl.key.password=key-s3cret  
ssl.enabled.protocols=TLSv1.3
ssl.cipher.suites=
confluent.monitoring.interceptor.sasl.mechanism=PLAIN
ssl.endpoint.identification.algorithm=`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", " \r\n"), strings.ReplaceAll(text, "é", "\xe9"), utf16} {
		wantSettings(t, saved, Settings{
			Bootstrap: []string{"a:9093", "b:9093"}, Protocol: "SASL_SSL", ClientID: "shop",
			Mechanism: "SCRAM-SHA-512", Username: "alice", Password: "éé s3cret;${x}=#",
			TLS: auth.TLS{
				CAPath: inFolder("certs/trust.jks"), CAPassword: "trust-s3cret", CertPath: "/etc/alice.p12",
				StorePassword: `store\s3cret`, KeyPassword: "key-s3cret", SkipHostname: true, MinVersion: tls.VersionTLS13,
			},
		})
	}
}

func TestLibrdkafkaFileIsLiteral(t *testing.T) {
	wantSettings(t, `metadata.broker.list=a:9092
security.protocol=sasl_ssl
sasl.password=s3cret\n\users\
sasl.username=CORP\tom
sasl.mechanisms=PLAIN
ssl.ca.location=probe
ssl.certificate.location=certs\new.pem
ssl.key.location=C:\users\tom.key
ssl.key.password=key\s3cret
enable.ssl.certificate.verification=false
ssl.endpoint.identification.algorithm=https
`, Settings{
		Bootstrap: []string{"a:9092"}, Protocol: "SASL_SSL", Mechanism: "PLAIN", Username: `CORP\tom`, Password: `s3cret\n\users\`,
		TLS: auth.TLS{CertPath: inFolder("certs/new.pem"), KeyPath: `C:\users\tom.key`, KeyPassword: `key\s3cret`, Insecure: true},
	})
}

func TestTLSSettings(t *testing.T) {
	for text, want := range map[string]auth.TLS{
		`ssl.truststore.location=C:\users\new\trust.jks`:                               {CAPath: `C:\users\new\trust.jks`},
		`ssl.truststore.location=C\:\\users\\new\\trust.jks`:                           {CAPath: `C:\users\new\trust.jks`},
		`ssl.truststore.location=\\host\share\trust.jks`:                               {CAPath: `\\host\share\trust.jks`},
		"ssl.truststore.certificates=A \\\n  B":                                        {CAPEM: "A B"},
		`ssl.ca.pem=A\nB`:                                                              {CAPEM: "A\nB"},
		"ssl.keystore.certificate.chain=A\nssl.keystore.key=PRIVATE KEY s3cret":        {CertPEM: "A", KeyPEM: "PRIVATE KEY s3cret"},
		"ssl.keystore.location=/a.jks\nssl.certificate.location=b\nssl.key.location=c": {CertPath: "/a.jks"},
		"ssl.endpoint.identification.algorithm=none":                                   {SkipHostname: true},
		"ssl.ca.location=/a\nssl.ca.location=/b":                                       {CAPath: "/b"},
	} {
		wantSettings(t, text, Settings{TLS: want})
	}
}

func TestLogins(t *testing.T) {
	const endpoint = "sasl.oauthbearer.token.endpoint.url=https://login.test/token\n"
	extensions, _ := auth.ParseExtensions(`logicalCluster=lkc-1,identityPoolId=a\,b`)
	client := auth.OAuth{TokenURL: "https://login.test/token", ClientID: "shop", ClientSecret: "s3cret", Scope: "kafka"}
	oauth := SASL{Mechanism: "OAUTHBEARER", OAuth: client, OAuthTLS: auth.TLS{CAPath: "/idp.pem"}, Extensions: extensions}
	password := func(text string) SASL { return SASL{Mechanism: "PLAIN", Username: "a", Password: text} }
	for text, want := range map[string]SASL{
		plainModule + `username=a /* was b */ password='s3"cret' ;`:  password(`s3"cret`),
		plainModule + `username="a" password="s3cret\\"\\\\\\101/";`: password(`s3cret"\A/`),
		plainModule + `username="a" password="${env:SET}";`:          password("env-s3cret"),
		"config.providers=e\nconfig.providers.e.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider\nsasl.username=a\nsasl.password=${e:SET}": password("env-s3cret"),

		endpoint + "sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler\n" + oauthModule +
			`clientId="shop" clientSecret="s3cret" scope="kafka" extension_logicalCluster="lkc-1" extension_identityPoolId="a,b" ssl.truststore.location="/idp.pem";`: oauth,
		endpoint + "sasl.oauthbearer.method=OIDC\nsasl.oauthbearer.client.id=shop\nsasl.oauthbearer.client.secret=s3cret\nsasl.oauthbearer.scope=kafka\n" +
			"https.ca.location=/idp.pem\n" + `sasl.oauthbearer.extensions=logicalCluster=lkc-1,identityPoolId=a\,b`: oauth,
		"sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\n" + oauthModule +
			`oauth.token.endpoint.uri="https://login.test/token" oauth.client.id="shop" oauth.client.secret="s3cret" oauth.scope="kafka" oauth.http.retries="2" ` +
			`oauth.ssl.truststore.location="/idp.pem" oauth.sasl.extension.logicalCluster="lkc-1" oauth.sasl.extension.identityPoolId="a,b";`: oauth,
		endpoint + "sasl.oauthbearer.client.credentials.client.id=shop\nsasl.oauthbearer.client.credentials.client.secret=s3cret\nsasl.oauthbearer.scope=kafka\n" +
			oauthModule + `clientId="old";`: {Mechanism: "OAUTHBEARER", Bearer: Bearer{OAuth: client}},
		oauthModule + `oauth.access.token="s3cret";`:     {Mechanism: "OAUTHBEARER", Bearer: Bearer{Token: "s3cret"}},
		"sasl.oauthbearer.token.endpoint.url=file:token": {Mechanism: "OAUTHBEARER", Bearer: Bearer{Token: "file-s3cret"}},

		"sasl.mechanism=AWS_MSK_IAM\nsasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler\n" +
			`sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName="shop" awsRoleArn="arn:x" awsDebugCreds=true;`: {
			Mechanism: "AWS_MSK_IAM", IAM: auth.IAM{Profile: "shop", RoleARN: "arn:x"},
		},
		"sasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler\n" + oauthModule + ";": {Mechanism: "AWS_MSK_IAM"},
	} {
		wantSettings(t, text, Settings{SASL: want})
	}
}

func TestRegistry(t *testing.T) {
	client := auth.OAuth{TokenURL: "https://login.test", ClientID: "shop", ClientSecret: "s3cret"}
	for text, want := range map[string]Registry{
		"schema.registry.url=https://a:s3cret%21@r1,https://r2/x":                       {URLs: []string{"https://r1", "https://r2/x"}, Username: "a", Password: "s3cret!"},
		"basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=a:s3cret:b":      {Username: "a", Password: "s3cret:b"},
		"schema.registry.basic.auth.user.info=a:s3cret":                                 {Username: "a", Password: "s3cret"},
		"bearer.auth.token=s3cret\nbearer.auth.logical.cluster=lsrc-1":                  {Bearer: Bearer{Token: "s3cret"}, LogicalCluster: "lsrc-1"},
		"schema.registry.ssl.keystore.location=/k\nschema.registry.ssl.key.password=pw": {TLS: auth.TLS{CertPath: "/k", KeyPassword: "pw"}},
		"bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.issuer.endpoint.url=https://login.test\nbearer.auth.client.id=shop\nbearer.auth.client.secret=s3cret": {
			Bearer: Bearer{OAuth: client},
		},
	} {
		wantSettings(t, text, Settings{Registry: want})
	}
	wantSettings(t, "sasl.username=a\nsasl.password=s3cret\nbasic.auth.credentials.source=SASL_INHERIT", Settings{
		Mechanism: "PLAIN", Username: "a", Password: "s3cret", Registry: Registry{Username: "a", Password: "s3cret"},
	})
	wantSettings(t, "sasl.oauthbearer.token.endpoint.url=https://login.test\nbearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT\n"+oauthModule+`clientId=shop clientSecret=s3cret;`, Settings{
		Mechanism: "OAUTHBEARER", OAuth: client, Registry: Registry{Bearer: Bearer{OAuth: client}},
	})
}

func TestFindings(t *testing.T) {
	const login = `username="a" password="s3cret"`
	for _, c := range []struct{ text, want, mention string }{
		{"# a\n\nsasl.mechanism=GSSAPI\nsasl.kerberos.service.name=kafka", "error config.unsupported 3", "GSSAPI"},
		{`sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;`, "error config.unsupported 1", "Krb5LoginModule"},
		{"sasl.login.callback.handler.class=com.corp.Handler\n" + oauthModule + ";", "error config.unsupported 1", "com.corp.Handler"},
		{plainModule + `username="a" password="${file:/run/s:pw}";`, "error config.unsupported 1", "config provider file"},
		{"config.providers=corp\nssl.key.password=${corp:pw}", "error config.unsupported 2", "config provider corp"},
		{"a=b\\\n  c\nssl.crl.location=x", "error config.unsupported 3", "ssl.crl.location"},
		{"ssl.truststore.pasword=s3cret", "error config.unsupported 1", "did you mean ssl.truststore.password?"},
		{"SECURITY_PROTOCOL=SSL", "error config.unsupported 1", "did you mean security.protocol?"},
		{"spring.kafka.security.protocol=SSL", "error config.unsupported 1", "prefix"},
		{"schema.registry.ssl.cipher.suites=x", "error config.unsupported 1", "cipher"},
		{`security.protocol="SSL"`, "error config.unsupported 1", "no quotes"},
		{"security.protocol=SSL\\\nssl.key.password=s3cret", "error config.unsupported 1", "security.protocol"},
		{"ssl.keystore.type=PKCS11", "error config.unsupported 1", "PKCS11"},
		{"ssl.enabled.protocols=TLSv1.1", "error config.unsupported 1", "TLSv1.2"},
		{"bearer.auth.credentials.source=CUSTOM", "error config.unsupported 1", "CUSTOM"},
		{"sasl.mechanism=SCRAM-SHA-256\n" + scramModule + login + ` tokenauth="true";`, "error config.unsupported 2", "tokenauth"},
		{oauthModule + `oauth.refresh.token="s3cret";`, "error config.unsupported 1", "oauth.refresh.token"},
		{plainModule + login, "error config.syntax 1", "semicolon"},
		{plainModule + "\n" + login + ";", "error config.syntax 1", "semicolon"},
		{plainModule + login + "; other required;", "error config.syntax 1", "after its semicolon"},
		{plainModule + `password="s3cret;`, "error config.syntax 1", "quote"},
		{plainModule + `password s3cret;`, "error config.syntax 1", "option"},
		{`sasl.jaas.config=s3cret`, "error config.syntax 1", "login module"},
		{`ssl.truststore.password=s3cret\user`, "error config.syntax 1", "hex digits"},
		{scramModule + login + ";", "error config.conflict 1", "sasl.mechanism"},
		{"sasl.mechanism=OAUTHBEARER\n" + plainModule + login + ";", "error config.conflict 1", "PlainLoginModule"},
		{"basic.auth.user.info=a:s3cret\nbearer.auth.token=s3cret", "error config.conflict 2", "both"},
		{"security.protocol=SASL_SSL", "error config.credentials.missing 1", "username and password"},
		{"sasl.username=a", "error config.credentials.missing 1", "username and password"},
		{oauthModule + `clientId="a" clientSecret="s3cret";`, "error config.credentials.missing 1", "token endpoint"},
		{"ssl.key.password=${env:UNSET}", "error config.variable.undefined 1", "UNSET"},
		{oauthModule + `oauth.access.token="s3cret" extension_a1="b";`, "error auth.extension.invalid 1", "a1"},
		{oauthModule + `oauth.access.token.location="absent";`, "error file.unreadable 1", "absent"},
		{"basic.auth.user.info=s3cret", "error config.registry.invalid 1", "USER:PASSWORD"},
		{"schema.registry.url=a:s3cret@registry", "error config.registry.invalid 1", "https://"},
		{"bearer.auth.credentials.source=STATIC_TOKEN", "error config.registry.invalid 1", "bearer.auth.token"},
		{"security.protocol=SSL\n" + plainModule + login + ";", "warning config.unused 2", "SASL_SSL"},
		{`ssl.key.password=s3cret\x`, "warning config.backslash 1", "Java"},
		{"ssl.key.password=${KEY_PASSWORD}", "warning config.placeholder 1", "${env:NAME}"},
		{`ssl.key.password="s3cret"`, "warning config.quoted 1", "quotes"},
		{"linger.ms=5", "warning config.empty 1", "nothing"},
		{"", "warning config.empty 1", "nothing"},
	} {
		_, findings, _ := load(c.text)
		if len(findings) != 1 {
			t.Errorf("%s\ngot %v, want one finding", c.text, findings)
			continue
		}
		f := findings[0]
		line, _, _ := strings.Cut(strings.TrimPrefix(f.Message, inFolder("client.properties")+":"), ":")
		shown := f.Message + " " + f.Hint
		if got := fmt.Sprint(f.Severity, " ", f.Code, " ", line); got != c.want || !strings.Contains(shown, c.mention) {
			t.Errorf("%s\ngot %s (%s), want %s that mentions %q", c.text, got, shown, c.want, c.mention)
		}
		if f.Hint == "" || !f.Span.IsZero() || strings.Contains(shown, "s3cret") {
			t.Errorf("%s\nthe finding lacks a hint or can show a secret: %s", c.text, shown)
		}
	}
}

func TestFileThatIsNotText(t *testing.T) {
	settings, findings, _ := load("\xfe\xed\xfe\xed\x00\x00\x00\x02")
	if settings == nil || len(findings) != 1 || findings[0].Code != "file.encoding" || !findings[0].Span.IsZero() {
		t.Errorf("got %v", findings)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(plainModule + "\\\n username=\"a\" password='${env:SET}';\nssl.ca.location=C:\\a\nbasic.auth.user.info=a:b")
	f.Add("sasl.jaas.config=\nsasl.mechanism=\nbearer.auth.token=\nschema.registry.url=,")
	f.Fuzz(func(t *testing.T, text string) {
		_, findings, _ := load(text)
		for _, finding := range findings {
			if finding.Code == "" || finding.Hint == "" || !finding.Span.IsZero() {
				t.Errorf("%+v", finding)
			}
		}
	})
}
