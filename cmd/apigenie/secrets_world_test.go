package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"software.sslmate.com/src/go-pkcs12"

	"apigenie/internal/brokertest"
	"apigenie/internal/registry/registrytest"
	"apigenie/kafka/kafkatest"
)

// stem is the part of a planted secret that no escaping changes.
func stem(kind string) string { return "hush" + kind + "zq" }

// planted is the secret of a kind. It ends in characters that each escaping spells anew, as far as its place allows them.
func planted(kind string) string {
	if strings.HasSuffix(kind, "bearer") {
		return stem(kind) + "/+7"
	}
	return stem(kind) + "&<'/+7>"
}

// spellings are the ways in which a service might hand a text back.
func spellings(text string) []string {
	inJSON, _ := json.Marshal(text)
	var inXML strings.Builder
	_ = xml.EscapeText(&inXML, []byte(text))
	list := []string{
		text, url.QueryEscape(text), url.PathEscape(text), strings.ReplaceAll(string(inJSON), "/", `\/`), inXML.String(),
		strings.ReplaceAll(html.EscapeString(text), "/", "&#x2F;"), fmt.Sprintf("%x", text), fmt.Sprintf("%X", text),
	}
	for _, before := range []string{"", "u", "u:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(before + text))
		list = append(list, encoded, url.QueryEscape(encoded), base64.RawURLEncoding.EncodeToString([]byte(before+text)))
	}
	return list
}

// traces are texts of which each spelling of a kind's secret holds one.
func traces(kind string) []string {
	digits := hex.EncodeToString([]byte(stem(kind)))
	list := []string{stem(kind), digits, strings.ToUpper(digits)}
	for skip := range 3 {
		groups := stem(kind)[skip:]
		list = append(list, base64.StdEncoding.EncodeToString([]byte(groups[:len(groups)/3*3])))
	}
	return list
}

// mirror is a document that gives secrets away under innocent names.
func mirror(kinds ...string) []byte {
	var document struct{ Plain, Spelled []string }
	for _, kind := range kinds {
		document.Plain, document.Spelled = append(document.Plain, planted(kind)), append(document.Spelled, spellings(planted(kind))...)
	}
	text, _ := json.Marshal(document)
	return text
}

// guardedService wants the secret of a kind at /KIND/..., and quotes a request that it turns down.
type guardedService struct {
	refusing atomic.Bool
	registry http.Handler
}

func (g *guardedService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	kind, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	dump, _ := httputil.DumpRequest(r, true)
	_, basic, _ := r.BasicAuth()
	_, proxy, _ := (&http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}).BasicAuth()
	request, issued := fmt.Sprintln(string(dump), basic, proxy), planted(r.URL.Query().Get("issue"))
	w.Header().Set("Content-Type", "application/json")
	switch {
	case kind == "mirror":
		document := mirror(strings.Split(rest, "/")...)
		if w.Header().Set("X-Seen", string(document)); r.URL.Query().Has("page") {
			w.Header().Set("Content-Type", "text/html")
			document = []byte("<pre>" + html.EscapeString(string(document)))
		} else if r.URL.Query().Has("stream") {
			w.Header().Set("Content-Type", "text/event-stream")
			document = fmt.Appendf(nil, "data: %s\n\n", document)
		}
		_, _ = w.Write(document)
	case g.refusing.Load() || !strings.Contains(request, stem(kind)):
		w.WriteHeader(http.StatusUnauthorized)
		_ = json.NewEncoder(w).Encode(object{"error": "invalid_client", "error_description": request, "error_code": 401, "message": request})
	case rest == "token":
		_ = json.NewEncoder(w).Encode(object{"access_token": issued, "token_type": "Bearer", "expires_in": 3600})
	case rest == "login":
		w.Header().Set("Set-Cookie", "sid="+planted("jar")+"; Path=/")
		_ = json.NewEncoder(w).Encode(object{"ticket": issued})
	case rest == "socket":
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_ = conn.Write(r.Context(), websocket.MessageText, mirror(kind))
			<-conn.CloseRead(r.Context()).Done()
		}
	case strings.HasPrefix(rest, "api/"):
		_ = json.NewEncoder(w).Encode(object{"status": "success", "data": object{"resultType": "matrix", "result": []object{
			{"metric": object{"seen": planted(kind)}, "values": [][]any{{1, "1"}}},
		}}})
	case rest != "":
		http.StripPrefix("/"+kind, g.registry).ServeHTTP(w, r)
	default:
		_, _ = io.WriteString(w, "{}")
	}
}

