package secret

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var nameEndings = []string{
	"password", "passwd", "passphrase", "pwd", "secret", "token", "jwt", "apikey", "privatekey", "secretkey",
	"accesskey", "subscriptionkey", "authorization", "cookie", "credential", "credentials",
	"xauth", "authkey", "masterkey", "functionskey", "clientassertion",
}

const longestEnding = len("subscriptionkey")

// endingsByLast holds the endings by their last letter, since every field of every record is looked up.
var endingsByLast = func() (table [utf8.RuneSelf + 1][]string) {
	for _, ending := range nameEndings {
		last := ending[len(ending)-1]
		table[last] = append(table[last], ending)
	}
	return table
}()

// IsName reports whether a header, field or variable of this name holds a secret. Only its letters count.
func IsName(name string) bool {
	var letters [longestEnding]byte
	start := len(letters)
	for name != "" && start > 0 {
		r, size := utf8.DecodeLastRuneInString(name)
		if name = name[:len(name)-size]; unicode.IsLetter(r) {
			start--
			letters[start] = byte(min(unicode.ToLower(r), utf8.RuneSelf))
		}
	}
	return slices.ContainsFunc(endingsByLast[letters[len(letters)-1]], func(ending string) bool {
		return string(letters[len(letters)-len(ending):]) == ending
	})
}

func isLogin(name string) bool {
	return strings.EqualFold(name, "username") || strings.EqualFold(name, "user")
}

// inheritedName is the name that an object's members go by, if not their own. All that is inside credentials or tokens
// is secret; an authorization that has members is more likely a payment's.
func inheritedName(object string) string {
	if one := strings.TrimSuffix(object, "s"); IsName(one) && !strings.HasSuffix(strings.ToLower(object), "authorization") {
		return one
	}
	return ""
}
