package table

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal"
)

func TestFinalChangesAreTheLastOfEachLinkInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{0, 1, bucketChanges + 1, 2*chunkChanges + 1} {
		for _, span := range []uint32{1, 100, 50_000, format.MaxLink + 1} {
			c, want := &Changes{table: &format.Table{Schema: new(schema.Table)}}, map[uint32]wal.Record{}
			for i := range count {
				r := wal.Record{Op: wal.Remove, Link: span - 1 - random.Uint32N(span)>>random.IntN(32)}
				if random.IntN(4) > 0 {
					r.Op, r.Row = wal.Set, strconv.Itoa(i)
				}
				c.add(&r)
				want[r.Link] = r
			}
			same := func(got change, link uint32) bool {
				return got.link == link && got.row == want[link].Row && got.removed == (want[link].Op == wal.Remove)
			}
			if !slices.EqualFunc(c.final(), slices.Sorted(maps.Keys(want)), same) {
				t.Errorf("%d records on links below %d give %d changes, which are not the %d last ones", count, span, c.Len(), len(want))
			}
		}
	}
}
