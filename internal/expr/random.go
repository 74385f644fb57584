package expr

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"apigenie/internal/value"
)

const (
	digits    = "0123456789"
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	letters   = lowercase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

	maxRandomLength = 1 << 20
)

// bounds reads a least value and a limit, which are 0 and 1000 unless they are written.
func bounds[T int64 | float64](args []string, parse func(string) (T, error)) (low, limit T, err error) {
	both := [2]T{0, 1000}
	if len(args) != 0 && len(args) != len(both) {
		return 0, 0, errors.New("it takes a least value and a limit, or nothing")
	}
	for i, arg := range args {
		if both[i], err = parse(arg); err != nil {
			return 0, 0, err
		}
	}
	if both[0] == both[1] {
		return 0, 0, errors.New("the limit is left out, so it must differ from the least value")
	}
	return min(both[0], both[1]), max(both[0], both[1]), nil
}

func compileRandomInt(args []string) (dynamic, error) {
	low, limit, err := bounds(args, func(arg string) (int64, error) {
		n, err := strconv.ParseInt(arg, 10, 64)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", arg)
		}
		return n, nil
	})
	return drawing(func() any { return value.Int(low + int64(rand.Uint64N(uint64(limit-low)))) }), err
}

func compileRandomFloat(args []string) (dynamic, error) {
	low, limit, err := bounds(args, func(arg string) (float64, error) {
		n, err := strconv.ParseFloat(arg, 64)
		if err != nil || !(math.Abs(n) <= math.MaxFloat32) {
			return 0, fmt.Errorf("%q is not a number of up to 38 digits", arg)
		}
		return n, nil
	})
	return drawing(func() any { return value.Number(strconv.FormatFloat(low+rand.Float64()*(limit-low), 'f', -1, 64)) }), err
}

func compileRandomText(alphabet string) func([]string) (dynamic, error) {
	return func(args []string) (dynamic, error) {
		length, err := strconv.Atoi(strings.Join(args, " "))
		if err != nil || length < 1 || length > maxRandomLength {
			return nil, fmt.Errorf("it takes a length from 1 to %d", maxRandomLength)
		}
		return drawing(func() any { return randomText(alphabet, length) }), nil
	}
}

func randomText(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[rand.IntN(len(alphabet))]
	}
	return string(text)
}

// The words of sample data, with commas between.
const (
	firstNames = "Ada,Amir,Bea,Carlos,Chen,Dara,Elif,Femi,Greta,Hana,Ivan,Jonas,Kavya,Liam,Mina,Noor,Olga,Pablo,Rosa,Sven,Tara,Yuki"
	lastNames  = "Adams,Berg,Costa,Dubois,Evans,Fischer,Garcia,Haddad,Ito,Jensen,Khan,Larsen,Meyer,Novak,Okafor,Patel,Rossi,Silva,Tanaka,Weber"
	cities     = "Accra,Bergen,Cusco,Denver,Espoo,Faro,Ghent,Hanoi,Izmir,Jaipur,Kyoto,Leeds,Malaga,Nantes,Ottawa,Perth,Quito,Riga,Turin"
	loremWords = "lorem,ipsum,dolor,amet,elit,tempor,labore,magna,aliqua,enim,minim,veniam,nostrud,aute,irure,velit,culpa,anim"
)

// samples are the forms of JetBrains' {{$random.group.name}}. In a form, # is a digit, ? a letter, and <a,b> one of
// those words. Addresses and telephone numbers are from the ranges that are kept for examples.
var samples = [][2]string{
	{"email internet.emailAddress internet.safeEmailAddress", "??????????@example.com"},
	{"name.firstName address.firstName", "<" + firstNames + ">"},
	{"name.lastName address.lastName", "<" + lastNames + ">"},
	{"name.fullName name.name", "<" + firstNames + "> <" + lastNames + ">"},
	{"name.username", "????????####"},
	{"address.city address.cityName", "<" + cities + ">"},
	{"address.country", "<Brazil,Canada,France,Germany,Ghana,India,Japan,Mexico,Norway,Spain>"},
	{"address.countryCode", "<BR,CA,FR,DE,GH,IN,JP,MX,NO,ES>"},
	{"address.streetName", "<" + lastNames + "> <Street,Road,Lane>"},
	{"address.streetAddress", "1## <" + lastNames + "> <Street,Road,Lane>"},
	{"address.zipCode", "#####"},
	{"color.name", "<black,blue,green,grey,orange,purple,red,white,yellow>"},
	{"commerce.productName", "<Small,Light,Sturdy,Plain> <Cotton,Steel,Wooden,Paper> <Bag,Chair,Clock,Lamp,Table>"},
	{"commerce.price", "<1,2,3,4,5,6,7,8,9>#.##"},
	{"company.name", "<" + lastNames + "> <Group,Inc,LLC,and Sons>"},
	{"internet.domainName", "????????.example"},
	{"internet.url", "www.????????.example"},
	{"internet.ipV4Address", "192.0.2.1<0,1,2,3,4,5,6,7,8,9>#"},
	{"internet.password", "????##????##"},
	{"lorem.word", "<" + loremWords + ">"},
	{"lorem.sentence", "Lorem <" + loremWords + "> <" + loremWords + "> <" + loremWords + ">."},
	{"number.digit", "#"},
	{"phoneNumber.phoneNumber phoneNumber.cellPhone", "<202,312,415,617>-555-01##"},
	{"bool.bool", "<true,false>"},
}

func sampleFunctions() (functions []Function) {
	for _, sample := range samples {
		names := strings.Fields(sample[0])
		for i := range names {
			names[i] = "$random." + names[i]
		}
		functions = append(functions, Function{names, "{{" + names[0] + "}}", noArguments(func() any { return fill(sample[1]) })})
	}
	return functions
}

func fill(form string) string {
	var out strings.Builder
	for form != "" {
		next, rest := form[:1], form[1:]
		switch next {
		case "#":
			next = randomText(digits, 1)
		case "?":
			next = randomText(lowercase, 1)
		case "<":
			next, rest, _ = strings.Cut(rest, ">")
			words := strings.Split(next, ",")
			next = words[rand.IntN(len(words))]
		}
		out.WriteString(next)
		form = rest
	}
	return out.String()
}
