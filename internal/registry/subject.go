package registry

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/codec/avro"
	"apigenie/internal/codec/protobuf"
	"apigenie/internal/diag"
)

// Writer finds the schema that SUBJECT[@VERSION][#pkg.Message] names: by default the latest, and its first message.
func (c *Client) Writer(ctx context.Context, name string) (*Writer, error) {
	key, messageName, err := parseSubject(name)
	if err != nil {
		return nil, err
	}
	id, s, err := c.schemaOf(ctx, key)
	if err != nil {
		return nil, err
	}
	if s.file != nil {
		message, err := s.file.Message(messageName)
		if err != nil {
			return nil, err
		}
		return newWriter(id, message.Indexes(), message), nil
	}
	if messageName != "" {
		return nil, notProtobuf(key.subject, messageName)
	}
	t, err := s.writer()
	if err != nil {
		return nil, diag.From(err, codeInvalidSchema)
	}
	return newWriter(id, nil, t), nil
}

func notProtobuf(name, message string) *diag.Finding {
	return diag.Errorf("schema.message.unknown", "%s is not Protobuf, so it has no messages to pick from", name).WithHint("remove #%s", message)
}

func parseSubject(name string) (key subjectVersion, message string, err error) {
	key.version = latest
	key.subject, message, _ = strings.Cut(name, "#")
	valid := true
	if at := strings.LastIndex(key.subject, "@"); at >= 0 {
		if written := key.subject[at+1:]; written != "latest" {
			version, err := strconv.ParseUint(written, 10, 31)
			key.version, valid = int(version), err == nil && version > 0
		}
		key.subject = key.subject[:at]
	}
	if !valid || strings.Trim(key.subject, ".") == "" {
		return key, "", diag.Errorf("registry.subject.invalid", "%q is not SUBJECT or SUBJECT@VERSION", name).
			WithHint("versions count from 1, as in orders-value@3")
	}
	return key, message, checkContext(key.subject)
}

// namesContext reports whether a subject is written as :.context:name. Each context numbers its schemas from 1,
// so such a subject's ids are not those that the client reads records by.
func namesContext(subject string) bool { return strings.HasPrefix(subject, ":.") }

// inContextOf is the subject that a reference in another subject means. Unless it names a context, it is in the other's.
func inContextOf(referrer, subject string) string {
	if name, _, ends := strings.Cut(strings.TrimPrefix(referrer, ":"), ":"); ends && namesContext(referrer) && !namesContext(subject) {
		return ":" + name + ":" + subject
	}
	return subject
}

func checkContext(subject string) error {
	if namesContext(subject) {
		return diag.Errorf("registry.subject.invalid", "the subject %s names a context", subject).
			WithHint("put the context in the registry's URL, as in http://localhost:8081/contexts/.staging")
	}
	return nil
}

// schemaOf finds a schema to write with.
func (c *Client) schemaOf(ctx context.Context, key subjectVersion) (id int, _ *schema, _ error) {
	found, err := c.version(ctx, key)
	if err != nil {
		return 0, nil, err
	}
	if err := checkDataRules(key.subject, found); err != nil {
		return 0, nil, err
	}
	s, err := c.schema(ctx, schemaID{number: found.ID})
	return found.ID, s, err
}

// checkDataRules refuses to write where a serializer would first apply rules. An empty set counts too, since it
// may hold kinds of rule that the client library does not read.
func checkDataRules(subject string, found sr.SubjectSchema) error {
	if found.SchemaRuleSet == nil {
		return nil
	}
	return diag.Errorf("registry.rules.unsupported", "version %d of the subject %s has data rules, which cannot be applied here", found.Version, subject).
		WithHint("fields that its ruleSet encrypts would be sent in the clear: produce through the application, or to a subject without rules")
}

// checkInheritedRules looks at a subject's latest version, whose rules a new version takes over.
func (c *Client) checkInheritedRules(ctx context.Context, subject string) error {
	found, err := c.version(ctx, subjectVersion{subject, latest})
	if err == nil {
		return checkDataRules(subject, found)
	}
	if code := diag.From(err, codeFailed).Code; code == codeUnknownSubject || code == codeUnknownVersion {
		return nil
	}
	return err
}

// localSubject tells local schemas apart by their content, so that one loaded twice is looked for once.
type localSubject struct {
	subject, content, name string
	register               bool
}