var placeholder = regexp.MustCompile(`[«‹][a-zA-Z]+[»›]`)

// secretWorld is servers that let nobody in without the planted secrets, or else nobody at all.
type secretWorld struct {
	*guardedService
	addresses map[string]string
	// stores holds key stores, by the names of their files.
	stores map[string][]byte
}

func newSecretWorld(t *testing.T) *secretWorld {
	registry, err := registrytest.Start(registrytest.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(registry.Close)
	behind, _ := url.Parse(registry.URL())
	w := &secretWorld{guardedService: &guardedService{registry: httputil.NewSingleHostReverseProxy(behind)}}
	service := httptest.NewServer(w)
	t.Cleanup(service.Close)

	var users []kafkatest.User
	for _, kind := range []string{"sasl", "scram", "jaas", "rdkafka", "envsasl"} {
		users = append(users, kafkatest.User{Name: kind, Password: planted(kind)})
	}
	admits := func(kinds ...string) func(string) bool {
		return func(given string) bool {
			return !w.refusing.Load() && slices.ContainsFunc(kinds, func(kind string) bool { return given == planted(kind) })
		}
	}
	bearer, _ := bearerBroker(t, 0, func(token string) error {
		return map[bool]error{false: errors.New("no")}[admits("kafkabearer", "fixedbearer")(token)]
	})
	secure, _ := brokertest.ServerTLS(t)
	mutual := &tls.Config{Certificates: secure.Certificates, ClientAuth: tls.RequireAnyClientCert}
	w.addresses = map[string]string{
		"WEB": service.Listener.Addr().String(), "BEARER": bearer, "MQTT": startMQTTPeer(t, admits("mqtt", "mqtturl", "envmqtt")),
		"SASL": brokertest.Embedded(t, kafkatest.Options{Users: users}).Addr(), "MUTUAL": brokertest.Embedded(t, kafkatest.Options{TLS: mutual}).Addr(),
		"STRANGERS": brokertest.Embedded(t, kafkatest.Options{Users: []kafkatest.User{brokertest.Admin}}).Addr(),
	}

	own := secure.Certificates[0]
	keys, keysErr := pkcs12.Modern.Encode(own.PrivateKey, own.Leaf, nil, planted("keystore"))
	flag, flagErr := pkcs12.Modern.Encode(own.PrivateKey, own.Leaf, nil, planted("envcert"))
	trust, trustErr := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{own.Leaf}, planted("truststore"))
	if err := errors.Join(keysErr, flagErr, trustErr); err != nil {
		t.Fatal(err)
	}
	w.stores = map[string][]byte{"keys.p12": keys, "flag.p12": flag, "trust.p12": trust}
	return w
}

// fill replaces «SERVER» with its address, «kind» with its secret, and ‹kind› with that as it stands in a URL.
func (w *secretWorld) fill(text []byte) []byte {
	return placeholder.ReplaceAllFunc(text, func(mark []byte) []byte {
		name := string(bytes.Trim(mark, "«»‹›"))
		if name == "SASL" && w.refusing.Load() {
			name = "STRANGERS"
		}
		if address, ok := w.addresses[name]; ok {
			return []byte(address)
		} else if bytes.HasPrefix(mark, []byte("‹")) {
			return []byte(url.QueryEscape(planted(name)))
		}
		return []byte(planted(name))
	})
}
