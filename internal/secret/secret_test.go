package secret

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"html"
	"net/url"
	"strconv"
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
		{"X-Auth-Key: abc", "X-Auth-Key: [redacted]"},
		{"client_assertion_type=jwt&client_assertion=abc", "client_assertion_type=jwt&client_assertion=[redacted]"},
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

func TestEscapesAreSeenThrough(t *testing.T) {
	const secret = "é a&b<c>/'d\" 😀%41\\n~?"
	s := &Set{}
	s.Add(secret)
	escapes := []func(string) string{
		func(text string) string { return text }, html.EscapeString, url.PathEscape, value.Escape,
		func(text string) string { return strings.Trim(strconv.QuoteToASCII(text+"."), `".`) },
		strings.NewReplacer(`\`, `\\`, "/", `\/`, `"`, `\"`, "&", `\u0026`, "é", `\u00E9`, "😀", `\ud83d\ude00`).Replace,
		strings.NewReplacer("&", "&amp;", "'", "&apos;", `"`, "&quot;", "/", "&#x2F;", "é", "&eacute;").Replace,
		strings.NewReplacer("%", "%25", " ", "%20", "/", "%2f").Replace,
	}
	for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret)), fmt.Sprintf("%X", secret)} {
		for _, inner := range escapes {
			for _, outer := range escapes {
				const around = `%20 \t &lt; 5% & \ `
				if text := around + outer(inner(form)) + around; s.Mask(text) != around+Redacted+around {
					t.Errorf("%s is shown as %s", text, s.Mask(text))
				}
			}
		}
	}
}

func TestEscapesThatCannotBeUndoneAreStillMasked(t *testing.T) {
	for secret, texts := range map[string][]string{
		"caf\xe9\"pass": {value.Escape("caf\xe9\"pass"), `caf\xe9\"pass`}, // Latin-1
		`take "this" 1`: {`C:\take \"this\" 1`},
		"be nice@home":  {"100%be%20nice@home", "100%be%20nice%40home"},
	} {
		s := &Set{}
		s.Add(secret)
		for _, text := range texts {
			if masked := s.Mask(text); !strings.HasSuffix(masked, Redacted) {
				t.Errorf("%s is shown as %s", text, masked)
			}
		}
	}
}

func TestAnEncodedDocumentIsSeenThrough(t *testing.T) {
	s := &Set{}
	s.Add("a&b-s3cret")
	const document = `{"before": 1, "it": "a\u0026b-s3cret", "after": 2}`
	for text, want := range map[string]string{
		base64.StdEncoding.EncodeToString([]byte(document)): "eyJiZWZvcmUiOiAxLCAiaXQiOiAi[redacted]IiwgImFmdGVyIjogMn0=",
		fmt.Sprintf("0x00%x", document):                     fmt.Sprintf("0x00%x[redacted]%x", document[:21], document[36:]),
	} {
		if got := s.Mask(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkMask(b *testing.B) {
	s := &Set{}
	for range 10 {
		s.Add(rand.Text())
	}
	page := strings.Repeat(`<p>Fish &amp; chips, <a href="/menu?day=a%20b">as on the menu</a> of {"the": "day\n"}</p>`, 1<<13)
	for b.SetBytes(int64(len(page))); b.Loop(); {
		s.Mask(page)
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

func TestEveryEndingNamesASecretHoweverItIsSpelled(t *testing.T) {
	for _, ending := range nameEndings {
		spaced := strings.Join(strings.Split(strings.ToUpper(ending), ""), "_")
		for name, want := range map[string]bool{ending: true, "größe-" + spaced + "_2": true, ending + "é": false, ending + "x": false} {
			if IsName(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

func TestMaskingLeavesTheValueAsItWas(t *testing.T) {
	const text = `{"a":[1,{"b":2},{"c":3,"token":"t","d":4}],"tokens":{"x":5},"key-0123456789":6}`
	v, _ := value.Parse([]byte(text))
	var s Set
	s.Add("key-0123456789")
	const want = `{"a":[1,{"b":2},{"c":3,"token":"[redacted]","d":4}],"tokens":{"x":"[redacted]"},"[redacted]":6}`
	if got := value.JSON(s.MaskValue("", v)); got != want || value.JSON(v) != text {
		t.Errorf("got %s, and left %s", got, value.JSON(v))
	}
}
