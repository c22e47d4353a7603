package snapshot

import (
	"testing"

	"github.com/worktable/worktable/internal/engine"
)

//go:generate go tool worktablegen -db Keyed -type KeyedPage -output keyed_gen_test.go

// KeyedPage is Page with a key that a method computes.
type KeyedPage struct {
	ID    uint32 `wt:"pk,auto,table=Page"`
	Title string `wt:"index=Long()"`
	Body  []byte
}

// longTitle stands for code that differs between two programs.
var longTitle int

func (p *KeyedPage) Long() bool { return len(p.Title) > longTitle }

func TestRestoreComputesMethodKeys(t *testing.T) {
	restoreAndCount := func(data []byte, want int) *Keyed {
		t.Helper()
		db := NewKeyed()
		must(t, targetOf(t, db).restore(data))
		if got := db.KeyedPage.ByLong().Eq(true).Count(); got != want {
			t.Errorf("%d titles are long, want %d", got, want)
		}
		must(t, db.Verify(t.Context()))
		return db
	}
	longTitle = 1
	db := restoreAndCount(save(t, pages(t, "a", "bb", "ccc"), 1), 2)

	// Every database of a program shares the plan.
	plan := engine.Of(db).Tables()[0].Plan()
	program := plan.Program
	plan.Program = func() string { return "another" }
	data := save(t, db, 1)
	plan.Program, longTitle = program, 2
	restoreAndCount(data, 1)
}
