package raftstore_test

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

func limitFileSize(t *testing.T, bytes uint64) (lift func()) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: bytes, Max: limit.Max}))
	return func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
}

func TestFilesThatCannotBeWritten(t *testing.T) {
	if _, ok := inChild(); !ok {
		t.Parallel()
		runInChild(t, "")
		return
	}
	dir := t.TempDir()
	r := openSolo(t, dir)
	var memo strings.Builder
	for range 2000 {
		memo.WriteString(rand.Text())
	}
	r.mustPropose(t, deposit{Account: "x", Amount: 1, Memo: memo.String()})
	for _, bytes := range []uint64{0, 1000} { // meta.json fails, or state.bin
		lift := limitFileSize(t, bytes)
		err := r.Snapshot(bounded(t))
		lift()
		wantError(t, err, nil, "file too large")
		if left, _ := filepath.Glob(filepath.Join(dir, "snapshots", "*")); len(left) > 0 {
			t.Fatalf("%v is left", left)
		}
	}
	r.mustPropose(t, deposit{Account: "x", Amount: 1})

	lift := limitFileSize(t, 0)
	_, err := r.Propose(bounded(t), deposit{Account: "y", Amount: 1})
	closed := r.Close()
	lift()
	wantError(t, err, wt.ErrFailed, "raft.db")
	wantError(t, closed, syscall.EFBIG, "appending to the log")
	if got := openSolo(t, dir).balance("x"); got != 2 {
		t.Fatalf("the balance is %d", got)
	}
}
