package registry

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

const (
	codeFailed         = "registry.failed"
	codeUnknownID      = "registry.id.unknown"
	codeUnknownSubject = "registry.subject.unknown"
	codeUnknownVersion = "registry.version.unknown"
	codeInvalidSchema  = "schema.invalid"
	codeUnknownFraming = "registry.framing.unknown"
	codeUndecodable    = "record.undecodable"
)

func gaveUp(err error) *diag.Finding {
	return diag.Errorf(codeFailed, "the wait for the registry ended: %v", err)
}

// isRefusal reports whether the registry answered with this error of its API.
func isRefusal(err error, refusal *sr.Error) bool {
	response, ok := errors.AsType[*sr.ResponseError](err)
	return ok && response.ErrorCode == refusal.Code
}

// failure explains why a request failed. action reads on from "to": "read the subject orders-value".
func (c *Client) failure(err error, action string) *diag.Finding {
	if finding, ok := errors.AsType[*diag.Finding](err); ok {
		return finding
	}
	if response, ok := errors.AsType[*sr.ResponseError](err); ok {
		return c.refusal(response, action)
	}
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, otherJSON := errors.AsType[*json.UnmarshalTypeError](err)
	request, unsent := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return gaveUp(context.Canceled)
	case notJSON || otherJSON:
		return c.notARegistry("its answer is not a registry's JSON")
	case errors.Is(err, http.ErrSchemeMismatch):
		return c.notARegistry("it does not speak TLS").WithHint("write http:// in place of https://")
	case unsent:
		return wire.ConnectError("the registry at "+c.address, request.Err)
	default:
		return diag.Errorf(codeFailed, "cannot ask the registry at %s to %s: %v", c.address, action, err)
	}
}

// refusal quotes only the messages of the registry's own API: a proxy's page may repeat the request's credentials.
func (c *Client) refusal(response *sr.ResponseError, action string) *diag.Finding {
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return diag.Errorf("registry.auth", "the registry at %s wants other credentials (status 401)", c.address).
			WithHint("check the registry's username and password, or its token: they are often not the broker's, and those of a config or the environment go only to the registry named there")
	case status == http.StatusForbidden:
		return diag.Errorf("registry.forbidden", "the registry at %s does not allow this user to %s (status 403)", c.address, action).
			WithHint("check the registry's credentials, and ask for that right")
	case status == http.StatusConflict && response.ErrorCode != 0:
		return diag.Errorf("registry.incompatible", "the registry refused to %s: %s", action, response.Message).
			WithHint("keep the schema compatible with the subject's earlier versions, or use another subject")
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return diag.Errorf("registry.unavailable", "the registry at %s failed to %s (status %d)", c.address, action, status).
			WithHint("look at the registry's log, and try again")
	case response.ErrorCode > 1000: // the API's codes are a status and two more digits
		return diag.Errorf("registry.refused", "the registry refused to %s: %s", action, strings.TrimSpace(response.Message))
	default:
		return c.notARegistry("it answered " + http.StatusText(status))
	}
}

func (c *Client) notARegistry(reason string) *diag.Finding {
	return diag.Errorf("registry.unrecognized", "%s does not answer as a schema registry: %s", c.address, reason).
		WithHint("check the URL's scheme, port and path; Apicurio serves this API under /apis/ccompat/v7")
}

// misfitFinding reports a value or bytes that do not fit the schema with the given name.
func misfitFinding(code, schemaName string, err error) *diag.Finding {
	finding := diag.Errorf(code, "%v (schema %s)", err, schemaName)
	if misfit, ok := errors.AsType[*codec.Misfit](err); ok {
		finding.Pointer = misfit.Pointer
	}
	return finding
}
