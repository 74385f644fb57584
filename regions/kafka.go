package regions

import (
	"cmp"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/wire"
	"apigenie/kafka"
	"apigenie/parser"
)

// kafkaSettings are the headers that say how to reach a cluster and how to treat its records.
type kafkaSettings struct {
	address                       *setting[kafka.Address]
	username, password, mechanism *setting[string]
	acks, compression, isolation  *setting[string]
	keyFormat, valueFormat        *setting[string]
}

// endpoint is a region's transport, with its variables filled in.
type endpoint struct {
	conn        wire.Conn
	url         string
	headers     []event.Header
	codecs      codec.Codecs
	acks        wire.Acks
	compression string
	read        wire.ReadOptions
}

// kafkaHeaders returns the values of the valid headers, by their names in the table.
func (c *compilation) kafkaHeaders(request *parser.Request) map[string]diag.Span {
	values := map[string]diag.Span{}
	for _, written := range request.Headers {
		name := written.Name.Text()
		header, known := findHeader(name)
		switch first, repeated := values[header.Name]; {
		case !known:
			names := make([]string, len(KafkaHeaders))
			for i, h := range KafkaHeaders {
				names[i] = h.Name
			}
			c.report(diag.Errorf("header.unknown", "%s is not a header of a KAFKA region", cmp.Or(name, written.Value.Text())).At(cmp.Or(written.Name, written.Value)).
				WithHint("for a record header, write # @property NAME VALUE above the request line").Suggesting(name, names))
		case header.Help == "":
			c.report(diag.Unsupported("the header " + header.Name).At(written.Name).WithHint("remove the line to run without it"))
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
		header, _ := findHeader(name)
		return newSetting(c, headers[name], "header.value.invalid", oneOf(header))
	}
	credential := func(name string) *setting[string] {
		s := newSetting(c, headers[name], "header.value.invalid", asText)
		if s != nil {
			c.secret(s.template, c.region.index)
			c.Secrets.Add(resolve(&resolver{scope: c.trial}, s, ""))
		}
		return s
	}
	written := resolve(&resolver{scope: c.trial}, &setting[string]{template: c.template(request.URL[0], false), parse: asText}, "")
	if at := strings.LastIndexByte(written, '@'); at > 0 { // refused, but its line is quoted
		c.Secrets.Add(strings.TrimPrefix(strings.TrimPrefix(written[:at], "kafka://"), "kafkas://") + "@")
	}
	for _, more := range request.URL[1:] {
		c.report(diag.Errorf("url.invalid", "a Kafka address has only one line").At(more).WithHint("put a blank line before the body"))
	}
	return &kafkaSettings{
		address:  newSetting(c, request.URL[0], "url.invalid", kafka.ParseAddress),
		username: credential("username"), password: credential("password"),
		mechanism: newSetting(c, headers["mechanism"], "header.value.invalid", parseMechanism),
		acks:      choice("acks"), compression: choice("compression"), isolation: choice("isolation"),
		keyFormat: choice("key-format"), valueFormat: choice("value-format"),
	}
}

func parseTopic(text string) (string, error) { return text, kafka.CheckTopic(text) }

func parseMechanism(text string) (string, error) {
	if slices.Contains([]string{"OAUTHBEARER", "AWS_MSK_IAM", "GSSAPI"}, strings.ToUpper(text)) {
		return "", diag.Unsupported("the mechanism " + text).WithHint("PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512 are")
	}
	header, _ := findHeader("mechanism")
	return oneOf(header)(text)
}

func (k *kafkaSettings) codecs(r *resolver) codec.Codecs {
	return codec.Codecs{
		Key:   codec.Format(resolve(r, k.keyFormat, string(codec.Text))),
		Value: codec.Format(resolve(r, k.valueFormat, string(codec.Detect))),
	}
}

// open fills in the settings, and finds the session's connection for them. It does not connect.
func (k *kafkaSettings) open(session *Session, scope *expr.Scope) (*endpoint, error) {
	r := &resolver{scope: scope}
	e := &endpoint{codecs: k.codecs(r), compression: resolve(r, k.compression, "")}
	e.acks = map[string]wire.Acks{"1": wire.AcksLeader, "0": wire.AcksNone}[resolve(r, k.acks, "all")]
	e.read.Uncommitted = resolve(r, k.isolation, "") == "read_uncommitted"
	address := resolve(r, k.address, kafka.Address{})
	if r.err != nil {
		return nil, r.err
	}
	e.url = map[bool]string{false: "kafka://", true: "kafkas://"}[address.Secure] + strings.Join(address.Bootstrap, ",")
	credentials, err := k.credentials(session, scope)
	if err != nil {
		return nil, err
	}
	if credentials.Mechanism != "" {
		e.headers = []event.Header{
			{Name: "mechanism", Value: credentials.Mechanism},
			{Name: "username", Value: credentials.Username, Secret: true}, {Name: "password", Value: credentials.Password, Secret: true},
		}
	}
	e.conn = session.kafka(address, credentials)
	return e, nil
}

func (k *kafkaSettings) credentials(session *Session, scope *expr.Scope) (kafka.Credentials, error) {
	fromEnv := func(name string) string {
		text, _ := scope.Getenv("APIGENIE_KAFKA_" + name)
		return text
	}
	r := &resolver{scope: scope}
	c := kafka.Credentials{Username: resolve(r, k.username, fromEnv("USERNAME")), Password: resolve(r, k.password, fromEnv("PASSWORD"))}
	session.Secrets.Add(c.Username)
	session.Secrets.Add(c.Password)
	if c.Mechanism = resolve(r, k.mechanism, ""); r.err != nil || c == (kafka.Credentials{}) {
		return c, r.err
	}
	if c.Username == "" || c.Password == "" {
		return c, diag.Errorf("connect.auth", "SASL needs both a username and a password").At(cmp.Or(k.username.span(), k.password.span(), k.mechanism.span())).
			WithHint("set the two headers, or APIGENIE_KAFKA_USERNAME and APIGENIE_KAFKA_PASSWORD")
	}
	var err error
	if c.Mechanism == "" {
		if c.Mechanism, err = parseMechanism(cmp.Or(fromEnv("MECHANISM"), kafka.Plain)); err != nil {
			finding := diag.From(err, "")
			finding.Message = "APIGENIE_KAFKA_MECHANISM: " + finding.Message
			return c, finding
		}
	}
	return c, nil
}
