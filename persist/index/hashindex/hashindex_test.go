package hashindex

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAgreesWithAMapAndShrinks(t *testing.T) {
	table, model := New(), map[string]uint32{}
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range uint32(300_000) {
		key := strconv.Itoa(rng.IntN(20_000))[1:]
		want, wantOK := model[key]
		var (
			got uint32
			ok  bool
		)
		switch rng.IntN(5) {
		case 0:
			got, ok = table.Insert(key, i)
			if !ok {
				model[key] = i
			}
		case 1:
			got, ok = table.Set(key, i)
			model[key] = i
		case 2:
			got, ok = table.Delete(key)
			delete(model, key)
		default:
			got, ok = table.Get(key)
		}
		if got != want || ok != wantOK || i%1000 == 0 && table.Len() != len(model) {
			t.Fatalf("step %d, key %q: got %d %v, want %d %v", i, key, got, ok, want, wantOK)
		}
	}
	full := table.Stats().Bytes
	for key := range model {
		table.Delete(key)
	}
	if empty := table.Stats(); empty.Entries != 0 || empty.Bytes > full/5 {
		t.Errorf("%d bytes when full, and %+v when empty", full, empty)
	}
}
