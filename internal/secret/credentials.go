package secret

import "strings"

// maxValue bounds an unquoted value, which keeps a run such as a=b=c=… from taking quadratic time.
const maxValue = 8192

const shortReach = 24

// credentials finds the labelled values in text (name: value, name=value, "name": "value", name == value) and the
// passwords of URLs. Those whose label names neither a secret nor a user are left out, unless anyLabel is set.
func credentials(text string, anyLabel bool) []stretch {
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
		labelEnd := backOver(text, i, isAfterLabel)
		labelStart := backOver(text, labelEnd, isLabelByte)
		if labelStart == labelEnd {
			continue
		}
		label, isVariable := text[labelStart:labelEnd], strings.HasSuffix(text[:labelStart], "@")
		certain, login := IsName(label) || signsURL(text[:labelStart], label), isLogin(label) || isVariable
		reach := len(text)
		switch {
		case certain || login:
		case anyLabel: // only a short secret is of interest here, since a long one is found anywhere
			reach = min(i+shortReach, reach)
		default:
			continue
		}
		// A header or a variable has its line to itself, and its value may hold spaces. A form's does not.
		before := strings.TrimRight(text[:labelStart], " \t@#/")
		ownLine := (before == "" || strings.HasSuffix(before, "\n")) && (text[i] == ':' || labelEnd < i || isVariable)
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

// backOver returns where the run of such bytes starts that ends before text[end].
func backOver(text string, end int, is func(byte) bool) int {
	for end > 0 && is(text[end-1]) {
		end--
	}
	return end
}

func isAfterLabel(c byte) bool {
	return c == ' ' || c == '\t' || c == '"' || c == '\'' || c == '\\' || c == ']' || c == '!'
}

func isLabelByte(c byte) bool { return isWordByte(c) || c == '_' || c == '-' }

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// signsURL reports whether a label is the query parameter that makes a presigned address a credential.
func signsURL(before, label string) bool {
	inQuery := strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&")
	return inQuery && (label == "sig" || strings.HasSuffix(strings.ToLower(label), "signature"))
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
	nameStart := backOver(text, at, isLabelByte)
	if nameStart == 0 || !strings.ContainsRune("<:", rune(text[nameStart-1])) || !IsName(text[nameStart:at]) {
		return nil
	}
	if length := strings.IndexByte(text[at+1:], '<'); length > 0 && strings.HasPrefix(text[at+1+length:], "</") {
		return []stretch{{start: at + 1, end: at + 1 + length, certain: true}}
	}
	return nil
}
