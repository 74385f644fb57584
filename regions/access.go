package regions

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/clientconfig"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/registry"
	"apigenie/kafka"
)

// access is all that decides which connections a region may share: where its cluster and registry are, and who it is there.
type access struct {
	cluster  clusterAccess
	registry registryAccess
	// shown is what the region's headers and the environment contributed.
	shown []event.Header
}

type clusterAccess struct {
	bootstrap, clientID string
	secure              bool
	tls                 auth.TLS
	sasl                clientconfig.SASL
}

type registryAccess struct {
	url, username, password      string
	logicalCluster, identityPool string
	tls                          auth.TLS
	bearer                       clientconfig.Bearer
}

// field is where a header's value goes.
func (a *access) field(header string) *string {
	sasl, keys := &a.cluster.sasl, &a.cluster.tls
	return map[string]*string{
		"mechanism": &sasl.Mechanism, "username": &sasl.Username, "password": &sasl.Password,
		"token": &sasl.Token, "token-url": &sasl.OAuth.TokenURL, "client-id": &sasl.OAuth.ClientID, "client-secret": &sasl.OAuth.ClientSecret,
		"scope": &sasl.OAuth.Scope, "audience": &sasl.OAuth.Audience,
		"aws-region": &sasl.IAM.Region, "aws-profile": &sasl.IAM.Profile, "aws-role": &sasl.IAM.RoleARN,
		"truststore": &keys.CAPath, "truststore-password": &keys.CAPassword, "keystore": &keys.CertPath, "keystore-password": &keys.StorePassword,
		"private-key": &keys.KeyPath, "key-password": &keys.KeyPassword,
		"registry": &a.registry.url, "registry-username": &a.registry.username, "registry-password": &a.registry.password,
		"registry-token": &a.registry.bearer.Token,
	}[header]
}

// resolveAccess takes each setting from the region's header, else its config file, else the environment.
func (k *kafkaSettings) resolveAccess(session *Session, scope *expr.Scope) (*access, error) {
	r := &resolver{scope: scope}
	address, config := resolve(r, k.address, kafka.Address{}), resolve(r, k.config, &clientconfig.Settings{})
	if len(address.Bootstrap) == 0 && r.err == nil {
		secure := address.Secure
		if address, r.err = kafka.ParseAddress(strings.Join(config.Bootstrap, ",")); r.err != nil {
			return nil, diag.Errorf("url.invalid", "neither the address nor bootstrap.servers in the config names a server").At(k.address.span())
		}
		address.Secure = secure
	}
	// A file that asks for TLS gets it, whatever the address says. One that does not never takes it away.
	a := &access{cluster: clusterAccess{
		bootstrap: strings.Join(address.Bootstrap, ","), secure: address.Secure || config.Secure != nil && *config.Secure,
		clientID: config.ClientID, tls: config.TLS, sasl: config.SASL,
	}}
	fromFile := config.Registry
	a.registry = registryAccess{
		url: strings.Join(fromFile.URLs, ","), username: fromFile.Username, password: fromFile.Password,
		logicalCluster: fromFile.LogicalCluster, identityPool: fromFile.IdentityPool, tls: fromFile.TLS, bearer: fromFile.Bearer,
	}
	for _, header := range KafkaHeaders {
		if header.Env == "" {
			continue
		}
		text, given := scope.Getenv(header.Env)
		if written := k.access[header.Name]; written != nil {
			text = resolve(r, written, "")
		} else if !given || text == "" || a.has(header.Name) {
			continue
		} else if text, r.err = parseAccess(header, "")(text); r.err != nil {
			finding := diag.From(r.err, "header.value.invalid")
			finding.Message = header.Env + ": " + finding.Message
			return nil, finding
		}
		if header.Secret {
			session.Secrets.Add(text)
		}
		if session.Secrets.LearnText(text); text != "" {
			a.shown = append(a.shown, event.Header{Name: header.Name, Value: text, Secret: header.Secret})
		}
		a.set(header.Name, text)
	}
	if r.err != nil || session.Broker != "" {
		return a, r.err
	}
	if mistake := a.settleMechanism(k); mistake != nil {
		return nil, mistake.At(cmp.Or(k.access["mechanism"].span(), k.config.span(), k.access["username"].span(), k.access["password"].span()))
	}
	return a, nil
}

func (a *access) has(header string) bool {
	if header == "extensions" {
		return len(a.cluster.sasl.Extensions.Map()) > 0
	}
	return *a.field(header) != ""
}

// set gives a setting a value, and takes away what the config file said in its place.
func (a *access) set(header, text string) {
	switch keys := &a.cluster.tls; header {
	case "extensions":
		a.cluster.sasl.Extensions, _ = auth.ParseExtensions(text) // parseAccess has accepted it
		return
	case "truststore":
		keys.CAPEM = ""
	case "keystore":
		keys.CertPEM, keys.KeyPEM, keys.KeyPath = "", "", ""
	case "private-key":
		keys.KeyPEM = ""
	case "token-url":
		if !slices.ContainsFunc(a.shown, func(h event.Header) bool { return h.Name == "token" }) {
			a.cluster.sasl.Token = ""
		}
	case "registry-username":
		a.registry.bearer = clientconfig.Bearer{}
	}
	*a.field(header) = text
}

