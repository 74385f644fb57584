package secret

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	"apigenie/internal/value"
)

func TestMask(t *testing.T) {
	s := &Set{}
	for _, known := range []string{"app", "admin", "long-secret-1", "secret-1-and-more"} {
		s.Add(known)
	}
	for _, pair := range [][2]string{
		{"the application has an admin role: admin", "the application has an admin role: admin"},
		{"username: app", "username: [redacted]"},
		{"username: other", "username: other"},
		{"@pw = admin", "@pw = [redacted]"},
		{"password: two words", "password: [redacted]"},
		{"# @property api-key abc", "# @property api-key [redacted]"},
		{"# @property user x-token abc", "# @property user x-token [redacted]"},
		{`{"client_secret":"a\"b","ok":"admin","has_password":true}`, `{"client_secret":"[redacted]","ok":"admin","has_password":true}`},
		{"a=1&access_token=xy&b=2", "a=1&access_token=[redacted]&b=2"},
		{"GET https://app:pw@host/x", "GET https://[redacted]:[redacted]@host/x"},
		{"?? body password == abc", "?? body password == [redacted]"},
		{"xlong-secret-1-and-morex", "x[redacted]x"},
	} {
		if got := s.Mask(pair[0]); got != pair[1] {
			t.Errorf("Mask(%q) = %q, want %q", pair[0], got, pair[1])
		}
	}
}

func TestEncodedFormsAreMasked(t *testing.T) {
	const secret = `p@ss "w0rd"/+ü-long`
	s := &Set{}
	s.Add(secret)
	forms := []string{url.QueryEscape(secret), url.PathEscape(secret), value.JSON(secret), value.Binary("\x00" + secret).String()}
	for _, prefix := range []string{"", "u:", "us:", "use:"} {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(prefix+secret+"!")))
	}
	for _, form := range forms {
		if masked := s.Mask(form); len(strings.ReplaceAll(masked, Redacted, "")) > len(form)/2 {
			t.Errorf("%s is shown as %s", form, masked)
		}
	}
}

func TestSecretsAreKnownFromFirstSight(t *testing.T) {
	s := &Set{}
	response, _ := value.Parse([]byte(`{"data": {"access_token": "tok-12345", "pin_password": 1234}}`))
	s.LearnValue("", response)
	s.Learn("Set-Cookie", "sid=cookie-678; Path=/somewhere")
	s.Learn("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("me:basic-901")))
	if got := s.Mask("tok-12345 cookie-678 basic-901 /somewhere"); got != "[redacted] [redacted] [redacted] /somewhere" {
		t.Error(got)
	}
	if got := value.JSON(s.MaskValue("", response)); got != `{"data":{"access_token":"[redacted]","pin_password":"[redacted]"}}` {
		t.Error(got)
	}
}

// Copying the rest of the line for each word would take minutes for a document on one line.
func TestALongLineIsNotCopiedForEachWord(t *testing.T) {
	line := strings.Repeat("word ", 1000)
	if copies := testing.AllocsPerRun(1, func() { cutWord(line) }); copies > 0 {
		t.Errorf("%v copies", copies)
	}
	if masked := (&Set{}).MaskLine(line + "password x"); masked != line+"password [redacted]" {
		t.Errorf("it ends with %q", masked[len(masked)-30:])
	}
}
