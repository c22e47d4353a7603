package raftstore_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore"
)

var keep = flag.String("keep", "", "write a node's directory there, as a fixture for later releases")

// fill returns the directory of a node that was killed with a snapshot of two deposits, and one more in the log.
func fill(t *testing.T, dir string) string {
	r := openSolo(t, dir)
	r.mustPropose(t, deposit{Account: "x", Amount: 1, Token: 1, Memo: "first"})
	r.mustPropose(t, deposit{Account: "y", Amount: -2, Token: 2, Then: "erase"})
	must(t, r.Snapshot(bounded(t)))
	r.mustPropose(t, deposit{Account: "y", Amount: 40, Token: 3, Memo: "in the log"})
	return crashed(t, dir)
}

func TestDirectoryOfFirstFormatOpens(t *testing.T) {
	if *keep != "" {
		must(t, os.CopyFS(*keep, os.DirFS(fill(t, t.TempDir()))))
	}
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1"))))
	const want = "[{x 1 first} {y 38 in the log}] [{1 1 1} {3 3 38}]"
	if got := openSolo(t, dir).contents(); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func TestSnapshotOfOlderStructsConvertsByName(t *testing.T) {
	dir := fill(t, t.TempDir())
	db := NewLater()
	open := func(options ...wt.Option) (*raftstore.Node[deposit, uint64], error) {
		config := soloConfig(crashed(t, dir))
		config.Options = options
		return raftstore.Open(db, func(tx *LaterTx, d deposit) (uint64, error) { return tx.journal.Insert(journal{Token: d.Token}) }, config)
	}
	_, err := open()
	wantError(t, err, wt.ErrSchema, `wt.AllowDrop("Account.Memo")`)
	_, err = open(wt.AllowDrop("Account.Memo"))
	wantError(t, err, wt.ErrSchema, `wt.RenamedTable("Posting", ...)`)

	check := func(want string, options ...wt.Option) {
		t.Helper()
		node, err := open(options...)
		must(t, errors.Join(leading(t, node, err).Close(), db.Verify(t.Context())))
		var got string
		for account := range db.LaterAccount.ByFunds().Rows() {
			got += fmt.Sprintf("%s %d %v, ", account.Name, account.Funds, &account.Limit)
		}
		got += fmt.Sprint(db.journal.All().Collect())
		if got != "y -2 0, x 1 0, "+want {
			t.Fatalf("got %s", got)
		}
		db = NewLater()
	}
	check("[{1 1 1} {3 3 0}]", wt.AllowDrop("Account.Memo"), wt.RenamedTable("Posting", "Journal"))
	check("[{1 3 0}]", wt.AllowDrop("Account.Memo", "Posting"))
}

func TestDamageIsReported(t *testing.T) {
	source := fill(t, t.TempDir())
	rewrite := func(change func([]byte) []byte) func(string) error {
		return func(path string) error {
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, change(data), 0o600))
		}
	}
	halve := rewrite(func(data []byte) []byte { return data[:len(data)/2] })
	for _, test := range []struct {
		file   string
		damage func(path string) error
		text   string
	}{
		{"snapshots/*/state.bin", halve, "cut short"},
		{"snapshots/*/state.bin", os.Remove, "state.bin"},
		{"snapshots/*/meta.json", halve, "meta.json"},
		{"raft.db", rewrite(func(data []byte) []byte { return data[:0] }), "raft.db"},
		{"raft.db", os.Remove, "raft.db is missing"},
		{"raft.db", rewrite(func(data []byte) []byte { return make([]byte, len(data)) }), "raft.db"},
		{"raft.db", rewrite(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(":40,"), []byte(":41,")) }), "wrong checksum"},
		{"raft.db", rewrite(func(data []byte) []byte { clear(data[2*os.Getpagesize():]); return data }), "raft.db"}, // bbolt panics
		{"raft.db", rewrite(func(data []byte) []byte {
			return bytes.ReplaceAll(data, []byte("CurrentTerm\x00"), []byte("CurrentTerm\x01"))
		}), "CurrentTerm"},
		{"raft.db", rewrite(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("127.0.0.1"), []byte("127.0.0.2")) }), "wrong checksum"},
	} {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(source)))
		paths, err := filepath.Glob(filepath.Join(dir, test.file))
		must(t, errors.Join(err, test.damage(paths[0])))
		db := NewBank()
		for range 2 {
			_, err = raftstore.Open(db, applyDeposit, soloConfig(dir))
			wantError(t, err, wt.ErrCorrupt, test.text)
		}
		if db.Account.Len() != 0 {
			t.Errorf("%v, yet the database has rows", err)
		}
	}
}

func TestNewDirectoryIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	dir := filepath.Join(t.TempDir(), "node")
	r := openSolo(t, dir)
	r.mustPropose(t, deposit{Account: "x"})
	must(t, r.Close())
	var names []string
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		names = append(names, filepath.Base(path))
		return err
	}))
	if !slices.Contains(names, "state.bin") {
		t.Fatalf("there is no snapshot among %v", names)
	}
}

func TestUnfinishedSnapshotIsRemoved(t *testing.T) {
	dir := fill(t, t.TempDir())
	unfinished := filepath.Join(dir, "snapshots", "9-9-9.tmp")
	must(t, os.Mkdir(unfinished, 0o700))
	balance := openSolo(t, dir).balance("y")
	if _, err := os.Stat(unfinished); err == nil || balance != 38 {
		t.Fatalf("the balance is %d, and looking for the leftover gave %v", balance, err)
	}
}
