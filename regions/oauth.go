package regions

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
	"apigenie/internal/web"
)

// oauthLogin is httpyac's Authorization: oauth2 GRANT PREFIX, whose settings are variables such as PREFIX_clientId.
type oauthLogin struct {
	prefix   string
	password bool
}

const defaultOAuthPrefix = "oauth2"

func errInteractive(grant string) error {
	return diag.Errorf("feature.unsupported", "the %s grant is not supported, since it needs a person at a browser", grant).
		WithHint("use the client credentials or password grant, or pass a token with --secret")
}

func parseOAuth(text string) (*oauthLogin, error) {
	words := strings.Fields(text)
	if slices.Contains(words, "token_exchange") {
		return nil, diag.Unsupported("token_exchange").WithHint("write the exchange as a request of its own")
	}
	login := &oauthLogin{prefix: defaultOAuthPrefix}
	switch grant := strings.ToLower(append(words, "")[0]); grant {
	case "client_credentials", "client", "password":
		login.password, words = grant == "password", words[1:]
	case "authorization_code", "code", "device_code", "device", "implicit", "hybrid":
		return nil, errInteractive(grant)
	}
	if len(words) > 1 {
		return nil, mistake("auth.oauth.invalid", "write oauth2 client_credentials PREFIX, or oauth2 password PREFIX", "this is not a grant and a prefix")
	}
	login.prefix = append(words, login.prefix)[0]
	return login, nil
}

// setting looks for PREFIX_name in any case, then for PREFIX.name, and then for both with the default prefix.
func (l *oauthLogin) setting(scope *expr.Scope, name string) (any, error) {
	all := scope.Variables()
	for _, prefix := range slices.Compact([]string{l.prefix, defaultOAuthPrefix}) {
		wanted := prefix + "_" + name
		for _, spelling := range []string{wanted, keyLike(all.Overrides, wanted), keyLike(all.File, wanted), keyLike(all.Environment, wanted), prefix + "." + name} {
			if v, defined, err := scope.Value(spelling); defined && spelling != "" {
				return v, err
			}
		}
		group, _, err := scope.Value(prefix)
		if v, found := asObject(group).Get(name); found || err != nil {
			return v, err
		}
	}
	return nil, nil
}

func keyLike[T any](m map[string]T, wanted string) (found string) {
	for key := range m {
		if strings.EqualFold(key, wanted) {
			found = max(found, key) // the same one on every run
		}
	}
	return found
}

// oauthSettings reads settings by name, and keeps the first error.
type oauthSettings struct {
	lookup func(name string) (any, error)
	// missing is the error for a setting that is needed.
	missing func(name string) error
	err     error
}

func (o *oauthSettings) texts(name string) []string {
	v, err := o.lookup(name)
	o.err = cmp.Or(o.err, err)
	return asTexts(v)
}

func (o *oauthSettings) text(name string) string { return strings.Join(o.texts(name), " ") }

func (o *oauthSettings) needed(name string) string {
	text := o.text(name)
	if text == "" && o.err == nil {
		o.err = o.missing(name)
	}
	return text
}

func (s *Session) oauthToken(ctx context.Context, login *oauthLogin, scope *expr.Scope) (string, error) {
	o := &oauthSettings{
		lookup: func(name string) (any, error) { return login.setting(scope, name) },
		missing: func(name string) error {
			return mistake("variable.undefined", "define it in the file or its environment, or pass it with --var", "this login needs %s_%s", login.prefix, name)
		},
	}
	client := auth.OAuth{
		TokenURL: o.needed("tokenEndpoint"), ClientID: o.needed("clientId"), ClientSecret: o.text("clientSecret"), Scope: o.text("scope"),
		Parameters: url.Values{"audience": o.texts("audience"), "resource": o.texts("resource")}.Encode(), Style: auth.InHeader,
	}
	if login.password {
		client.Username, client.Password = o.needed("username"), o.needed("password")
	} else {
		client.ClientSecret = o.needed("clientSecret")
	}
	if use := strings.ToLower(o.text("useAuthorizationHeader")); use == "false" || use == "0" || client.ClientSecret == "" {
		client.Style = auth.InBody
	}
	if proxy := o.text("proxy"); proxy != "" && o.err == nil {
		client.Proxy, o.err = web.ParseProxy(proxy)
	}
	if o.err != nil {
		return "", o.err
	}
	return s.fetchToken(ctx, client, false)
}

