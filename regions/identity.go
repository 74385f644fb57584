package regions

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/clientconfig"
	"apigenie/internal/diag"
	"apigenie/kafka"
)

// sources is what a region's headers, its config file and the environment each say, in that order. The first that has
// an identity chooses it. A later one only supplies what that identity lacks, and only if it does not name another.
type sources [3]*access

// saslWay is a way to log in to a broker.
type saslWay int

const (
	anonymous saslWay = iota
	byPassword
	byToken
	byClient
	byIAM
)

func (w saslWay) suits(mechanism string) bool {
	switch mechanism {
	case "":
		return w != byIAM
	case kafka.MSKIAM:
		return w == byIAM
	case kafka.OAuthBearer:
		return w == byToken || w == byClient
	default:
		return w == byPassword
	}
}

// wayOf is the way for which a source has credentials that suit a mechanism.
func wayOf(s clientconfig.SASL, mechanism string) saslWay {
	given := [...]bool{
		byPassword: s.Username+s.Password != "", byToken: s.Token != "",
		byClient: s.OAuth.TokenURL+s.OAuth.ClientID+s.OAuth.ClientSecret != "", byIAM: true,
	}
	for _, way := range []saslWay{byToken, byClient, byPassword, byIAM} {
		if given[way] && way.suits(mechanism) {
			return way
		}
	}
	return anonymous
}

// fill gives a setting a value if it has none.
func fill(setting *string, text string) { *setting = cmp.Or(*setting, text) }

// agree reports whether two names may be of one identity.
func agree(a, b string) bool { return a == "" || b == "" || a == b }

// sasl is the login to the brokers, with only the settings that it uses.
func (all sources) sasl() (login clientconfig.SASL, mistake *diag.Finding) {
	way := anonymous
	for _, source := range all {
		s := source.cluster.sasl
		if way.suits(s.Mechanism) || way == anonymous {
			fill(&login.Mechanism, s.Mechanism)
		}
		way = cmp.Or(way, wayOf(s, login.Mechanism))
	}
	for _, source := range all {
		switch s := source.cluster.sasl; {
		case way == byPassword && agree(login.Username, s.Username):
			fill(&login.Username, s.Username)
			fill(&login.Password, s.Password)
		case way == byToken || way == byClient:
			if login.Extensions = cmp.Or(login.Extensions, s.Extensions); way == byToken {
				fill(&login.Token, s.Token)
			}
		case way == byIAM:
			login.IAM = completeIAM(login.IAM, s.IAM)
		}
	}
	switch {
	case way == byClient:
		fill(&login.Mechanism, kafka.OAuthBearer)
		login.Bearer, mistake = all.client()
	case way == byToken:
		fill(&login.Mechanism, kafka.OAuthBearer)
	case way == byIAM:
	case login.Mechanism == kafka.OAuthBearer:
		mistake = diag.Errorf("connect.auth", "OAUTHBEARER needs a token, or a place to get one").
			WithHint("set the token header, or token-url, client-id and client-secret, or their APIGENIE_KAFKA_ variables")
	case way == byPassword || login.Mechanism != "":
		if fill(&login.Mechanism, kafka.Plain); login.Username == "" || login.Password == "" {
			mistake = diag.Errorf("connect.auth", "SASL %s needs both a username and a password", login.Mechanism).
				WithHint("set the two headers, or APIGENIE_KAFKA_USERNAME and APIGENIE_KAFKA_PASSWORD; one user's password is not tried for another")
		}
	}
	return login, mistake
}

// completeIAM never adds a role to a profile that an earlier source chose, since that would be someone else.
func completeIAM(chosen, later auth.IAM) auth.IAM {
	if fill(&chosen.Region, later.Region); chosen.Profile == "" && agree(chosen.RoleARN, later.RoleARN) {
		chosen.Profile = later.Profile
		fill(&chosen.RoleARN, later.RoleARN)
		fill(&chosen.SessionName, later.SessionName)
		fill(&chosen.ExternalID, later.ExternalID)
		fill(&chosen.STSRegion, later.STSRegion)
	}
	return chosen
}

