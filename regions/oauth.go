package regions

import (
	"context"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
)

// tokenService serves {{$auth.token("name")}} in a scope.
func (s *Session) tokenService(context.Context, *expr.Scope) func(name string, idToken bool) (string, error) {
	return func(string, bool) (string, error) { return "", diag.Unsupported("$auth.token") }
}
