package regions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"apigenie/asyncapi"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/feed"
	"apigenie/internal/mqtt"
	"apigenie/internal/wire"
	"apigenie/kafka"
	"apigenie/parser"
)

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
	// feed is conn on a protocol that keeps no history.
	feed *feed.Conn
	// release, if set, closes a connection that is the region's alone.
	release func()
	// handshake is the request that opens a socket.
	handshake *httpCall
}

func protocolOf(method string) (asyncapi.Protocol, bool) {
	i := slices.Index([]string{asyncapi.Kafka: "KAFKA", asyncapi.MQTT: "MQTT", asyncapi.WebSocket: "WS", asyncapi.SSE: "SSE"}, method)
	return asyncapi.Protocol(i), i >= 0
}

func (x *exchangeRegion) isKafka() bool { return x.protocol == asyncapi.Kafka }

// open finds a region's connection. It does not connect. InTurn is false for one that is only marked ahead.
func (f *fileRun) open(ctx context.Context, region *Region, scope *expr.Scope, inTurn bool) (e *endpoint, err error) {
	x := region.exchange
	switch {
	case x.mqtt != nil:
		e, err = x.mqtt.open(f, scope)
	case x.socket != nil:
		e, err = f.openSocket(ctx, region, scope, inTurn)
	default:
		return x.kafka.open(f.session, scope)
	}
	if err != nil {
		return nil, err
	}
	r := &resolver{scope: scope}
	e.schemas = x.kafka.schemas(r)
	e.schemas.offline = false
	return e, r.err
}

// parseTopic reads a topic to send to.
func (x *exchangeRegion) parseTopic(text string) (string, error) {
	if x.protocol == asyncapi.MQTT {
		return text, mqtt.CheckTopic(text)
	}
	return x.parseFilter(text)
}

// parseFilter reads a topic to read.
func (x *exchangeRegion) parseFilter(text string) (string, error) {
	switch x.protocol {
	case asyncapi.Kafka:
		return text, kafka.CheckTopic(text)
	case asyncapi.MQTT:
		return text, mqtt.CheckFilter(text)
	}
	return text, nil
}

// headers holds the values of a region's valid headers, by their names in its protocol's table.
type headers map[string][]diag.Span

// value is that of a header that does not repeat, or the zero Span.
func (h headers) value(name string) diag.Span {
	if len(h[name]) == 0 {
		return diag.Span{}
	}
	return h[name][0]
}

// list compiles all the values of a header that repeats, with commas between, or is nil.
func (c *compilation) list(values []diag.Span) *expr.Template {
	if len(values) == 0 {
		return nil
	}
	t, findings := expr.Compile(expr.Plain, ",", values...)
	c.report(findings...)
	c.check(t, false)
	return t
}

// sortHeaders separates the headers of the method's table from those that go as HTTP headers.
func (c *compilation) sortHeaders(request *parser.Request) (own headers, others []parser.Header) {
	own = headers{}
	table, takesHTTP := HeadersOf(request.Method)
	for _, written := range request.Headers {
		header, known := findHeader(table, written.Name.Text())
		switch first := own.value(header.Name); {
		case !known && takesHTTP:
			others = append(others, written)
		case !known:
			c.reportUnknown(written, request.Method, table)
		case !first.IsZero() && !header.Repeats:
			c.report(diag.Errorf("header.repeated", "%s is already given on line %d", header.Name, first.Line()).At(written.Name).
				WithHint("keep one; subscribe takes several topics with commas between"))
		default:
			own[header.Name] = append(own[header.Name], written.Value)
		}
	}
	return own, others
}

func (c *compilation) reportUnknown(written parser.Header, method string, table []Header) {
	name, names := written.Name.Text(), make([]string, len(table))
	for i, h := range table {
		names[i] = h.Name
	}
	if meant, _ := findHeader(table, diag.Nearest(name, names)); name != "" && (meant.Name == "" || meant.Secret) {
		c.Secrets.Declare(written.Value.Text()) // its line is quoted, and it may be a credential under another tool's name
	}
	c.report(diag.Errorf("header.unknown", "%s is not a header of %s", cmp.Or(name, written.Value.Text()), aRegion(method)).At(cmp.Or(written.Name, written.Value)).
		WithHint("for a record header, write # @property NAME VALUE above the request line").Suggesting(name, names))
}

func aRegion(method string) string {
	if method == "MQTT" || method == "SSE" {
		return "an " + method + " region"
	}
	return "a " + method + " region"
}

// choice compiles a header of the present region that has choices.
func (c *compilation) choice(written headers, name string) *setting[string] {
	if len(written[name]) == 0 {
		return nil
	}
	table, _ := HeadersOf(c.region.Method)
	header, _ := findHeader(table, name)
	return newSetting(c, written.value(name), "header.value.invalid", oneOf(header))
}

// compileAccess compiles the present region's headers that the environment may stand in for.
func (c *compilation) compileAccess(written headers) map[string]*setting[string] {
	table, _ := HeadersOf(c.region.Method)
	access := map[string]*setting[string]{}
	for name := range written {
		header, _ := findHeader(table, name)
		if header.Env == "" {
			continue
		}
		if access[name] = newSetting(c, written.value(name), "header.value.invalid", parseAccess(header, c.dir)); header.Secret {
			c.secret(access[name].template, c.region.index)
			c.Secrets.Add(resolve(&resolver{scope: c.trial}, access[name], ""))
		}
	}
	return access
}

// refuseKafkas reports the directives that mean something only on Kafka.
func (c *compilation) refuseKafkas(written directives) {
	for _, name := range []string{"consumer", "key", "partition", "timestamp"} {
		if at := written.span(name); !at.IsZero() && c.region.Method != "KAFKA" {
			c.report(diag.Errorf("directive.misplaced", "@%s means nothing in %s", name, aRegion(c.region.Method)).At(at).WithHint("it is for KAFKA regions"))
		}
	}
}

// builtinName is the field of the present region's protocol that a @property sets, however it is spelled, or "".
func (c *compilation) builtinName(written string) string {
	var names []string
	switch c.region.Method {
	case "MQTT":
		names = []string{wire.QoS, wire.Retain, wire.ResponseTopic, wire.CorrelationData, wire.ContentType, wire.MessageExpiry, wire.PayloadFormat}
	case "WS":
		names = []string{wire.Frame, closes}
	}
	for _, name := range names {
		if strings.EqualFold(name, strings.ReplaceAll(strings.ReplaceAll(written, "-", ""), "_", "")) {
			return name
		}
	}
	return ""
}

// parseBuiltin checks a builtin header's value, and spells a choice as the table does.
func parseBuiltin(name string, data []byte) ([]byte, error) {
	if name == wire.Frame || name == wire.Retain || name == closes {
		header, _ := findHeader(slices.Concat(webSocketHeaders, mqttHeaders, []Header{{Name: closes, Choices: []string{"true", "false"}}}), name)
		choice, err := oneOf(header)(string(data))
		return []byte(choice), err
	}
	return data, mqtt.CheckHeader(wire.Header{Name: name, Value: data, Builtin: true})
}

// saysSecure reports whether the method is written as MQTTS or WSS, which matters to an address without a scheme.
func saysSecure(request *parser.Request) bool {
	word, _ := request.Line.Word()
	return strings.EqualFold(word.Text(), request.Method+"S")
}
