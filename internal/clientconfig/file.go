package clientconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

const blanks = " \t\f\u00a0"

// file is one reading of a properties file.
type file struct {
	path     string
	read     diag.ReadFunc
	secrets  *secret.Set
	findings diag.List
	lines    map[*diag.Finding]int
}

func (f *file) report(line int, finding *diag.Finding) {
	finding.Message = fmt.Sprintf("%s:%d: %s", f.path, line, finding.Message)
	f.lines[finding] = line
	f.findings.Add(finding)
}

func (f *file) sorted() diag.List {
	slices.SortStableFunc(f.findings, func(a, b *diag.Finding) int { return f.lines[a] - f.lines[b] })
	return f.findings
}

func (f *file) text() string {
	data, err := f.read(f.path)
	if err != nil {
		f.findings.Add(diag.Errorf("file.unreadable", "%v", err).WithHint("check the path of the properties file"))
		return ""
	}
	source, err := diag.NewSource(f.path, data)
	if err != nil && !utf8.Valid(data) {
		data, _ = charmap.ISO8859_1.NewDecoder().Bytes(data) // Java's encoding for these files
		source, err = diag.NewSource(f.path, data)
	}
	if err != nil {
		f.findings.Add(diag.Errorf("file.encoding", "%s is not a text file", f.path).WithHint("name a properties file, and in it any key store"))
		return ""
	}
	return source.Text
}

// parse splits the file into entries itself, because the library keeps no line numbers and knows only Java's escapes.
func (f *file) parse() *group {
	lines := strings.Split(f.text(), "\n")
	for i, line := range lines {
		// Values are trimmed anyway, so a backslash before unseen spaces can only mean a continuation.
		lines[i] = strings.TrimRight(line, blanks)
	}
	all, usual := &group{file: f}, dialectOfFile(lines)
	for i := 0; i < len(lines); i++ {
		name, raw := splitLine(lines[i])
		if name == "" {
			continue
		}
		p := &property{file: f, line: i + 1, name: name, value: raw}
		written := dialectOf(name, raw, usual)
		for written != librdkafka && continues(p.value) && i+1 < len(lines) {
			i++
			p.value += "\n" + lines[i]
		}
		if written != librdkafka && strings.Contains(p.value, `\`) {
			p.unescape(written == either)
		}
		p.value = strings.TrimSpace(p.value)
		p.registerSecret()
		if secret.IsName(name) && len(p.value) > 1 && p.value[0] == '"' && strings.HasSuffix(p.value, `"`) {
			p.report(diag.Errorf("config.quoted", "the quotes around this secret are part of it, as they are for Kafka's clients").
				WithSeverity(diag.Warning).WithHint("remove them, unless they belong to it"))
		}
		all.members = append(all.members, p)
	}
	return all
}

// splitLine gives no name for a comment or a blank line.
func splitLine(line string) (name, raw string) {
	line = strings.TrimLeft(line, blanks)
	if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "!") {
		return "", ""
	}
	end := strings.IndexAny(line, blanks+"=:")
	if end < 0 {
		return line, ""
	}
	name, raw = line[:end], strings.TrimLeft(line[end:], blanks)
	if raw != "" && (raw[0] == '=' || raw[0] == ':') {
		raw = strings.TrimLeft(raw[1:], blanks)
	}
	return name, raw
}

func continues(raw string) bool { return (len(raw)-len(strings.TrimRight(raw, `\`)))%2 == 1 }

func (p *property) unescape(doubtful bool) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte("value=" + p.value + "\n"))
	if err != nil {
		p.report(diag.Errorf("config.syntax", `\u is not followed by four hex digits`).WithHint(`write \\ for a backslash`))
		return
	}
	if doubtful && secret.IsName(p.name) {
		p.report(diag.Errorf("config.backslash", "the backslash in %s is read as Java reads it, as an escape", p.name).WithSeverity(diag.Warning).
			WithHint("if the file is for librdkafka, show that with one of its own settings, such as enable.ssl.certificate.verification=true"))
	}
	p.value, _ = parsed.Get("value")
}

// dialect is whose rules a value follows: Java has escapes and continuation lines, and librdkafka has neither.
type dialect int

const (
	either dialect = iota
	java
	librdkafka
)

// The beginnings of the names that only one client has.
var (
	javaNames = []string{
		"sasl.jaas.", "sasl.login.", "sasl.client.", "sasl.oauthbearer.client.credentials.", "ssl.truststore.", "ssl.keystore.type",
		"ssl.keystore.key", "ssl.keystore.certificate.", "ssl.protocol", "ssl.enabled.", "config.providers", "key.serializer", "key.deserializer",
	}
	librdkafkaNames = []string{
		"sasl.username", "sasl.password", "sasl.mechanisms", "sasl.oauthbearer.client.id", "sasl.oauthbearer.client.secret",
		"sasl.oauthbearer.method", "sasl.oauthbearer.extensions", "ssl.ca.", "ssl.certificate.", "ssl.key.location", "ssl.key.pem",
		"https.ca.", "enable.ssl.", "metadata.broker.list",
	}
)

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func dialectOfName(name string) dialect {
	switch name = strings.TrimPrefix(name, registryPrefix); {
	case hasPrefix(name, javaNames...):
		return java
	case hasPrefix(name, librdkafkaNames...):
		return librdkafka
	}
	return either
}

func dialectOfFile(lines []string) dialect {
	seen := map[dialect]bool{}
	for _, line := range lines {
		name, _ := splitLine(line)
		seen[dialectOfName(name)] = true
	}
	switch {
	case seen[java] == seen[librdkafka]:
		return either
	case seen[java]:
		return java
	}
	return librdkafka
}

func dialectOf(name, raw string, usual dialect) dialect {
	switch {
	case strings.HasSuffix(name, ".pem"): // PEM has no backslashes of its own
		return java
	case strings.HasSuffix(name, ".location") && hasPathSeparator(raw):
		return librdkafka
	case dialectOfName(name) != either:
		return dialectOfName(name)
	}
	return usual
}

// hasPathSeparator finds a backslash that no one would write as an escape in a path, as in C:\certs\trust.jks.
func hasPathSeparator(raw string) bool {
	return strings.Contains(raw, `\`) && strings.Contains(regexp.MustCompile(`\\([\\:= #!]|u[0-9a-fA-F]{4}|$)`).ReplaceAllString(raw, ""), `\`)
}
