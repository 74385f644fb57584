package regions

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strconv"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/feed"
	"apigenie/internal/mqtt"
	"apigenie/internal/wire"
	"apigenie/parser"
)

// mqttSettings are the headers that say how to reach a broker.
type mqttSettings struct {
	address                       *setting[mqtt.Address]
	access                        map[string]*setting[string] // by header
	version, clientID, qos, clean *setting[string]
	keepAlive                     *setting[uint16]
	insecure                      bool
	// stems holds, for each topic that the region reads, its text up to each slash, longest first.
	stems [][]*expr.Template
}

// brokers is a file's MQTT connections, which its regions share. The workers of a load test share them too.
type brokers struct {
	hubs  shared[string, *feed.Hub] // by host
	conns shared[brokerAccess, *feed.Conn]
}

type brokerAccess struct {
	config   mqtt.Config
	keys     auth.TLS
	insecure bool
}

func (c *compilation) compileMQTT(request *parser.Request, written headers, flags directives) *mqttSettings {
	for _, more := range request.URL[1:] {
		c.report(diag.Errorf("url.invalid", "a broker's address has only one line").At(more).WithHint("put a blank line before the body"))
	}
	c.hideUserInfo(c.template(request.URL[0], false))
	return &mqttSettings{
		address: newSetting(c, request.URL[0], "url.invalid", func(text string) (mqtt.Address, error) { return mqtt.ParseAddress(text, saysSecure(request)) }),
		access:  c.compileAccess(written), version: c.choice(written, "version"), insecure: len(flags["no-reject-unauthorized"]) > 0,
		qos:      newSetting(c, written.value("qos"), "header.value.invalid", asText), // the parts check it
		clientID: newSetting(c, written.value("client-id"), "header.value.invalid", asText), clean: c.choice(written, "clean"),
		keepAlive: newSetting(c, written.value("keepalive"), "header.value.invalid", parseKeepAlive),
	}
}

func parseKeepAlive(text string) (uint16, error) {
	seconds, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, mistake("header.value.invalid", "write whole seconds, up to 65535", "keepalive cannot be %q", text)
	}
	return uint16(seconds), nil
}

// open takes each credential from the region's headers, else its address, else the environment.
func (m *mqttSettings) open(f *fileRun, scope *expr.Scope) (*endpoint, error) {
	session, r, e := f.session, &resolver{scope: scope}, &endpoint{}
	config := mqtt.Config{
		Address: resolve(r, m.address, mqtt.Address{}), Legacy: resolve(r, m.version, "5") != "5",
		ClientID: resolve(r, m.clientID, ""), KeepAlive: resolve(r, m.keepAlive, 60), Web: session.web,
	}
	// A random client id has no session to go on with, so then it makes no difference.
	if resolve(r, m.clean, "true") == "false" && config.ClientID != "" {
		return nil, diag.Unsupported("a kept session").At(m.clean.span()).
			WithHint("it would bring messages from before the run; remove client-id, or remove clean to have the broker discard that session")
	}
	given := &access{}
	given.set("username", config.Username)
	given.set("password", config.Password)
	// A user in the address, or an empty username header, turns the environment's login off.
	hasLogin := config.Username != "" || resolve(r, m.access["username"], "unwritten") == ""
	for _, header := range mqttHeaders {
		if header.Env == "" {
			continue
		}
		written, isLogin := m.access[header.Name], header.Name == "username" || header.Name == "password"
		text := resolve(r, written, given.get(header.Name))
		if written == nil && (isLogin && !hasLogin || !isLogin && config.Secure) {
			text, _ = scope.Getenv(header.Env)
		}
		if header.Secret {
			session.Secrets.Add(text)
		}
		if text != "" && !isLogin && !config.Secure && r.err == nil {
			return nil, diag.Errorf("header.unused", "%s would not be used, because the address is not mqtts:// or wss://", header.Name).At(written.span()).
				WithHint("change that, or remove the header; an empty value counts as none")
		}
		if given.set(header.Name, text); text != "" {
			e.headers = append(e.headers, event.Header{Name: header.Name, Value: text, Secret: header.Secret})
		}
	}
	if resolve(r, m.qos, "") == "0" {
		e.acks = wire.AcksNone
	}
	if r.err != nil {
		return nil, r.err
	}
	config.Username, config.Password = given.get("username"), given.get("password")
	conn, err := f.brokers.conns.get(brokerAccess{config, given.cluster.tls, m.insecure}, func() (_ *feed.Conn, err error) {
		if config.Secure {
			if config.TLS, err = session.tlsConfig(given.cluster.tls); err != nil {
				return nil, err
			}
			config.TLS = cmp.Or(config.TLS, &tls.Config{}).Clone()
			config.TLS.InsecureSkipVerify = config.TLS.InsecureSkipVerify || m.insecure
		}
		hub, _ := f.brokers.hubs.get(config.Host, func() (*feed.Hub, error) { return feed.NewHub(), nil })
		return hub.NewConn(config.Host, session.ConnectTimeout, config.Dial), nil
	})
	if err != nil {
		return nil, err
	}
	e.conn, e.feed, e.url = conn, conn, config.String()
	return e, nil
}

// compileStems prepares for topics that are not known at the time from which they are read.
func (c *compilation) compileStems(m *mqttSettings, filters []diag.Span) {
	for _, text := range filters {
		var stems []*expr.Template
		start, depth := 0, 0
		for i, char := range []byte(text.Text() + ",") {
			switch {
			case char == '{':
				depth++
			case char == '}':
				depth--
			case depth > 0 || char != '/' && char != ',':
			case text.Slice(start, i).Trim().Text() == "" && char == ',':
				start = i + 1
			default:
				stem, _ := expr.Compile(expr.Plain, "", text.Slice(start, i).Trim()) // the whole has been checked
				if n := c.needsOf(stem, c.region.index, nil); n.assigned {
					stem = nil
				}
				if stems = slices.Insert(stems, 0, stem); char == ',' {
					m.stems, stems, start = append(m.stems, stems), nil, i+1
				}
			}
		}
	}
}

// coveringFilters lists filters that match whatever the region's topics turn out to be.
func (m *mqttSettings) coveringFilters(scope *expr.Scope) []string {
	filters := make([]string, len(m.stems))
	for i, stems := range m.stems {
		filters[i] = "#"
		for cut, stem := range stems {
			if stem == nil {
				continue
			}
			if text, err := stem.Text(scope); err == nil && mqtt.CheckFilter(text+"/#") == nil {
				if filters[i] = text; cut > 0 {
					filters[i] += "/#"
				}
				break
			}
		}
	}
	return filters
}
