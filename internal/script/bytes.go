package script

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/url"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"apigenie/internal/diag"
	"apigenie/internal/value"
)

const maxRandomBytes = 1 << 20

// simplified makes one name of UTF-8 and utf8, or SHA-256 and sha256.
func simplified(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

func charset(name string) (encoding.Encoding, error) {
	switch simplified(name) {
	case "utf8":
		return unicode.UTF8, nil
	case "latin1", "binary", "ascii", "usascii", "iso88591":
		return charmap.ISO8859_1, nil
	case "utf16le", "ucs2":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	}
	return nil, diag.Unsupported("the encoding " + name).WithHint("there are utf8, utf16le, latin1, ascii, hex, base64 and base64url")
}

// encode turns text into the bytes that it stands for.
func (e *engine) encode(text, name string) (goja.ArrayBuffer, error) {
	var data []byte
	var err error
	switch simplified(name) {
	case "hex":
		data, err = hex.DecodeString(text)
	case "base64", "base64url":
		data, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "").Replace(text))
	default:
		var set encoding.Encoding
		if set, err = charset(name); err == nil {
			data, err = set.NewEncoder().Bytes([]byte(text))
		}
	}
	return e.vm.NewArrayBuffer(data), err
}

func (e *engine) decode(bytes goja.Value, name string) (string, error) {
	data := e.bytes(bytes)
	switch simplified(name) {
	case "hex":
		return hex.EncodeToString(data), nil
	case "base64":
		return base64.StdEncoding.EncodeToString(data), nil
	case "base64url":
		return base64.RawURLEncoding.EncodeToString(data), nil
	}
	set, err := charset(name)
	if err != nil {
		return "", err
	}
	return set.NewDecoder().String(string(data))
}

func hashOf(name string) func() hash.Hash {
	return map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
		"sha3224": func() hash.Hash { return sha3.New224() }, "sha3256": func() hash.Hash { return sha3.New256() },
		"sha3384": func() hash.Hash { return sha3.New384() }, "sha3512": func() hash.Hash { return sha3.New512() },
	}[simplified(name)]
}

// digest is an HMAC if there is a key.
func (e *engine) digest(algorithm string, data, key goja.Value) (goja.Value, error) {
	create := hashOf(algorithm)
	if create == nil {
		return nil, diag.Unsupported("the hash " + algorithm).WithHint("there are MD5, SHA-1, SHA-2 and SHA-3")
	}
	h := create()
	if !goja.IsUndefined(key) {
		h = hmac.New(create, e.bytes(key))
	}
	h.Write(e.bytes(data))
	return e.toScript(value.Binary(h.Sum(nil))), nil
}

func (e *engine) randomBytes(count int) (goja.Value, error) {
	if count < 0 || count > maxRandomBytes {
		return nil, diag.Errorf("script.failed", "the number of random bytes must be from 0 to %d", maxRandomBytes)
	}
	data := make([]byte, count)
	_, _ = rand.Read(data)
	return e.toScript(value.Binary(data)), nil
}

func parseURL(text, base string) (map[string]any, error) {
	u, err := url.Parse(base)
	if err == nil {
		u, err = u.Parse(text)
	}
	if err != nil || u.Scheme == "" {
		return nil, diag.Errorf("script.failed", "%q is not a URL", text)
	}
	password, _ := u.User.Password()
	return map[string]any{
		"scheme": u.Scheme, "username": u.User.Username(), "password": password, "port": u.Port(),
		"hostname": strings.ToLower(strings.TrimSuffix(u.Host, ":"+u.Port())), "path": u.EscapedPath(), "query": u.RawQuery, "fragment": u.EscapedFragment(),
	}, nil
}
