package api

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

// item is the fields that the three item tables share. Go converts between them, tags aside.
type item struct {
	ID      uint32
	Code    uint16
	Name    string
	Group   int8
	Tags    []int16
	Serials []uint16
	Score   float32
	Value   int
}

// pointReads is the reads of an item table that have the same types in all three.
type pointReads[R any] interface {
	Get(uint32) (R, bool)
	GetByCode(uint16) (R, bool)
	GetByName(string) (R, bool)
	GetBySerials(uint16) (R, bool)
	Len() int
}

type writes[R any] interface {
	Insert(R) (uint32, error)
	InsertMany([]R) ([]uint32, error)
	Upsert(R) (uint32, error)
	Update(R) error
	Modify(uint32, func(*R) error) error
	Delete(uint32) error
}

type reader[R any] interface {
	pointReads[R]
	ByID() field[R, uint32]
	ByCode() field[R, uint16]
	BySerials() field[R, uint16]
	ByGroup() field[R, int8]
	ByTags() field[R, int16]
	ByGroupScore() groupField[R]
}

type writer[R any] interface {
	reader[R]
	writes[R]
}

// A backend picks one of the item tables.
type backend[R any] struct {
	row  func(item) R
	item func(R) item
	live func(*fixture.DB) writer[R]
	view func(*fixture.DBView) reader[R]
	tx   func(*fixture.DBTx) writer[R]
}

// onEveryBackend takes the same generic test three times, since Go cannot pass it uninstantiated.
func onEveryBackend(t *testing.T,
	congee func(*testing.T, backend[fixture.CongeeItem]),
	arctic func(*testing.T, backend[fixture.ArcticItem]),
	btree func(*testing.T, backend[fixture.BTreeItem]),
) {
	t.Run("congee", func(t *testing.T) {
		type R = fixture.CongeeItem
		congee(t, backend[R]{
			func(i item) R { return R(i) }, func(r R) item { return item(r) },
			func(db *fixture.DB) writer[R] { return writerOf[R](db.CongeeItem) },
			func(v *fixture.DBView) reader[R] { return anyReader[R]{v.CongeeItem} },
			func(tx *fixture.DBTx) writer[R] { return writerOf[R](tx.CongeeItem) },
		})
	})
	t.Run("arctic", func(t *testing.T) {
		type R = fixture.ArcticItem
		arctic(t, backend[R]{
			func(i item) R { return R(i) }, func(r R) item { return item(r) },
			func(db *fixture.DB) writer[R] { return writerOf[R](db.ArcticItem) },
			func(v *fixture.DBView) reader[R] { return anyReader[R]{v.ArcticItem} },
			func(tx *fixture.DBTx) writer[R] { return writerOf[R](tx.ArcticItem) },
		})
	})
	t.Run("btree", func(t *testing.T) {
		type R = fixture.BTreeItem
		btree(t, backend[R]{
			func(i item) R { return R(i) }, func(r R) item { return item(r) },
			func(db *fixture.DB) writer[R] { return writerOf[R](db.BTreeItem) },
			func(v *fixture.DBView) reader[R] { return anyReader[R]{v.BTreeItem} },
			func(tx *fixture.DBTx) writer[R] { return writerOf[R](tx.BTreeItem) },
		})
	})
}

func (b backend[R]) items(rows []R) (items []item) {
	for _, row := range rows {
		items = append(items, b.item(row))
	}
	return items
}

func (b backend[R]) fill(t *testing.T, db *fixture.DB, n int, make func(i int) item) {
	t.Helper()
	var rows []R
	for i := 1; i <= n; i++ {
		rows = append(rows, b.row(make(i)))
	}
	_, err := b.live(db).InsertMany(rows)
	noError(t, err)
}

// inMemory returns a database that is checked for integrity when the test ends.
func inMemory(t *testing.T) *fixture.DB {
	db := fixture.NewDB()
	t.Cleanup(func() { verifyAndClose(t, db) })
	return db
}

func verifyAndClose(t *testing.T, db *fixture.DB) {
	t.Helper()
	if err := db.Verify(context.Background()); err != nil && !errors.Is(err, wt.ErrClosed) {
		t.Error(err)
	}
	noError(t, db.Close())
}

// A store is a stored database that a test can reopen.
type store struct {
	*fixture.DB
	t    *testing.T
	dir  string
	opts []wt.Option
}

func onDisk(t *testing.T, opts ...wt.Option) *store {
	s := &store{t: t, dir: t.TempDir(), opts: append([]wt.Option{wt.WithSyncInterval(time.Minute)}, opts...)}
	s.open()
	t.Cleanup(func() { verifyAndClose(t, s.DB) })
	return s
}

func (s *store) open() {
	db, err := fixture.OpenDB(s.dir, s.opts...)
	noError(s.t, err)
	s.DB = db
}

func (s *store) reopen() {
	verifyAndClose(s.t, s.DB)
	s.open()
}

// atEveryStage checks the live tables, then what the log gives back, then what a checkpoint does.
func (s *store) atEveryStage(check func()) {
	check()
	s.reopen()
	check()
	noError(s.t, s.Checkpoint(context.Background()))
	s.reopen()
	check()
}

// scaled shortens a long test under -short, which is how the race detector runs it.
func scaled(n int) int {
	if testing.Short() {
		return n / 8
	}
	return n
}

var errRefused = errors.New("refused by the test")

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func found[T any](_ T, ok bool) bool { return ok }

// panicOf returns the error that fn panics with.
func panicOf(fn func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	fn()
	return nil
}
