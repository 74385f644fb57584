package regions

import (
	"math/rand/v2"
	"slices"
	"testing"

	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// Whatever the order in which records arrive, the same ones count and the response has the requests' order.
func TestEveryOrderOfArrivalGivesTheSameResponse(t *testing.T) {
	byKey, err := parseMatch((&diag.Source{Text: "key"}).Span(0, 3))
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(7, 7))
	for range 500 {
		x, offset := &exchange{parts: 3}, int64(0)
		record := func(key, text string) *codec.Record {
			offset++
			m := &wire.Message{Topic: "t", Offset: offset, Value: []byte(text)}
			if key != "" {
				m.Key = []byte(key)
			}
			return codec.Default.Record(m)
		}
		arriving := []*codec.Record{record("", "no id"), record("z", "another's")}
		for _, id := range []string{"a", "b", "c"} {
			own := record(id, "own")
			x.acknowledged(own)
			x.await(&request{record: own, pairing: byKey, id: id, hasID: true, owed: true})
			arriving = append(arriving, own, record(id, id), record(id, id))
		}
		random.Shuffle(len(arriving), func(i, j int) { arriving[i], arriving[j] = arriving[j], arriving[i] })
		for i := 0; i < len(arriving) && !x.done(); i++ {
			x.receive(arriving[i])
		}
		if got := codec.Values(x.response()); !x.done() || !slices.Equal(got, []any{"a", "b", "c"}) {
			t.Fatalf("done %v with %v", x.done(), got)
		}
	}
}
