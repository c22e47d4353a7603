package main

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/deploytest/one"
	"github.com/worktable/worktable/tests/deploytest/two"
)

func TestCommandOnARolledBackStore(t *testing.T) {
	dir, renamed := t.TempDir(), wt.RenamedTable("User", "Person")
	openFirst := func() {
		db, err := one.OpenDB(dir)
		must(t, err)
		must(t, errors.Join(db.Verify(t.Context()), db.Close()))
	}
	openFirst()
	db, err := two.OpenDB(dir, renamed)
	must(t, err)
	order := two.Order{ID: 1, Note: "hot", Name: "tea", Stock: 7, Lines: []two.Line{{Item: "leaf", Count: 2}}, Attrs: two.Attrs{Size: 4}}
	_, errOrder := db.Order.Insert(order)
	_, errPerson := db.Person.Insert(two.Person{ID: 7, Email: "ada@example.com"})
	must(t, errors.Join(errOrder, errPerson, db.Close()))
	openFirst()

	worktable(t, exitOK, "", "verify", dir)
	users := worktable(t, exitOK, "", "export", dir, "User").out
	says(t, users, "ada@example.com")
	worktable(t, exitOK, strings.Replace(users, `"ID":7`, `"ID":8`, 1), "import", dir, "User", "-")
	says(t, worktable(t, exitOK, "", "drop", dir, "Order.Note").out, "dropped field Order.Note")
	worktable(t, exitOK, "", "drop", dir, "Order.Lines.Count")
	openFirst()

	db, err = two.OpenDB(dir, renamed)
	must(t, err)
	got, _ := db.Order.Get(1)
	order.Note, order.Lines[0].Count, order.Rev = "", 0, got.Rev
	if imported, _ := db.Person.Get(8); !reflect.DeepEqual(got, order) || imported.Email != "ada@example.com" {
		t.Errorf("got %+v and %+v", got, imported)
	}
	must(t, db.Close())
}
