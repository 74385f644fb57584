package regions

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
	"apigenie/parser"
)

// part is the template of one record.
type part struct {
	span       diag.Span
	value      *body
	key        *expr.Template
	partition  *setting[int32]
	timestamp  *setting[time.Time]
	properties []property
	// What the key, with the partition, and the headers depend on.
	keyNeeds, headerNeeds needs
}

type property struct {
	name  string
	value *expr.Template
	// builtin is whether it sets a field of the protocol's own.
	builtin bool
}

func (p *part) needsRecord() bool {
	return !cmp.Or(p.value.needs.record, p.keyNeeds.record, p.headerNeeds.record).IsZero()
}

func (c *compilation) compileParts(x *exchangeRegion, request *parser.Request, headers headers, written directives) {
	// The region's own key and headers serve every part, so they see a record only if the first part does.
	first := slices.IndexFunc(request.Parts, func(p *parser.Part) bool { return p.Wait || len(trimLines(p.Lines, isFiller)) > 0 })
	shared := &part{}
	hasRecord := c.region.StandIn || first >= 0 && request.Parts[first].Wait
	for _, name := range []string{wire.QoS, wire.Retain, wire.Frame} {
		if text := headers.value(name); !text.IsZero() {
			shared.properties = append(shared.properties, c.property(shared, name, text, true, hasRecord))
		}
	}
	c.override(shared, headers.value("key"), headers.value("partition"), headers.value("timestamp"), written["property"], hasRecord)

	x.stages = [][]*part{nil}
	for _, tree := range request.Parts {
		if tree.Wait && c.region.StandIn {
			c.report(diag.Errorf("directive.misplaced", "a stand-in cannot wait-for-server").At(tree.Separator).WithHint("answer the second record with a second stand-in"))
		} else if tree.Wait {
			x.stages, x.waits = append(x.stages, nil), x.waits+1
		}
		hasRecord := c.region.StandIn || x.waits > 0
		head := overrides(tree)
		lines := content(tree.Lines[len(head):])
		if !x.isKafka() { // as in an HTTP body
			trimEnds(lines[max(len(lines)-1, 0):])
		}
		p := *shared
		p.value = c.compileBody(lines, guessStyle(lines), hasRecord)
		if len(head) > 0 {
			var all []parser.Directive
			for _, line := range head {
				if line.Kind == parser.DirectiveLine {
					all = append(all, line.Directive)
				}
			}
			own := c.collect(all, OnPart)
			c.refuseKafkas(own)
			c.override(&p, own.value("key"), own.value("partition"), own.value("timestamp"), own["property"], hasRecord)
			p.value = cmp.Or(p.value, &body{span: head[0].Span.Trim()}) // a record with an empty value
		}
		if p.value == nil && len(lines) > 0 && len(request.Parts) > 1 && !tree.Separator.IsZero() {
			c.report(diag.Errorf("body.missing", "this part has only comments, so no record is sent for it").At(lines[0].Span.Trim()).WithSeverity(diag.Warning))
		}
		if p.value != nil {
			p.span = p.value.span
			x.stages[x.waits], x.parts = append(x.stages[x.waits], &p), x.parts+1
		}
	}
	if unused := cmp.Or(headers.value("key"), headers.value("partition"), headers.value("timestamp"), written.span("property")); x.parts == 0 && !unused.IsZero() {
		c.report(diag.Errorf("body.missing", "this describes records to send, and the region has no body").At(unused).
			WithHint("add a body after a blank line ({{$null}} for a tombstone), or pick the records to read with @where"))
	}
}

// override sets those of a part's key, partition, time and headers that are written.
func (c *compilation) override(p *part, key, partition, timestamp diag.Span, properties []parser.Directive, hasRecord bool) {
	compile := func(text diag.Span, n *needs) *expr.Template {
		t := c.template(text, hasRecord)
		n.add(c.needsOf(t, c.region.index, nil))
		return t
	}
	if !key.IsZero() {
		p.key = compile(key, &p.keyNeeds)
	}
	if !partition.IsZero() {
		p.partition = settingOf(c, compile(partition, &p.keyNeeds), "header.value.invalid", parsePartition)
	}
	if !timestamp.IsZero() {
		p.timestamp = settingOf(c, compile(timestamp, &p.keyNeeds), "header.value.invalid", ParseTime)
	}
	var own []property
	for _, d := range properties {
		name, text := d.Value.Word()
		if rest, ok := cutKeyword(d.Value, "user"); ok {
			if inner, innerText := rest.Word(); innerText.Text() != "" { // otherwise the header itself is called user
				name, text = inner, innerText
			}
		}
		if written := name.Text(); name.Start == d.Value.Start && (strings.HasSuffix(written, ":") || strings.Contains(written, "=") && text.Text() == "" || strings.HasPrefix(text.Text(), "= ")) {
			c.report(diag.Errorf("directive.value.invalid", "only a space goes between a header's name and its value").At(name).
				WithHint("if the name is meant as it stands, write # @property user NAME VALUE"))
		}
		if strings.Contains(name.Text(), "{{") {
			c.report(diag.Unsupported("a variable in a header's name").At(name).WithHint("write the name out"))
		}
		switch builtin := c.builtinName(name.Text()); {
		case builtin != "" && name.Start == d.Value.Start:
			own = append(own, c.property(p, builtin, text, true, hasRecord))
		case c.region.Method == "WS":
			c.report(diag.Errorf("directive.misplaced", "a WebSocket's messages have no headers").At(d.Span).WithHint("for a header of the handshake, write %s: VALUE below the request line", name.Text()))
		default:
			own = append(own, c.property(p, name.Text(), text, false, hasRecord))
		}
	}
	inherited := slices.DeleteFunc(slices.Clone(p.properties), func(shared property) bool {
		return slices.ContainsFunc(own, func(o property) bool { return o.name == shared.name && o.builtin == shared.builtin })
	})
	p.properties = slices.Concat(inherited, own)
}

