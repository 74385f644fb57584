package regions

import (
	"errors"
	"slices"
	"strings"

	"apigenie/internal/clientconfig"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
	"apigenie/kafka"
	"apigenie/parser"
)

// kafkaSettings are the headers that say how to reach a cluster and how to treat its records.
type kafkaSettings struct {
	address *setting[kafka.Address]
	config  *setting[*clientconfig.Settings]
	access  map[string]*setting[string] // by header

	group, acks, compression, isolation *setting[string]
	keyFormat, valueFormat, register    *setting[string]
	keySchema, valueSchema              *setting[namedSchema]
}

// compileFormats compiles the headers about keys' and values' bytes, which the other protocols have too.
func (c *compilation) compileFormats(written headers) *kafkaSettings {
	return &kafkaSettings{
		keyFormat: c.choice(written, "key-format"), valueFormat: c.choice(written, "value-format"), register: c.choice(written, "register"),
		keySchema: c.schemaSetting(written, "key-schema", "key-format"), valueSchema: c.schemaSetting(written, "schema", "value-format"),
	}
}

// hideUserInfo masks what stands before the @ of an address, whose line may be quoted.
func (c *compilation) hideUserInfo(address *expr.Template) {
	written := resolve(&resolver{scope: c.trial}, &setting[string]{template: address, parse: asText}, "")
	if _, rest, hasScheme := strings.Cut(written, "://"); hasScheme {
		written = rest
	}
	if at := strings.LastIndexByte(written, '@'); at > 0 {
		c.Secrets.Add(written[:at+1])
	}
}

func (c *compilation) compileKafka(k *kafkaSettings, request *parser.Request, written headers) {
	address := c.template(request.URL[0], false)
	c.hideUserInfo(address)
	for _, more := range request.URL[1:] {
		c.report(diag.Errorf("url.invalid", "a Kafka address has only one line").At(more).WithHint("put a blank line before the body"))
	}
	k.access, k.group = c.compileAccess(written), newSetting(c, written.value("group"), "header.value.invalid", parseGroup)
	k.acks, k.compression, k.isolation = c.choice(written, "acks"), c.choice(written, "compression"), c.choice(written, "isolation")
	k.config = c.configSetting(written.value("config"))
	k.address = settingOf(c, address, "url.invalid", func(text string) (kafka.Address, error) {
		if scheme, found := strings.CutSuffix(strings.ToLower(text), "://"); found && k.config != nil && strings.TrimSuffix(scheme, "s") == "kafka" {
			return kafka.Address{Secure: scheme == "kafkas"}, nil // the config names the servers
		}
		return kafka.ParseAddress(text)
	})
}

// configSetting reads each client.properties once.
func (c *compilation) configSetting(path diag.Span) *setting[*clientconfig.Settings] {
	compiler, dir, getenv := c.Compiler, c.dir, c.plan.variables.Getenv
	load := func(written string) loadedConfig {
		path := resolvePath(dir, written)
		config, _ := compiler.configs.get(path, func() (l loadedConfig, _ error) {
			l.settings, l.findings = clientconfig.Load(compiler.Read, path, getenv, compiler.Secrets)
			// Headers and the environment may yet supply them.
			l.findings = slices.DeleteFunc(l.findings, func(f *diag.Finding) bool { return f.Code == clientconfig.CodeNoCredentials })
			return l, nil
		})
		return config
	}
	if path.IsZero() {
		return nil
	}
	template := c.template(path, false)
	if written, err := template.Text(c.trial); err == nil {
		for _, f := range load(strings.TrimSpace(written)).findings {
			c.report(diag.From(f, "").At(path))
		}
	}
	return settingOf(c, template, "config.invalid", func(written string) (*clientconfig.Settings, error) {
		config := load(written)
		if i := slices.IndexFunc(config.findings, func(f *diag.Finding) bool { return f.Severity == diag.Error }); i >= 0 {
			return config.settings, config.findings[i]
		}
		return config.settings, nil
	})
}

type loadedConfig struct {
	settings *clientconfig.Settings
	findings diag.List
}

func parseGroup(text string) (string, error) {
	if text == "" {
		return "", errors.New("a group needs a name")
	}
	return text, nil
}

// open fills in the settings, and finds the session's connection for them. It does not connect.
func (k *kafkaSettings) open(session *Session, scope *expr.Scope) (*endpoint, error) {
	a, err := k.resolveAccess(session, scope)
	if err != nil {
		return nil, err
	}
	r := &resolver{scope: scope}
	e := &endpoint{url: "kafka://" + a.cluster.bootstrap, headers: a.shown, group: resolve(r, k.group, ""), compression: resolve(r, k.compression, "")}
	if a.cluster.secure {
		e.url = "kafkas://" + a.cluster.bootstrap
	}
	switch resolve(r, k.acks, "all") {
	case "1":
		e.acks = wire.AcksLeader
	case "0":
		e.acks = wire.AcksNone
	}
	e.read.Uncommitted = resolve(r, k.isolation, "") == "read_uncommitted"
	if e.schemas = k.schemas(r); r.err != nil {
		return nil, r.err
	}
	e.schemas.connect(session, a.registry)
	cluster, err := session.cluster(a.cluster)
	e.conn = cluster
	return e, err
}
