package deploytest

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/tests/deploytest/one"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

const storeDir = "/store"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func fails(t *testing.T, err, kind error, says ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q is missing from: %v", text, err)
		}
	}
}

// errorOf drops the other result of a call.
func errorOf[T any](_ T, err error) error { return err }

type database interface {
	Verify(context.Context) error
	Close() error
}

// A release is the OpenDB of one.
type release[DB database] func(string, ...wt.Option) (DB, error)

// open starts no goroutine, so that the steps on the disk are repeatable.
func open[DB database](r release[DB], disk *simfs.FS, opts ...wt.Option) (DB, error) {
	on := impl.StoreOption(func(o *persist.Options) { o.FS, o.Tuning = disk, persist.Tuning{Manual: true, KeepLog: true} })
	return r(storeDir, append([]wt.Option{on, wt.WithLogger(slog.New(slog.DiscardHandler))}, opts...)...)
}

// with opens a store, runs use, and then checks the store and closes it.
func with[DB database](t *testing.T, r release[DB], disk *simfs.FS, use func(DB), opts ...wt.Option) {
	t.Helper()
	db, err := open(r, disk, opts...)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	use(db)
	must(t, db.Verify(t.Context()))
}

// crashEverywhere opens a store, and calls check with what a kill and a power cut would leave before each change
// to the disk, and at the end. It then does the same for opens in which one of those changes fails, all of them
// unless the run is short. done says that the open had succeeded.
func crashEverywhere[DB database](t *testing.T, r release[DB], start *simfs.FS, opts func() []wt.Option, check func(disk *simfs.FS, done bool)) {
	t.Helper()
	var crashed []*simfs.FS
	var steps []int
	disk := start.Kill()
	disk.SetHook(func(c simfs.Call) error {
		if c.Op.Mutates() {
			crashed, steps = append(crashed, disk.Kill(), disk.PowerCut(uint64(c.Step))), append(steps, c.Step)
		}
		return nil
	})
	db, err := open(r, disk, opts()...)
	must(t, err)
	disk.SetHook(nil)
	check(disk.PowerCut(0), true)
	must(t, db.Close())
	for i, disk := range crashed {
		if !testing.Short() || i%3 == 0 {
			check(disk, false)
		}
	}
	for i, step := range steps {
		if testing.Short() && i%4 != 0 {
			continue
		}
		disk := start.Kill()
		disk.FailAt(step, simfs.ErrIO)
		db, err := open(r, disk, opts()...)
		check(disk.PowerCut(uint64(step)), err == nil)
		if err == nil {
			must(t, db.Close())
		}
	}
}

func firstOrders() []one.Order {
	return []one.Order{
		{ID: 1, Title: "tea", Stock: 7, Lines: []one.Line{{Item: "leaf"}, {Item: "tin"}}, Attrs: one.Attrs{Colour: "green"}},
		{ID: 2, Title: "cup", Stock: 8, Lines: []one.Line{{Item: "clay"}}},
		{ID: 3, Title: "pot"},
	}
}

// firstStore has rows in both the checkpoint and the log.
func firstStore(t *testing.T) *simfs.FS {
	disk := simfs.New(1)
	with(t, one.OpenDB, disk, func(db *one.DB) {
		must(t, errors.Join(errorOf(db.Order.InsertMany(firstOrders()[:2])), errorOf(db.User.Insert(one.User{ID: 7, Name: "ada"})), db.Checkpoint(t.Context())))
		must(t, errors.Join(errorOf(db.Order.Insert(firstOrders()[2])), errorOf(db.User.Insert(one.User{ID: 9, Name: "bob"}))))
	})
	return disk
}
