package orders

import (
	"errors"
	"fmt"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, text string, values ...any) {
	t.Helper()
	if got := fmt.Sprintln(values...); got != text+"\n" {
		t.Errorf("got %swant %s", got, text)
	}
}

func TestOptionsTakeEffect(t *testing.T) {
	dir := t.TempDir()
	db, err := OpenDB(dir)
	must(t, err)
	ids, err := db.Order.InsertMany([]Order{
		{Ref: "a-1", Symbol: "ACME", Price: 10, Tags: []string{"x", "y", "x"}, Email: "Ann@Example.com", scratch: func() {}},
		{Ref: "a-2", Symbol: "ACME", Price: 20},
		{Ref: "b-1", Symbol: "BOLT", Price: 15},
	})
	want(t, "[1 2 3] <nil>", ids, err)
	fill, err := db.Fill.Upsert(Fill{Order: 1, Seq: 2, Venue: "v", Trade: 3, Token: "t"})
	want(t, "{1 2} <nil>", fill, err)
	serial, err := db.Comment.Insert(Comment{Audit: &Audit{"ann"}, Rank: 4})
	want(t, "1 <nil>", serial, err)
	serial, err = db.Comment.Insert(Comment{Rank: 4})
	want(t, "2 <nil>", serial, err)
	_, err = db.Views.Insert(View{Name: "Home", Owner: db})
	must(t, err)
	view, ok := db.Views.Get("HOME")
	want(t, "{Home <nil> 0} true", view, ok)
	must(t, db.Close())

	db, err = OpenDB(dir)
	must(t, err)
	order, _ := db.Order.GetByEmail("ann@example.COM")
	want(t, "a-1 true", order.Ref, order.scratch == nil)
	want(t, "1 2 1 1", db.Order.ByEmail().Count(), db.Order.ByRef().Prefix("a-").Count(), db.Order.ByTags().Count(),
		db.Order.BySymbolPrice().Eq("ACME").Ge(10).Lt(20).Count())
	byTicket, _ := db.Fill.GetByTicket("v", 3)
	byToken, _ := db.Fill.GetByToken("t")
	want(t, "2 2", byTicket.Seq, byToken.Seq)
	want(t, "1 2 0", db.Comment.ByAuthorSerial().Count(), db.Comment.ByRank().Eq(4).Count(), db.Views.Len())
	if _, err := db.Order.Insert(Order{Ref: "a-1"}); !errors.Is(err, wt.ErrDuplicate) {
		t.Errorf("a second a-1 gave %v", err)
	}
	must(t, db.Verify(t.Context()))
	must(t, db.Close())
}

func TestOneHelperServesEveryHandle(t *testing.T) {
	price := func(orders OrderReader) float64 {
		order, _ := orders.Get(1)
		return order.Price
	}
	raise := func(orders OrderWriter) error {
		return orders.Modify(1, func(o *Order) error { o.Price++; return nil })
	}
	db := NewDB()
	_, err := db.Order.Insert(Order{})
	must(t, errors.Join(err, raise(db.Order)))
	view := db.View()
	defer view.Close()
	must(t, db.Update(func(tx *DBTx) error { return raise(tx.Order) }))
	want(t, "1 2", price(view.Order), price(db.Order))
	if _, writable := any(view.Order).(OrderWriter); writable {
		t.Error("a view has write methods")
	}
	must(t, db.Order.Update(Order{ID: 1, Price: 7}))
	want(t, "7 <nil> 0", price(db.Order), db.Order.Delete(1), db.Order.All().Count())
}

func TestHandlesTakeOneAllocation(t *testing.T) {
	db, nothing := NewDB(), func(impl.Scope) error { return nil }
	var view *DBView
	added := testing.AllocsPerRun(100, func() { view = db.View(); view.Close() }) -
		testing.AllocsPerRun(100, func() { impl.CloseView(impl.View(db.dbCore)) })
	if added > 1 {
		t.Errorf("a view's handles take %v allocations", added)
	}
	added = testing.AllocsPerRun(100, func() { must(t, db.Update(func(*DBTx) error { return nil })) }) -
		testing.AllocsPerRun(100, func() { must(t, impl.Update(db.dbCore, nothing)) })
	if added > 2 {
		t.Errorf("a transaction's handles take %v allocations", added)
	}
}
