package api

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

func TestDuplicateLeavesNoTrace(t *testing.T) {
	onEveryBackend(t, testDuplicate, testDuplicate, testDuplicate)
}

func testDuplicate[R any](t *testing.T, b backend[R]) {
	db := onDisk(t)
	first := item{ID: 1, Code: 1, Name: "one", Serials: []uint16{7}}
	noError(t, errorOf(b.live(db.DB).Insert(b.row(first))))
	events := db.Stats().LastEvent

	// The taken key is in the last index, so the others have to be taken back.
	_, err := b.live(db.DB).Insert(b.row(item{ID: 2, Code: 2, Name: "two", Tags: []int16{1}, Serials: []uint16{6, 7}}))
	duplicate, ok := errors.AsType[*wt.DuplicateError](err)
	equal(t, ok && errors.Is(err, wt.ErrDuplicate), true)
	equal(t, duplicate.Index+" "+duplicate.Key, "Serials 7")
	equal(t, strings.HasSuffix(duplicate.Table, "Item"), true)
	equal(t, db.Stats().LastEvent, events)
	db.atEveryStage(func() {
		table := b.live(db.DB)
		equal(t, b.items(table.ByGroup().Collect()), []item{first})
		equal(t, found(table.GetByCode(2)) || found(table.GetByName("two")) || found(table.GetBySerials(6)), false)
	})
}

func TestRowsAreValues(t *testing.T) {
	db := inMemory(t)
	row := fixture.CongeeItem{ID: 1, Tags: []int16{1, 2}}
	noError(t, errorOf(db.CongeeItem.Insert(row)))
	row.Tags[0] = 9
	got, _ := db.CongeeItem.Get(1)
	got.Tags[1] = 9
	isError(t, db.CongeeItem.Modify(1, func(r *fixture.CongeeItem) error { r.Tags[0] = 8; return errRefused }), errRefused)
	got, _ = db.CongeeItem.Get(1)
	equal(t, got.Tags, []int16{1, 2})
}

func TestLoopMayDeleteItsRows(t *testing.T) {
	onEveryBackend(t, testDeleteInLoop, testDeleteInLoop, testDeleteInLoop)
}

func testDeleteInLoop[R any](t *testing.T, b backend[R]) {
	db := inMemory(t)
	table := b.live(db)
	for _, q := range []wt.Query[R]{table.ByID(), table.ByID().Desc(), table.ByGroup(), table.ByTags().Desc()} {
		b.fill(t, db, 1000, func(i int) item { return item{Group: int8(i % 5), Tags: []int16{int16(i), int16(-i)}} })
		visits := 0
		for row := range q.Rows() {
			noError(t, table.Delete(b.item(row).ID))
			visits++
		}
		equal(t, visits, 1000)
		equal(t, table.Len(), 0)
	}
	equal(t, db.Stats().RetainedVersions, 0)
}

func TestModifyKeepsThePrimaryKey(t *testing.T) {
	db := inMemory(t)
	noError(t, errorOf(db.Account.Insert(fixture.Account{ID: 1})))
	move := func(a *fixture.Account) error { a.ID = 2; return nil }
	isError(t, db.Account.Modify(1, move), wt.ErrInvalidKey)
	isError(t, errorOf(db.Account.All().Modify(move)), wt.ErrInvalidKey)
	isError(t, db.Account.Modify(2, move), wt.ErrNotFound)
	equal(t, db.Account.All().Collect(), []fixture.Account{{ID: 1}})
}

func TestModifyRunsAgainWhenTheRowChanged(t *testing.T) {
	db := inMemory(t)
	noError(t, errorOf(db.Account.Insert(fixture.Account{ID: 1})))
	runs := 0
	noError(t, db.Account.Modify(1, func(a *fixture.Account) (err error) {
		a.Balance++
		runs++
		if runs == 1 {
			together(1, func(int) { err = db.Account.Update(fixture.Account{ID: 1, Balance: 10}) })
		}
		return err
	}))
	equal(t, runs, 2)
	equal(t, db.Account.All().Collect(), []fixture.Account{{ID: 1, Balance: 11}})
}

func TestGetDoesNotAllocate(t *testing.T) {
	db := inMemory(t)
	owner := strings.Repeat("Owner", 100)
	noError(t, errorOf(db.Account.Insert(fixture.Account{ID: 1, Owner: owner, Note: "note"})))
	noError(t, errorOf(db.Pair.Insert(fixture.Pair{A: owner, B: "b"})))
	v := db.View()
	defer v.Close()
	for name, get := range map[string]func() bool{
		"compound": func() bool { return found(db.Pair.GetBySorted(owner, "b")) },
		"congee":   func() bool { return found(db.Account.Get(1)) },
		"arctic":   func() bool { return found(db.Account.GetByOwner(owner)) },
		"folded":   func() bool { return found(db.Account.GetByFolded(owner)) },
		"btree":    func() bool { return found(db.Account.GetBySorted(owner)) },
		"hash":     func() bool { return found(db.Account.GetByHashed(owner)) },
		"missing":  func() bool { return !found(db.Account.Get(2)) && !found(db.Account.GetByOwner("no one")) },
		"view":     func() bool { return found(v.Account.Get(1)) },
		"a key that is on the stack, as a UUID is": func() bool {
			key := [16]byte{1}
			return !found(db.Account.GetByOwner(string(key[:])))
		},
	} {
		equal(t, get(), true)
		// The least of several runs, since the race detector empties pools at random.
		least := 1.0
		for range 30 {
			least = min(least, testing.AllocsPerRun(1, func() { get() }))
		}
		if least != 0 {
			t.Errorf("%s allocates", name)
		}
	}
}

