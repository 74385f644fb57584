package clientconfig

import (
	"cmp"
	"slices"

	"apigenie/internal/auth"
	"apigenie/internal/diag"
)

const (
	plain       = "PLAIN"
	scram256    = "SCRAM-SHA-256"
	scram512    = "SCRAM-SHA-512"
	oauthBearer = "OAUTHBEARER"
	mskIAM      = "AWS_MSK_IAM"

	// iamOverOAuth is the handler with which Java presents MSK's token as OAUTHBEARER.
	iamOverOAuth = "IAMOAuthBearerLoginCallbackHandler"
)

// saslTuning changes neither who logs in nor how safely. Some of it is for brokers; the Kerberos settings matter only
// to GSSAPI, which is refused.
var saslTuning = []string{
	"sasl.kerberos.", "sasl.login.refresh.", "sasl.login.retry.", "sasl.login.connect.", "sasl.login.read.", "sasl.enabled.mechanisms",
	"sasl.mechanism.inter.", "security.inter.broker.", "sasl.oauthbearer.jwks.", "sasl.oauthbearer.expected.", "sasl.oauthbearer.clock.",
	"sasl.oauthbearer.allow.unverified.", "sasl.oauthbearer.scope.claim.", "sasl.oauthbearer.sub.claim.", "sasl.oauthbearer.header.urlencode",
}

// skipSASL does what Kafka's clients do under a protocol without SASL, but says so.
func (g *group) skipSASL(protocol string) {
	if login := g.take("sasl.jaas.config", "sasl.username", "sasl.oauthbearer.token.endpoint.url"); login.given() {
		login.report(diag.Errorf("config.unused", "%s is not used, because security.protocol is %s", login.name, protocol).WithSeverity(diag.Warning).
			WithHint("to log in, write SASL_%s", protocol))
	}
	g.ignore("sasl.", "enable.sasl.", "https.")
	g.ignore(saslTuning...)
}

func (g *group) sasl(protocol property) SASL {
	g.ignore(saslTuning...)
	config, written := g.take("sasl.jaas.config"), g.take("sasl.mechanism", "sasl.mechanisms")
	module, options := g.jaas(config)
	options.ignore("serviceName", "debug", "awsDebugCreds", "awsMaxRetries", "awsMaxBackOffTimeMs")
	username, password := g.take("sasl.username"), g.take("sasl.password")
	login := SASL{
		Username: cmp.Or(options.take("username").value, username.value),
		Password: cmp.Or(options.take("password").value, password.value),
		Bearer:   g.bearer(options), Extensions: g.extensions(config, options),
		IAM: auth.IAM{
			Profile: options.take("awsProfileName").value, RoleARN: options.take("awsRoleArn").value, STSRegion: options.take("awsStsRegion").value,
			SessionName: options.take("awsRoleSessionName").value, ExternalID: options.take("awsRoleExternalId").value,
		},
	}
	login.Mechanism = g.mechanism(written, module, login)
	// A module that was refused has options of its own, which are no further news.
	if login.Mechanism != "" {
		for _, option := range options.leftovers() {
			options.refuseName(option, "sasl.jaas.config option")
		}
	}
	// After an error, missing credentials are most likely its consequence.
	asking := firstGiven(config, written, protocol, username, password)
	if missing := login.missing(); asking.given() && missing != "" && !g.file.findings.HasErrors() {
		asking.report(diag.Errorf(CodeNoCredentials, "%s asks for SASL, but the file has no %s", asking.name, missing).
			WithHint("add them in sasl.jaas.config or librdkafka's sasl.* settings, or give them in the region's headers"))
	}
	return login.usedFields()
}

// mechanism is the one that the file names, or else implies.
func (g *group) mechanism(written, module property, login SASL) string {
	g.take("sasl.client.callback.handler.class").class("IAMClientCallbackHandler", iamOverOAuth, "SaslClientCallbackHandler", "OAuthBearerSaslClientCallbackHandler")
	handler := g.take("sasl.login.callback.handler.class").class("OAuthBearerLoginCallbackHandler", "JaasClientOauthLoginCallbackHandler", iamOverOAuth)
	mechanism := written.oneOf(plain, scram256, scram512, oauthBearer, mskIAM)
	class := module.class("PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "IAMLoginModule")
	fitting := map[string][]string{
		"PlainLoginModule": {plain, scram256, scram512}, "ScramLoginModule": {scram256, scram512, plain},
		"OAuthBearerLoginModule": {oauthBearer}, "IAMLoginModule": {mskIAM},
	}[class]
	switch {
	case written.given() && mechanism == "" || module.given() && class == "":
		return ""
	case mechanism != "" && class != "" && !slices.Contains(fitting, mechanism):
		written.report(diag.Errorf("config.conflict", "the mechanism %s does not go with %s", mechanism, class).WithHint("write sasl.mechanism=%s, or change the module", fitting[0]))
		return ""
	case mechanism != "":
	case class == "ScramLoginModule":
		module.report(diag.Errorf("config.conflict", "ScramLoginModule is given without sasl.mechanism").WithHint("set it to %s or %s", scram256, scram512))
	case class != "":
		mechanism = fitting[0]
	case login.Bearer != Bearer{}:
		mechanism = oauthBearer
	case login.Username != "" || login.Password != "":
		mechanism = plain
	}
	if mechanism == oauthBearer && handler == iamOverOAuth {
		return mskIAM
	}
	return mechanism
}

func (s SASL) missing() string {
	switch s.Mechanism {
	case mskIAM:
	case oauthBearer:
		if !s.complete() {
			return "token, or token endpoint with a client id and secret"
		}
	default:
		if s.Username == "" || s.Password == "" {
			return "username and password"
		}
	}
	return ""
}

func (s SASL) usedFields() SASL {
	switch s.Mechanism {
	case mskIAM:
		return SASL{Mechanism: mskIAM, IAM: s.IAM}
	case oauthBearer:
		return SASL{Mechanism: oauthBearer, Bearer: s.Bearer, Extensions: s.Extensions}
	}
	return SASL{Mechanism: s.Mechanism, Username: s.Username, Password: s.Password}
}
