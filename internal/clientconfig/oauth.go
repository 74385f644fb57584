package clientconfig

import (
	"cmp"
	"strings"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
)

// strimziTuning are options that change neither who logs in nor how safely.
var strimziTuning = []string{
	"oauth.connect.timeout.", "oauth.read.timeout.", "oauth.http.", "oauth.max.token.expiry.", "oauth.access.token.is.jwt",
	"oauth.username.claim", "oauth.fallback.username.", "oauth.enable.metrics", "oauth.config.id", "oauth.include.accept.header",
}

// bearer reads Kafka's, librdkafka's and Strimzi's names. As in Kafka, a setting wins over a login module's option.
func (g *group) bearer(options *group) Bearer {
	options.ignore(strimziTuning...)
	g.take("sasl.oauthbearer.method").oneOf("oidc", "default")
	g.take("sasl.oauthbearer.grant.type").oneOf("client_credentials")
	g.take("enable.sasl.oauthbearer.unsecure.jwt").oneOf("false")
	g.take("sasl.oauthbearer.jwt.retriever.class").class("DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever")
	g.take("sasl.oauthbearer.jwt.validator.class").class("DefaultJwtValidator", "ClientJwtValidator")

	endpoint := firstGiven(g.take("sasl.oauthbearer.token.endpoint.url"), options.take("oauth.token.endpoint.uri"))
	b := Bearer{
		Token: options.take("oauth.access.token").value,
		OAuth: auth.OAuth{
			TokenURL:     endpoint.value,
			ClientID:     cmp.Or(g.take("sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id").value, options.take("clientId", "oauth.client.id").value),
			ClientSecret: cmp.Or(g.take("sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret").value, options.take("clientSecret", "oauth.client.secret").value),
			Scope:        cmp.Or(g.take("sasl.oauthbearer.scope").value, options.take("scope", "oauth.scope").value),
			Audience:     options.take("oauth.audience").value,
		},
		OAuthTLS: cmp.Or(options.tls(""), options.tls("oauth.")),
	}
	if path, pem := pathOrPEM(g.take("https.ca.pem"), g.take("https.ca.location")); path != "" || pem != "" {
		b.OAuthTLS.CAPath, b.OAuthTLS.CAPEM = path, pem
	}
	g.file.secrets.LearnText(endpoint.value)
	location := options.take("oauth.access.token.location")
	if path, ok := strings.CutPrefix(endpoint.value, "file:"); ok {
		location, location.value = endpoint, strings.TrimPrefix(path, "//")
	}
	if location.given() {
		b.Token = g.file.token(location)
	}
	if b.Token != "" {
		return Bearer{Token: b.Token}
	}
	return b
}

func (f *file) token(location property) string {
	source, err := f.read.Source(location.path())
	if err != nil {
		location.report(diag.Errorf("file.unreadable", "the token's file: %v", err).WithHint("a relative path starts at the folder of the properties file"))
		return ""
	}
	token := strings.TrimSpace(source.Text)
	f.secrets.Add(token)
	return token
}

func (b Bearer) complete() bool {
	return b.Token != "" || b.OAuth.TokenURL != "" && b.OAuth.ClientID != "" && (b.OAuth.ClientSecret != "" || b.OAuthTLS.CertPath+b.OAuthTLS.CertPEM != "")
}

func (g *group) extensions(jaas property, options *group) auth.Extensions {
	place := jaas
	extensions, err := auth.NewExtensions(options.takeAll("extension_", "oauth.sasl.extension."))
	if written := g.take("sasl.oauthbearer.extensions"); written.given() {
		place = written
		extensions, err = auth.ParseExtensions(written.value)
	}
	if err != nil {
		place.report(diag.From(err, ""))
	}
	return extensions
}