func TestRowsOfEveryLengthComeBackInOrder(t *testing.T) {
	lengths := []int{300, 0, 127, 128, 255, 16383, 16384, 1, 1<<21 - 1, 1 << 21, 5}
	db := inMemory(t)
	var want []fixture.Account
	for i := range 4 * len(lengths) { // more than one batch of a scan
		want = append(want, fixture.Account{ID: uint64(i + 1), Owner: strings.Repeat("o", i+1), Note: strings.Repeat("n", lengths[i%len(lengths)])})
		noError(t, errorOf(db.Account.Insert(want[i])))
	}
	for from := range lengths {
		i := from
		for row := range db.Account.ByID().Ge(want[from].ID).Rows() {
			if row.ID != want[i].ID || row.Note != want[i].Note {
				t.Fatalf("row %d has the key %d and a note of %d bytes", i, row.ID, len(row.Note))
			}
			i++
		}
		equal(t, i, len(want))
	}
}

func TestClosedDatabaseReadsButDoesNotWrite(t *testing.T) {
	for _, db := range []*fixture.DB{inMemory(t), onDisk(t).DB} {
		row := fixture.Account{ID: 1}
		noError(t, errorOf(db.Account.Insert(row)))
		noError(t, db.Close())
		for _, err := range []error{
			errorOf(db.Account.Upsert(row)), errorOf(db.Visit.Insert(fixture.Visit{})), db.Account.Update(row),
			errorOf(db.Account.InsertMany(nil)), db.Account.Delete(1), errorOf(db.Account.All().Delete()),
			db.Account.Modify(1, func(*fixture.Account) error { return nil }),
			db.Account.Modify(2, func(*fixture.Account) error { return nil }),
			db.Update(func(*fixture.DBTx) error { return nil }), db.Sync(), db.Checkpoint(context.Background()),
		} {
			isError(t, err, wt.ErrClosed)
		}
		equal(t, db.Account.All().Collect(), []fixture.Account{row})
		equal(t, db.Stats().Tables[0].Name != "", true)
	}
}

func TestOpenOptions(t *testing.T) {
	db := onDisk(t)
	noError(t, errorOf(db.Account.Insert(fixture.Account{ID: 1})))
	noError(t, errorOf(db.Visit.Insert(fixture.Visit{})))
	isError(t, errorOf(fixture.OpenDB(db.dir)), wt.ErrLocked)
	isError(t, errorOf(fixture.OpenDB(filepath.Join(db.dir, "typo"), wt.MustExist())), fs.ErrNotExist)
	isError(t, errorOf(fixture.OpenDB(t.TempDir(), wt.Migrate(func(int, wt.Record, *item) error { return nil }))), wt.ErrSchema)
	equal(t, errorOf(fixture.OpenDB(t.TempDir(), wt.WithSyncInterval(-1))) != nil, true)

	db.opts = []wt.Option{wt.ReadOnly()}
	db.reopen()
	equal(t, [2]int{db.Account.Len(), db.Visit.Len()}, [2]int{1, 0})
	isError(t, db.Account.Delete(1), wt.ErrReadOnly)
	isError(t, errorOf(db.Account.All().Delete()), wt.ErrReadOnly)
	noError(t, db.Update(func(tx *fixture.DBTx) error {
		equal(t, tx.Account.Len(), 1)
		return errorOf(tx.Visit.Insert(fixture.Visit{}))
	}))
}

func TestBackupHoldsEveryEarlierWrite(t *testing.T) {
	db := onDisk(t)
	noError(t, errorOf(db.Account.Insert(fixture.Account{ID: 1, Owner: "a"})))
	var backup bytes.Buffer
	noError(t, db.Backup(context.Background(), &backup))
	db.dir = filepath.Join(t.TempDir(), "restored")
	noError(t, wt.Restore(context.Background(), &backup, db.dir))
	db.reopen()
	equal(t, found(db.Account.GetByOwner("a")), true)
	isError(t, inMemory(t).Backup(context.Background(), &backup), errors.ErrUnsupported)
}

func TestRowWithManyEntriesComesOnce(t *testing.T) {
	db := inMemory(t)
	row := fixture.ArcticItem{ID: 1}
	for i := range 60_000 {
		row.Tags = append(row.Tags, int16(i%30_000))
	}
	noError(t, errorOf(db.ArcticItem.Insert(row)))
	equal(t, db.ArcticItem.ByTags().Ge(5).Count(), 1)
	equal(t, db.ArcticItem.ByTags().Desc().Count(), 1)
}
