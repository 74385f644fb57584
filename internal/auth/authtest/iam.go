package authtest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"
)

// AWSKeys are static AWS credentials.
type AWSKeys struct{ AccessKeyID, SecretAccessKey, SessionToken string }

// Env is the variables with which the AWS SDK uses these keys, reads no file and asks no metadata service.
func (k AWSKeys) Env() map[string]string {
	return map[string]string{
		"AWS_ACCESS_KEY_ID": k.AccessKeyID, "AWS_SECRET_ACCESS_KEY": k.SecretAccessKey, "AWS_SESSION_TOKEN": k.SessionToken,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "", "AWS_WEB_IDENTITY_TOKEN_FILE": "",
	}
}

// VerifyIAM checks that token is a current kafka-cluster:Connect request for region, signed with keys. It works out
// Signature Version 4 without the AWS SDK, so that it is a check on code that uses it.
func VerifyIAM(token string, keys AWSKeys, region string) error {
	decoded, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return fmt.Errorf("the token is not unpadded URL-safe Base64: %w", err)
	}
	address, err := url.Parse(string(decoded))
	if err != nil || address.Scheme != "https" || address.Host != "kafka."+region+".amazonaws.com" || address.Path != "/" {
		return fmt.Errorf("the token is not a URL of MSK in %s", region)
	}
	query := address.Query()
	signed, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	if age := time.Since(signed); err != nil || age < -time.Minute || age > 15*time.Minute {
		return errors.New("the token is not current")
	}
	scope := []string{signed.Format("20060102"), region, "kafka-cluster", "aws4_request"}
	for name, want := range map[string]string{
		"Action": "kafka-cluster:Connect", "X-Amz-Algorithm": "AWS4-HMAC-SHA256", "X-Amz-Expires": "900", "X-Amz-SignedHeaders": "host",
		"X-Amz-Credential": keys.AccessKeyID + "/" + strings.Join(scope, "/"), "X-Amz-Security-Token": keys.SessionToken,
	} {
		if query.Get(name) != want {
			return fmt.Errorf("the token's %s is wrong", name)
		}
	}
	signature := query.Get("X-Amz-Signature")
	if !query.Has("User-Agent") {
		return errors.New("the token has no User-Agent")
	}
	query.Del("User-Agent")
	query.Del("X-Amz-Signature")

	request := strings.Join([]string{"GET", "/", strings.ReplaceAll(query.Encode(), "+", "%20"), "host:" + address.Host, "", "host", digest("")}, "\n")
	statement := strings.Join([]string{"AWS4-HMAC-SHA256", query.Get("X-Amz-Date"), strings.Join(scope, "/"), digest(request)}, "\n")
	key := []byte("AWS4" + keys.SecretAccessKey)
	for _, step := range append(scope, statement) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	if hex.EncodeToString(key) != signature {
		return errors.New("the token's signature is wrong")
	}
	return nil
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
