package clientconfig

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"apigenie/internal/diag"
)

// commonProviders are often declared outside the file that refers to them.
var commonProviders = []string{"env", "file", "dir", "directory", "securepass", "secrets", "vault"}

// resolveReferences does the work of Kafka's EnvVarConfigProvider, and refuses other providers. As in Java, any
// other ${…} is plain text.
func (g *group) resolveReferences(getenv func(string) (string, bool)) {
	providers, classes := slices.Concat(commonProviders, g.take("config.providers").list()), g.takeAll("config.providers.")
	for _, p := range g.members {
		matters := isSecurityName(p.name) || hasPrefix(p.name, "bootstrap.", "metadata.broker.", "client.id", registryPrefix)
		if !matters || !strings.Contains(p.value, "${") {
			continue
		}
		p.value = regexp.MustCompile(`\$\{[^{}]*}`).ReplaceAllStringFunc(p.value, func(reference string) string {
			provider, name, qualified := strings.Cut(reference[2:len(reference)-1], ":")
			class := classes[provider+".class"]
			switch {
			case !qualified || !slices.Contains(providers, provider):
				if reference == p.value || strings.Contains(p.value, `"`+reference+`"`) {
					p.report(diag.Errorf("config.placeholder", "a ${…} in %s is taken as it is written", p.name).WithSeverity(diag.Warning).
						WithHint("for an environment variable, write ${env:NAME}"))
				}
			case cmp.Or(class, provider) != "env" && !strings.HasSuffix(class, ".EnvVarConfigProvider"):
				p.report(diag.Errorf("config.unsupported", "%s refers to the config provider %s, which is not supported", p.name, provider).
					WithHint("write the value itself, or ${env:NAME}"))
			default:
				name = strings.TrimPrefix(name, ":")
				if text, set := getenv(name); set {
					return text
				}
				p.report(diag.Errorf("config.variable.undefined", "%s refers to the environment variable %s, which is not set", p.name, name).WithHint("set it"))
			}
			return reference
		})
		p.value = strings.TrimSpace(p.value)
		p.registerSecret()
	}
}
