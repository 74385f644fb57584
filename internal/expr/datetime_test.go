package expr

import (
	"testing"
	"time"
)

func TestPatternsOfBothDialects(t *testing.T) {
	moment := time.Date(2030, 3, 4, 5, 6, 7, 890_000_000, time.UTC)
	for pattern, want := range map[string]string{
		"YYYY-MM-DDTHH:mm:ss.SSSZ":  "2030-03-04T05:06:07.890+00:00",
		"dddd D MMM [at] H A, dd d": "Monday 4 Mar at 5 AM, Mo 1",
		"yyyy-MM-ddTHH:mm:ss.fffZ":  "2030-03-04T05:06:07.890Z",
		`d/M/yy 'at' h\h tt zzz`:    "4/3/30 at 5h AM +00:00",
		"dd-MM":                     "04-03",
	} {
		if got := formatPattern(moment, pattern); got != want {
			t.Errorf("%s gives %s, want %s", pattern, got, want)
		}
	}
}
