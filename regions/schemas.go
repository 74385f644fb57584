package regions

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/registry"
	"apigenie/internal/wire"
)

// namedSchema is a schema header: a subject of the registry, or a file.
type namedSchema struct {
	subject string
	local   *registry.Local
}

// side is how a region treats its keys, or its values.
type side struct {
	isKey bool
	namedSchema
	// format holds for what no schema does. Explicit is whether the region names it.
	format   codec.Format
	explicit bool
	span     diag.Span // of the schema header
}

// schemas is a region's formats, schemas and registry.
type schemas struct {
	key, value side
	register   bool
	// registry is nil if there is none. Configured is false if there is only the one that --embedded brings.
	registry   func() (*registry.Client, error)
	access     registryAccess
	configured bool
	embedded   bool
	// offline is for check, which leaves out whatever needs a registry.
	offline bool
}

func (c *compilation) schemaSetting(headers headers, name, format string) *setting[namedSchema] {
	if !headers.value(name).IsZero() && !headers.value(format).IsZero() {
		c.report(diag.Errorf("header.value.invalid", "%s and %s both say how to write the same bytes", name, format).At(headers.value(format)).WithHint("keep one"))
	}
	compiler, dir := c.Compiler, c.dir
	return newSetting(c, headers.value(name), "schema.invalid", func(text string) (namedSchema, error) {
		if text == "" {
			return namedSchema{}, mistake("header.value.invalid", "write SUBJECT[@VERSION], ./x.avsc or ./x.proto#pkg.Message", "%s needs a value", name)
		}
		if !registry.IsLocal(strings.ReplaceAll(text, `\`, "/")) {
			return namedSchema{subject: text}, nil
		}
		path := resolvePath(dir, text)
		local, err := compiler.schemas.get(path, func() (*registry.Local, error) { return registry.LoadLocal(compiler.Read, path) })
		return namedSchema{local: local}, err
	})
}

func (k *kafkaSettings) schemas(r *resolver) *schemas {
	return &schemas{
		offline: true, register: resolve(r, k.register, "") == "true",
		key: side{
			isKey: true, namedSchema: resolve(r, k.keySchema, namedSchema{}), span: k.keySchema.span(),
			format: codec.Format(resolve(r, k.keyFormat, string(codec.Text))), explicit: k.keyFormat != nil,
		},
		value: side{
			namedSchema: resolve(r, k.valueSchema, namedSchema{}), span: k.valueSchema.span(),
			format: codec.Format(resolve(r, k.valueFormat, string(codec.Detect))), explicit: k.valueFormat != nil,
		},
	}
}

func (s *schemas) connect(session *Session, a registryAccess) {
	if s.offline, s.configured, s.embedded = false, a.url != "", session.Registry != nil; s.configured || s.embedded {
		s.access = a
		s.registry = sync.OnceValues(func() (*registry.Client, error) { return session.registry(a) })
	}
}

// registryOnly keeps the registry, and none of what a region says of its own records.
func (s *schemas) registryOnly() *schemas {
	return &schemas{key: side{isKey: true, format: codec.Text}, registry: s.registry, configured: s.configured, embedded: s.embedded}
}

func (s *schemas) side(isKey bool) *side {
	if isKey {
		return &s.key
	}
	return &s.value
}

func (s *side) name() string { return map[bool]string{true: "key", false: "value"}[s.isKey] }

// ping reports whether the registry answers.
func (s *schemas) ping(ctx context.Context) error {
	client, err := s.registry()
	if err == nil {
		err = client.Ping(ctx)
	}
	return err
}

// writer finds a subject in the registry, or a local schema under the topic's own subject. Its requests are bounded by
// the client, and made once a run.
func (s *schemas) writer(side *side, topic string, schema namedSchema, register bool) (*registry.Writer, error) {
	if s.registry == nil {
		return nil, diag.Errorf("registry.missing", "the %s needs a schema id, and there is no registry to ask", side.name()).At(side.span).
			WithHint("set the registry header or APIGENIE_REGISTRY_URL; a schema file's path starts with ./")
	}
	client, err := s.registry()
	if err != nil {
		return nil, err
	}
	var writer *registry.Writer
	switch ctx, subject := context.Background(), cmp.Or(schema.subject, topic+"-"+side.name()); {
	case schema.local == nil:
		writer, err = client.Writer(ctx, subject)
	case register:
		writer, err = client.Register(ctx, subject, schema.local)
	default:
		writer, err = client.Lookup(ctx, subject, schema.local)
	}
	if err != nil {
		return nil, diag.From(err, "registry.failed").At(side.span)
	}
	return writer, nil
}

// newCodecs reads each key and value by the first that applies: the region's format, the record's schema id, the
// region's schema file, the contract's schemas, and else detection.
func (c *conversation) newCodecs() codec.Codecs {
	s := c.schemas
	return codec.Codecs{For: func(m *wire.Message, isKey bool) codec.Decoder {
		side, data := s.side(isKey), m.Value
		if isKey {
			data = m.Key
		}
		if side.explicit {
			return side.format
		}
		var plain codec.Decoder = side.format
		ownTopic := m.Topic == c.topic || c.plan.parts == 0
		switch {
		case side.local != nil && ownTopic:
			plain = side.local
		case c.region.Contract != nil:
			plain = cmp.Or[codec.Decoder](c.contractDecoder(m.Topic, isKey), plain)
		}
		if _, isFormat := plain.(codec.Format); isFormat && side.local != nil { // another topic may well have another schema
			plain = firstOf{side.local, plain}
		}
		id, _ := m.Header(codec.IDHeader(isKey))
		_, isFormat := plain.(codec.Format)
		switch framed := registry.IsFramed(data, id); {
		case framed && id == nil && s.registry != nil && s.onlyLooksFramed(side, data, ownTopic):
			return plain
		// A number as Java writes it starts with zeros too, and no schema has the id 0.
		case framed && s.configured && (id != nil || string(data[:5]) != "\x00\x00\x00\x00\x00") && (isFormat || s.register || side.local != nil):
			return codec.ByID{Decoder: fromRegistry{s, id}}
		case framed && s.registry != nil:
			return codec.ByID{Decoder: fromRegistry{s, id}, Otherwise: unframing{plain}}
		case framed && !isKey && c.region.Contract != nil:
			return unframing{plain}
		case s.configured && isFormat && !isKey && isBinary(data):
			return fromRegistry{s, nil} // which refuses it, and shows how it starts
		default:
			return plain
		}
	}}
}

// onlyLooksFramed reports whether bytes start with a zero by chance, as plain Avro, an int64 or a UUID may.
func (s *schemas) onlyLooksFramed(side *side, data []byte, ownTopic bool) bool {
	if side.local != nil {
		if _, _, err := side.local.Decode(data); err != nil {
			return false
		}
	} else if !side.isKey || len(data) != 8 && len(data) != 16 {
		return false
	}
	client, err := s.registry()
	if err != nil {
		return false
	}
	name, err := client.TypeOf(context.Background(), data)
	return err == nil && (name == "" || side.local != nil && ownTopic && name != side.local.Type().Name())
}

func isBinary(data []byte) bool {
	_, format, _ := codec.Text.Decode(data)
	return format == codec.FormatBinary
}

// contractDecoder is the contract's codec for a topic in either direction, or nil.
func (c *conversation) contractDecoder(topic string, isKey bool) codec.Decoder {
	reading := c.region.Contract.Decoder(topic, c.query(topic, c.produces.Opposite()), isKey)
	if reading != nil {
		return reading
	}
	return c.region.Contract.Decoder(topic, c.query(topic, c.produces), isKey)
}
