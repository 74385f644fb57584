package parser

import (
	"slices"
	"strings"

	"apigenie/internal/diag"
)

// messageMethods are the protocols whose bodies are split into parts.
var messageMethods = []string{"KAFKA", "MQTT", "AMQP", "WS", "SSE", "GRPC"}

var methods = append([]string{
	"GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "CONNECT", "TRACE", "QUERY", "GRAPHQL",
	"PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "CHECKOUT", "CHECKIN", "REPORT", "MERGE",
	"MKACTIVITY", "MKWORKSPACE", "VERSION-CONTROL", "BASELINE-CONTROL", "MKCALENDAR", "ACL", "SEARCH", "PURGE", "LINK", "UNLINK", "LIST",
}, messageMethods...)

var methodAliases = map[string]string{"WEBSOCKET": "WS", "WSS": "WS", "EVENTSOURCE": "SSE", "MQTTS": "MQTT"}

// Methods lists the methods that a request line may start with.
func Methods() []string { return slices.Clone(methods) }

// ExchangesMessages reports whether the request sends and reads messages, rather than getting one response.
func (r *Request) ExchangesMessages() bool { return slices.Contains(messageMethods, r.Method) }

func parseMethod(word string) (string, bool) {
	method := strings.ToUpper(word)
	if alias, ok := methodAliases[method]; ok {
		return alias, true
	}
	return method, slices.Contains(methods, method)
}

// impliedMethod is that of a request line which has only an address.
func impliedMethod(address string) string {
	scheme, _, _ := strings.Cut(address, "://")
	if method, _ := parseMethod(scheme); method == "WS" || method == "MQTT" {
		return method
	}
	return "GET"
}

func looksLikeURL(text string) bool {
	first, _, _ := strings.Cut(text, " ")
	scheme, _, hasScheme := strings.Cut(first, "://")
	return hasScheme && nameLength(scheme) == len(scheme) || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "{{") || startsWithHost(first)
}

// startsWithHost knows localhost:8080 and example.com/orders, but not a word or a file's name.
func startsWithHost(text string) bool {
	authority, _, hasPath := strings.Cut(text, "/")
	host, port, hasPort := strings.Cut(authority, ":")
	if host == "" || !isWordRune(rune(host[0])) || nameLength(host) < len(host) {
		return false
	}
	if hasPort {
		return port != "" && strings.Trim(port, "0123456789") == "" && (hasPath || host == "localhost" || strings.Contains(host, "."))
	}
	return hasPath && (host == "localhost" || strings.Contains(host, "."))
}

// isCustomMethod accepts a word in capitals before a web address, unless it is likelier a typing mistake.
func isCustomMethod(word, target string) bool {
	isWeb := !strings.Contains(target, "://") || strings.HasPrefix(target, "http")
	return isWeb && len(word) > 2 && strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") == "" && diag.Within(2, word, methods) == ""
}

func (p *parser) requestLine(line diag.Span) {
	word, target := line.Word()
	method, known := parseMethod(word.Text())
	switch {
	case known && p.section != beforeRequest:
		p.splitBefore(line)
		return
	case strings.HasPrefix(word.Text(), "HTTP/") && p.section != beforeRequest:
		p.section = inSavedResponse
		return
	case known && target.Text() == "":
		p.report(line, "syntax.request", method+" needs an address", "for example: KAFKA kafka://localhost:9092, or GET https://example.com")
	case known:
	case looksLikeURL(line.Text()) && p.section == beforeRequest:
		method, target = impliedMethod(line.Text()), line
	case looksLikeURL(target.Text()) && p.section == beforeRequest && !strings.HasSuffix(method, ":"):
		if isCustomMethod(word.Text(), target.Text()) {
			break
		}
		// Go on as the likeliest method, so that the rest of the region is not reported line by line.
		finding := diag.Errorf("syntax.method", "%s is not a method", word.Text()).At(word)
		p.file.Findings.Add(finding.WithHint("write KAFKA or an HTTP method").Suggesting(method, methods))
		method = diag.Nearest(method, methods)
	default:
		p.stray(line)
		return
	}
	p.region.Request, p.section = &Request{Line: line, Method: method}, inHeaders
	p.urlLine(target)
}

func (p *parser) stray(line diag.Span) {
	hint := "start a comment with #, or a request with its method, as in KAFKA kafka://localhost:9092"
	if p.section == afterBody {
		hint = "the body ends at the first ?? line or script: move this above it, or start a comment with #"
	}
	p.report(line, "syntax.stray", "this line is not part of a request", hint)
}

