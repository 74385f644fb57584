package web

import (
	"bytes"
	"mime"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"apigenie/internal/diag"
)

// Charset is a way of writing text as bytes. The zero value is UTF-8.
type Charset struct {
	name     string
	encoding encoding.Encoding
}

// FindCharset knows a browser's names for charsets, and Node's.
func FindCharset(name string) (Charset, error) {
	switch strings.ReplaceAll(strings.ToLower(name), "-", "") {
	case "", "utf8":
		return Charset{}, nil
	case "latin1", "iso88591", "binary": // a browser takes these for Windows-1252, which writes more than they hold
		return Charset{name, charmap.ISO8859_1}, nil
	case "utf16":
		return Charset{name, unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}, nil
	case "utf16le", "ucs2":
		return Charset{name, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil || found == encoding.Replacement {
		return Charset{}, diag.Errorf("charset.unknown", "%s is not a known charset", name).WithHint("for example: utf-8, latin1, windows-1252 or shift_jis")
	}
	return Charset{name, found}, nil
}

// CharsetOf is the charset that a Content-Type names. One that is not known counts as UTF-8.
func CharsetOf(contentType string) Charset {
	if !strings.Contains(contentType, ";") {
		return Charset{}
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	charset, _ := FindCharset(parameters["charset"])
	return charset
}

// Decode turns bytes into UTF-8. A byte order mark overrules the charset, and is dropped.
func (c Charset) Decode(data []byte) []byte {
	decoder := transform.Transformer(transform.Nop)
	if c.encoding != nil {
		decoder = c.encoding.NewDecoder()
	} else if len(data) == 0 || data[0] < 0xef {
		return data
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(decoder), data) // a decoder replaces what it cannot read
	return decoded
}

// Encode turns UTF-8 into the charset's bytes.
func (c Charset) Encode(text []byte) ([]byte, error) {
	if c.encoding == nil {
		return text, nil
	}
	data, done, err := transform.Bytes(c.encoding.NewEncoder(), text)
	if err != nil {
		return nil, diag.Errorf("charset.unfit", "%.1q cannot be written in %s", text[done:], c.name).WithHint("write charset=utf-8 in the Content-Type")
	}
	return data, nil
}

// EncodeEscapes rewrites the percent-encoded UTF-8 of a form. Other escapes are taken to be in the charset already.
func (c Charset) EncodeEscapes(form string) (string, error) {
	if c.encoding == nil {
		return form, nil
	}
	var out strings.Builder
	for form != "" {
		end := 0
		for end+3 <= len(form) && form[end] == '%' && form[end+1] >= '8' {
			end += 3
		}
		run := form[:max(end, 1)]
		form = form[len(run):]
		if text, err := url.PathUnescape(run); end > 0 && err == nil && strings.ToValidUTF8(text, "") == text {
			data, err := c.Encode([]byte(text))
			if err != nil {
				return "", err
			}
			run = escapeIf(string(data), func(int) bool { return true })
		}
		out.WriteString(run)
	}
	return out.String(), nil
}

// binaryTypes are not text, whatever charset a framework adds to them.
var binaryTypes = []string{"image/", "audio/", "video/", "font/", "application/octet-stream", "application/pdf", "application/zip"}

// Text is the body in UTF-8 if it is text, and otherwise as it came.
func (r *Response) Text() []byte {
	contentType := strings.ToLower(r.Header.Get("Content-Type"))
	isText := slices.ContainsFunc([]string{"json", "xml", "text/"}, func(word string) bool { return strings.Contains(contentType, word) })
	isBinary := slices.ContainsFunc(binaryTypes, func(prefix string) bool { return strings.HasPrefix(contentType, prefix) })
	switch hasCharset := strings.Contains(contentType, "charset="); {
	case !hasCharset && bytes.HasPrefix(r.Body, []byte("<?xml")):
		return declaredCharset(r.Body).Decode(r.Body)
	case isText || hasCharset && !isBinary:
		return CharsetOf(contentType).Decode(r.Body)
	}
	return r.Body
}

// declaredCharset reads the first line of an XML document. One that can be read as ASCII is not UTF-16, whatever it says.
func declaredCharset(document []byte) (charset Charset) {
	declaration, _, _ := bytes.Cut(document, []byte("?>"))
	_, rest, _ := strings.Cut(strings.ToLower(string(declaration)), "encoding")
	if words := strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune(` ="'`, r) }); len(words) > 0 && !strings.HasPrefix(words[0], "utf") {
		charset, _ = FindCharset(words[0])
	}
	return charset
}
