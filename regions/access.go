package regions

import (
	"cmp"
	"crypto/tls"
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/clientconfig"
	"apigenie/internal/diag"
	"apigenie/internal/event"
	"apigenie/internal/expr"
	"apigenie/internal/registry"
	"apigenie/internal/secret"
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

// field is where a header's value goes, or nil.
func (a *access) field(header string) *string {
	switch sasl, keys := &a.cluster.sasl, &a.cluster.tls; header {
	case "mechanism":
		return &sasl.Mechanism
	case "username":
		return &sasl.Username
	case "password":
		return &sasl.Password
	case "token":
		return &sasl.Token
	case "token-url":
		return &sasl.OAuth.TokenURL
	case "client-id":
		return &sasl.OAuth.ClientID
	case "client-secret":
		return &sasl.OAuth.ClientSecret
	case "scope":
		return &sasl.OAuth.Scope
	case "audience":
		return &sasl.OAuth.Audience
	case "aws-region":
		return &sasl.IAM.Region
	case "aws-profile":
		return &sasl.IAM.Profile
	case "aws-role":
		return &sasl.IAM.RoleARN
	case "truststore":
		return &keys.CAPath
	case "truststore-password":
		return &keys.CAPassword
	case "keystore":
		return &keys.CertPath
	case "keystore-password":
		return &keys.StorePassword
	case "private-key":
		return &keys.KeyPath
	case "key-password":
		return &keys.KeyPassword
	case "registry":
		return &a.registry.url
	case "registry-username":
		return &a.registry.username
	case "registry-password":
		return &a.registry.password
	case "registry-token":
		return &a.registry.bearer.Token
	}
	return nil
}

// resolveAccess takes each identity from the region's headers, else its config file, else the environment.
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
	all := k.sources(r, config, session.Secrets)
	if r.err != nil {
		return nil, r.err
	}
	// A file that asks for TLS gets it, whatever the address says. One that does not never takes it away.
	a := &access{registry: all.registry(), cluster: clusterAccess{
		bootstrap: strings.Join(address.Bootstrap, ","), secure: address.Secure || strings.HasSuffix(config.Protocol, "SSL"), clientID: config.ClientID,
	}}
	if a.cluster.secure {
		a.cluster.tls = all.tls()
	}
	headers, file, env := all[0], all[1], all[2]
	var mistake *diag.Finding
	noLogin := (k.access["username"] != nil || k.access["password"] != nil) && headers.cluster.sasl == clientconfig.SASL{}
	if a.cluster.sasl, mistake = all.sasl(); noLogin && a.cluster.sasl.Username+a.cluster.sasl.Password == "" {
		a.cluster.sasl, mistake = clientconfig.SASL{}, nil // empty headers turn off what the others say
	} else if a.cluster.sasl.Mechanism == "" && strings.HasPrefix(config.Protocol, "SASL") {
		mistake = diag.Errorf("connect.auth", "security.protocol is %s, but there are no credentials", config.Protocol).
			WithHint("add them to the config, or set the username and password headers, or APIGENIE_KAFKA_USERNAME and APIGENIE_KAFKA_PASSWORD")
	}
	for _, header := range KafkaHeaders {
		if text := a.get(header.Name); text != "" && (text == headers.get(header.Name) || text == env.get(header.Name) && text != file.get(header.Name)) {
			a.shown = append(a.shown, event.Header{Name: header.Name, Value: text, Secret: header.Secret})
		}
	}
	switch {
	case session.Broker != "":
		return a, nil
	case mistake != nil:
		for _, name := range []string{"mechanism", "token-url", "client-id", "client-secret", "username", "password"} {
			mistake.At(k.access[name].span())
		}
		return nil, mistake.At(k.config.span())
	case !a.cluster.secure && config.Protocol == "" && config.TLS.HasStores():
		return nil, diag.Errorf("config.unused", "the config has TLS settings, but neither it nor the address asks for TLS").At(k.config.span()).
			WithHint("write kafkas://, or set security.protocol")
	}
	return a, k.refuseUnused(headers, a)
}

// sources reads the three. A header that is empty takes its setting away from the other two.
func (k *kafkaSettings) sources(r *resolver, config *clientconfig.Settings, secrets *secret.Set) sources {
	headers, env := &access{}, &access{}
	file := &access{cluster: clusterAccess{tls: config.TLS, sasl: config.SASL}, registry: registryAccess{
		url: strings.Join(config.Registry.URLs, ","), username: config.Registry.Username, password: config.Registry.Password,
		logicalCluster: config.Registry.LogicalCluster, identityPool: config.Registry.IdentityPool, tls: config.Registry.TLS, bearer: config.Registry.Bearer,
	}}
	for _, header := range KafkaHeaders {
		if header.Env == "" || r.err != nil {
			continue
		}
		learn := func(text string) string {
			if secrets.LearnText(text); header.Secret {
				secrets.Add(text)
			}
			return text
		}
		written := k.access[header.Name]
		if headers.set(header.Name, learn(resolve(r, written, ""))); written != nil && headers.get(header.Name) == "" {
			file.set(header.Name, "")
			continue
		}
		text, _ := r.scope.Getenv(header.Env)
		if text, err := parseAccess(header, "")(learn(text)); err == nil {
			env.set(header.Name, text)
		} else if written == nil && file.get(header.Name) == "" {
			finding := diag.From(err, "header.value.invalid")
			finding.Message, r.err = header.Env+": "+finding.Message, finding
		}
	}
	if (config.Protocol == "PLAINTEXT" || config.Protocol == "SSL") && headers.cluster.sasl == (clientconfig.SASL{}) {
		env.cluster.sasl = clientconfig.SASL{} // the file says that there is no login
	}
	return sources{headers, file, env}
}

// refuseUnused finds a header that has no effect. The environment serves many regions, so it may hold more than one uses.
func (k *kafkaSettings) refuseUnused(headers, used *access) error {
	for _, header := range KafkaHeaders {
		name := header.Name
		if text := headers.get(name); text == "" || text == used.get(name) {
			continue
		}
		why := "the login is " + cmp.Or(used.cluster.sasl.Mechanism, "off")
		switch ofTLS := strings.Contains(name, "store") || strings.Contains(name, "key"); {
		case ofTLS && !used.cluster.secure:
			why = "the address is not kafkas://"
		case ofTLS:
			why = "there is no store for it to open"
		case strings.HasPrefix(name, "registry") && used.registry.url == "":
			why = "no registry is named"
		case strings.HasPrefix(name, "registry"):
			why = "registry-token is given too"
		case used.cluster.sasl.Token != "":
			why = "the login is by a fixed token"
		}
		return diag.Errorf("header.unused", "%s would not be used, because %s", name, why).At(k.access[name].span()).
			WithHint("change that, or remove the header; an empty value counts as none")
	}
	return nil
}

// get is empty for a header that is not about access.
func (a *access) get(header string) string {
	if header == "extensions" {
		return a.cluster.sasl.Extensions.String()
	}
	return *cmp.Or(a.field(header), new(""))
}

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
	}
	*a.field(header) = text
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
		config := kafka.Config{Bootstrap: strings.Split(a.bootstrap, ","), Secure: a.secure, ClientID: a.clientID, ConnectTimeout: s.ConnectTimeout}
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
