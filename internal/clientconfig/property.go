package clientconfig

import (
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/secret"
)

// property is a setting of the file, or an option of its login module. The zero value is one that is not given.
type property struct {
	file        *file
	line        int
	name, value string
	handled     bool
}

func (p property) given() bool { return p.value != "" }

func firstGiven(alternatives ...property) property {
	if i := slices.IndexFunc(alternatives, property.given); i >= 0 {
		return alternatives[i]
	}
	return property{}
}

func (p property) report(finding *diag.Finding) { p.file.report(p.line, finding) }

func (p property) registerSecret() {
	if secret.IsName(p.name) || strings.HasSuffix(p.name, "username") {
		p.file.secrets.Add(p.value)
	}
}

// isWord reports whether text is safe to quote: a stray backslash can pull the next line, secret and all, into a value.
func isWord(text string) bool {
	return strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789._-$") == ""
}

// refuse reports a value that cannot be honoured. It is not for secrets.
func (p property) refuse(allowed ...string) {
	what := "the value of " + p.name
	if isWord(p.value) {
		what = p.name + "=" + p.value
	}
	finding := diag.Errorf("config.unsupported", "%s is not supported", what).WithHint("it can be %s", strings.Join(allowed, ", "))
	if strings.ContainsAny(p.value, `"'#`) {
		finding.Hint += "; a value takes no quotes, and no comment after it"
	}
	p.report(finding)
}

// oneOf returns the choice that the value is, ignoring case, or "".
func (p property) oneOf(choices ...string) string {
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, p.value) }); i >= 0 {
		return choices[i]
	}
	if p.given() {
		p.refuse(choices...)
	}
	return ""
}

// class is oneOf for Java classes, whose packages differ between releases and shaded builds.
func (p property) class(choices ...string) string {
	if name := p.value[strings.LastIndexByte(p.value, '.')+1:]; slices.Contains(choices, name) {
		return name
	}
	return p.oneOf(choices...)
}

func (p property) list() []string {
	return slices.Collect(strings.FieldsSeq(strings.ReplaceAll(p.value, ",", " ")))
}

// path resolves the value from the file's folder. A relative path may have either separator, on any system.
func (p property) path() string {
	slashed := strings.ReplaceAll(p.value, `\`, "/")
	if !p.given() || strings.HasPrefix(slashed, "/") || strings.Index(slashed, ":/") == 1 {
		return p.value
	}
	return filepath.Join(filepath.Dir(p.file.path), slashed)
}

// group is the properties of a file or of a login module. It tracks which were handled, so that none is passed over unseen.
type group struct {
	file    *file
	members []*property
	asked   []string
}

// take returns the last property with any of the names, which are spellings of one setting.
func (g *group) take(names ...string) property {
	g.asked = append(g.asked, names...)
	var last property
	for _, p := range g.members {
		if slices.Contains(names, p.name) {
			p.handled, last = true, *p
		}
	}
	return last
}

// takeAll returns the values of the names that begin with any of the prefixes, by the rest of the name.
func (g *group) takeAll(prefixes ...string) map[string]string {
	values := map[string]string{}
	for _, p := range g.members {
		for _, prefix := range prefixes {
			if rest, ok := strings.CutPrefix(p.name, prefix); ok {
				p.handled, values[rest] = true, p.value
			}
		}
	}
	return values
}

// ignore passes over the names that begin with any of the prefixes.
func (g *group) ignore(prefixes ...string) { g.takeAll(prefixes...) }

func (g *group) leftovers() []*property {
	return slices.DeleteFunc(slices.Clone(g.members), func(p *property) bool { return p.handled || !p.given() })
}

func (g *group) refuseName(p *property, what string) {
	if isWord(p.name) {
		what += " " + p.name
	}
	p.report(diag.Errorf("config.unsupported", "the %s is not supported", what).
		WithHint("remove it, in a copy of the file if others need it").Suggesting(p.name, g.asked))
}

func isSecurityName(name string) bool {
	return hasPrefix(strings.TrimPrefix(name, registryPrefix), "ssl.", "sasl.", "security.", "enable.ssl.", "enable.sasl.", "https.", "basic.auth.", "bearer.auth.")
}

// refuseLeftovers reports the security settings that were not handled, and those that only look like tuning.
func (g *group) refuseLeftovers(hasProtocol bool) {
	leftovers := g.leftovers()
	known := slices.DeleteFunc(slices.Clone(g.asked), func(name string) bool { return !isSecurityName(name) })
	for _, p := range leftovers {
		inner := slices.IndexFunc(known, func(name string) bool { return strings.HasSuffix(p.name, "."+name) })
		switch {
		case isSecurityName(p.name) || diag.Nearest(p.name, known) != "":
			g.refuseName(p, "security setting")
		case inner >= 0 && !hasProtocol: // beside a security.protocol, it is for some other client, such as an interceptor
			p.report(diag.Errorf("config.unsupported", "%s has a prefix, and so does not apply to a plain client", p.name).WithHint("write it as %s", known[inner]))
		}
	}
	if len(g.file.findings) == 0 && !slices.ContainsFunc(g.members, func(p *property) bool { return p.handled }) {
		g.file.report(1, diag.Errorf("config.empty", "nothing in the file says how to reach a cluster or a registry").WithSeverity(diag.Warning).
			WithHint("it takes lines such as security.protocol=SASL_SSL"))
	}
}
