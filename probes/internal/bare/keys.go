package bare

import (
	"encoding/binary"
	"errors"

	"github.com/worktable/worktable/probes/internal/tables/items"
	"github.com/worktable/worktable/probes/internal/tables/keys"
)

const shops = 1000

func uuidOf(n int) (id [16]byte) {
	binary.BigEndian.PutUint64(id[:], items.Scramble(uint64(n)+1))
	binary.BigEndian.PutUint64(id[8:], items.Scramble(^uint64(n)))
	return id
}

// otherKeys times Get by each kind of primary key beside Get by a random integer. Row n has the price n.
func (b *bench) otherKeys(rows int) error {
	db, source, points := keys.NewDB(), items.Source{Random: true}, int(b.Ops)
	picks := items.Picks(6, b.Rounds*points, rows)
	ids, refs := source.IDs(picks), items.Refs(picks)
	uuids, pairs, names := make([][16]byte, len(picks)), make([]keys.PairedKey, len(picks)), make([]keys.NamedKey, len(picks))
	for i, n := range picks {
		uuids[i], pairs[i], names[i] = uuidOf(n), keys.PairedKey{Shop: uint32(n % shops), Number: ids[i]}, keys.NamedKey{Shop: uint32(n % shops), Name: refs[i]}
	}
	// Each table is filled by itself, so that their rows do not share cache lines.
	var err error
	fill := func(insert func(n int, item Item) error) {
		for n := 0; n < rows && err == nil; n++ {
			err = insert(n, source.Row(n, 0))
		}
	}
	fill(func(n int, item Item) error {
		return failure(db.Numbered.Insert(keys.Numbered{ID: item.ID, Price: uint64(n), Note: item.Note}))
	})
	fill(func(n int, item Item) error {
		return failure(db.Universal.Insert(keys.Universal{ID: uuidOf(n), Price: uint64(n), Note: item.Note}))
	})
	fill(func(n int, item Item) error {
		return failure(db.Paired.Insert(keys.Paired{Shop: uint32(n % shops), Number: item.ID, Price: uint64(n), Note: item.Note}))
	})
	fill(func(n int, item Item) error {
		return failure(db.Named.Insert(keys.Named{Shop: uint32(n % shops), Name: item.Ref, Price: uint64(n), Note: item.Note}))
	})
	if err != nil {
		return err
	}

	want := func(round int) (sum uint64) {
		for _, n := range ofRound(picks, round, points) {
			sum += uint64(n)
		}
		return sum
	}
	integer := contender{byInteger, func(round int) (sum uint64) {
		for _, key := range ofRound(ids, round, points) {
			row, _ := db.Numbered.Get(key)
			sum += row.Price
		}
		return sum
	}}
	compare := func(w work, ours answer) error {
		return b.compare(w, rows, random, points, want, contender{Ours.Name, ours}, integer)
	}
	return errors.Join(
		compare(getByUUID, func(round int) (sum uint64) {
			for _, key := range ofRound(uuids, round, points) {
				row, _ := db.Universal.Get(key)
				sum += row.Price
			}
			return sum
		}),
		compare(getByPair, func(round int) (sum uint64) {
			for _, key := range ofRound(pairs, round, points) {
				row, _ := db.Paired.Get(key)
				sum += row.Price
			}
			return sum
		}),
		compare(getByName, func(round int) (sum uint64) {
			for _, key := range ofRound(names, round, points) {
				row, _ := db.Named.Get(key)
				sum += row.Price
			}
			return sum
		}))
}

func failure[Key any](_ Key, err error) error { return err }
