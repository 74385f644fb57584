package expr

import (
	"errors"
	"slices"
	"strings"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// dynamic is a {{$function}}. It draws a new value each time.
type dynamic func(s *Scope) (segment, error)

func (d dynamic) eval(s *Scope) ([]segment, error) {
	seg, err := d(s)
	return []segment{seg}, err
}

// call is a term that a function has compiled.
type call struct {
	name string
	term
}

func (p piece) called() term {
	c, _ := p.term.(call)
	return c.term
}

// Function describes a dynamic variable.
type Function struct {
	Names []string
	Usage string
	// compile takes all that follows the name.
	compile func(text string) (term, error)
}

// Functions is the table of dynamic variables.
var Functions = append([]Function{
	{[]string{"$uuid", "$guid", "$random.uuid", "$random.guid", "$random.internet.uuid"}, "{{$uuid}}", noArguments(func() any { return string(appendUUID(nil)) })},
	{[]string{"$randomInt", "$random.integer", "$random.number.numberBetween"}, "{{$randomInt 10 5000}}", taking(compileRandomInt)},
	{[]string{"$random.float"}, "{{$random.float(0, 1)}}", taking(compileRandomFloat)},
	{[]string{"$random.alphabetic"}, "{{$random.alphabetic(8)}}", taking(compileRandomText(letters))},
	{[]string{"$random.alphanumeric"}, "{{$random.alphanumeric(8)}}", taking(compileRandomText(letters + digits))},
	{[]string{"$random.hexadecimal"}, "{{$random.hexadecimal(8)}}", taking(compileRandomText(digits + "ABCDEF"))},
	{[]string{"$random.number.digits"}, "{{$random.number.digits(8)}}", taking(compileRandomText(digits))},
	{[]string{"$timestamp"}, "{{$timestamp -1 d}}", taking(compileTimestamp)},
	{[]string{"$isoTimestamp"}, "{{$isoTimestamp}}", taking(compileISOTimestamp)},
	{[]string{"$datetime"}, `{{$datetime iso8601 -1 d}}, or rfc1123, or "YYYY-MM-DD"`, taking(compileUTCDatetime)},
	{[]string{"$localDatetime"}, `{{$localDatetime iso8601 -1 d}}, or rfc1123, or "YYYY-MM-DD"`, taking(compileLocalDatetime)},
	{[]string{"$processEnv", "$env"}, "{{$processEnv HOME}}, or {{$env.HOME}}", taking(compileProcessEnv)},
	{[]string{"$dotenv"}, "{{$dotenv NAME}}", compileLookup(false)},
	{[]string{"$shared"}, "{{$shared NAME}}", compileLookup(true)},
	{[]string{"$projectRoot"}, "{{$projectRoot}}", taking(projectPath())},
	{[]string{"$historyFolder"}, "{{$historyFolder}}", taking(projectPath(".idea", "httpRequests"))},
	{[]string{"$input", "$prompt"}, "{{$input size $value: 10}}", compileQuestion(Question{}, false)},
	{[]string{"$input-askonce", "$prompt-askonce"}, "{{$input-askonce size}}", compileQuestion(Question{Once: true}, false)},
	{[]string{"$password"}, "{{$password pin}}", compileQuestion(Question{Hidden: true}, false)},
	{[]string{"$password-askonce"}, "{{$password-askonce pin}}", compileQuestion(Question{Hidden: true, Once: true}, false)},
	{[]string{"$pick"}, "{{$pick size $value: S,M,L}}", compileQuestion(Question{}, true)},
	{[]string{"$pick-askonce"}, "{{$pick-askonce size $value: S,M,L}}", compileQuestion(Question{Once: true}, true)},
	{[]string{"$auth.token"}, `{{$auth.token("name")}}`, taking(compileToken(false))},
	{[]string{"$auth.idToken"}, `{{$auth.idToken("name")}}`, taking(compileToken(true))},
	{[]string{"$null"}, "{{$null}}", noArguments(func() any { return nil })},
	{[]string{"$hex"}, "{{$hex 00ff}}", taking(exactBytes(codec.Hex))},
	{[]string{"$int32"}, "{{$int32 42}}", taking(exactBytes(codec.Int32))},
	{[]string{"$int64"}, "{{$int64 42}}", taking(exactBytes(codec.Int64))},
	{[]string{"$double"}, "{{$double 4.2}}", taking(exactBytes(codec.Double))},
}, sampleFunctions()...)

func compileDynamic(text string) (term, *diag.Finding) {
	if variable, ok := strings.CutPrefix(text, "$env."); ok {
		text = "$env " + variable
	}
	name := text[:endBefore(text, " \t(")]
	for _, f := range Functions {
		if slices.ContainsFunc(f.Names, func(known string) bool { return strings.EqualFold(known, name) }) {
			compiled, err := f.compile(text[len(name):])
			if err != nil {
				return nil, diag.Errorf("variable.invalid", "%s: %v", name, err).WithHint("for example: %s", f.Usage)
			}
			return call{f.Names[0], compiled}, nil
		}
	}
	return nil, unknownFunction(name)
}

func unknownFunction(name string) *diag.Finding {
	unsupported := diag.Errorf("feature.unsupported", "%s is not supported", name)
	switch strings.ToLower(name) {
	case "$aadtoken", "$aadv2token", "$oidcaccesstoken":
		return unsupported.WithHint("it is the editor's own sign-in; use a variable, and pass its token with --secret")
	case "$exampleserver":
		return unsupported.WithHint("it is a server inside the IDE; write a URL")
	}
	var names []string
	for _, f := range Functions {
		names = append(names, f.Names...)
	}
	if strings.HasPrefix(name, "$random.") {
		return unsupported.WithHint("$random.alphabetic(8) gives letters, and @data takes rows of your own").Suggesting(name, names)
	}
	return diag.Errorf("variable.undefined", "%s is not a dynamic variable that is supported", name).
		WithHint("there are $uuid, $randomInt, $timestamp, $datetime, $processEnv, $dotenv and others").Suggesting(name, names)
}

// taking adapts a function whose arguments are a list.
func taking(compile func(args []string) (dynamic, error)) func(string) (term, error) {
	return func(text string) (term, error) { return compile(arguments(text)) }
}

// arguments splits at spaces, commas and parentheses. A quoted argument is kept whole, with its opening quote.
func arguments(text string) []string {
	const separators = " \t,()"
	var args []string
	for text = strings.TrimLeft(text, separators); text != ""; text = strings.TrimLeft(text, separators) {
		end := endBefore(text, separators)
		if text[0] == '"' || text[0] == '\'' {
			end = 1 + strings.IndexByte(text[1:]+text[:1], text[0])
		}
		args, text = append(args, text[:end]), text[min(end+1, len(text)):]
	}
	return args
}

func drawing(draw func() any) dynamic {
	return func(*Scope) (segment, error) { return segment{value: draw()}, nil }
}

func noArguments(draw func() any) func(string) (term, error) {
	return taking(withoutArguments(drawing(draw)))
}

func withoutArguments(draw dynamic) func([]string) (dynamic, error) {
	return func(args []string) (dynamic, error) {
		if len(args) > 0 {
			return nil, errors.New("it takes no arguments")
		}
		return draw, nil
	}
}

func exactBytes(format codec.Format) func([]string) (dynamic, error) {
	return func(args []string) (dynamic, error) {
		data, err := format.Encode([]byte(strings.Join(args, " ")))
		return drawing(func() any { return value.Binary(data) }), err
	}
}
