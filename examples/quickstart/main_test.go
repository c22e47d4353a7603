package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEachRunAddsAnOrder(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	main()
	main()
	db, err := OpenDB(filepath.Join(os.TempDir(), "worktable-quickstart"))
	if err != nil {
		t.Fatal(err)
	}
	if n, err := db.Order.Len(), db.Close(); n != 2 || err != nil {
		t.Errorf("%d orders after two runs; Close gave %v", n, err)
	}
}
