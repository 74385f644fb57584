package regions

import (
	"strings"
	"unicode"

	"apigenie/internal/expr"
	"apigenie/parser"
)

// supply is what the compiler knows of the names that get their values only in the run.
type supply struct {
	// supplied holds the regions whose responses the present one can use, by each name that they go by.
	supplied map[string]*Region
	// The variables that are set for the present region, and for any from here on.
	local, always map[string]bool
	// scripted is whether a script has run by now, and may have set any name. Mentioned holds the words in those scripts.
	scripted  bool
	mentioned map[string]bool
	through   map[*unit]bool
}

func newSupply() supply {
	return supply{supplied: map[string]*Region{}, always: map[string]bool{}, mentioned: map[string]bool{}, through: map[*unit]bool{}}
}

// responseNames lists what a region's response is called. httpyac writes the name get-user or "get user" as getUser.
func (r *Region) responseNames() []string {
	words := strings.FieldsFunc(r.Name, func(r rune) bool { return r == '-' || unicode.IsSpace(r) })
	if len(words) < 2 {
		return words
	}
	camel := words[0]
	for _, word := range words[1:] {
		first := []rune(word)[0]
		camel += string(unicode.ToUpper(first)) + word[len(string(first)):]
	}
	return []string{r.Name, camel}
}

func (s *supply) supplyResponse(region *Region) {
	if region.Method == "" || region.StandIn {
		return
	}
	for _, name := range append(region.responseNames(), expr.LastName) {
		s.supplied[name] = region
	}
}

// supplyThrough notes all that running a region leaves behind, before that region is compiled.
func (c *compilation) supplyThrough(u *unit) {
	if c.through[u] {
		return
	}
	c.through[u] = true
	c.supplyResponse(u.region)
	c.supplyScripts(u.tree.Scripts)
	for _, d := range u.written("prompt") {
		name, _ := d.Value.Word()
		c.always[name.Text()] = true
	}
	for _, r := range u.refs {
		c.supplyThrough(r.target)
	}
}

func (c *compilation) supplyScripts(scripts []parser.Script) {
	for _, script := range scripts {
		c.scripted = true
		c.setsGlobals = c.setsGlobals || script.Code.IsZero() || strings.Contains(script.Code.Text(), "global")
		for word := range strings.FieldsFuncSeq(script.Code.Text(), func(r rune) bool { return !isNameRune(r) }) {
			c.mentioned[word] = true
		}
	}
}

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
}

// responseFor returns the region that a name takes its value from: login, loginResponse, or after a loop login0 and
// loginList.
func (s *supply) responseFor(name string) *Region {
	if region := s.supplied[name]; region != nil {
		return region
	}
	if base, ok := expr.ResponseOf(name); ok {
		return s.responseFor(base)
	}
	for _, base := range []string{strings.TrimRight(name, "0123456789"), strings.TrimSuffix(name, "List")} {
		if region := s.supplied[base]; base != expr.LastName && region != nil && region.repeats {
			return region
		}
	}
	return nil
}
