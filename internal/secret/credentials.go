package secret

import "strings"

// maxValue bounds an unquoted value, which keeps a run such as a=b=c=… from taking quadratic time.
const maxValue = 8192

const shortReach = 24

// credentials finds the labelled values in text (name: value, name=value, "name": "value", name == value) and the
// passwords of URLs.
func credentials(text string) []stretch {
	var found []stretch
	for i := 0; i < len(text); i++ {
		if text[i] == '@' {
			found = append(found, property(text, i)...)
		}
		if text[i] == '>' {
			found = append(found, element(text, i)...)
		}
		if text[i] != ':' && text[i] != '=' {
			continue
		}
		if strings.HasPrefix(text[i:], "://") {
			found = append(found, userInfo(text, i+len("://"))...)
			continue
		}
		labelEnd := len(strings.TrimRight(text[:i], " \t\"'\\]!"))
		labelStart := len(strings.TrimRightFunc(text[:labelEnd], isLabelRune))
		if labelStart == labelEnd {
			continue
		}
		label, before := text[labelStart:labelEnd], strings.TrimRight(text[:labelStart], " \t@#/")
		// A header or a variable has its line to itself, and its value may hold spaces. A form's does not.
		ownLine := (before == "" || strings.HasSuffix(before, "\n")) && (text[i] == ':' || labelEnd < i || strings.HasSuffix(text[:labelStart], "@"))
		certain, login := IsName(label) || signsURL(text[:labelStart], label), isLogin(label) || strings.HasSuffix(text[:labelStart], "@")
		reach := len(text)
		if !certain && !login { // only a short secret is of interest here, since a long one is found anywhere
			reach = min(i+shortReach, reach)
		}
		c := valueAfter(text[:reach], i, ownLine)
		c.certain, c.login = certain, login
		if c.start < c.end {
			found = append(found, c)
		}
		if c.certain {
			i = max(i, c.end-1)
		}
	}
	return found
}

func isLabelRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

// signsURL reports whether a label is the query parameter that makes a presigned address a credential.
func signsURL(before, label string) bool {
	inQuery := strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")
	return inQuery && (label == "sig" || strings.HasSuffix(strings.ToLower(label), "signature"))
}

func isLogin(name string) bool {
	return strings.EqualFold(name, "username") || strings.EqualFold(name, "user")
}

// valueAfter finds the value that follows the separator at text[at].
func valueAfter(text string, at int, ownLine bool) stretch {
	start := len(text) - len(strings.TrimLeft(strings.TrimLeft(text[at:], ":="), " \t"))
	rest := text[start:]
	for _, quote := range []string{`"`, `'`, `\"`} {
		if !strings.HasPrefix(rest, quote) {
			continue
		}
		end := start + len(quote)
		for end < len(text) && text[end] != '\n' && !strings.HasPrefix(text[end:], quote) {
			if text[end] == '\\' {
				end++
			}
			end++
		}
		return stretch{start: start + len(quote), end: min(end, len(text))}
	}
	stops := " \t\n&,;\"}]"
	if ownLine {
		stops = "\n"
	} else if strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, "[") {
		return stretch{}
	}
	rest = rest[:min(len(rest), maxValue)]
	if end := strings.IndexAny(rest, stops); end >= 0 {
		rest = rest[:end]
	}
	if rest = strings.TrimSpace(rest); rest == "true" || rest == "false" || rest == "null" {
		return stretch{}
	}
	return stretch{start: start, end: start + len(rest)}
}

// userInfo finds the user and password of the URL whose authority begins at text[start].
func userInfo(text string, start int) []stretch {
	authority := text[start:]
	if end := strings.IndexAny(authority, "/ \t\n\""); end >= 0 {
		authority = authority[:end]
	}
	at := strings.LastIndexByte(authority, '@')
	colon := strings.IndexByte(authority[:max(at, 0)], ':')
	if colon < 0 {
		return nil
	}
	return []stretch{{start: start, end: start + colon, login: true}, {start: start + colon + 1, end: start + at, certain: true}}
}

// property finds the value of the record header in a # @property line that has its @ at text[at].
func property(text string, at int) []stretch {
	line, ok := strings.CutPrefix(text[at:], "@property")
	if !ok {
		return nil
	}
	line, _, _ = strings.Cut(line[:min(len(line), maxValue)], "\n")
	words := strings.Fields(line)
	if len(words) > 2 && words[0] == "user" {
		words = words[1:]
	}
	if len(words) < 2 || !IsName(words[0]) {
		return nil
	}
	_, rest, _ := strings.Cut(line, words[0])
	end := at + len("@property") + len(line)
	return []stretch{{start: end - len(strings.TrimLeft(rest, " \t")), end: end, certain: true}}
}

// element finds the text of the XML element whose start tag ends at text[at].
func element(text string, at int) []stretch {
	nameStart := len(strings.TrimRightFunc(text[:at], isLabelRune))
	if nameStart == 0 || !strings.ContainsRune("<:", rune(text[nameStart-1])) || !IsName(text[nameStart:at]) {
		return nil
	}
	if length := strings.IndexByte(text[at+1:], '<'); length > 0 && strings.HasPrefix(text[at+1+length:], "</") {
		return []stretch{{start: at + 1, end: at + 1 + length, certain: true}}
	}
	return nil
}
