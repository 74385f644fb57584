package environment

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
	"apigenie/internal/expr"
	"apigenie/internal/value"
)

// provided defines a variable that Visual Studio takes from a store of secrets, and is nil for any other.
func (w *loading) provided(path, name string, v any) *expr.Definition {
	object, _ := v.(*value.Object)
	provider, _ := object.Get("provider")
	secretName, _ := object.Get("secretName")
	var why *diag.Finding
	switch strings.ToLower(value.Text(provider)) {
	case "aspnetusersecrets":
		if found := find(w.userSecrets(), value.Text(secretName)); found != nil {
			w.Secrets.Declare(value.Text(found))
			return &expr.Definition{Name: name, Template: expr.Constant(value.Text(found), diag.Span{})}
		}
		why = diag.Errorf("variable.undefined", "%s takes %s from the .NET project's user secrets, which have no %s", path, name, value.Text(secretName))
	case "azurekeyvault", "encrypted":
		why = diag.Errorf("feature.unsupported", "%s takes %s from the provider %s, which is not supported", path, name, provider)
	default:
		return nil
	}
	return expr.Unavailable(name, why.WithHint("pass --secret %s=…", name))
}

// userSecrets reads what dotnet user-secrets keeps for the nearest .NET project.
func (w *loading) userSecrets() *value.Object {
	home, _ := w.Getenv("HOME")
	store := filepath.Join(home, ".microsoft", "usersecrets")
	if appData, _ := w.Getenv("APPDATA"); appData != "" {
		store = filepath.Join(appData, "Microsoft", "UserSecrets")
	}
	for _, dir := range slices.Backward(w.dirs) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !strings.HasSuffix(filepath.Ext(entry.Name()), "proj") {
				continue
			}
			var project struct {
				ID string `xml:"PropertyGroup>UserSecretsId"`
			}
			source := w.source(filepath.Join(dir, entry.Name()), diag.Warning)
			if source != nil && xml.Unmarshal([]byte(source.Text), &project) == nil && filepath.IsLocal(project.ID) {
				return w.object(filepath.Join(store, strings.TrimSpace(project.ID), "secrets.json"), "")
			}
		}
	}
	return nil
}

// find looks up a key of .NET's configuration, in which a:b is also the member b of a, in any case.
func find(object *value.Object, key string) any {
	for name, v := range object.All() {
		inner, isObject := v.(*value.Object)
		if !isObject && strings.EqualFold(name, key) {
			return v
		}
		if rest, ok := strings.CutPrefix(strings.ToLower(key), strings.ToLower(name)+":"); ok {
			if found := find(inner, rest); found != nil {
				return found
			}
		}
	}
	return nil
}
