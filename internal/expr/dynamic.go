package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/value"
)

// dynamic is a {{$function}}. It draws a new value each time.
type dynamic func(s *Scope) (segment, error)

type call struct {
	name string
	draw dynamic
}

func (c call) eval(s *Scope) ([]segment, error) {
	seg, err := c.draw(s)
	return []segment{seg}, err
}

// Function describes a dynamic variable.
type Function struct {
	Names   []string
	Usage   string
	compile func(args []string) (dynamic, error)
}

// Functions is the table of dynamic variables.
var Functions = []Function{
	{[]string{"$uuid", "$guid", "$random.uuid"}, "{{$uuid}}", noArguments(func() any { return uuid.NewString() })},
	{[]string{"$randomInt", "$random.integer"}, "{{$randomInt 10 5000}}", compileRandomInt},
	{[]string{"$timestamp"}, "{{$timestamp -1 d}}", compileTimestamp},
	{[]string{"$isoTimestamp"}, "{{$isoTimestamp}}", compileISOTimestamp},
	{[]string{"$datetime"}, `{{$datetime iso8601 -1 d}}, or rfc1123, or "YYYY-MM-DD"`, compileUTCDatetime},
	{[]string{"$localDatetime"}, `{{$localDatetime iso8601 -1 d}}, or rfc1123, or "YYYY-MM-DD"`, compileLocalDatetime},
	{[]string{"$processEnv"}, "{{$processEnv HOME}}", compileProcessEnv},
	{[]string{"$auth.token"}, `{{$auth.token("name")}}`, compileToken(false)},
	{[]string{"$auth.idToken"}, `{{$auth.idToken("name")}}`, compileToken(true)},
	{[]string{"$null"}, "{{$null}}", noArguments(func() any { return nil })},
	{[]string{"$hex"}, "{{$hex 00ff}}", exactBytes(codec.Hex)},
	{[]string{"$int32"}, "{{$int32 42}}", exactBytes(codec.Int32)},
	{[]string{"$int64"}, "{{$int64 42}}", exactBytes(codec.Int64)},
	{[]string{"$double"}, "{{$double 4.2}}", exactBytes(codec.Double)},
}

func compileDynamic(text string) (term, *diag.Finding) {
	name := text[:strings.IndexAny(text+" ", " \t(")]
	var names []string
	for _, f := range Functions {
		for _, known := range f.Names {
			if names = append(names, known); !strings.EqualFold(known, name) {
				continue
			}
			compiled, err := f.compile(arguments(text[len(name):]))
			if err != nil {
				return nil, diag.Errorf("variable.invalid", "%s: %v", name, err).WithHint("for example: %s", f.Usage)
			}
			return call{f.Names[0], compiled}, nil
		}
	}
	return nil, diag.Errorf("variable.undefined", "%s is not a dynamic variable that is supported", name).
		WithHint("there are %s", strings.Join(names, ", ")).Suggesting(name, names)
}

// arguments splits at spaces, commas and parentheses. A quoted argument is kept whole, with its opening quote.
func arguments(text string) []string {
	const separators = " \t,()"
	var args []string
	for text = strings.TrimLeft(text, separators); text != ""; text = strings.TrimLeft(text, separators) {
		end := strings.IndexAny(text+" ", separators)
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

func noArguments(draw func() any) func([]string) (dynamic, error) {
	return func(args []string) (dynamic, error) {
		if len(args) > 0 {
			return nil, errors.New("it takes no arguments")
		}
		return drawing(draw), nil
	}
}

func exactBytes(format codec.Format) func([]string) (dynamic, error) {
	return func(args []string) (dynamic, error) {
		data, err := format.Encode([]byte(strings.Join(args, " ")))
		return drawing(func() any { return value.Binary(data) }), err
	}
}

func compileRandomInt(args []string) (dynamic, error) {
	bounds := [2]int64{0, 1000}
	if len(args) != 0 && len(args) != len(bounds) {
		return nil, errors.New("it takes a least value and a limit, or nothing")
	}
	for i, arg := range args {
		var err error
		if bounds[i], err = strconv.ParseInt(arg, 10, 64); err != nil {
			return nil, fmt.Errorf("%q is not a whole number", arg)
		}
	}
	low, limit := min(bounds[0], bounds[1]), max(bounds[0], bounds[1])
	if low == limit {
		return nil, errors.New("the limit is left out, so it must differ from the least value")
	}
	return drawing(func() any { return value.Int(low + int64(rand.Uint64N(uint64(limit-low)))) }), nil
}

func compileProcessEnv(args []string) (dynamic, error) {
	if len(args) != 1 {
		return nil, errors.New("it takes the name of an environment variable")
	}
	return func(s *Scope) (segment, error) {
		text, ok := s.Getenv(args[0])
		if !ok {
			return segment{}, diag.Errorf("variable.undefined", "the environment variable %s is not set", args[0])
		}
		s.secrets.Learn(args[0], text)
		return segment{text, supplied}, nil
	}, nil
}
