package table

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
)

func wordManifest(t *testing.T, tables int) *format.Manifest {
	m := new(format.Manifest)
	for n := range tables {
		plan, err := keyplan.Compile(&schema.Table{
			Name: "Word" + strconv.Itoa(n), Version: 1, Persist: true,
			Row:     &schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: "Text", Type: &schema.Type{Kind: schema.String}}}},
			Indexes: []schema.Index{{Name: "Text", Fields: [][]string{{"Text"}}, Backend: schema.BTree, Unique: true, Persist: true}},
		})
		if err == nil {
			_, err = m.AddTable(plan)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func wordRow(text string) string { return string([]byte{byte(len(text))}) + text }

func TestWindowsTogetherHaveTheLastChangeOfEachLinkInOrder(t *testing.T) {
	const budget = 200 << 10
	random, m := rand.New(rand.NewPCG(1, 2)), wordManifest(t, 2)
	for _, count := range []int{0, 1, 300, 30_000} {
		for _, span := range []uint32{1, 100, 50_000, format.MaxLink + 1} {
			records, want := make([]wal.Record, count), map[Place]wal.Record{}
			for i := range records {
				r := wal.Record{Op: wal.Remove, Table: random.Uint32N(2), Link: span - 1 - random.Uint32N(span)>>random.IntN(32)}
				if random.IntN(4) > 0 {
					r.Op, r.Row = wal.Set, wordRow(strconv.Itoa(i))
				}
				records[i], want[Place(r.Table)<<32+Place(r.Link)] = r, r
			}
			var got []change
			for window := NewWindow("", m, 0, budget); ; window = window.Next(m) {
				if err := window.Visit(1, records); err != nil {
					t.Fatal(err)
				}
				if buckets := len(window.tables[0].buckets) + len(window.tables[1].buckets); window.size > window.budget || buckets > 1 && window.size > 2*minSqueezeBytes {
					t.Errorf("a window has %d bytes in %d buckets", window.size, buckets)
				}
				for _, c := range slices.Concat(window.Of(0).final(), window.Of(1).final()) {
					c.row = strings.Clone(c.row)
					got = append(got, c)
				}
				if window.End() == End {
					break
				}
			}
			same := func(got change, place Place) bool {
				return got.link == want[place].Link && got.row == want[place].Row && got.removed == (want[place].Op == wal.Remove)
			}
			if !slices.EqualFunc(got, slices.Sorted(maps.Keys(want)), same) {
				t.Errorf("%d records on links below %d give %d changes, which are not the %d last ones", count, span, len(got), len(want))
			}
		}
	}
}

func TestRowThatChangesOftenTakesLittleMemory(t *testing.T) {
	tail := NewTail("", wordManifest(t, 1))
	var row string
	for i := range 100_000 {
		row = wordRow(strings.Repeat("x", 100) + strconv.Itoa(i))
		if err := tail.Visit(1, []wal.Record{{Op: wal.Set, Link: 7, Row: row}}); err != nil {
			t.Fatal(err)
		}
	}
	if got := tail.Of(0).final(); tail.size > minSqueezeBytes || len(got) != 1 || got[0].row != row {
		t.Errorf("%d bytes hold %+v", tail.size, got)
	}
}

func TestDeltaSortsLikeAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, count := range []int{0, 1, fewItems, fewItems + 1, 5000} {
		for _, prefix := range []int{0, 7, 8, 30} {
			for _, alphabet := range []int{1, 2, 256} { // with few letters, keys repeat and differ only in their zeros
				var d delta
				want := make([]entry, count)
				for i := range want {
					key := []byte(strings.Repeat("p", prefix))
					for range random.IntN(20) {
						key = append(key, byte(random.IntN(alphabet)))
					}
					want[i] = entry{string(key), uint32(i), i%3 == 0}
					d.add(want[i])
				}
				slices.SortStableFunc(want, func(a, b entry) int { return strings.Compare(a.key, b.key) })
				var got []entry
				next := d.sorted()
				for e, ok := next(); ok; e, ok = next() {
					got = append(got, e)
				}
				if !slices.Equal(got, want) {
					t.Errorf("%d keys of %d letters after a prefix of %d are out of order", count, alphabet, prefix)
				}
			}
		}
	}
}
