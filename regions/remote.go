package regions

import (
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/clientconfig"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
	"apigenie/kafka"
)

// Remote is a cluster that a command reaches, and whose records it reads, as a KAFKA region would.
type Remote struct {
	*kafka.Cluster
	URL    string
	Acks   wire.Acks
	Read   wire.ReadOptions
	Codecs codec.Codecs
	scope  *expr.Scope
}

// Open takes a region's address and its headers, as NAME: VALUE. It does not connect. The contract may be nil.
func (s *Session) Open(url string, headers []string, contract *asyncapi.Contract, getenv func(string) (string, bool)) (*Remote, diag.List) {
	k := &kafkaSettings{access: map[string]*setting[string]{}}
	var findings diag.List
	for _, line := range headers {
		findings.Add(k.setHeader(s, line, getenv)...)
	}
	address, err := kafka.ParseAddress(url)
	if k.config != nil && (url == "kafka://" || url == "kafkas://") { // the config names the servers
		address, err = kafka.Address{Secure: url == "kafkas://"}, nil
	}
	if err != nil {
		findings.Add(diag.From(err, "url.invalid"))
	}
	if k.address = given(address); findings.HasErrors() {
		return nil, findings
	}
	scope := expr.NewScope(&expr.Variables{Getenv: getenv}, s.Secrets)
	e, err := k.open(s, scope)
	if err != nil {
		return nil, append(findings, diag.From(err, "connect.failed"))
	}
	c := &conversation{endpoint: e, region: &Region{Contract: contract}, plan: &exchangeRegion{}, produces: asyncapi.Receive}
	return &Remote{Cluster: e.conn.(*kafka.Cluster), URL: e.url, Acks: e.acks, Read: e.read, Codecs: c.newCodecs(), scope: scope}, findings
}

func given[T any](v T) *setting[T] { return &setting[T]{template: &expr.Template{}, literal: &v} }

func (k *kafkaSettings) setHeader(s *Session, line string, getenv func(string) (string, bool)) (findings diag.List) {
	name, text, ok := strings.Cut(line, ":")
	if name, text = strings.TrimSpace(name), strings.TrimSpace(text); !ok || strings.Contains(name, "=") {
		return diag.List{diag.Errorf("usage", "a header is written NAME: VALUE")}
	}
	choices := map[string]**setting[string]{"acks": &k.acks, "isolation": &k.isolation, "key-format": &k.keyFormat, "value-format": &k.valueFormat}
	var err error
	switch header, _ := findHeader(KafkaHeaders, name); {
	case header.Name == "config":
		var config *clientconfig.Settings
		config, findings = clientconfig.Load(diag.ReadFile, text, getenv, s.Secrets)
		k.config = given(config)
		return slices.DeleteFunc(findings, func(f *diag.Finding) bool { return f.Code == clientconfig.CodeNoCredentials })
	case header.Env != "":
		if s.Secrets.LearnText(text); header.Secret {
			s.Secrets.Add(text)
		}
		text, err = parseAccess(header, ".")(text)
		k.access[header.Name] = given(text)
	case choices[header.Name] != nil:
		text, err = oneOf(header)(text)
		*choices[header.Name] = given(text)
	default:
		var names []string
		for _, h := range KafkaHeaders {
			if h.Env != "" || h.Name == "config" || choices[h.Name] != nil {
				names = append(names, h.Name)
			}
		}
		err = diag.Errorf("header.unknown", "%s is not a header that says how to reach a cluster or read its records", name).Suggesting(name, names)
	}
	if err != nil {
		findings.Add(diag.From(err, "header.value.invalid"))
	}
	return findings
}