// tokenService serves JetBrains' {{$auth.token("name")}} in a scope, from Security.Auth in the environment.
func (s *Session) tokenService(ctx context.Context, scope *expr.Scope) func(name string, idToken bool) (string, error) {
	return func(name string, idToken bool) (string, error) {
		security := scope.Variables().Environment["Security"]
		found, err := security.Inner(scope, "Auth", name)
		if err != nil {
			return "", err
		}
		settings := asObject(found)
		if settings == nil {
			all, _ := security.Inner(scope, "Auth")
			return "", diag.Errorf("variable.undefined", "the environment has no %q under Security.Auth", name).
				WithHint("define it in http-client.env.json, and choose that environment with --env").Suggesting(name, asObject(all).Keys())
		}
		o := &oauthSettings{
			lookup: func(key string) (any, error) { v, _ := settings.Get(key); return v, nil },
			missing: func(key string) error {
				return mistake("auth.oauth.invalid", "add it to the environment file, or to its private twin", "Security.Auth.%s has no %q", name, key)
			},
		}
		if strings.EqualFold(o.text("Type"), "Mock") {
			key := "Token"
			if idToken {
				key = "ID Token"
			}
			token := o.needed(key)
			s.Secrets.Add(token)
			return token, o.err
		}
		client := jetBrainsClient(o, settings)
		if o.err != nil {
			return "", o.err
		}
		return s.fetchToken(ctx, client, idToken || o.text("Use ID Token") == "true")
	}
}

func member(object *value.Object, name string) *value.Object {
	v, _ := object.Get(name)
	return asObject(v)
}

func jetBrainsClient(o *oauthSettings, settings *value.Object) (client auth.OAuth) {
	switch grant := o.needed("Grant Type"); strings.ToLower(grant) {
	case "", "client credentials":
	case "password":
		client.Username, client.Password = o.needed("Username"), o.needed("Password")
	case "authorization code", "implicit", "device authorization":
		o.err = errInteractive(grant)
	default:
		o.err = mistake("auth.oauth.invalid", `write "Client Credentials" or "Password"`, "%q is not a grant type", grant)
	}
	client.TokenURL, client.ClientID, client.ClientSecret, client.Scope = o.needed("Token URL"), o.needed("Client ID"), o.text("Client Secret"), o.text("Scope")
	switch style := o.text("Client Credentials"); {
	case strings.EqualFold(style, "none"):
		client.Style, client.ClientSecret = auth.InBody, ""
	case style != "" && !strings.EqualFold(style, "basic") && !strings.EqualFold(style, "in body"):
		o.err = cmp.Or(o.err, error(diag.Unsupported(`"Client Credentials": "`+style+`"`).WithHint(`"basic", "in body" and "none" are`)))
	case strings.EqualFold(style, "in body") || client.ClientSecret == "":
		client.Style = auth.InBody
	default:
		client.Style = auth.InHeader
	}
	client.Parameters, client.Headers = forTokenRequest(member(settings, "Custom Request Parameters")), forTokenRequest(member(settings, "Custom Request Headers"))
	return client
}

// forTokenRequest encodes JetBrains' custom settings, each of which is a value, a list, or {"Value": …, "Use": …}.
func forTokenRequest(custom *value.Object) string {
	values := url.Values{}
	for name, v := range custom.All() {
		if qualified, ok := v.(*value.Object); ok {
			if use, _ := qualified.Get("Use"); use == "In Auth Request" {
				continue
			}
			v, _ = qualified.Get("Value")
		}
		values[name] = asTexts(v)
	}
	return values.Encode()
}

// fetchToken shares a client's token between all that use it, until it has to be renewed.
func (s *Session) fetchToken(ctx context.Context, client auth.OAuth, idToken bool) (string, error) {
	tokens, err := s.issued.get(client, func() (*auth.OAuthTokens, error) { return client.Tokens(s.TLS, s.Secrets) })
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, s.ConnectTimeout)
	defer cancel()
	if idToken {
		return tokens.IDToken(ctx)
	}
	return tokens.Token(ctx)
}
