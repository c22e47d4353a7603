package deploytest

import (
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/deploytest/one"
	"github.com/worktable/worktable/tests/deploytest/two"
	"github.com/worktable/worktable/tests/seqs"
)

// rebuildTwo makes release two pass for another binary, as far as orders go.
func rebuildTwo(t testing.TB, name string) {
	plan := engine.Of(two.NewDB()).Tables()[0].Plan()
	program := plan.Program
	plan.Program = func() string { return name }
	t.Cleanup(func() { plan.Program = program })
}

func TestValueThatOnlyTheHistoryHasIsChecked(t *testing.T) {
	disk := secondStore(t)
	with(t, openTwo, disk, func(db *two.DB) {
		for _, mail := range []string{"ada@old", "ada@new"} {
			must(t, db.Order.Modify(2, func(o *two.Order) error { o.Mail = mail; return nil }))
		}
	})
	rebuildTwo(t, "as lenient")
	with(t, openTwo, disk, func(db *two.DB) { equal(t, len(seqs.MustCollect(db.Order.History(2))), 3) })

	rebuildTwo(t, "stricter")
	defer func(domain string) { two.BannedDomain = domain }(two.BannedDomain)
	two.BannedDomain = "@old"
	fails(t, errorOf(open(openTwo, disk)), wt.ErrSchema, "Order.Mail", "ID 2", `wt.AllowDrop("Order.history")`)
	with(t, openTwo, disk, func(db *two.DB) { equal(t, len(seqs.MustCollect(db.Order.History(2))), 0) }, wt.AllowDrop("Order.history"))
}

// BenchmarkOpen opens 50,000 orders, each with a value in JSON and one in a codec.
func BenchmarkOpen(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	reopen := func(db database, err error) {
		check(err)
		check(db.Close())
	}
	base, quiet := b.TempDir(), wt.WithLogger(slog.New(slog.DiscardHandler))
	reopen(one.OpenDB(base))
	db, err := openTwo(base)
	check(err)
	orders := make([]two.Order, 50_000)
	for i := range orders {
		orders[i] = two.Order{Name: fmt.Sprint(i), Note: "note", Mail: "a@b", Lines: []two.Line{{Item: "x", Count: i}}, Attrs: two.Attrs{Colour: "red", Size: i}}
	}
	check(errorOf(db.Order.InsertMany(orders)))
	reopen(db, db.Checkpoint(b.Context()))
	for _, c := range []struct {
		name string
		open func(b *testing.B, dir string)
	}{
		{"unchanged", func(_ *testing.B, dir string) { reopen(openTwo(dir)) }},
		{"rebuilt", func(b *testing.B, dir string) { rebuildTwo(b, dir); reopen(openTwo(dir)) }},
		{"rolled back", func(_ *testing.B, dir string) { reopen(one.OpenDB(dir, quiet)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				dir := b.TempDir()
				check(os.CopyFS(dir, os.DirFS(base)))
				b.StartTimer()
				c.open(b, dir)
			}
		})
	}
}
