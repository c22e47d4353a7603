package queries

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

var (
	modelRounds = flag.Int("model.rounds", 10, "rounds of writes and queries in the model tests")
	modelSeed   = flag.Uint64("model.seed", 1, "seed of the model tests")
)

// A modelRun compares random queries with what a look at every row gives.
type modelRun struct {
	random
	t  *testing.T
	db *DB
}

func newModelRun(t *testing.T) modelRun {
	r := modelRun{random{rand.New(rand.NewPCG(*modelSeed, 0))}, t, newDB(t)}
	noError(t, r.db.Update(func(tx *DBTx) error {
		for id := range uint32(people) {
			noError(t, errorOf(tx.Person.Insert(r.newPerson(id+1))))
		}
		for id := range uint32(packages) {
			noError(t, errorOf(tx.Package.Insert(r.newPackage(id+1))))
		}
		return nil
	}))
	return r
}

func (r modelRun) live() tables { return tables{r.db.Person, r.db.Package} }

func (r modelRun) write(person PersonWriter, pkg PackageWriter, times int) {
	for range times {
		switch id := 1 + r.Uint32N(packages); r.IntN(8) {
		case 0:
			noError(r.t, person.Update(r.newPerson(r.person())))
		case 1:
			if err := pkg.Delete(id); !errors.Is(err, wt.ErrNotFound) {
				noError(r.t, err)
			}
		default:
			noError(r.t, errorOf(pkg.Upsert(r.newPackage(id))))
		}
	}
}

func (r modelRun) checkQueries(on tables, s state) {
	for range 6 {
		check(r, r.packages(2), on, s)
	}
	check(r, r.people(2), on, s)
	r.checkCounts(on, s)
}

func (r modelRun) blame(text string) {
	if r.t.Failed() {
		r.t.Logf("seed %d: %s", *modelSeed, text)
	}
}

func check[R row](r modelRun, model query[R], on tables, s state) {
	t, q, want := r.t, model.on(on), model.rows(s)
	defer r.blame(model.text)
	gives(t, q, keysOf(want)...)
	equal(t, append([]R(nil), q.Collect()...), append([]R(nil), want...))
	equal(t, slices.Sorted(slices.Values(keysOf(q.Unordered().Collect()))), slices.Sorted(slices.Values(keysOf(want))))
	cursor := q.Cursor()
	defer cursor.Close()
	for i := range min(len(want)+1, 3) {
		row, ok := cursor.Next()
		equal(t, ok && row.key() == want[i].key(), i < len(want))
	}
	if model.window || len(want) == 0 {
		return
	}
	var paged []R
	for token, size := "", 1+r.IntN(len(want))+len(want)/8; len(paged) == 0 || token != ""; {
		rows, next, err := q.Page(token, size)
		noError(t, err)
		equal(t, len(rows), min(size, len(want)-len(paged)))
		paged, token = append(paged, rows...), next
	}
	equal(t, keysOf(paged), keysOf(want))
	i := r.IntN(len(want))
	gives(t, q.After(want[i]), keysOf(want[i+1:])...)
	equal(t, q.After(want[i]).Or().Count(), len(want)-i-1)
}