// client is the OAuth client that fetches the brokers' tokens.
func (all sources) client() (b clientconfig.Bearer, mistake *diag.Finding) {
	address, meant := all.meantFor(func(a *access) string { return a.cluster.sasl.OAuth.TokenURL })
	b.OAuth.TokenURL, b.OAuthTLS = address, trustOnly(all[1].cluster.sasl.OAuthTLS)
	for _, source := range meant {
		s := source.cluster.sasl
		fill(&b.OAuth.Scope, s.OAuth.Scope)
		if fill(&b.OAuth.Audience, s.OAuth.Audience); agree(b.OAuth.ClientID, s.OAuth.ClientID) {
			fill(&b.OAuth.ClientID, s.OAuth.ClientID)
			fill(&b.OAuth.ClientSecret, s.OAuth.ClientSecret)
			b.OAuthTLS = cmp.Or(s.OAuthTLS, b.OAuthTLS)
		}
	}
	switch {
	case address == "":
		mistake = diag.Errorf("connect.auth", "an OAuth client is given without a place to get its token").
			WithHint("set the token-url header, or APIGENIE_KAFKA_TOKEN_URL")
	case b.OAuth.ClientID == "" && len(meant) < len(all):
		mistake = diag.Errorf("connect.auth", "token-url is not the server that the config's or the environment's client is for").
			WithHint("set client-id and client-secret beside it")
	}
	return b, mistake
}

// registry is the registry, and the login to it.
func (all sources) registry() (r registryAccess) {
	address, meant := all.meantFor(func(a *access) string { return a.registry.url })
	if address == "" {
		return r
	}
	file := all[1].registry
	if r.url, r.tls = address, trustOnly(file.tls); slices.Contains(meant, all[1]) {
		r.tls, r.logicalCluster, r.identityPool = file.tls, file.logicalCluster, file.identityPool
	}
	for _, source := range meant {
		s := source.registry
		if r.username+r.password == "" && s.bearer != (clientconfig.Bearer{}) {
			r.bearer = s.bearer
			return r
		}
		if user := userIn(s.url); s.username == "" && user != nil {
			password, _ := user.Password()
			s.username, s.password = user.Username(), cmp.Or(s.password, password)
		}
		if agree(r.username, s.username) {
			fill(&r.username, s.username)
			fill(&r.password, s.password)
		}
	}
	return r
}

// meantFor returns the first address that a source gives, and the sources whose credentials may go there. Those of a
// source with no address are for the server that the config or the environment names, if either does.
func (all sources) meantFor(addressOf func(*access) string) (address string, meant []*access) {
	usual := cmp.Or(addressOf(all[1]), addressOf(all[2]))
	address, meant = cmp.Or(addressOf(all[0]), usual), []*access{all[0]}
	for _, source := range all[1:] {
		own := origins(cmp.Or(addressOf(source), usual, address))
		if !slices.ContainsFunc(origins(address), func(origin string) bool { return !slices.Contains(own, origin) }) {
			meant = append(meant, source)
		}
	}
	return address, meant
}

func origins(addresses string) (all []string) {
	for text := range strings.SplitSeq(addresses, ",") {
		if u, err := url.Parse(strings.TrimSpace(text)); err == nil {
			text = u.Scheme + " " + strings.ToLower(u.Hostname()) + " " + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
		}
		all = append(all, text)
	}
	return all
}

func userIn(addresses string) *url.Userinfo {
	for text := range strings.SplitSeq(addresses, ",") {
		if u, err := url.Parse(strings.TrimSpace(text)); err == nil && u.User != nil {
			return u.User
		}
	}
	return nil
}

func trustOnly(t auth.TLS) auth.TLS {
	return auth.TLS{CAPath: t.CAPath, CAPEM: t.CAPEM, CAPassword: t.CAPassword, MinVersion: t.MinVersion}
}

// tls is whom to trust among brokers, and the certificate to show them.
func (all sources) tls() auth.TLS {
	file := all[1].cluster.tls
	t := auth.TLS{MinVersion: file.MinVersion, SkipHostname: file.SkipHostname, Insecure: file.Insecure}
	for _, source := range all {
		s := source.cluster.tls
		if agree(t.CAPath+t.CAPEM, s.CAPath+s.CAPEM) {
			fill(&t.CAPath, s.CAPath)
			fill(&t.CAPEM, s.CAPEM)
			fill(&t.CAPassword, s.CAPassword)
		}
		if agree(t.CertPath+t.CertPEM, s.CertPath+s.CertPEM) {
			fill(&t.CertPath, s.CertPath)
			fill(&t.CertPEM, s.CertPEM)
			if fill(&t.StorePassword, s.StorePassword); agree(t.KeyPath+t.KeyPEM, s.KeyPath+s.KeyPEM) {
				fill(&t.KeyPath, s.KeyPath)
				fill(&t.KeyPEM, s.KeyPEM)
				fill(&t.KeyPassword, s.KeyPassword)
			}
		}
	}
	if t.CAPath+t.CAPEM == "" {
		t.CAPassword = ""
	}
	if t.CertPath+t.CertPEM+t.KeyPath+t.KeyPEM == "" {
		t.StorePassword, t.KeyPassword = "", ""
	}
	return t
}
