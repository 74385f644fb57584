package auth

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"apigenie/internal/diag"
)

// runTools works in a new folder that holds the files of p.
func runTools(t *testing.T, p pki, tool string, commands ...string) {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		t.Skipf("%s is not on PATH", tool)
	}
	t.Chdir(t.TempDir())
	for name, text := range p.files() {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range commands {
		if output, err := exec.Command(tool, strings.Fields(command)...).CombinedOutput(); err != nil {
			t.Fatalf("%s %s: %v\n%s", tool, command, err, output)
		}
	}
}

func TestFilesFromOpenSSL(t *testing.T) {
	const export, encrypt = "pkcs12 -export -passout pass:s3cret ", " -passout pass:s3cret -in alice.key -out "
	p := newPKI()
	runTools(t, p, "openssl",
		export+"-in alice.pem -inkey alice.key -out modern.p12",
		export+"-in alice.pem -inkey alice.key -out old.p12 -keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1",
		export+"-in ca.pem -nokeys -out unmarked.p12",
		"pkcs12 -in modern.p12 -passin pass:s3cret -passout pass:s3cret -out bags.pem",
		"pkcs8 -topk8 -v2 aes-256-cbc"+encrypt+"aes.key",
		"pkcs8 -topk8 -v2 des3"+encrypt+"des.key",
		"pkcs8 -topk8 -v1 PBE-SHA1-3DES"+encrypt+"v1.key",
		"ec -aes128"+encrypt+"legacy.key",
	)
	for _, settings := range []TLS{
		{CertPath: "modern.p12"}, {CertPath: "old.p12"}, {CertPath: "bags.pem"},
		{CertPath: "alice.pem", KeyPath: "aes.key"}, {CertPath: "alice.pem", KeyPath: "des.key"}, {CertPath: "alice.pem", KeyPath: "legacy.key"},
	} {
		t.Run(settings.CertPath+" "+settings.KeyPath, func(t *testing.T) {
			settings.CAPath, settings.StorePassword = "ca.pem", "s3cret"
			p.wantAlice(t, settings, diag.ReadFile)
			settings.StorePassword = "wrong-s3cret"
			_, err := settings.Apply(nil, diag.ReadFile)
			wantFinding(t, err, map[bool]string{true: "tls.store.password", false: "tls.key.password"}[strings.HasSuffix(settings.CertPath, ".p12")])
		})
	}
	_, err := TLS{CertPath: "alice.pem", KeyPath: "v1.key", KeyPassword: "s3cret"}.Apply(nil, diag.ReadFile)
	wantFinding(t, err, "tls.store.unsupported", "openssl pkcs8")
	_, err = TLS{CAPath: "unmarked.p12", CAPassword: "s3cret"}.Apply(nil, diag.ReadFile)
	wantFinding(t, err, "tls.store.unsupported", "not marked as trusted")
}

func TestStoresFromKeytool(t *testing.T) {
	const convert = "-importkeystore -noprompt -srckeystore alice.jks -srcstorepass store-s3cret -srcalias alice -srckeypass key-s3cret "
	const trust = "-importcert -noprompt -file ca.pem -storepass s3cret "
	p := newPKI()
	runTools(t, p, "keytool",
		convert+"-destkeystore old.jks -deststoretype JKS -deststorepass s3cret -destkeypass key-s3cret",
		convert+"-destkeystore recent.jks -deststoretype PKCS12 -deststorepass s3cret -destkeypass s3cret",
		trust+"-keystore old-trust.jks -storetype JKS",
		trust+"-keystore recent-trust.jks -storetype PKCS12",
		trust+"-keystore recent.jks",
		"-genkeypair -keyalg RSA -dname CN=rsa -keystore rsa.jks -storepass s3cret -keypass s3cret",
	)
	for _, stores := range [][2]string{{"old-trust.jks", "old.jks"}, {"recent-trust.jks", "recent.jks"}, {"recent.jks", "recent.jks"}} {
		p.wantAlice(t, TLS{CAPath: stores[0], CAPassword: "s3cret", CertPath: stores[1], StorePassword: "s3cret", KeyPassword: "key-s3cret"}, diag.ReadFile)
	}
	config, err := TLS{CertPath: "rsa.jks", StorePassword: "s3cret"}.Apply(nil, diag.ReadFile)
	if err != nil || config.Certificates[0].Leaf.Subject.CommonName != "rsa" {
		t.Errorf("an RSA key from keytool: %v", err)
	}
}