func (r modelRun) checkCounts(on tables, s state) {
	rows, text := slices.Collect(maps.Values(s.packages)), "Counts"
	var filters []wt.Query[Package]
	for range r.IntN(3) {
		filter := r.packages(1)
		in := filter.set(s)
		filters, text = append(filters, filter.on(on)), text+", "+filter.text
		rows = slices.DeleteFunc(rows, func(p Package) bool { return !in[p.ID] })
	}
	defer r.blame(text)
	same := func(counts iter.Seq2[int8, int], values func(Package) []int8) {
		tally := map[int8]int{}
		for _, p := range rows {
			for _, value := range slices.Compact(slices.Sorted(slices.Values(values(p)))) {
				tally[value]++
			}
		}
		var got, want []string
		for _, value := range slices.Sorted(maps.Keys(tally)) {
			want = append(want, fmt.Sprint(value, ":", tally[value]))
		}
		for value, n := range counts {
			got = append(got, fmt.Sprint(value, ":", n))
		}
		equal(r.t, got, want)
	}
	least, sections := r.small(), r.some()
	only := func(ok bool, values ...int8) []int8 {
		if !ok {
			return nil
		}
		return values
	}
	same(on.packages.BySize().Ge(least).Counts(filters...), func(p Package) []int8 { return only(p.Size >= least, p.Size) })
	same(on.packages.ByTags().Counts(filters...), func(p Package) []int8 { return p.Tags })
	same(on.packages.BySectionTags().Counts(filters...), func(p Package) []int8 { return only(len(p.Tags) > 0, p.Section) })
	same(on.packages.BySectionTags().In(sections...).Counts(filters...),
		func(p Package) []int8 { return only(slices.Contains(sections, p.Section), p.Tags...) })
}

func TestModel(t *testing.T) {
	t.Parallel()
	r := newModelRun(t)
	db := r.db
	for range *modelRounds {
		before := stateOf(r.live())
		r.checkQueries(r.live(), before)

		view, fork := db.View(), db.Fork()
		r.write(db.Person, db.Package, r.IntN(1<<r.IntN(8)))
		r.checkQueries(tables{view.Person, view.Package}, before)
		view.Close()

		r.write(fork.Person, fork.Package, r.IntN(1<<r.IntN(8)))
		r.checkQueries(tables{fork.Person, fork.Package}, stateOf(tables{fork.Person, fork.Package}))
		r.checkWrites(fork.Package, tables{fork.Person, fork.Package})
		fork.Rollback()

		committed := stateOf(r.live())
		noError(t, db.Update(func(tx *DBTx) error {
			r.write(tx.Person, tx.Package, r.IntN(1<<r.IntN(8)))
			r.checkQueries(tables{tx.Person, tx.Package}, stateOf(tables{tx.Person, tx.Package}))
			check(r, r.packages(2), r.live(), committed)
			r.checkWrites(tx.Package, tables{tx.Person, tx.Package})
			return nil
		}))
		r.checkWrites(db.Package, r.live())
		r.checkLoopBesideWrites()
	}
}

func (r modelRun) checkLoopBesideWrites() {
	model := r.packages(2)
	defer r.blame(model.text)
	want := model.rows(stateOf(r.live()))
	var got []Package
	for p := range model.on(r.live()).Rows() {
		if got = append(got, p); len(got)%16 == 1 {
			r.write(r.db.Person, r.db.Package, 10)
		}
	}
	equal(r.t, got, append([]Package(nil), want...))
}

// checkWrites modifies and deletes through a query, and puts its rows back with Replace.
func (r modelRun) checkWrites(table PackageWriter, on tables) {
	t, model, before := r.t, r.packages(2), stateOf(on)
	defer r.blame(model.text)
	q, rows := model.on(on), model.rows(before)
	var seen []Package
	n, err := q.Modify(func(p *Package) error { seen = append(seen, *p); return nil })
	noError(t, err)
	equal(t, keysOf(seen), keysOf(rows))
	equal(t, n, len(rows))
	n, err = q.Delete()
	noError(t, err)
	equal(t, [2]int{n, table.Len()}, [2]int{len(rows), len(before.packages) - len(rows)})
	if model.window {
		noError(t, errorOf(table.InsertMany(rows)))
		return
	}
	if entered := model.rows(stateOf(on)); len(entered) > 0 { // they came in for those that went
		noError(t, errorOf(table.InsertMany(rows)))
		done, err := q.Replace(slices.Values(rows))
		noError(t, err)
		equal(t, done, wt.Replaced{})
		return
	}
	for _, want := range []wt.Replaced{{Inserted: len(rows)}, {}} {
		done, err := q.Replace(slices.Values(rows))
		noError(t, err)
		equal(t, done, want)
	}
	gives(t, q, keysOf(rows)...)
}

