package expr

import (
	"errors"

	"apigenie/internal/diag"
)

// compileToken is {{$auth.token("name")}}, or $auth.idToken.
func compileToken(idToken bool) func([]string) (dynamic, error) {
	return func(args []string) (dynamic, error) {
		if len(args) != 1 || args[0][0] != '"' && args[0][0] != '\'' {
			return nil, errors.New("it takes a name from Security.Auth in the environment file, in quotes")
		}
		return func(s *Scope) (segment, error) {
			if s.Token == nil {
				return segment{}, diag.Errorf("variable.undefined", "there is no token before the run")
			}
			token, err := s.Token(args[0][1:], idToken)
			return segment{token, received}, err
		}, nil
	}
}
