package regions

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"apigenie/internal/clientconfig"
	"apigenie/internal/diag"
	"apigenie/internal/event"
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

// endpoint is a region's transport, with its variables filled in.
type endpoint struct {
	conn        wire.Conn
	url         string
	headers     []event.Header
	schemas     *schemas
	group       string
	acks        wire.Acks
	compression string
	read        wire.ReadOptions
}

// kafkaHeaders returns the values of the valid headers, by their names in the table.
func (c *compilation) kafkaHeaders(request *parser.Request) map[string]diag.Span {
	values := map[string]diag.Span{}
	for _, written := range request.Headers {
		name := written.Name.Text()
		header, known := findHeader(KafkaHeaders, name)
		switch first, repeated := values[header.Name]; {
		case !known:
			names := make([]string, len(KafkaHeaders))
			for i, h := range KafkaHeaders {
				names[i] = h.Name
			}
			if meant, _ := findHeader(KafkaHeaders, diag.Nearest(name, names)); name != "" && (meant.Name == "" || meant.Secret) {
				c.Secrets.Declare(written.Value.Text()) // its line is quoted, and it may be a credential under another tool's name
			}
			c.report(diag.Errorf("header.unknown", "%s is not a header of a KAFKA region", cmp.Or(name, written.Value.Text())).At(cmp.Or(written.Name, written.Value)).
				WithHint("for a record header, write # @property NAME VALUE above the request line").Suggesting(name, names))
		case repeated:
			c.report(diag.Errorf("header.repeated", "%s is already given on line %d", header.Name, first.Line()).At(written.Name).
				WithHint("keep one; subscribe takes several topics with commas between"))
		default:
			values[header.Name] = written.Value
		}
	}
	return values
}

func (c *compilation) compileKafka(request *parser.Request, headers map[string]diag.Span) *kafkaSettings {
	choice := func(name string) *setting[string] {
		header, _ := findHeader(KafkaHeaders, name)
		return newSetting(c, headers[name], "header.value.invalid", oneOf(header))
	}
	written := resolve(&resolver{scope: c.trial}, &setting[string]{template: c.template(request.URL[0], false), parse: asText}, "")
	if at := strings.LastIndexByte(written, '@'); at > 0 { // refused, but its line is quoted
		c.Secrets.Add(strings.TrimPrefix(strings.TrimPrefix(written[:at], "kafka://"), "kafkas://") + "@")
	}
	for _, more := range request.URL[1:] {
		c.report(diag.Errorf("url.invalid", "a Kafka address has only one line").At(more).WithHint("put a blank line before the body"))
	}
	k := &kafkaSettings{
		access: map[string]*setting[string]{}, group: newSetting(c, headers["group"], "header.value.invalid", parseGroup),
		acks: choice("acks"), compression: choice("compression"), isolation: choice("isolation"),
		keyFormat: choice("key-format"), valueFormat: choice("value-format"), register: choice("register"),
		keySchema: c.schemaSetting(headers, "key-schema", "key-format"), valueSchema: c.schemaSetting(headers, "schema", "value-format"),
	}
	for name, text := range headers {
		header, _ := findHeader(KafkaHeaders, name)
		if header.Env == "" {
			continue
		}
		if k.access[name] = newSetting(c, text, "header.value.invalid", parseAccess(header, c.dir)); header.Secret {
			c.secret(k.access[name].template, c.region.index)
			c.Secrets.Add(resolve(&resolver{scope: c.trial}, k.access[name], ""))
		}
	}
	k.config = c.configSetting(headers["config"])
	k.address = newSetting(c, request.URL[0], "url.invalid", func(text string) (kafka.Address, error) {
		if scheme, found := strings.CutSuffix(strings.ToLower(text), "://"); found && k.config != nil && strings.TrimSuffix(scheme, "s") == "kafka" {
			return kafka.Address{Secure: scheme == "kafkas"}, nil // the config names the servers
		}
		return kafka.ParseAddress(text)
	})
	return k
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

func parseTopic(text string) (string, error) { return text, kafka.CheckTopic(text) }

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
