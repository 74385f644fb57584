package main

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"crypto/ed25519"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/icholy/digest"
	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
)

// seen is a request as a site received it.
type seen struct {
	Method  string            `json:"method"`
	URI     string            `json:"uri"`
	Proto   string            `json:"proto"`
	Host    string            `json:"host"`
	Headers map[string]string `json:"headers"` // by their names in lower case
	Body    string            `json:"body"`
	Hex     string            `json:"hex"`
	Client  string            `json:"client,omitempty"` // the name on its certificate
}

// site is a web service that keeps the requests that it gets. Most paths answer with the request, as JSON.
type site struct {
	mu       sync.Mutex
	requests []seen
	tokens   int
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	got := seen{Method: r.Method, URI: r.RequestURI, Proto: r.Proto, Host: r.Host, Headers: map[string]string{}, Body: string(body), Hex: fmt.Sprintf("%x", body)}
	for name, values := range r.Header {
		got.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		got.Client = r.TLS.PeerCertificates[0].Subject.CommonName
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, got)
	query := r.URL.Query()
	w.Header()["Set-Cookie"] = query["cookie"]
	w.Header().Set("Content-Type", cmp.Or(query.Get("type"), "application/json"))
	switch r.URL.Path {
	case "/redirect":
		status, _ := strconv.Atoi(cmp.Or(query.Get("status"), "302"))
		w.Header().Set("Location", cmp.Or(query.Get("to"), r.RequestURI))
		w.WriteHeader(status)
	case "/reply":
		reply(w, query, body)
	case "/token":
		s.issue(w, r, got)
	case "/digest":
		if algorithm := cmp.Or(query.Get("algorithm"), "MD5"); !meetsDigest(r, algorithm) {
			w.Header().Set("WWW-Authenticate", `Digest realm="shop", nonce="n0nce", qop="auth", opaque="kept", algorithm=`+algorithm)
			w.WriteHeader(http.StatusUnauthorized)
		}
		fallthrough
	default:
		_ = json.NewEncoder(w).Encode(got)
	}
}

// reply answers with the request's body, or the query's text or so many zeros, packed in each of the query's encodings.
func reply(w http.ResponseWriter, query url.Values, body []byte) {
	zeros, _ := strconv.Atoi(query.Get("zeros"))
	body = append(append(body, query.Get("text")...), make([]byte, zeros)...)
	for _, encoding := range query["encoding"] {
		var packed bytes.Buffer
		var packer io.WriteCloser
		switch encoding {
		case "gzip":
			packer = gzip.NewWriter(&packed)
		case "deflate":
			packer = zlib.NewWriter(&packed)
		case "bare":
			packer, _ = flate.NewWriter(&packed, flate.BestSpeed)
			encoding = "deflate"
		case "br":
			packer = brotli.NewWriter(&packed)
		case "zstd":
			packer, _ = zstd.NewWriter(&packed)
		}
		_, _ = packer.Write(body)
		_ = packer.Close()
		body = packed.Bytes()
		w.Header().Add("Content-Encoding", encoding)
	}
	if claimed := query.Get("claim"); claimed != "" {
		w.Header().Set("Content-Encoding", claimed)
	}
	_, _ = w.Write(body)
}

// issue gives numbered tokens to the client shop, for itself or for the user ann.
func (s *site) issue(w http.ResponseWriter, r *http.Request, got seen) {
	form, _ := url.ParseQuery(got.Body)
	id, secret, _ := r.BasicAuth()
	switch {
	case cmp.Or(id, form.Get("client_id")) != "shop" || cmp.Or(secret, form.Get("client_secret")) != "client+s3cret":
		http.Error(w, "who?", http.StatusUnauthorized)
	case form.Get("grant_type") == "password" && form.Get("username")+":"+form.Get("password") != "ann:user-s3cret":
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
	default:
		s.tokens++
		fmt.Fprintf(w, `{"access_token": "access-%d", "id_token": "identity-%[1]d", "expires_in": %s}`, s.tokens, cmp.Or(r.URL.Query().Get("life"), "3600"))
	}
}

// meetsDigest works out the answer of the user ann by RFC 7616, without the library that the client uses for it.
func meetsDigest(r *http.Request, algorithm string) bool {
	c, err := digest.ParseCredentials(r.Header.Get("Authorization"))
	if err != nil {
		return false
	}
	hash := func(parts ...string) string {
		switch text := []byte(strings.Join(parts, ":")); strings.TrimSuffix(algorithm, "-sess") {
		case "SHA-256":
			return fmt.Sprintf("%x", sha256.Sum256(text))
		case "SHA-512-256":
			return fmt.Sprintf("%x", sha512.Sum512_256(text))
		default:
			return fmt.Sprintf("%x", md5.Sum(text))
		}
	}
	login := hash("ann", "shop", "user-s3cret")
	if strings.HasSuffix(algorithm, "-sess") {
		login = hash(login, "n0nce", c.Cnonce)
	}
	return c.Opaque == "kept" && c.Response == hash(login, "n0nce", fmt.Sprintf("%08x", c.Nc), c.Cnonce, "auth", hash(r.Method, r.RequestURI))
}

