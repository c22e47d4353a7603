package main

import (
	"io"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
	}
	m.Run()
}

func TestStoreSurvivesKills(t *testing.T) {
	if err := run(io.Discard, t.TempDir(), 12); err != nil {
		t.Fatal(err)
	}
}

func TestAuditorNoticesALostOrPartialTransfer(t *testing.T) {
	dir := t.TempDir()
	b, err := openBank(dir, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{b.prepare(), b.transfer(0, 1), b.store.Close()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := (&auditor{dir: dir}).check([writers]uint32{1}, false); err != nil {
		t.Fatal(err)
	}
	if (&auditor{dir: dir}).check([writers]uint32{2}, false) == nil {
		t.Error("a lost transfer passed")
	}
	if (&auditor{dir: dir, balances: [accounts]int64{1}}).check([writers]uint32{1}, false) == nil {
		t.Error("a wrong balance passed")
	}
}
