package auth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"apigenie/internal/auth/authtest"
	"apigenie/internal/secret"
)

var staticKeys = authtest.AWSKeys{AccessKeyID: "AKIDEXAMPLE1", SecretAccessKey: "aws/s3cret+key", SessionToken: "session/s3cret+token="}

func useStaticKeys(t *testing.T) {
	for name, text := range staticKeys.Env() {
		t.Setenv(name, text)
	}
}

func wantSigned(t *testing.T, identity IAM, broker string, keys authtest.AWSKeys, region string) string {
	t.Helper()
	secrets := new(secret.Set)
	token, err := identity.Tokens(broker, secrets).Token(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := authtest.VerifyIAM(token, keys, region); err != nil {
		t.Errorf("%s: %v", broker, err)
	}
	wantMasked(t, secrets, token, keys.AccessKeyID, keys.SecretAccessKey)
	return token
}

func TestIAMRegion(t *testing.T) {
	useStaticKeys(t)
	_, err := IAM{}.Tokens("localhost:9098", new(secret.Set)).Token(t.Context())
	wantFinding(t, err, "auth.aws.region", "AWS_REGION")

	t.Setenv("AWS_REGION", "us-east-2")
	const provisioned = "b-1.kafka.ab12.c2.kafka.eu-west-1.amazonaws.com:9098"
	for broker, region := range map[string]string{
		provisioned: "eu-west-1", "kafka.corp.example.com:9098": "us-east-2",
		"boot-ab12.c1.kafka-serverless.ap-south-1.amazonaws.com": "ap-south-1",
		"b-1.shop.ab12.c2.kafka.cn-north-1.amazonaws.com.cn":     "cn-north-1",
	} {
		wantSigned(t, IAM{}, broker, staticKeys, region)
	}
	token := wantSigned(t, IAM{Region: "sa-east-1"}, provisioned, staticKeys, "sa-east-1")
	other := staticKeys
	other.SecretAccessKey = "another"
	if authtest.VerifyIAM(token, other, "sa-east-1") == nil || authtest.VerifyIAM(token, staticKeys, "eu-west-1") == nil {
		t.Error("the verifier accepts another key or region")
	}
}

func TestIAMProfile(t *testing.T) {
	useStaticKeys(t)
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte("[profile shop]\nregion=eu-north-1\naws_access_key_id=AKIDEXAMPLE2\naws_secret_access_key=profile-s3cret\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", path)
	wantSigned(t, IAM{Profile: "shop"}, "localhost", authtest.AWSKeys{AccessKeyID: "AKIDEXAMPLE2", SecretAccessKey: "profile-s3cret"}, "eu-north-1")
	_, err := IAM{Profile: "shoop"}.Tokens("localhost", new(secret.Set)).Token(t.Context())
	wantFinding(t, err, "auth.aws.config", "shoop")
}

func TestIAMRole(t *testing.T) {
	useStaticKeys(t)
	const role = "arn:aws:iam::123456789012:role/tests"
	assumed := authtest.AWSKeys{AccessKeyID: "ASIAEXAMPLE3", SecretAccessKey: "role-s3cret", SessionToken: "role-session"}
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != role || r.FormValue("ExternalId") != "x1" || !strings.Contains(r.Header.Get("Authorization"), "/us-west-2/sts/") {
			http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>
			<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`,
			assumed.AccessKeyID, assumed.SecretAccessKey, assumed.SessionToken, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "false")
	wantSigned(t, IAM{Region: "eu-west-1", RoleARN: role, ExternalID: "x1", STSRegion: "us-west-2"}, "localhost", assumed, "eu-west-1")
	_, err := IAM{Region: "eu-west-1", RoleARN: role}.Tokens("localhost", new(secret.Set)).Token(t.Context())
	wantFinding(t, err, "auth.aws.role", role, "AccessDenied")
}
