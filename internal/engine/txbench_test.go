package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
)

func check(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

// benchItems returns a database of one table with the rows 2, 4, 6 and so on.
func benchItems(b *testing.B, rows int) (*DB, items) {
	db := New([]*keyplan.Plan{planOf("Item")})
	live := itemsOf(db.Live(), 0)
	for id := range uint64(rows) {
		check(b, live.upsert(newItem(2*id+2).inGroup(id%100)))
	}
	return db, live
}

func BenchmarkEmptyTransaction(b *testing.B) {
	db, _ := benchItems(b, 0)
	nothing := func(Scope) error { return nil }
	for name, run := range map[string]func(context.Context) error{
		"Update":   func(context.Context) error { return db.Update(nothing) },
		"Transact": func(ctx context.Context) error { return db.Transact(ctx, db.tables, nothing) },
		"Begin": func(ctx context.Context) error {
			tx, err := db.Begin(ctx, nil)
			if err != nil {
				return err
			}
			return tx.Commit()
		},
		"Fork": func(context.Context) error { db.Live().Fork().Rollback(); return nil },
		"View": func(context.Context) error { db.View().CloseView(); return nil },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				check(b, run(b.Context()))
			}
		})
	}
}

func BenchmarkModifyOneRow(b *testing.B) {
	for _, goroutines := range []int{1, 100, 2000} {
		b.Run(fmt.Sprint(goroutines, " goroutines"), func(b *testing.B) {
			_, live := benchItems(b, 1)
			var (
				all   sync.WaitGroup
				calls atomic.Int64
			)
			for range goroutines {
				all.Go(func() {
					for calls.Add(1) <= int64(b.N) {
						if err := live.modify(2, func(it item) item { runtime.Gosched(); return it.noting(it.Note + 1) }); err != nil {
							b.Error(err)
						}
					}
				})
			}
			all.Wait()
			if got := live.get(2).Note; got != uint64(b.N) {
				b.Fatalf("%d of %d calls counted", got, b.N)
			}
		})
	}
}

// Each round writes some rows at random and rolls back, and the time is that of the round.
func BenchmarkPrivateWrites(b *testing.B) {
	const rows = 100_000
	db, _ := benchItems(b, rows)
	kinds := map[string]func(id uint64) item{
		"update": func(id uint64) item { return newItem(2*id + 2).inGroup(id % 100).noting(1) },
		"move":   func(id uint64) item { return newItem(2*id + 2).inGroup(id%100 + 1) },
		"insert": func(id uint64) item { return newItem(2*id + 1).inGroup(id % 100) },
	}
	for kind, row := range kinds {
		for _, writes := range []int{10, 1000} {
			var encoded []string
			for _, id := range rand.New(rand.NewPCG(1, 1)).Perm(rows)[:writes] {
				encoded = append(encoded, row(uint64(id)).encode())
			}
			for _, scope := range []string{"transaction", "fork"} {
				b.Run(fmt.Sprintf("%d of %s in a %s", writes, kind, scope), func(b *testing.B) {
					for b.Loop() {
						var (
							tx  Scope
							err error
						)
						if scope == "fork" {
							tx = db.Live().Fork()
						} else {
							tx, err = db.Begin(context.Background(), nil)
						}
						h := tx.Handle(0)
						for i := 0; i < writes && err == nil; i++ {
							_, err = h.Put(DraftOf(encoded[i]), Upsert)
						}
						check(b, err)
						tx.Rollback()
					}
				})
			}
		}
	}
}

// The fork has 1,000 private rows, of which half are new.
func BenchmarkScanOfAFork(b *testing.B) {
	for _, rows := range []int{10_000, 100_000} {
		db, _ := benchItems(b, rows)
		view, fork := db.View(), db.Live().Fork()
		for i, id := range rand.New(rand.NewPCG(1, 1)).Perm(rows)[:1000] {
			check(b, itemsOf(fork, 0).upsert(newItem(uint64(2*id+2-i%2)).inGroup(uint64(id%100)).noting(1)))
		}
		for name, scope := range map[string]Scope{"view": view, "fork": fork} {
			for _, index := range []int{byID, byGroup} {
				b.Run(fmt.Sprintf("%d rows by index %d of a %s", rows, index, name), func(b *testing.B) {
					for b.Loop() {
						if n := len(idsOf(itemsOf(scope, 0).By(index))); n < rows {
							b.Fatalf("%d rows", n)
						}
					}
				})
			}
		}
		view.CloseView()
		fork.Rollback()
	}
}

func BenchmarkViewOfThePast(b *testing.B) {
	const rows = 100_000
	writes := map[string]func(Query) (int, error){
		"updates": func(q Query) (int, error) { return q.Modify(changing(func(it item) item { return it.noting(1) })) },
		"deletes": Query.Delete,
	}
	for name, write := range writes {
		for _, where := range []string{"memory", "store"} {
			b.Run(name+" in "+where, func(b *testing.B) {
				db, err := New([]*keyplan.Plan{planOf("Item", withHistory)}), error(nil)
				if where == "store" {
					tables := []persist.Table{{Plan: planOf("Item", withHistory, persisted)}}
					db, err = Open(b.Context(), b.TempDir(), tables, []*Codec{itemCodec}, persist.Options{})
					check(b, err)
				}
				live := itemsOf(db.Live(), 0)
				check(b, live.insertAll(itemsFrom(1, rows)))
				revision := live.Revision()
				changes, err := write(live.By(byID))
				check(b, err)
				for b.Loop() {
					past, err := live.ViewAt(b.Context(), revision)
					check(b, err)
					past.CloseView()
				}
				b.ReportMetric(float64(b.N*changes)/b.Elapsed().Seconds(), "changes/s")
				check(b, db.Close())
			})
		}
	}
}