// settleMechanism infers a mechanism that is not named, and keeps only the credentials that it uses.
func (a *access) settleMechanism(k *kafkaSettings) *diag.Finding {
	sasl := &a.cluster.sasl
	hasToken, hasLogin := sasl.Token != "" || sasl.OAuth.TokenURL != "", sasl.Username != "" || sasl.Password != ""
	writesLogin := k.access["username"] != nil || k.access["password"] != nil
	switch {
	case writesLogin && !hasLogin && k.access["mechanism"] == nil: // empty headers turn off what the environment says
		*sasl = clientconfig.SASL{}
	case sasl.Mechanism != "":
	case hasToken && !writesLogin:
		sasl.Mechanism = kafka.OAuthBearer
	case hasLogin:
		sasl.Mechanism = kafka.Plain
	}
	switch sasl.Mechanism {
	case "", kafka.MSKIAM:
	case kafka.OAuthBearer:
		if !hasToken {
			return diag.Errorf("connect.auth", "OAUTHBEARER needs a token, or a place to get one").
				WithHint("set the token header, or token-url, client-id and client-secret, or their APIGENIE_KAFKA_ variables")
		}
	default:
		if sasl.Username == "" || sasl.Password == "" {
			return diag.Errorf("connect.auth", "SASL %s needs both a username and a password", sasl.Mechanism).
				WithHint("set the two headers, or APIGENIE_KAFKA_USERNAME and APIGENIE_KAFKA_PASSWORD")
		}
	}
	return nil
}

// parseAccess checks the value of a header that is about access. Paths start from dir.
func parseAccess(header Header, dir string) func(string) (string, error) {
	return func(text string) (string, error) {
		switch {
		case text == "":
		case header.Choices != nil:
			return oneOf(header)(text)
		case header.Path:
			return resolvePath(dir, text), nil
		case header.Name == "extensions":
			_, err := auth.ParseExtensions(text)
			return text, err
		case header.Name == "registry":
			_, err := registry.New(registry.Config{URL: text})
			return text, err
		}
		return text, nil
	}
}

// cluster returns the session's connection for an access. It does not connect.
func (s *Session) cluster(a clusterAccess) (*kafka.Cluster, error) {
	if s.Broker != "" {
		a = clusterAccess{bootstrap: s.Broker}
	}
	return s.clusters.get(a, func() (*kafka.Cluster, error) {
		config := kafka.Config{Address: kafka.Address{Bootstrap: strings.Split(a.bootstrap, ","), Secure: a.secure}, ClientID: a.clientID, ConnectTimeout: s.ConnectTimeout}
		config.Mechanism, config.Username, config.Password = a.sasl.Mechanism, a.sasl.Username, a.sasl.Password
		var tokens auth.TokenSource
		var err error
		switch a.sasl.Mechanism {
		case kafka.OAuthBearer:
			tokens, err = s.tokenSource(a.sasl.Bearer)
		case kafka.MSKIAM:
			tokens = a.sasl.IAM.Tokens(config.Bootstrap[0], s.Secrets)
		}
		if tokens != nil {
			config.Token, config.Extensions = tokens.Token, a.sasl.Extensions.Map()
		}
		if a.secure && err == nil {
			config.TLS, err = s.tlsConfig(a.tls)
		}
		if err != nil {
			return nil, err
		}
		return kafka.New(config), nil
	})
}

func (s *Session) tlsConfig(keys auth.TLS) (*tls.Config, error) {
	return keys.Apply(s.TLS, diag.ReadFile)
}

func (s *Session) tokenSource(bearer clientconfig.Bearer) (auth.TokenSource, error) {
	return s.tokens.get(bearer, func() (auth.TokenSource, error) {
		if bearer.Token != "" {
			return auth.FixedToken(bearer.Token, s.Secrets), nil
		}
		config, err := s.tlsConfig(bearer.OAuthTLS)
		if err != nil {
			return nil, err
		}
		return bearer.OAuth.Tokens(config, s.Secrets)
	})
}

// registry returns the session's client for an access, or the embedded registry's.
func (s *Session) registry(a registryAccess) (*registry.Client, error) {
	if s.Registry != nil {
		url, err := s.Registry()
		if a = (registryAccess{url: url}); err != nil {
			return nil, err
		}
	}
	return s.registries.get(a, func() (*registry.Client, error) {
		config := registry.Config{URL: a.url, Username: a.username, Password: a.password, Timeout: s.ConnectTimeout}
		var err error
		if config.TLS, err = s.tlsConfig(a.tls); err != nil {
			return nil, err
		}
		if a.bearer.Token != "" || a.bearer.OAuth.TokenURL != "" {
			tokens, err := s.tokenSource(a.bearer)
			if err != nil {
				return nil, err
			}
			config.Token, config.LogicalCluster, config.IdentityPool = tokens.Token, a.logicalCluster, a.identityPool
		}
		return registry.New(config)
	})
}
