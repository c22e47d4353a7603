package engine

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// newBytePairs returns a table whose rows are two bytes: a primary key and a unique one.
func newBytePairs(t *testing.T) (*DB, Handle) {
	plan, err := schema.Compile(&schema.Table{
		Name: "Pair", Version: 1,
		Row: &schema.Type{Kind: schema.Struct, Fields: []schema.Field{
			{Name: "A", Type: &schema.Type{Kind: schema.Uint8}}, {Name: "B", Type: &schema.Type{Kind: schema.Uint8}},
		}},
		Indexes: []schema.Index{
			{Name: "A", Fields: [][]string{{"A"}}, Backend: schema.Congee, Unique: true},
			{Name: "B", Fields: [][]string{{"B"}}, Backend: schema.Arctic, Unique: true},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	db := New([]*schema.Plan{plan})
	return db, db.Live().Handle(0)
}

func TestLinksRunOutInsteadOfWrapping(t *testing.T) {
	db, h := newBytePairs(t)
	var s Scratch
	insert := func(h Handle, row string) error {
		_, err := h.Put(&s, row, Insert)
		return err
	}
	if err := insert(h, "aa"); err != nil {
		t.Fatal(err)
	}
	h.table.links.next.Store(maxLinks - 1)
	if err := insert(h, "bb"); err != nil {
		t.Fatal(err)
	}
	inTransaction := db.Update(func(tx Scope) error { return insert(tx.Handle(0), "cc") })
	for _, err := range []error{insert(h, "cc"), inTransaction} {
		if !errors.Is(err, errs.ErrTooLarge) {
			t.Errorf("with no link left: %v", err)
		}
	}
	if err := errors.Join(h.Delete(&s, []schema.Arg{{Word: 'b'}}), insert(h, "cc")); err != nil {
		t.Errorf("with a link freed: %v", err)
	}
	if row, _ := h.CongeeInt(0, 'a'); row != "aa" {
		t.Errorf("the first row is %q", row)
	}
}

func TestVerifyFindsIndexesThatDisagree(t *testing.T) {
	for want, damage := range map[string]func(keyMap){
		"does not lead from key 98": func(m keyMap) { m.Delete("b") },
		"does not lead from key 99": func(m keyMap) { m.Set("c", 0) },
		"belong to no row":          func(m keyMap) { m.Set("z", 0) },
	} {
		db, h := newBytePairs(t)
		for _, row := range []string{"ab", "bc"} {
			if _, err := h.Put(new(Scratch), row, Insert); err != nil {
				t.Fatal(err)
			}
		}
		damage(h.table.indexes[1].entries)
		if err := db.Verify(context.Background()); !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A reader must not wait for a commit, so it has to be right at every step of one.
func TestPointReadsDuringAPublication(t *testing.T) {
	db, h := newBytePairs(t)
	var s Scratch
	for _, row := range []string{"a1", "b2"} {
		if _, err := h.Put(&s, row, Insert); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(step, a, one string) {
		byKey, _ := h.CongeeInt(0, 'a')
		byUnique, _ := h.Arctic(1, schema.Arg{Word: '1'})
		if byKey != a || byUnique != one {
			t.Errorf("%s: got %q and %q, want %q and %q", step, byKey, byUnique, a, one)
		}
	}
	err := db.Update(func(scope Scope) error {
		inTx := scope.Handle(0)
		if err := inTx.UpdateAll(&s, []Revision{{newVersion("a2"), "a1"}, {newVersion("b1"), "b2"}}); err != nil {
			return err
		}
		h.table.lockLanes()
		defer h.table.unlockLanes()
		h.table.committing.Store(&scope.tx.first)
		expect("announced", "a1", "a1")
		scope.tx.visible.Store(true)
		expect("visible", "a2", "b1")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	expect("installed", "a2", "b1")
}
