package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
)

func TestQueriesMissNoRowWhoseKeyHasMovedSinceTheLastSync(t *testing.T) {
	const rows, groups = 600, 12
	d, random := newDeployment(t), rand.New(rand.NewPCG(2, 1))
	draw := func(id uint64) item {
		return newItem(id).inGroup(random.Uint64N(groups)).tagged(uint16(random.IntN(groups)), uint16(groups+random.IntN(groups)))
	}
	must(t, update(d.db, func(tx items) (err error) {
		for id := range uint64(rows) {
			err = errors.Join(err, tx.upsert(draw(id+1)))
		}
		return err
	}))
	answers := func() (all [][]uint64) {
		for _, index := range []int{byID, byGroup, byTags} {
			all = append(all, idsOf(d.By(index)), idsOf(descending(d.By(index))))
			for key := range uint64(groups) {
				all = append(all, idsOf(d.where(index, keyplan.Eq, key)))
			}
		}
		return all
	}
	for round := range 30 {
		synced := answers()
		for range 3 { // Table.write leaves out the wait for the round
			s, it := new(Scratch), draw(1+random.Uint64N(rows+20))
			key, _ := s.primaryKey(d.table, it.encode())
			after, mode := newVersion(it.encode()), Upsert
			if random.IntN(3) == 0 && d.table.has(new(Scratch), key, nil) {
				after, mode = nil, Update
			}
			_, err := d.table.write(s, key, d.table.primary.hash(key), after, &expectation{mode: mode})
			must(t, err)
		}
		wantEqual(t, fmt.Sprint("the answers are the synced ones in round ", round), slices.EqualFunc(answers(), synced, slices.Equal), true)
		must(t, d.db.Sync())
	}
}
