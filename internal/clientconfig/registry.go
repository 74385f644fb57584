package clientconfig

import (
	"cmp"
	"net/url"
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
)

const registryPrefix = "schema.registry."

// Registry is how to reach a schema registry. It has a Basic login, a bearer token or neither.
type Registry struct {
	URLs               []string // of one registry, without credentials
	TLS                auth.TLS
	Username, Password string
	Bearer
	// For Confluent Cloud's headers target-sr-cluster and Confluent-Identity-Pool-Id.
	LogicalCluster, IdentityPool string
}

func (g *group) registry(broker SASL) Registry {
	take := func(name string) property { return g.take(name, registryPrefix+name) }
	r := Registry{
		TLS:            g.tls(registryPrefix),
		LogicalCluster: take("bearer.auth.logical.cluster").value, IdentityPool: take("bearer.auth.identity.pool.id").value,
	}
	var inURL *url.Userinfo
	r.URLs, inURL = registryURLs(g.take(registryPrefix + "url"))
	basic := take("basic.auth.credentials.source")
	r.Username, r.Password = basicLogin(basic, take("basic.auth.user.info"), inURL, broker)
	g.file.secrets.Add(r.Username)
	g.file.secrets.Add(r.Password)

	g.ignore("bearer.auth.cache.", registryPrefix+"bearer.auth.cache.")
	take("bearer.auth.scope.claim.name")
	take("bearer.auth.sub.claim.name")
	source, token, endpoint := take("bearer.auth.credentials.source"), take("bearer.auth.token"), take("bearer.auth.issuer.endpoint.url")
	g.file.secrets.LearnText(endpoint.value)
	client := auth.OAuth{
		TokenURL: endpoint.value, ClientID: take("bearer.auth.client.id").value,
		ClientSecret: take("bearer.auth.client.secret").value, Scope: take("bearer.auth.scope").value,
	}
	switch kind := source.oneOf("STATIC_TOKEN", "OAUTHBEARER", "SASL_OAUTHBEARER_INHERIT"); {
	case kind == "STATIC_TOKEN" || !source.given() && token.given():
		r.Token = token.value
	case kind == "OAUTHBEARER" || !source.given() && endpoint.given():
		r.OAuth, r.OAuthTLS = client, r.TLS
	case kind == "SASL_OAUTHBEARER_INHERIT":
		r.Bearer = broker.Bearer
		r.OAuth.TokenURL, r.OAuth.Scope = cmp.Or(client.TokenURL, r.OAuth.TokenURL), cmp.Or(client.Scope, r.OAuth.Scope)
		r.OAuth.ClientID, r.OAuth.ClientSecret = cmp.Or(client.ClientID, r.OAuth.ClientID), cmp.Or(client.ClientSecret, r.OAuth.ClientSecret)
		extensions := broker.Extensions.Map()
		r.LogicalCluster, r.IdentityPool = cmp.Or(r.LogicalCluster, extensions["logicalCluster"]), cmp.Or(r.IdentityPool, extensions["identityPoolId"])
	default:
		return r
	}
	switch asking := firstGiven(source, token, endpoint); {
	case !r.complete():
		asking.report(diag.Errorf("config.registry.invalid", "%s asks for a bearer token, but the file has no token, or endpoint with a client id and secret", asking.name).
			WithHint("add bearer.auth.token, or bearer.auth.issuer.endpoint.url, bearer.auth.client.id and bearer.auth.client.secret"))
	case r.Username != "":
		asking.report(diag.Errorf("config.conflict", "the registry has both a Basic login and a bearer token").WithHint("keep one"))
	}
	return r
}

func registryURLs(p property) (addresses []string, login *url.Userinfo) {
	for _, text := range p.list() {
		p.file.secrets.LearnText(text)
		address, err := url.Parse(text)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			p.report(diag.Errorf("config.registry.invalid", "%s is not a list of http:// or https:// URLs", p.name).WithHint("for example: https://registry.example.com:8081"))
			return nil, nil
		}
		login, address.User = cmp.Or(login, address.User), nil
		addresses = append(addresses, address.String())
	}
	return addresses, login
}

func basicLogin(source, info property, inURL *url.Userinfo, broker SASL) (username, password string) {
	username, password, paired := strings.Cut(info.value, ":")
	if info.given() {
		info.file.secrets.Add(info.value)
		info.file.secrets.Add(password)
	}
	switch kind := source.oneOf("USER_INFO", "URL", "SASL_INHERIT"); {
	case kind == "SASL_INHERIT":
		if broker.Username == "" {
			source.report(diag.Errorf("config.registry.invalid", "the registry is to use the brokers' username and password, but the file has none").
				WithHint("write USER_INFO, and basic.auth.user.info=USER:PASSWORD"))
		}
		return broker.Username, broker.Password
	case kind == "USER_INFO" || !source.given() && info.given():
		if !paired {
			firstGiven(info, source).report(diag.Errorf("config.registry.invalid", "basic.auth.user.info is not USER:PASSWORD").WithHint("give both, with a colon between"))
		}
		return username, password
	}
	password, _ = inURL.Password()
	return inURL.Username(), password
}
