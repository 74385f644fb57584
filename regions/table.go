package regions

import (
	"slices"
	"strings"
	"sync"
)

// Applies tells in which regions a directive means something.
type Applies int

// The places for a directive.
const (
	OnHTTP Applies = 1 << iota
	OnExchange
	OnStandIn
	OnPart // straight after ===
	OnFile // in a region without a request
	// These hold along with OnExchange or OnStandIn.
	OnSocket // WS and SSE, which start as an HTTP request
	OnMQTT

	onRequests = OnHTTP | OnExchange | OnStandIn
	anywhere   = onRequests | OnFile
)

// Directive describes a # @directive.
type Directive struct {
	Name    string
	Applies Applies
	Example string
	Help    string
	Repeats bool
	Flag    bool // it takes no value
}

// Directives is the table of directives.
var Directives = []Directive{
	{Name: "name", Applies: anywhere, Example: "order", Help: "Names the region, for {{order[0].id}}, @from and --name."},
	{Name: "expect", Applies: OnExchange | OnStandIn, Example: "1", Help: "Finish when this many records count. With exactly, or 0, no more may come before the timeout."},
	{Name: "timeout", Applies: onRequests, Example: "5s", Help: "How long to wait, from the first send. A bare number is milliseconds."},
	{Name: "property", Applies: OnExchange | OnStandIn | OnPart, Example: "correlationId {{$uuid}}", Help: "A record header.", Repeats: true},
	{Name: "match", Applies: OnExchange, Example: "header correlationId", Help: "Count only replies that carry a sent record's id: key, value, header NAME, body PATH, or none."},
	{Name: "where", Applies: OnExchange | OnStandIn, Example: "body status == shipped", Help: "Count only records that pass this test.", Repeats: true},
	{Name: "from", Applies: OnExchange | OnStandIn, Example: "earliest", Help: "Where reading starts: now, earliest, a region's name, or a time ago such as 5m."},
	{Name: "channel", Applies: OnExchange | OnStandIn, Example: "orders", Help: "The contract's channel that the region is about."},
	{Name: "message", Applies: OnExchange | OnStandIn, Example: "OrderShipped", Help: "The contract's message that the region is about. Of the records read, only those count."},
	{Name: "consumer", Applies: OnExchange, Example: "order-service", Help: "Wait until this group has committed past what the region produced.", Repeats: true},
	{Name: "spec", Applies: anywhere, Example: "./asyncapi.yaml", Help: "An AsyncAPI document to check records against, or none.", Repeats: true},
	{Name: "invalid", Applies: OnExchange | OnStandIn, Help: "The records break the contract on purpose.", Flag: true},
	{Name: "respond", Applies: OnStandIn, Help: "Answer each record that is read, in the background, until the file ends.", Flag: true},
	{Name: "key", Applies: OnPart, Example: "cust-1", Help: "This part's key."},
	{Name: "partition", Applies: OnPart, Example: "0", Help: "This part's partition."},
	{Name: "timestamp", Applies: OnPart, Example: "2030-01-01T00:00:00Z", Help: "This part's time."},
	{Name: "title", Applies: anywhere, Help: "A note for readers.", Repeats: true},
	{Name: "description", Applies: anywhere, Help: "A note for readers.", Repeats: true},
	{Name: "tag", Applies: anywhere, Help: "Labels for --tag, with commas between.", Repeats: true},
	{Name: "tags", Applies: anywhere, Help: "The same as @tag.", Repeats: true},
	{Name: "load", Applies: OnHTTP | OnExchange, Example: "500/s for 1m", Help: "A stage of a load test: N/s, A..B/s, N users or max, for a time. run sends the region once.", Repeats: true},
	{Name: "threshold", Applies: OnHTTP | OnExchange, Example: "reply p99 < 500", Help: "What a load test must hold to. With abort after it, a breach stops the test.", Repeats: true},
	{Name: "no-redirect", Applies: OnHTTP | OnSocket, Help: "Do not follow redirects.", Flag: true},
	{Name: "no-cookie-jar", Applies: OnHTTP | OnSocket, Help: "Neither send nor keep the run's cookies.", Flag: true},
	{Name: "no-reject-unauthorized", Applies: OnHTTP | OnSocket | OnMQTT, Help: "Do not verify this server's certificate.", Flag: true},
	{Name: "no-auto-encoding", Applies: OnHTTP | OnSocket, Help: "Send the URL and the form as they are written.", Flag: true},
	{Name: "injectVariables", Applies: OnHTTP, Help: "Fill in the variables of each < ./file in the body.", Flag: true},
	{Name: "proxy", Applies: OnHTTP | OnSocket, Example: "http://localhost:3128", Help: "Send the request through this proxy."},
	{Name: "no-proxy", Applies: OnHTTP | OnSocket, Help: "Use no proxy, whatever the environment says.", Flag: true},
	{Name: "connection-timeout", Applies: OnHTTP | OnSocket, Example: "2s", Help: "The limit on connecting. A bare number is seconds."},
	{Name: "ref", Applies: anywhere, Example: "login", Help: "Run that region first, unless it has run.", Repeats: true},
	{Name: "forceRef", Applies: anywhere, Example: "login", Help: "Run that region first, each time.", Repeats: true},
	{Name: "import", Applies: anywhere, Example: "./common.http", Help: "Use that file's variables, and its regions for @ref.", Repeats: true},
	{Name: "run", Applies: anywhere, Example: "#login (@user=ann)", Help: "Run a region, or all of a file, with these variables.", Repeats: true},
	{Name: "disabled", Applies: anywhere, Help: "Skip the region, or only if the expression that follows is true."},
	{Name: "loop", Applies: anywhere, Example: "for item of items", Help: "Repeat the region: for N, for NAME of LIST, or while CONDITION."},
	{Name: "data", Applies: anywhere, Example: "./rows.csv", Help: "Repeat the region for each row of a CSV or JSON file."},
	{Name: "poll", Applies: OnHTTP | OnExchange, Example: "10s every 200ms", Help: "Send the request again until its assertions hold, for up to this long."},
	{Name: "sleep", Applies: anywhere, Example: "500", Help: "Pause. A bare number is milliseconds.", Repeats: true},
	{Name: "prompt", Applies: anywhere, Example: "otp The code from your phone", Help: "Ask for a variable, unless --var gives it.", Repeats: true},
	{Name: "note", Applies: onRequests, Help: "Ask before the request is sent."},
	{Name: "no-log", Applies: onRequests, Help: "Keep the region's bodies and records out of all output.", Flag: true},
}

