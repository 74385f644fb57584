package regions

import (
	"slices"
	"strings"

	"apigenie/internal/expr"
	"apigenie/internal/secret"
	"apigenie/internal/value"
)

// labelOf is the name that stands before a placeholder, as in key={{x}} and "key": "{{x}}".
func labelOf(p expr.Placeholder) string {
	if p.Span.IsZero() {
		return ""
	}
	const reach = 100
	before := strings.TrimRight(p.Span.Source.Text[max(p.Span.Start-reach, 0):p.Span.Start], " \t\"'")
	label := strings.TrimRight(before, ":=")
	if label == before {
		return ""
	}
	label = strings.TrimRight(label, " \t\"'")
	return label[len(strings.TrimRightFunc(label, isNameRune)):]
}

// learnItems is for a list, each of whose items may be sent as the credential.
func learnItems(secrets *secret.Set, text string) {
	if !strings.HasPrefix(text, "[") {
		return
	}
	parsed, _ := value.Parse([]byte(text))
	items, _ := parsed.([]any)
	for _, item := range items {
		secrets.Add(value.Text(item))
	}
}

// learnSubprotocols finds the token among them, which is how a browser logs in: "bearer, TOKEN" or "x.bearer.TOKEN".
func learnSubprotocols(secrets *secret.Set, offered []string) {
	const shortestToken = 16 // what is shorter may be the rest of a name
	isLabel := func(word string) bool { return secret.IsName(word) || strings.EqualFold(word, "bearer") }
	for i, name := range offered {
		if i > 0 && isLabel(offered[i-1]) {
			secrets.Add(name)
		}
		for word, rest, _ := strings.Cut(name, "."); len(rest) >= shortestToken; word, rest, _ = strings.Cut(rest, ".") {
			if isLabel(word) {
				secrets.Add(rest)
			}
		}
	}
}

// noteDerivations is for a script that can read what earlier regions have shown.
func (c *compilation) noteDerivations(code string) {
	words := strings.FieldsFunc(code, func(r rune) bool { return !isNameRune(r) })
	c.plan.scripts.words = append(c.plan.scripts.words, words...)
}

// DerivesSecrets reports whether a script may make a credential of a value that has been shown by then. Which value
// it is shows only when the script has run.
func (p *Plan) DerivesSecrets() bool {
	s := &p.scripts
	sent := map[string]bool{}
	if s.credentials != nil {
		for _, use := range s.credentials.Range {
			sent[use.(secretUse).reference.Root] = true
		}
	}
	return slices.ContainsFunc(s.words, func(word string) bool { return sent[word] || secret.IsName(word) })
}
