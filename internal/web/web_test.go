package web

import (
	"net/url"
	"testing"
)

func TestAWSHostsNameTheirServiceAndRegion(t *testing.T) {
	for host, want := range map[string][2]string{
		"iam.amazonaws.com":                             {"iam", ""},
		"sqs.eu-west-1.amazonaws.com:443":               {"sqs", "eu-west-1"},
		"a1.execute-api.us-gov-west-1.amazonaws.com":    {"execute-api", "us-gov-west-1"},
		"search-shop.eu-west-1.es.amazonaws.com":        {"es", "eu-west-1"},
		"shop-logs-1.s3.amazonaws.com":                  {"s3", ""},
		"shop.s3-eu-west-1.amazonaws.com":               {"s3", "eu-west-1"},
		"shop.s3.dualstack.cn-north-1.amazonaws.com.cn": {"s3", "cn-north-1"},
		"a1.lambda-url.eu-west-1.on.aws":                {"lambda", "eu-west-1"},
		"sqs.eu-west-1.amazonaws.com.elsewhere.example": {"", ""},
	} {
		if service, region := awsScope(host); [2]string{service, region} != want {
			t.Errorf("%s: got %q and %q, want %q", host, service, region, want)
		}
	}
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	for _, c := range []struct {
		from, to string
		same     bool
	}{
		{"http://shop.test/a", "http://SHOP.test:80/b", true},
		{"http://shop.test", "https://shop.test", true},
		{"https://shop.test", "http://shop.test", false},
		{"https://shop.test", "http://shop.test:443", false},
		{"https://shop.test", "https://shop.test:8443", false},
		{"https://shop.test", "https://cdn.shop.test", false},
	} {
		from, _ := url.Parse(c.from)
		to, _ := url.Parse(c.to)
		if isSameServer(from, to) != c.same {
			t.Errorf("%s to %s: want same = %v", c.from, c.to, c.same)
		}
	}
}