func (c *compilation) property(p *part, name string, text diag.Span, builtin, hasRecord bool) property {
	t := c.template(text, hasRecord)
	if p.headerNeeds.add(c.needsOf(t, c.region.index, nil)); secret.IsName(name) {
		c.secret(t, c.region.index)
	}
	if builtin && name == wire.ResponseTopic && c.needsOf(t, c.region.index, nil).shifts() {
		c.region.Load.shiftsTopics = true
	}
	if builtin { // only to report a value that can already be seen to be wrong
		settingOf(c, t, "header.value.invalid", func(text string) ([]byte, error) { return parseBuiltin(name, []byte(text)) })
	}
	return property{name, t, builtin}
}

func parsePartition(text string) (int32, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, mistake("header.value.invalid", "partitions are numbered from 0", "%q is not a partition", text)
	}
	return int32(n), nil
}

// ParseTime reads a time as the timestamp header does.
func ParseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if ms, notNumber := strconv.ParseInt(text, 10, 64); notNumber == nil {
		t, err = time.UnixMilli(ms), nil
	} else if day, notDate := time.Parse(time.DateOnly, text); notDate == nil {
		t, err = day, nil
	}
	// sarama counts in nanoseconds, which run out in 2262.
	if err != nil || t.UnixMilli() < 0 || t.Year() > 2261 {
		return t, mistake("header.value.invalid", "write epoch milliseconds, or ISO 8601 with a zone, as in 2030-01-01T12:00:00Z",
			"%q is not a time between 1970 and 2261", text)
	}
	return t, nil
}

// rendered is a part's message, with its key and value as the user wrote them unless they are exact bytes.
type rendered struct {
	*wire.Message
	exactKey, exactValue bool
}

// render fills in the part's message, which has no time unless one is written. An answer to a request starts out with
// the request's key and headers.
func (p *part) render(into *wire.Message, scope *expr.Scope, request *codec.Record) (rendered, error) {
	r, m := &resolver{scope: scope}, rendered{exactKey: true, Message: into}
	m.Offset, m.Partition, m.Time = wire.Unset, resolve(r, p.partition, wire.Unset), resolve(r, p.timestamp, time.Time{})
	m.Key, m.Headers, m.Log = nil, m.Headers[:0], ""
	if request != nil {
		m.Key = request.Key
	}
	if p.key != nil && r.err == nil {
		m.Key, m.exactKey, r.err = p.key.Bytes(scope)
	}
	if r.err == nil {
		m.Value, m.exactValue, r.err = p.value.render(scope)
	}
	if request != nil {
		m.Headers = slices.DeleteFunc(slices.Clone(request.Headers), func(h wire.Header) bool {
			// A schema's id describes the request's bytes.
			stale := h.Name == codec.ValueIDHeader && !bytes.Equal(m.Value, request.Value) || h.Name == codec.KeyIDHeader && !bytes.Equal(m.Key, request.Key)
			stale = stale || h.Builtin && h.Name != wire.CorrelationData && h.Name != wire.Frame
			return stale || slices.ContainsFunc(p.properties, func(own property) bool { return own.name == h.Name })
		})
	}
	for i := 0; i < len(p.properties) && r.err == nil; i++ {
		header := wire.Header{Name: p.properties[i].name, Builtin: p.properties[i].builtin}
		if header.Value, _, r.err = p.properties[i].value.Bytes(scope); header.Builtin && r.err == nil {
			if header.Value, r.err = parseBuiltin(header.Name, header.Value); r.err != nil {
				r.err = diag.From(r.err, "").At(p.properties[i].value.Span)
			}
		}
		m.Headers = append(m.Headers, header)
	}
	return m, r.err
}
