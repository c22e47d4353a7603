package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/artfork/capacity"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// newBytePairs returns a table whose rows are two bytes: a primary key and a unique one.
func newBytePairs(t *testing.T) (*DB, Handle) {
	plan, err := keyplan.Compile(&schema.Table{
		Name: "Pair", Version: 1,
		Row: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{
			{Name: "A", Type: &schema.Type{Kind: schema.Uint8}}, {Name: "B", Type: &schema.Type{Kind: schema.Uint8}},
		}},
		Indexes: []schema.Index{
			{Name: "A", Fields: [][]string{{"A"}}, Backend: schema.Congee, Unique: true},
			{Name: "B", Fields: [][]string{{"B"}}, Backend: schema.Arctic, Unique: true},
		},
	})
	must(t, err)
	db := New([]*keyplan.Plan{plan})
	return db, db.Live().Handle(0)
}

func insertPairs(h Handle, rows ...string) error {
	for _, row := range rows {
		if _, err := h.Put(DraftOf(row), Insert); err != nil {
			return err
		}
	}
	return nil
}

func TestLinksRunOutInsteadOfWrapping(t *testing.T) {
	db, h := newBytePairs(t)
	must(t, insertPairs(h, "aa"))
	h.table.contents.Load().links.next.Store(maxLinks - 1)
	must(t, insertPairs(h, "bb"))
	inTransaction := db.Update(func(tx Scope) error { return insertPairs(tx.Handle(0), "cc") })
	for _, err := range []error{insertPairs(h, "cc"), inTransaction} {
		wantError(t, "with no link left", err, errs.ErrTooLarge)
	}
	wantError(t, "with a link freed", errors.Join(h.Delete(new(Scratch), []keyplan.Arg{{Word: 'b'}}), insertPairs(h, "cc")), nil)
	row, _ := h.GetInteger(0, 'a')
	wantEqual(t, "the first row", row, "aa")
}