// FindDirective takes no-redirect and noRedirect alike.
func FindDirective(name string) (Directive, bool) {
	i, found := directiveIndex()[name]
	if !found {
		if i, found = directiveIndex()[plainSpelling(name)]; !found {
			return Directive{}, false
		}
	}
	return Directives[i], true
}

func plainSpelling(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

var directiveIndex = sync.OnceValue(func() map[string]int {
	index := make(map[string]int, 2*len(Directives))
	for i, d := range Directives {
		index[d.Name], index[plainSpelling(d.Name)] = i, i
	}
	return index
})

func directiveNames() []string {
	names := make([]string, len(Directives))
	for i, d := range Directives {
		names[i] = d.Name
	}
	return names
}

// Header describes a header of a region that exchanges messages.
type Header struct {
	Name    string
	Choices []string
	Help    string
	// Env is the variable that stands in for a header about access.
	Env          string
	Secret, Path bool
	// Alias is another name for it, which httpyac uses.
	Alias   string
	Repeats bool
}

// HeadersOf returns the table of a method's headers, by the method's name in the parser's tree, and nil for an HTTP
// method. TakesHTTP is whether any header outside the table is sent as an HTTP header, and so is no mistake.
func HeadersOf(method string) (table []Header, takesHTTP bool) {
	switch method {
	case "KAFKA":
		return KafkaHeaders, false
	case "MQTT":
		return mqttHeaders, false
	case "WS":
		return webSocketHeaders, true
	case "SSE":
		return sseHeaders, true
	}
	return nil, true
}

var formatNames = []string{"text", "json", "hex", "int32", "int64", "double"}

// KafkaHeaders is the table of a KAFKA region's headers.
var KafkaHeaders = slices.Concat([]Header{
	{Name: "topic", Help: "Where records are produced, and what is read unless there is a subscribe."},
	{Name: "subscribe", Help: "Topics to read, with commas between. A trailing ? lets one be absent."},
	{Name: "key", Help: "The records' key. Without the header it is null."},
	{Name: "partition", Help: "The records' partition. Without the header it follows from the key."},
	{Name: "timestamp", Help: "The records' time, in epoch milliseconds or ISO 8601."},
	{Name: "acks", Choices: []string{"all", "1", "0", "-1"}, Help: "How many replicas must have a record."},
	{Name: "compression", Choices: []string{"none", "gzip", "snappy", "lz4", "zstd"}, Help: "How records are compressed."},
	{Name: "isolation", Choices: []string{"read_committed", "read_uncommitted"}, Help: "Whether records of open and aborted transactions are read."},
	{Name: "key-format", Choices: formatNames, Help: "How keys are written and read."},
	{Name: "value-format", Choices: formatNames, Help: "How values are written and read."},
	{Name: "group", Help: "Read as a member of this consumer group, and commit."},
	{Name: "schema", Help: "The values' schema: SUBJECT[@VERSION], ./x.avsc or ./x.proto#pkg.Message."},
	{Name: "key-schema", Help: "The keys' schema."},
	{Name: "register", Choices: []string{"true", "false"}, Help: "Add a local schema to the registry if it is not there."},
	{Name: "config", Help: "A client.properties file."},
	{Name: "mechanism", Env: "APIGENIE_KAFKA_MECHANISM", Choices: []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"}, Help: "The SASL mechanism."},
	{Name: "username", Env: "APIGENIE_KAFKA_USERNAME", Secret: true, Help: "For PLAIN and SCRAM."},
	{Name: "password", Env: "APIGENIE_KAFKA_PASSWORD", Secret: true, Help: "For PLAIN and SCRAM."},
	{Name: "token", Env: "APIGENIE_KAFKA_TOKEN", Secret: true, Help: "A fixed token, for OAUTHBEARER."},
	{Name: "token-url", Env: "APIGENIE_KAFKA_TOKEN_URL", Help: "Where to get tokens with client credentials."},
	{Name: "client-id", Env: "APIGENIE_KAFKA_CLIENT_ID", Help: "The OAuth client."},
	{Name: "client-secret", Env: "APIGENIE_KAFKA_CLIENT_SECRET", Secret: true, Help: "The OAuth client's secret."},
	{Name: "scope", Env: "APIGENIE_KAFKA_SCOPE", Help: "The scope to ask for."},
	{Name: "audience", Env: "APIGENIE_KAFKA_AUDIENCE", Help: "The audience to ask for."},
	{Name: "extensions", Env: "APIGENIE_KAFKA_EXTENSIONS", Help: "SASL extensions, as a=b,c=d."},
	{Name: "aws-region", Env: "APIGENIE_KAFKA_AWS_REGION", Help: "For AWS_MSK_IAM, if the broker's name does not say."},
	{Name: "aws-profile", Env: "APIGENIE_KAFKA_AWS_PROFILE", Help: "The AWS profile to use."},
	{Name: "aws-role", Env: "APIGENIE_KAFKA_AWS_ROLE", Help: "The ARN of a role to assume."},
}, tlsHeaders("APIGENIE_KAFKA_"), []Header{
	{Name: "registry", Env: "APIGENIE_REGISTRY_URL", Help: "The schema registry's URL."},
	{Name: "registry-username", Env: "APIGENIE_REGISTRY_USERNAME", Secret: true, Help: "For Basic authentication."},
	{Name: "registry-password", Env: "APIGENIE_REGISTRY_PASSWORD", Secret: true, Help: "For Basic authentication."},
	{Name: "registry-token", Env: "APIGENIE_REGISTRY_TOKEN", Secret: true, Help: "A bearer token."},
})

var mqttHeaders = slices.Concat([]Header{
	{Name: "topic", Alias: "publish", Help: "Where messages are published, and what is read unless there is a subscribe."},
	{Name: "subscribe", Repeats: true, Help: "Topic filters to read, with commas between. They may hold + and #."},
	{Name: "qos", Choices: []string{"0", "1", "2"}, Help: "The quality of service to publish with: the contract's, or else 1."},
	{Name: "retain", Choices: []string{"true", "false"}, Help: "Have the broker keep the message for later subscribers."},
	{Name: "version", Alias: "protocolVersion", Choices: []string{"5", "3.1.1", "4"}, Help: "The version of MQTT: 5, unless this says 3.1.1 or its level, 4."},
	{Name: "client-id", Alias: "clientId", Help: "The client's identifier. Without the header it is random."},
	{Name: "keepalive", Help: "The seconds between signs of life, 60 without the header."},
	{Name: "clean", Choices: []string{"true", "false"}, Help: "Every session is new, so false is refused together with a client-id."},
	{Name: "value-format", Choices: formatNames, Help: "How payloads are written and read."},
	{Name: "schema", Help: "The payloads' schema: ./x.avsc or ./x.proto#pkg.Message."},
	{Name: "username", Env: "APIGENIE_MQTT_USERNAME", Secret: true, Help: "The user to log in as."},
	{Name: "password", Env: "APIGENIE_MQTT_PASSWORD", Secret: true, Help: "The user's password."},
}, tlsHeaders("APIGENIE_MQTT_"))

// tlsHeaders takes the start of the names of the variables that stand in for them.
func tlsHeaders(env string) []Header {
	return []Header{
		{Name: "truststore", Env: env + "TRUSTSTORE", Path: true, Help: "The authorities to trust: PEM, PKCS#12 or JKS."},
		{Name: "truststore-password", Env: env + "TRUSTSTORE_PASSWORD", Secret: true, Help: "Its password."},
		{Name: "keystore", Env: env + "KEYSTORE", Path: true, Help: "The client's certificate and key: PEM, PKCS#12 or JKS."},
		{Name: "keystore-password", Env: env + "KEYSTORE_PASSWORD", Secret: true, Help: "Its password."},
		{Name: "private-key", Env: env + "PRIVATE_KEY", Path: true, Help: "The client's key, if it has a PEM file of its own."},
		{Name: "key-password", Env: env + "KEY_PASSWORD", Secret: true, Help: "The key's password, if it has its own."},
	}
}

var webSocketHeaders = []Header{
	{Name: "subprotocol", Alias: "Sec-WebSocket-Protocol", Repeats: true, Help: "The subprotocols to offer, with commas between. The server must pick one."},
	{Name: "frame", Choices: []string{"text", "binary"}, Help: "The kind of frame to send. Without the header, UTF-8 goes as text."},
	{Name: "value-format", Choices: formatNames, Help: "How messages are written and read."},
	{Name: "schema", Help: "The messages' schema: ./x.avsc or ./x.proto#pkg.Message."},
}

var sseHeaders = []Header{
	{Name: "event", Repeats: true, Help: "The names of the events that count, with commas between. Without the header all do."},
	{Name: "value-format", Choices: formatNames, Help: "How the events' data is read."},
}

func findHeader(table []Header, name string) (Header, bool) {
	is := func(known string) bool { return len(known) == len(name) && strings.EqualFold(known, name) }
	for i := range table {
		if h := &table[i]; is(h.Name) || h.Alias != "" && is(h.Alias) {
			return *h, true
		}
	}
	return Header{}, false
}
