package clientconfig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"apigenie/internal/diag"
)

// The tokens and escapes of Java's StreamTokenizer, as Kafka sets it up.
const (
	jaasToken  = `(?s:/\*.*?\*/)|/[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^\s=;"'/]+|\S`
	jaasEscape = `\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`
)

// jaas reads sasl.jaas.config: MODULE FLAG name="value" ... ; The module is not given if the text is wrong.
func (g *group) jaas(config property) (module property, options *group) {
	options = &group{file: g.file}
	if !config.given() {
		return property{}, options
	}
	wrong := func(problem string) (property, *group) {
		config.report(diag.Errorf("config.syntax", "sasl.jaas.config %s", problem).
			WithHint(`write MODULE required username="…" password="…"; and end each line but the last with a backslash`))
		return property{}, &group{file: g.file}
	}
	tokens := regexp.MustCompile(jaasToken).FindAllString(config.value, -1)
	tokens = slices.DeleteFunc(tokens, func(token string) bool { return token[0] == '/' })
	if slices.Contains(tokens, `"`) || slices.Contains(tokens, "'") {
		return wrong("has a quote that is not closed")
	}
	if len(tokens) < 2 || !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(tokens[1])) {
		return wrong("does not begin with a login module and the word required")
	}
	rest := tokens[2:]
	for ; len(rest) > 0 && rest[0] != ";"; rest = rest[3:] {
		if len(rest) < 3 || rest[1] != "=" || rest[2] == ";" || rest[2] == "=" {
			return wrong(`has an option that is not name="value"`)
		}
		option := &property{file: g.file, line: config.line, name: unquote(rest[0]), value: unquote(rest[2])}
		option.registerSecret()
		options.members = append(options.members, option)
	}
	switch {
	case len(rest) == 0:
		return wrong("does not end with a semicolon")
	case len(rest) > 1:
		return wrong("goes on after its semicolon")
	}
	config.value = tokens[0]
	return config, options
}

func unquote(token string) string {
	if token[0] != '"' && token[0] != '\'' {
		return token
	}
	if token = token[1 : len(token)-1]; !strings.Contains(token, `\`) {
		return token
	}
	return regexp.MustCompile(jaasEscape).ReplaceAllStringFunc(token, func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