// splitBefore starts a region at a request that has no ### line. The comments, directives and variables directly
// above the request go with it, so they are taken back and read again.
func (p *parser) splitBefore(line diag.Span) {
	source, cut := p.file.Source, line.LineStart()
	for {
		above := source.Span(cut-1, cut-1)
		above = source.Span(above.LineStart(), cut-1)
		text := above.Trim().Text()
		if _, isVariable := parseVariable(above.Trim()); text != "" && !isComment(text) && !isVariable {
			break
		}
		cut = above.Start
	}
	region := p.region
	region.Directives = slices.DeleteFunc(region.Directives, func(d Directive) bool { return d.Span.Start >= cut })
	region.Variables = slices.DeleteFunc(region.Variables, func(v Variable) bool { return v.Name.Start >= cut })
	for _, part := range region.Request.Parts {
		part.Lines = slices.DeleteFunc(part.Lines, func(l Line) bool { return l.Span.Start >= cut })
	}
	p.endRegion(cut)
	p.startRegion(cut)
	p.pos = cut
}

func (p *parser) urlLine(line diag.Span) {
	request := p.region.Request
	if at := strings.LastIndex(line.Text(), "HTTP/"); at > 0 && isVersion(line.Text()[at:]) {
		if before := line.Slice(0, at).Trim(); before.End < line.Start+at {
			line, request.Version = before, line.From(at)
		}
	}
	request.URL = append(request.URL, line)
}

func isVersion(text string) bool {
	return strings.Trim(strings.TrimSuffix(text[len("HTTP/"):], " (Prior Knowledge)"), "0123456789.") == ""
}

func (p *parser) headerLine(whole diag.Span) {
	line, request := whole.Trim(), p.region.Request
	text := line.Text()
	name, _, hasColon := strings.Cut(text, ":")
	switch {
	case len(request.Headers) == 0 && strings.ContainsRune("?&/", rune(text[0])):
		p.urlLine(line)
	case hasColon && isHeaderName(strings.TrimSpace(name)) && !strings.HasPrefix(text[len(name):], "://"):
		request.Headers = append(request.Headers, Header{line.Slice(0, len(name)).Trim(), line.From(len(name) + 1).Trim()})
	case strings.HasPrefix(text, "{{") && strings.Index(text, "}}") == len(text)-len("}}"),
		len(text) > len("...") && strings.HasPrefix(text, "..."):
		request.Headers = append(request.Headers, Header{Value: line})
	case startsRequest(line):
		p.splitBefore(line)
	case strings.HasPrefix(text, "===") || strings.ContainsRune(`{["<`, rune(text[0])):
		p.section = inBody
		p.bodyLine(whole)
	case request.awaitsMoreURL() || len(request.Headers) == 0 && !request.ExchangesMessages() && line.Start > whole.Start && !strings.Contains(text, " "):
		p.urlLine(line)
	default:
		p.report(line, "syntax.header", "this is not a header", "write name: value, or put a blank line before the body")
	}
}

// awaitsMoreURL reports whether the last line was a piece of the URL that ends between two parameters.
func (r *Request) awaitsMoreURL() bool {
	last := r.URL[len(r.URL)-1].Text()
	return len(r.Headers) == 0 && r.Version.IsZero() && (strings.HasSuffix(last, "?") || strings.HasSuffix(last, "&"))
}

func isHeaderName(name string) bool {
	if first, last := strings.Index(name, "{{"), strings.LastIndex(name, "}}"); first >= 0 && first < last {
		name = name[:first] + "x" + name[last+len("}}"):]
	}
	return name != "" && strings.TrimFunc(name, func(r rune) bool { return isWordRune(r) || strings.ContainsRune("!#$%&'*+-.^_`|~", r) }) == ""
}

// startsRequest reports whether a line among headers or in a body is, beyond reasonable doubt, a request line.
func startsRequest(line diag.Span) bool {
	word, target := line.Word()
	if len(word.Text()) < len("WS") || word.Text() != strings.ToUpper(word.Text()) {
		return false
	}
	method, known := parseMethod(word.Text())
	address, _ := target.Word()
	return known && (looksLikeURL(address.Text()) || method == "KAFKA" && address == target && target.Text() != "")
}
