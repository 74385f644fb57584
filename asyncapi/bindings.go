package asyncapi

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
	"apigenie/internal/value"
	"apigenie/internal/wire"
)

// CodeBinding is a message or a handshake that breaks an MQTT or WebSocket binding.
const CodeBinding = "message.binding.invalid"

// fieldRule is what an MQTT binding asks of a builtin header: one value, or else a schema.
type fieldRule struct {
	name   string
	node   *tree.Node
	schema *schema.Schema
}

func (d *Document) fieldRules(binding *tree.Node, names ...string) (all []fieldRule) {
	for _, name := range names {
		if rule := (fieldRule{name: name, node: d.get(binding, name)}); rule.node.IsObject() {
			rule.schema = d.compile(rule.node)
			all = append(all, rule)
		} else if !rule.node.IsNull() {
			all = append(all, rule)
		}
	}
	return all
}

// lazily compiles part of a binding when a region of its protocol first needs it.
func lazily[T any](d *Document, compile func() T) func() (T, *diag.Finding) {
	return sync.OnceValues(func() (T, *diag.Finding) {
		d.mu.Lock()
		defer d.mu.Unlock()
		before := len(d.faults)
		return compile(), d.faultSince(before)
	})
}

// bind notes an operation's node, for its MQTT binding.
func (d *Document) bind(o *Operation, n *tree.Node) {
	o.mqtt = lazily(d, func() []fieldRule {
		all := d.fieldRules(d.get(n, "bindings", "mqtt"), wire.QoS, wire.Retain, wire.MessageExpiry)
		if len(all) > 0 && all[0].name == wire.QoS && !slices.Contains([]string{"0", "1", "2"}, all[0].node.Text()) {
			d.faults.Add(diag.Errorf("spec.invalid", "qos must be 0, 1 or 2").At(all[0].node.Span()))
		}
		return all
	})
}

// mqttRules lists what the operation's binding and the message's ask. A reply travels outside its operation's.
func (u Use) mqttRules() (all []fieldRule, fault *diag.Finding) {
	if u.Operation != nil && !u.IsReply {
		all, fault = u.Operation.mqtt()
	}
	if compile := u.Message.rules().mqtt; compile != nil {
		more, otherFault := compile()
		all, fault = slices.Concat(all, more), cmp.Or(fault, otherFault)
	}
	return all, fault
}

// QoS is the quality of service that the MQTT binding asks for, or "".
func (u Use) QoS() string {
	if all, _ := u.mqttRules(); len(all) > 0 && all[0].name == wire.QoS {
		return all[0].node.Text()
	}
	return ""
}

// checkMQTT holds the fields that a message has to the bindings. One that it lacks passes: version 3.1.1 has no
// properties, and a broker does not tell those who were already listening that a message is retained.
func (f *fit) checkMQTT() {
	all, fault := f.use.mqttRules()
	if fault != nil {
		f.unchecked(fault)
		return
	}
	for _, rule := range all {
		actual, wanted := f.record.Builtin(rule.name), rule.node.Text()
		fits, relation, before := actual == wanted, "be", len(f.findings)
		switch {
		case actual == "":
			continue
		case rule.schema != nil:
			f.validate(rule.schema, rule.schema.FromBytes([]byte(actual)), CodeBinding, rule.name)
			fits = true
		case rule.name == wire.QoS:
			fits, relation = actual >= wanted, "be at least"
		case rule.name == wire.MessageExpiry: // a broker takes off the time that it kept the message
			left, _ := strconv.Atoi(actual)
			most, _ := strconv.Atoi(wanted)
			fits, relation = left <= most, "be at most"
		}
		if !fits {
			f.violate(rule.node.Span(), 1, showing(value.OfBytes([]byte(actual)), diag.Errorf(CodeBinding, "%s must %s %s", rule.name, relation, wanted)))
		}
		for _, finding := range f.findings[before:] {
			finding.Subject = rule.name
		}
	}
}

// handshake is what a WebSocket binding asks of the request that opens a connection.
type handshake struct{ query, headers *schema.Schema }

func (d *Document) handshakeOf(channel *tree.Node) func() (handshake, *diag.Finding) {
	return lazily(d, func() handshake {
		binding := d.get(channel, "bindings", "ws")
		return handshake{d.compileJSON(binding.Get("query"), nil), d.compileJSON(binding.Get("headers"), nil)}
	})
}

// CheckHandshake holds the request that opens a WebSocket to the binding of its topic's channel. One that fits will do.
func (c *Contract) CheckHandshake(topic string, q Query, query url.Values, headers http.Header) (findings diag.List) {
	channels := []*Channel{q.Channel}
	if q.Channel == nil {
		channels = c.ChannelsOf(topic)
	}
	for _, channel := range channels {
		f := &fit{use: Use{Message: &Message{Name: "the channel " + channel.ID}}}
		if rules, fault := channel.handshake(); fault != nil {
			f.unchecked(fault)
		} else {
			f.checkPairs(rules.query, query, "the query", func(a, b string) bool { return a == b })
			f.checkPairs(rules.headers, headers, "the handshake's headers", strings.EqualFold)
		}
		if findings = f.findings; len(findings) == 0 {
			break
		}
	}
	return findings
}

// checkPairs checks names and values as an object, spelling each name as the schema does.
func (f *fit) checkPairs(s *schema.Schema, pairs map[string][]string, what string, same func(a, b string) bool) {
	if s == nil {
		return
	}
	var all []wire.Header
	declared := s.Names()
	for name, values := range pairs {
		if i := slices.IndexFunc(declared, func(other string) bool { return same(other, name) }); i >= 0 {
			name = declared[i]
		}
		all = append(all, wire.Header{Name: name, Value: []byte(values[len(values)-1])})
	}
	slices.SortFunc(all, func(a, b wire.Header) int { return strings.Compare(a.Name, b.Name) })
	object, err := readHeaders(s, all)
	if err != nil {
		f.unchecked(diag.From(err, CodeUnchecked).At(s.Node.Span()))
	}
	f.validate(s, object, CodeBinding, what)
}

// applicationHeaders leaves out the builtin headers that a schema does not name.
func applicationHeaders(s *schema.Schema, headers []wire.Header) []wire.Header {
	if !slices.ContainsFunc(headers, func(h wire.Header) bool { return h.Builtin }) {
		return headers
	}
	declared := s.Names()
	return slices.DeleteFunc(slices.Clone(headers), func(h wire.Header) bool { return h.Builtin && !slices.Contains(declared, h.Name) })
}
