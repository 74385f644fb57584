package main

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/auth/authtest"
	"apigenie/internal/brokertest"
	"apigenie/kafka/kafkatest"
)

// bearerBroker stands in for a broker that takes OAUTHBEARER, which kfake does not. Logins lists the fields of each
// login that accept allowed.
func bearerBroker(t *testing.T, session time.Duration, accept func(token string) error) (address string, logins func() []map[string]string) {
	cluster := brokertest.Embedded(t, kafkatest.Options{})
	var mu sync.Mutex
	var seen []map[string]string
	cluster.Intercept(kmsg.SASLHandshake, func(request kmsg.Request) kmsg.Response {
		response := request.ResponseKind().(*kmsg.SASLHandshakeResponse)
		if request.(*kmsg.SASLHandshakeRequest).Mechanism != "OAUTHBEARER" {
			response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		}
		return response
	})
	cluster.Intercept(kmsg.SASLAuthenticate, func(request kmsg.Request) kmsg.Response {
		fields := map[string]string{}
		for field := range strings.SplitSeq(string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), "\x01") {
			name, text, _ := strings.Cut(field, "=")
			fields[name] = strings.TrimPrefix(text, "Bearer ")
		}
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if response.SessionLifetimeMillis = session.Milliseconds(); accept(fields["auth"]) != nil {
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			return response
		}
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, fields)
		return response
	})
	return cluster.Addr(), func() []map[string]string {
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

func TestTokensAreRenewedWithTheirExtensions(t *testing.T) {
	t.Parallel()
	issuer := &authtest.Issuer{ClientID: "app", ClientSecret: "client-s3cret", Lifetime: 2 * time.Second}
	broker, logins := bearerBroker(t, time.Second, func(string) error { return nil })
	output := pass(t, fmt.Sprintf("# @expect 0\n# @timeout 4s\nKAFKA %s\ntopic: t\ntoken-url: %s\nclient-id: app\nclient-secret: client-s3cret\n"+
		"extensions: logicalCluster=lkc-1, identityPoolId=pool-2\n\nx", broker, issuer.Start(t)), "-v")
	tokens := map[string]bool{}
	for _, login := range logins() {
		if tokens[login["auth"]] = true; login["logicalCluster"] != "lkc-1" || login["identityPoolId"] != "pool-2" || strings.Contains(output, login["auth"]) {
			t.Errorf("login %v, with the output\n%s", login, output)
		}
	}
	if len(tokens) < 2 || len(tokens) != issuer.Requests() || strings.Contains(output, "s3cret") {
		t.Errorf("%d tokens were used and %d fetched\n%s", len(tokens), issuer.Requests(), output)
	}
}

func TestIAM(t *testing.T) {
	keys := authtest.AWSKeys{AccessKeyID: "AKIDEXAMPLE", SecretAccessKey: "static-test-key", SessionToken: "static-test-session"}
	for name, text := range keys.Env() {
		t.Setenv(name, text)
	}
	broker, _ := bearerBroker(t, 0, func(token string) error { return authtest.VerifyIAM(token, keys, "eu-west-1") })
	region := "KAFKA " + broker + "\ntopic: t\nmechanism: AWS_MSK_IAM\naws-region: %s\n\nx"
	pass(t, fmt.Sprintf(region, "eu-west-1"))
	if code, stdout, _ := execute(t, fmt.Sprintf(region, "us-east-1"), "run", "-"); code != 1 || !strings.Contains(stdout, "refused the token") {
		t.Errorf("exit %d\n%s", code, stdout)
	}
}

func TestWaitDoesNotHammerARefusedLogin(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int32
	broker, _ := bearerBroker(t, 0, func(string) error { return fmt.Errorf("refusal %d", attempts.Add(1)) })
	code, stdout, _ := execute(t, "KAFKA "+broker+"\ntopic: t\ntoken: wrong\n\nx", "run", "-", "--wait", "2500")
	if code != 1 || !strings.Contains(stdout, "refused the token") || attempts.Load() > 2 {
		t.Errorf("exit %d after %d attempts\n%s", code, attempts.Load(), stdout)
	}
}