func TestVerifyFindsIndexesThatDisagree(t *testing.T) {
	for want, damage := range map[string]func(index.Map){
		"does not lead from key 98": func(m index.Map) { m.Delete("b") },
		"does not lead from key 99": func(m index.Map) { m.Set("c", 0) },
		"belong to no row":          func(m index.Map) { m.Set("z", 0) },
	} {
		db, h := newBytePairs(t)
		must(t, insertPairs(h, "ab", "bc"))
		damage(h.table.contents.Load().indexes[1].entries)
		if err := db.Verify(context.Background()); !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A reader must not wait for a commit, so it has to be right at every step of one.
func TestPointReadsDuringAPublication(t *testing.T) {
	db, h := newBytePairs(t)
	must(t, insertPairs(h, "a1", "b2"))
	expect := func(step, a, one string) {
		byKey, _ := h.GetInteger(0, 'a')
		byUnique, _ := h.GetInteger(1, '1')
		if byKey != a || byUnique != one {
			t.Errorf("%s: got %q and %q, want %q and %q", step, byKey, byUnique, a, one)
		}
	}
	at(t, beforePublication, func() { expect("logged", "a1", "a1") })
	at(t, afterAnnouncement, func() { expect("announced", "a1", "a1") })
	at(t, afterCommitInstant, func() { expect("visible", "a2", "b1") })
	at(t, afterPublication, func() { expect("installed", "a2", "b1") })
	must(t, db.Update(func(scope Scope) error {
		inTx := scope.Handle(0)
		_, err := inTx.By(0).Modify(func(row string) (string, error) { return map[string]string{"a1": "a2", "b2": "b1"}[row], nil })
		return err
	}))
	expect("ended", "a2", "b1")
}

func TestAFullIndexRefusesAWriteAndKeepsNoTraceOfIt(t *testing.T) {
	for full, number := range map[string]int{"ID": byID, "Name": byName, "Tags": byTags} {
		t.Run(full, func(t *testing.T) {
			db, live := newItems(t, revised)
			x := live.table.contents.Load().indexes[number]
			restore := capacity.Lower(64 << 10)
			x.use(index.New(string(x.Backend), x.Width))
			restore()
			spread := func(n uint64) item {
				return newItem(n*0x9e3779b97f4a7c15).tagged(uint16(n), uint16(n+1), uint16(n+2), uint16(n+3), uint16(n+4))
			}
			rows := uint64(0)
			for live.upsert(spread(rows+1)) == nil {
				rows++
				if rows > 100_000 {
					t.Fatal("the index never filled up")
				}
			}
			for n := uint16(0); number == byTags && x.entries.HasRoom(); n++ { // the refused row's entries have gone again
				must(t, live.upsert(newItem(uint64(n)).tagged(n)))
				rows++
			}
			refused, first := spread(rows+1), spread(1)
			err := live.upsert(refused)
			if !errors.Is(err, errs.ErrTooLarge) || !strings.Contains(err.Error(), "index "+full) {
				t.Errorf("got %v, want ErrTooLarge that names the index", err)
			}
			must(t, update(db, func(tx items) error {
				wantError(t, "in a transaction", tx.upsert(refused), errs.ErrTooLarge)
				// Taking back the first of these must not need room.
				_, err := tx.By(byID).Modify(changing(func(it item) item {
					if it.ID == first.ID {
						return it.named(refused.Name).tagged(refused.Tags...)
					}
					return it.noting(7)
				}))
				if number != byID {
					wantError(t, "a write to many rows", err, errs.ErrTooLarge)
					wantEqual(t, "the refused name", tx.getByName(refused.Name).ID, 0)
				}
				return tx.upsert(first.noting(1))
			}))
			wantEqual(t, "the refused row", live.get(refused.ID).ID, 0)
			wantEqual(t, "the write that needed no room", live.get(first.ID).Note, 1)
			wantEqual(t, "rows", live.Len(), int(rows))
			wantEqual(t, "revision", live.Revision(), rows+1)
			must(t, live.remove(first.ID))
		})
	}
}

func TestARefusedInsertGivesItsAutomaticKeyBack(t *testing.T) {
	db, live := newItems(t, automatic)
	must(t, live.write(Insert, item{Name: "a"}))
	wantError(t, "a second a", live.write(Insert, item{Name: "a"}), errs.ErrDuplicate)
	must(t, update(db, func(tx items) error {
		wantError(t, "a batch", tx.insertAll([]item{{Name: "b"}, {Name: "a"}}), errs.ErrDuplicate)
		return tx.write(Insert, item{Name: "b"})
	}))
	must(t, live.write(Insert, item{Name: "c"}, item{ID: 9, Name: "d"}, item{Name: "e"}))
	wantIDs(t, "keys", live.By(byName), 1, 2, 3, 9, 10)
}

func TestAQueryThatHasFailedTakesMoreSteps(t *testing.T) {
	_, live := newItems(t)
	must(t, live.upsert(newItem(1).tagged(1)))
	q := live.By(byTags)
	q.In(1, func(int) keyplan.Arg { return word(1) })
	q.Fail(errs.ErrInvalidKey)
	q.After(newItem(3).tagged(2).encode())
	wantIDs(t, "rows", q)
	wantError(t, "Err", q.Err(), errs.ErrInvalidKey)
}

func TestAWriteThatTheLogRefusesLeavesNoTrace(t *testing.T) {
	db, err := openStored(t, t.TempDir(), planOf("Item", persisted, revised, automatic))
	must(t, err)
	live := itemsOf(db.Live(), 0)
	must(t, live.upsert(newItem(1).named("a").tagged(1), newItem(2).named("b")))
	before := slices.Collect(live.By(byName).Each)
	must(t, db.store.Close())
	for what, err := range map[string]error{
		"an insert":     live.write(Insert, item{Name: "c"}),
		"a move":        live.upsert(newItem(1).named("c").tagged(2)),
		"a delete":      live.remove(1),
		"a transaction": update(db, func(tx items) error { return errors.Join(tx.tradeNames(), tx.remove(2), tx.fill(3, 3)) }),
	} {
		wantError(t, what, err, errs.ErrClosed)
	}
	wantEqual(t, "the rows are as they were", slices.Equal(slices.Collect(live.By(byName).Each), before), true)
	wantEqual(t, "counters", live.totals(), totals{rows: 2, auto: 2, revision: 2})
	must(t, db.Verify(t.Context()))
}