// serveProxy forwards to loopback, and marks what passes through. It answers for any other address itself.
func serveProxy(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.Host, "127.0.0.1:") {
		fmt.Fprintf(w, `{"proxied": %q}`, r.RequestURI)
		return
	}
	if r.Method != http.MethodConnect {
		r.Header.Set("Via", "proxy")
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}}).ServeHTTP(w, r)
		return
	}
	server, err := net.Dial("tcp", r.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, _ := http.NewResponseController(w).Hijack()
	defer client.Close()
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}

// serveSOCKS is a SOCKS 5 proxy for the user ann, which takes every connection to one site, whatever name is asked for.
func serveSOCKS(client net.Conn, site string) {
	defer client.Close()
	read := func(n int) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(client, data)
		return data
	}
	counted := func() string { return string(read(int(read(1)[0]))) }
	read(1)
	counted()
	_, _ = client.Write([]byte{5, 2})
	read(1)
	if counted()+":"+counted() != "ann:proxy-s3cret" {
		_, _ = client.Write([]byte{1, 1})
		return
	}
	_, _ = client.Write([]byte{1, 0})
	if isName := read(4)[3] == 3; isName {
		counted()
	} else {
		read(net.IPv4len)
	}
	read(2)
	server, err := net.Dial("tcp", site)
	if err != nil {
		return
	}
	defer server.Close()
	_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}

func startSOCKS(ts *testscript.TestScript, site string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	peerOf(ts).onClose(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serveSOCKS(client, site)
		}
	}()
	return listener.Addr().String()
}

// web starts sites, and writes their addresses into the script's files: $WEB (with h2c), $AWAY (without), $SECURE and
// $SAFE (TLS, by site.pem, asking for a certificate such as client.pem), $PROXY, $GATEWAY (a proxy behind TLS), $SOCKS (host and port, leading
// to $WEB), and $WEB's own $PLACE (host and port) and $PORT.
// Once they run, web prints the requests that they have had since it last did.
func startWeb(ts *testscript.TestScript, _ bool, _ []string) {
	p := peerOf(ts)
	if p.site != nil {
		p.site.mu.Lock()
		defer p.site.mu.Unlock()
		fmt.Fprint(ts.Stdout(), "")
		for _, r := range p.site.requests {
			fmt.Fprintln(ts.Stdout(), strings.TrimSpace(fmt.Sprintf("%s %s %q %s", r.Method, r.URI, r.Headers["authorization"], r.Body)))
		}
		p.site.requests = nil
		return
	}
	p.site = &site{}
	var replacements []string
	for _, name := range []string{"WEB", "AWAY", "SECURE", "SAFE", "PROXY", "GATEWAY"} {
		server := httptest.NewUnstartedServer(p.site)
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		switch name {
		case "SECURE", "SAFE":
			server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequestClientCert, NextProtos: []string{"h2", "http/1.1"}}
			server.StartTLS()
			ts.Check(os.WriteFile(ts.MkAbs("site.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
		case "WEB":
			server.Config.Protocols = &http.Protocols{}
			server.Config.Protocols.SetHTTP1(true)
			server.Config.Protocols.SetUnencryptedHTTP2(true)
			replacements = append(replacements, "$PLACE", server.Listener.Addr().String(), "$PORT", strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port))
			replacements = append(replacements, "$SOCKS", startSOCKS(ts, server.Listener.Addr().String()))
			server.Start()
		case "GATEWAY":
			server.Config.Handler = http.HandlerFunc(serveProxy)
			server.StartTLS()
		case "PROXY":
			server.Config.Handler = http.HandlerFunc(serveProxy)
			fallthrough
		default:
			server.Start()
		}
		p.onClose(server.Close)
		ts.Setenv(name, server.URL)
		replacements = append(replacements, "$"+name, server.URL)
	}
	fillIn(ts, replacements...)
}

// fillIn replaces text in the script's files.
func fillIn(ts *testscript.TestScript, replacements ...string) {
	files, _ := filepath.Glob(ts.MkAbs("*.*"))
	for _, file := range files {
		if !strings.HasPrefix(filepath.Base(file), ".") {
			ts.Check(os.WriteFile(file, []byte(strings.NewReplacer(replacements...).Replace(ts.ReadFile(file))), 0o600))
		}
	}
	writeClientCertificate(ts)
}

func writeClientCertificate(ts *testscript.TestScript) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "ann"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	ts.Check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	ts.Check(err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	ts.Check(os.WriteFile(ts.MkAbs("client.pem"), both, 0o600))
}
