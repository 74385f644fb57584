package auth

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

const (
	iamLifetime = 15 * time.Minute
	// emptyPayload is the SHA-256 of no bytes.
	emptyPayload = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

// IAM is an AWS identity for Amazon MSK. The zero value is the SDK's default credential chain. It is comparable.
type IAM struct {
	Region, Profile string
	// A role to assume with those credentials, and how.
	RoleARN, SessionName, ExternalID, STSRegion string
}

// Tokens returns a source of the tokens that MSK accepts over OAUTHBEARER. Without a Region, it is taken from broker,
// a host with or without a port, and failing that from the SDK's configuration. The SDK reads the process's own
// environment and files, at the first use.
func (c IAM) Tokens(broker string, secrets *secret.Set) TokenSource {
	c.Region = cmp.Or(c.Region, regionOf(broker))
	return newRenewing(secrets, func(ctx context.Context) (string, time.Time, error) {
		credentials, region, err := c.credentials(ctx, secrets)
		if err != nil {
			return "", time.Time{}, err
		}
		expiry := time.Now().Add(iamLifetime)
		if credentials.CanExpire && credentials.Expires.Before(expiry) {
			expiry = credentials.Expires
		}
		token, err := presignConnect(ctx, credentials, region)
		return token, expiry, err
	})
}

// regionOf reads names such as b-1.shop.ab12.c2.kafka.eu-west-1.amazonaws.com.
func regionOf(broker string) string {
	labels := strings.Split(strings.ToLower(broker), ".")
	for i := len(labels) - 3; i >= 0; i-- {
		if (labels[i] == "kafka" || labels[i] == "kafka-serverless") && labels[i+2] == "amazonaws" {
			return labels[i+1]
		}
	}
	return ""
}

// credentials runs the chain afresh, so that a renewal sees rotated keys.
func (c IAM) credentials(ctx context.Context, secrets *secret.Set) (credentials aws.Credentials, region string, err error) {
	explain := func(code, what string, cause error) *diag.Finding {
		finding := diag.Errorf(code, "%s", what)
		finding.Details = []string{secrets.Mask(cause.Error())}
		return finding
	}
	retrieve := func(provider aws.CredentialsProvider) error {
		credentials, err = provider.Retrieve(ctx)
		for _, key := range []string{credentials.AccessKeyID, credentials.SecretAccessKey, credentials.SessionToken} {
			secrets.Add(key)
		}
		return err
	}
	sdk, err := config.LoadDefaultConfig(ctx, config.WithRegion(c.Region), config.WithSharedConfigProfile(c.Profile), config.WithLogger(logging.Nop{}))
	if err != nil {
		return credentials, "", explain("auth.aws.config", "the AWS configuration cannot be loaded", err).WithHint("check the profile with: aws configure list-profiles")
	}
	if sdk.Region == "" {
		return credentials, "", diag.Errorf("auth.aws.region", "the cluster's AWS region is not known, and the broker's name does not show it").WithHint("set AWS_REGION")
	}
	if retrieve(sdk.Credentials) != nil {
		return credentials, "", explain("auth.aws.credentials", "no AWS credentials could be obtained", err).
			WithHint("set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; a single sign-on profile needs aws sso login")
	}
	if c.RoleARN != "" && retrieve(c.role(sdk)) != nil {
		return credentials, "", explain("auth.aws.role", "cannot assume the AWS role "+c.RoleARN, err).
			WithHint("the role's trust policy must allow sts:AssumeRole to these credentials")
	}
	return credentials, sdk.Region, nil
}

func (c IAM) role(sdk aws.Config) aws.CredentialsProvider {
	sdk.Region = cmp.Or(c.STSRegion, sdk.Region)
	return stscreds.NewAssumeRoleProvider(sts.NewFromConfig(sdk), c.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(c.SessionName, "apigenie")
		if c.ExternalID != "" {
			o.ExternalID = &c.ExternalID
		}
	})
}

// presignConnect makes the token, which is a signed URL in Base64. Nothing is sent to that URL.
func presignConnect(ctx context.Context, credentials aws.Credentials, region string) (string, error) {
	query := url.Values{"Action": {"kafka-cluster:Connect"}, "X-Amz-Expires": {fmt.Sprint(iamLifetime.Seconds())}}
	address := &url.URL{Scheme: "https", Host: "kafka." + region + ".amazonaws.com", Path: "/", RawQuery: query.Encode()}
	request := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{}}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, credentials, request, emptyPayload, "kafka-cluster", region, time.Now())
	if err != nil {
		return "", diag.Errorf("auth.aws.credentials", "cannot sign with the AWS credentials: %v", err).WithHint("check them with: aws sts get-caller-identity")
	}
	// MSK wants the client's name outside the signature.
	return base64.RawURLEncoding.EncodeToString([]byte(signed + "&User-Agent=apigenie")), nil
}