func TestModelUnderWatchAndAwait(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := newModelRun(t)
		for range *modelRounds {
			ctx, cancel := context.WithCancel(t.Context())
			var held sync.RWMutex // keeps the watchers back, so that several commits are waiting for them
			var awaited []func(state)
			var watched []func([]state)
			for range 4 {
				awaited = append(awaited, r.await(ctx, r.packages(2)))
				watched = append(watched, watch(ctx, r, r.packages(2), &held), watch(ctx, r, r.people(2), &held))
			}
			states := []state{stateOf(r.live())}
			for range 4 {
				settle()
				for _, check := range awaited {
					check(states[len(states)-1])
				}
				held.Lock()
				for range 1 + r.IntN(4) {
					r.commit()
					states = append(states, stateOf(r.live()))
				}
				held.Unlock()
			}
			settle()
			for _, check := range watched {
				check(states)
			}
			cancel()
			settle()
		}
	})
}

// commit makes one commit at most, to one row or to several.
func (r modelRun) commit() {
	if r.IntN(2) == 0 {
		r.write(r.db.Person, r.db.Package, 1)
		return
	}
	noError(r.t, r.db.Update(func(tx *DBTx) error {
		r.write(tx.Person, tx.Package, r.IntN(20))
		return tx.Person.Update(r.newPerson(r.person()))
	}))
}

// settle waits until watchers and waiters have caught up. A watcher pauses for a moment to gather commits.
func settle() {
	time.Sleep(time.Second)
	synctest.Wait()
}

// await returns a check that a waiter has been woken for every change to its query's rows.
func (r modelRun) await(ctx context.Context, model query[Package]) func(state) {
	seen := make(chan []Package, 1)
	seen <- nil
	go func() {
		_ = r.db.Await(ctx, func(view *DBView) (bool, error) {
			<-seen
			seen <- model.on(tables{view.Person, view.Package}).Collect()
			return false, nil
		})
	}()
	return func(s state) {
		defer r.blame("Await: " + model.text)
		rows := <-seen
		seen <- rows
		equal(r.t, rows, append([]Package(nil), model.rows(s)...))
	}
}

// watch returns a check that a copy which follows a query has had its rows in each of the states, and no others.
func watch[R row](ctx context.Context, r modelRun, model query[R], held *sync.RWMutex) func([]state) {
	var copies [][]R
	var ended error
	go func() {
		rows := map[uint32]R{}
		for change, err := range model.on(r.live()).Watch(ctx) {
			held.RLock()
			if old, had := rows[max(change.Old.key(), change.New.key())]; !reflect.DeepEqual(old, change.Old) {
				r.t.Errorf("%s: the copy has %+v (%v) before %+v", model.text, old, had, change)
			}
			delete(rows, change.Old.key())
			if ended = err; change.New.key() != 0 {
				rows[change.New.key()] = change.New
			}
			if change.Last {
				copies = append(copies, byKey(slices.Collect(maps.Values(rows))))
			}
			held.RUnlock()
		}
	}()
	return func(states []state) {
		defer r.blame("Watch: " + model.text)
		held.Lock()
		defer held.Unlock()
		if model.twoTables || model.window || model.sorted {
			isError(r.t, ended, errors.ErrUnsupported)
			return
		}
		noError(r.t, ended)
		var want [][]R
		for _, s := range states {
			want = append(want, byKey(model.rows(s)))
		}
		same := func(a, b []R) bool { return reflect.DeepEqual(a, b) }
		equal(r.t, slices.CompactFunc(copies, same), slices.CompactFunc(want, same))
	}
}

func byKey[R row](rows []R) []R {
	return slices.SortedFunc(slices.Values(rows), func(a, b R) int { return cmp.Compare(a.key(), b.key()) })
}
