package registry

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/diag"
)

const (
	latest = -1
	// maxReferences bounds the schemas that one schema leads to.
	maxReferences = 1000
)

type subjectVersion struct {
	subject string
	version int
}

// schemaID is a schema's number, or else its GUID.
type schemaID struct {
	number int
	guid   string
}

func (id schemaID) String() string {
	if id.guid != "" {
		return "GUID " + id.guid
	}
	return "id " + strconv.Itoa(id.number)
}

// version fetches a version of a subject. The latest stays the same for the client's life, unless it registers one.
func (c *Client) version(ctx context.Context, key subjectVersion) (sr.SubjectSchema, error) {
	return c.versions.get(ctx, key, func() (sr.SubjectSchema, error) {
		found, err := c.api.SchemaByVersion(ctx, key.subject, key.version)
		switch {
		case isRefusal(err, sr.ErrVersionNotFound):
			return found, c.unknownVersion(ctx, key)
		case err != nil:
			return found, c.subjectFailure(ctx, key.subject, err)
		case found.Schema.Schema == "":
			return found, c.notARegistry("its answer holds no schema")
		}
		if key.version == latest {
			c.versions.offer(subjectVersion{key.subject, found.Version}, found)
		}
		if !namesContext(key.subject) {
			c.fetched.offer(found.ID, found.Schema)
		}
		return found, nil
	})
}

func (c *Client) subjectFailure(ctx context.Context, subject string, err error) *diag.Finding {
	if !isRefusal(err, sr.ErrSubjectNotFound) {
		return c.failure(err, "read the subject "+subject)
	}
	finding := diag.Errorf(codeUnknownSubject, "the registry at %s has no subject %s", c.address, subject).
		WithHint("a topic's subjects are usually TOPIC-value and TOPIC-key, or the full names of its record types")
	subjects, _ := c.api.Subjects(ctx) // without the right to list them, the hint stays general
	if slices.Contains(subjects, subject+"-value") {
		return finding.WithHint("did you mean %s-value?", subject)
	}
	return finding.Suggesting(subject, subjects)
}

func (c *Client) unknownVersion(ctx context.Context, key subjectVersion) *diag.Finding {
	finding := diag.Errorf(codeUnknownVersion, "the subject %s has no version %d", key.subject, key.version).
		WithHint("leave out the version for the latest")
	if versions, err := c.api.SubjectVersions(ctx, key.subject); err == nil {
		return finding.WithHint("its versions are %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(versions), "[]"), " ", ", "))
	}
	return finding
}

// schema fetches and compiles the schema with an id.
func (c *Client) schema(ctx context.Context, id schemaID) (*schema, error) {
	return c.schemas.get(ctx, id, func() (*schema, error) {
		registered, err := c.fetch(ctx, id)
		if err != nil {
			return nil, err
		}
		references, err := c.references(ctx, "", registered, nil)
		if err != nil {
			return nil, err
		}
		return compile(id, registered, references)
	})
}

func (c *Client) fetch(ctx context.Context, id schemaID) (sr.Schema, error) {
	checked := func(found sr.Schema, err error) (sr.Schema, error) {
		switch {
		case isRefusal(err, sr.ErrSchemaNotFound):
			return found, diag.Errorf(codeUnknownID, "the registry at %s has no schema with the %s", c.address, id).
				WithHint("is this the registry that the record's producer uses?")
		case err != nil:
			return found, c.failure(err, "read the schema with the "+id.String())
		case found.Schema == "":
			return found, c.notARegistry("its answer holds no schema")
		}
		return found, nil
	}
	if id.guid != "" {
		found, err := c.api.SchemaByGUID(ctx, id.guid)
		return checked(found.Schema, err)
	}
	return c.fetched.get(ctx, id.number, func() (sr.Schema, error) { return checked(c.api.SchemaByID(ctx, id.number)) })
}

// reference is the text of a schema, under the name by which another refers to it.
type reference struct{ name, text string }

// references appends to found the schemas that s leads to, each at the version referred to.
// Where one name is referred to twice, the first counts.
func (c *Client) references(ctx context.Context, referrer string, s sr.Schema, found []reference) ([]reference, error) {
	for _, ref := range s.References {
		if slices.ContainsFunc(found, func(r reference) bool { return r.name == ref.Name }) {
			continue
		}
		if len(found) == maxReferences {
			return nil, diag.Errorf(codeInvalidSchema, "a schema refers to more than %d others", maxReferences)
		}
		subject := inContextOf(referrer, ref.Subject)
		// Old records may need a version that has since been deleted softly.
		target, err := c.version(sr.WithParams(ctx, sr.ShowDeleted), subjectVersion{subject, ref.Version})
		if err != nil {
			finding := diag.From(err, codeFailed)
			finding.Message = fmt.Sprintf("cannot follow a schema's reference to %s: %s", ref.Name, finding.Message)
			return nil, finding
		}
		if found, err = c.references(ctx, subject, target.Schema, append(found, reference{ref.Name, target.Schema.Schema})); err != nil {
			return nil, err
		}
	}
	return found, nil
}
