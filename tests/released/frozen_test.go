package released

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

// eachFormat gives test a private copy of what each release stored, and the check of what it holds.
func eachFormat(t *testing.T, test func(t *testing.T, dir string, checkWhole func(*DB))) {
	for _, format := range []int{1, 2} {
		name := fmt.Sprint("format", format)
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
			test(t, dir, func(db *DB) {
				checkRows(t, db)
				if format >= 2 {
					checkDocs(t, db)
				}
			})
		})
	}
}

func checkDocs(t *testing.T, db *DB) {
	t.Helper()
	want := doc(rowCount)
	got := db.Doc.ByUpper().Eq(want.Upper()).Collect()
	if len(got) != 1 || db.Doc.Len() != 1 {
		t.Fatalf("found %v among %d rows", got, db.Doc.Len())
	}
	if want.Rev = got[0].Rev; want.Rev == 0 || !reflect.DeepEqual(got[0], want) {
		t.Fatalf("got %+v, want %+v", got[0], want)
	}
	editions := 0
	for change, err := range db.Doc.History("kept") {
		if err != nil || !change.Time.IsZero() {
			t.Errorf("a change of format 2 has the time %v; %v", change.Time, err)
		}
		editions++
		if pages := change.New.Details.Pages; change.New.Text != doc(pages).Text {
			t.Errorf("the history has %+v", change.New)
		}
	}
	if editions != rowCount {
		t.Errorf("the history has %d editions, want %d", editions, rowCount)
	}
}

func TestReleasedStoresOpenWhole(t *testing.T) {
	eachFormat(t, func(t *testing.T, dir string, checkWhole func(*DB)) {
		for _, option := range []wt.Option{wt.ReadOnly(), nil, nil} {
			db, err := OpenDB(filepath.Join(dir, "store"), option)
			must(t, err)
			checkWhole(db)
			must(t, db.Close())
		}
		check(t, open(t, filepath.Join(dir, "store")))
	})
}

func TestReleasedBackupsRestoreWhole(t *testing.T) {
	eachFormat(t, func(t *testing.T, dir string, checkWhole func(*DB)) {
		backup, err := os.Open(filepath.Join(dir, "backup"))
		must(t, err)
		restored := filepath.Join(dir, "restored")
		must(t, errors.Join(wt.Restore(t.Context(), backup, restored), backup.Close()))
		db := open(t, restored)
		checkWhole(db)
		check(t, db)
	})
}

func TestReleasedRaftDirectoriesOpenWhole(t *testing.T) {
	eachFormat(t, func(t *testing.T, dir string, checkWhole func(*DB)) {
		apply := func(tx *DBTx, n int) (int, error) {
			n, err := add(tx, n)
			if filepath.Base(t.Name()) == "format1" {
				return n, err
			}
			return n, errors.Join(err, edit(tx, n))
		}
		for range 2 { // the second run reads what the first one wrote
			db := NewDB()
			node, err := raftstore.Open(db, apply, raftstore.Config{
				ID: "a", Dir: filepath.Join(dir, "raft"), Address: "127.0.0.1:0",
				ElectionTimeout: 50 * time.Millisecond, Bootstrap: []raftstore.Member{{ID: "a"}},
			})
			must(t, err)
			_, err = node.WaitLeader(t.Context())
			must(t, errors.Join(err, node.Barrier(t.Context())))
			checkWhole(db)
			must(t, errors.Join(node.Snapshot(t.Context()), node.Close()))
		}
	})
}