// Lookup finds the newest version of a subject that means the same as a local schema, however it is laid out or
// split into references. It registers nothing.
func (c *Client) Lookup(ctx context.Context, subject string, local *Local) (*Writer, error) {
	if err := checkContext(subject); err != nil {
		return nil, err
	}
	return c.locals.get(ctx, localSubject{subject, local.content, local.Type().Name(), false}, func() (*Writer, error) {
		versions, err := c.api.SubjectVersions(ctx, subject)
		if err != nil {
			return nil, c.subjectFailure(ctx, subject, err)
		}
		slices.Sort(versions)
		for _, version := range slices.Backward(versions) {
			id, s, err := c.schemaOf(ctx, subjectVersion{subject, version})
			if finding, ok := errors.AsType[*diag.Finding](err); ok && finding.Code == codeInvalidSchema {
				continue
			}
			if err != nil {
				return nil, err
			}
			if indexes, same := local.placeIn(s); same {
				return newWriter(id, indexes, local.FramedType()), nil
			}
		}
		return nil, diag.Errorf("registry.schema.unregistered", "no version of the subject %s is the same as %s", subject, local.name).
			WithHint("register the file, or name the subject to write with the registry's own schema")
	})
}

// placeIn reports whether a registry's schema holds the local type, and at which indexes.
func (l *Local) placeIn(s *schema) (indexes []int, same bool) {
	if l.avro != nil {
		other, isAvro := s.reader.(interface{ Same(*avro.Schema) bool })
		return nil, isAvro && other.Same(l.avro)
	}
	if s.file == nil {
		return nil, false
	}
	other, err := s.file.Message(l.message.Name())
	if err != nil || !l.message.Same(other) {
		return nil, false
	}
	return other.Indexes(), true
}

// registeredIndexes is where a registry that is given the local files has their message.
func (l *Local) registeredIndexes() ([]int, error) {
	var imports []reference
	for path, text := range l.sources {
		imports = append(imports, reference{path, text})
	}
	file, err := compileProtobuf(l.name, l.sources[""], imports)
	if err != nil {
		return nil, diag.From(err, codeInvalidSchema)
	}
	indexes, _ := l.placeIn(&schema{file: file})
	return indexes, nil
}

// Register adds a local schema to a subject, unless it is there. An Avro schema goes whole. The imports of a
// .proto file become references, each under its path as the subject, as Confluent's serializers register them.
func (c *Client) Register(ctx context.Context, subject string, local *Local) (*Writer, error) {
	if err := checkContext(subject); err != nil {
		return nil, err
	}
	return c.locals.get(ctx, localSubject{subject, local.content, local.Type().Name(), true}, func() (*Writer, error) {
		if err := c.checkInheritedRules(ctx, subject); err != nil {
			return nil, err
		}
		var s sr.Schema
		var indexes []int
		var err error
		if local.avro != nil {
			s = sr.Schema{Type: sr.TypeAvro, Schema: local.avro.Text()}
		} else {
			if indexes, err = local.registeredIndexes(); err != nil {
				return nil, err
			}
			if s, err = c.withImports(ctx, local, "", map[string]int{}); err != nil {
				return nil, err
			}
		}
		id, err := c.register(ctx, subject, s)
		return newWriter(id, indexes, local.FramedType()), err
	})
}

func (c *Client) register(ctx context.Context, subject string, s sr.Schema) (id int, err error) {
	if id, err = c.api.RegisterSchema(ctx, subject, s, -1, -1); err != nil {
		return 0, c.failure(err, "register a schema under the subject "+subject)
	}
	if id == 0 {
		return 0, c.notARegistry("its answer holds no id")
	}
	c.versions.forget(subjectVersion{subject, latest})
	c.fetched.offer(id, s)
	c.schemas.forget(schemaID{number: id}) // it may have been unknown until now
	return id, nil
}

// withImports registers what one of local's files imports, and returns that file with its references.
// versions holds the imports that are already registered.
func (c *Client) withImports(ctx context.Context, local *Local, path string, versions map[string]int) (sr.Schema, error) {
	s := sr.Schema{Type: sr.TypeProtobuf, Schema: local.sources[path]}
	for _, imported := range local.file.Imports(path) {
		if protobuf.IsBuiltIn(imported) {
			continue
		}
		if versions[imported] == 0 {
			dependency, err := c.withImports(ctx, local, imported, versions)
			if err != nil {
				return s, err
			}
			if _, err := c.register(ctx, imported, dependency); err != nil {
				return s, err
			}
			registered, err := c.api.LookupSchema(ctx, imported, dependency) // registering tells only the id
			if err != nil {
				return s, c.subjectFailure(ctx, imported, err)
			}
			versions[imported] = registered.Version
		}
		s.References = append(s.References, sr.SchemaReference{Name: imported, Subject: imported, Version: versions[imported]})
	}
	return s, nil
}
