package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"apigenie/internal/diag"
)

// AWS is a login by Signature Version 4. An empty Region or Service is read from the host's name.
type AWS struct{ KeyID, Secret, Token, Region, Service string }

func (a *AWS) sign(request *http.Request, body []byte) error {
	service, region := awsScope(request.Host)
	if service, region = cmp.Or(a.Service, service), cmp.Or(a.Region, region, "us-east-1"); service == "" {
		return diag.Errorf("auth.aws.service", "the name %s does not show which AWS service it is", request.Host).
			WithHint("add region: and service: to the header, as in AWS {{id}} {{secret}} region:eu-west-1 service:execute-api")
	}
	hash := cmp.Or(request.Header.Get("X-Amz-Content-Sha256"), fmt.Sprintf("%x", sha256.Sum256(body)))
	if service == "s3" || service == "aoss" {
		request.Header.Set("X-Amz-Content-Sha256", hash)
	}
	// The signer rewrites the query, and would drop a parameter that holds a semicolon.
	request.URL.RawQuery = strings.ReplaceAll(request.URL.RawQuery, ";", "%3B")
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = service == "s3" })
	keys := aws.Credentials{AccessKeyID: a.KeyID, SecretAccessKey: a.Secret, SessionToken: a.Token}
	return signer.SignHTTP(request.Context(), keys, request, hash, service, region, time.Now())
}

// awsScope reads names such as sqs.eu-west-1.amazonaws.com, shop.eu-west-1.es.amazonaws.com and iam.amazonaws.com.
func awsScope(host string) (service, region string) {
	host, _, _ = strings.Cut(strings.ToLower(host), ":")
	name, found := strings.CutSuffix(strings.TrimSuffix(host, ".cn"), ".amazonaws.com")
	if !found {
		if name, found = strings.CutSuffix(host, ".on.aws"); !found {
			return "", ""
		}
	}
	isRegion := func(label string) bool {
		return strings.Count(label, "-") >= 2 && strings.ContainsAny(label[len(label)-1:], "123456789")
	}
	labels := slices.DeleteFunc(strings.Split("."+name, "."), func(label string) bool { return label == "dualstack" })
	before, service := labels[max(len(labels)-2, 0)], labels[len(labels)-1]
	switch rest, isOldS3 := strings.CutPrefix(service, "s3-"); {
	case isOldS3 && isRegion(rest):
		service, region = "s3", rest
	case isRegion(service):
		service, region = before, service
	case isRegion(before) && service != "s3":
		region = before
	}
	return cmp.Or(map[string]string{"email": "ses", "lambda-url": "lambda", "appsync-api": "appsync"}[service], service), region
}
