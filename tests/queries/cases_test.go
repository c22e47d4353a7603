package queries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

// newCatalog has three people, and packages 1 to 6 of the sizes 6 to 1. Those with odd numbers are in section 1.
func newCatalog(t *testing.T) *DB {
	db := newDB(t)
	noError(t, errorOf(db.Person.InsertMany([]Person{{ID: 1, Team: 1}, {ID: 2, Team: 2, Boss: 1}, {ID: 3, Team: 2, Boss: 2}})))
	for id := uint32(1); id <= 6; id++ {
		noError(t, errorOf(db.Package.Insert(Package{Name: fmt.Sprint("p", id), Owner: 1 + id%3, Section: int8(id % 2), Size: int8(7 - id)})))
	}
	return db
}

func TestOperandsFromAnotherScopePanic(t *testing.T) {
	db, other := newCatalog(t), newCatalog(t)
	view, fork := db.View(), db.Fork()
	defer view.Close()
	defer fork.Rollback()
	all := db.Package.All()
	for _, combine := range []func(){
		func() { all.And(other.Package.All()) },
		func() { all.Or(view.Package.All()) },
		func() { all.Except(fork.Package.All()) },
		func() { db.Package.ByOwnerSize().Of(view.Person.All()) },
		func() { view.Package.ByOwnerSize().Targets(all) },
		func() { db.Package.BySize().Counts(view.Package.All()) },
	} {
		equal(t, strings.Contains(fmt.Sprint(panicOf(combine)), "different database, view or transaction"), true)
	}
	equal(t, strings.Contains(fmt.Sprint(panicOf(func() { all.And(nil) })), "nil query"), true)
}

func TestAQueryAcrossTablesReadsOneInstant(t *testing.T) {
	db := newCatalog(t)
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		// Team 9 always has one person, who owns package 7.
		for id := uint32(10); !done.Load(); id++ {
			if err := db.Update(func(tx *DBTx) error {
				return errors.Join(errorOf(tx.Person.ByTeam().Eq(9).Delete()), errorOf(tx.Person.Insert(Person{ID: id, Team: 9})),
					errorOf(tx.Package.Insert(Package{ID: 7, Owner: id})))
			}); err != nil {
				t.Error(err)
			}
		}
	})
	defer writer.Wait()
	defer done.Store(true)
	for db.Package.Len() < 7 {
		runtime.Gosched()
	}
	for range 5000 {
		gives(t, db.Package.ByOwnerSize().Of(db.Person.ByTeam().Eq(9)), 7)
	}
}

func TestAwaitFollowsAQueryAcrossTablesThatGoesRoundItsView(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newCatalog(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		owned, done := db.Package.ByOwnerSize().Of(db.Person.ByTeam().Eq(9)), make(chan error)
		go func() { done <- db.Await(ctx, func(*DBView) (bool, error) { return owned.Count() > 0, nil }) }()
		synctest.Wait()
		noError(t, db.Person.Update(Person{ID: 1, Team: 9}))
		noError(t, <-done)
	})
}

func TestAfterBelongsToTheLimitThatPrecedesAnAnd(t *testing.T) {
	all := newCatalog(t).Package.All()
	window := all.After(Package{ID: 2}).Limit(3).And(all)
	gives(t, window.Desc(), 5, 4, 3)
	gives(t, wt.SortBy(window, func(p Package) int8 { return p.Size }), 5, 4, 3)
}

func TestATokenHoldsItsDirection(t *testing.T) {
	db := newCatalog(t)
	bySize := db.Package.BySize()
	sorted := wt.SortBy(bySize, func(p Package) string { return p.Name })
	for _, pair := range [][2]wt.Query[Package]{{bySize, bySize.Desc()}, {bySize.Desc(), bySize}, {sorted, sorted.Desc()}, {sorted, bySize}, {bySize, sorted}} {
		_, token, err := pair[0].Page("", 2)
		noError(t, err)
		_, _, err = pair[1].Page(token, 2)
		isError(t, err, wt.ErrInvalidKey)
	}
}

func TestAReleasedTokenStillWorks(t *testing.T) {
	const afterPackage4 = "gwAAAATlQ3Jh"
	db := newCatalog(t)
	rows, _, err := db.Package.BySize().Page(afterPackage4, 2)
	noError(t, err)
	equal(t, keysOf(rows), []uint32{3, 2})
	rows, _, err = db.Package.BySize().Desc().Page(afterPackage4, 2)
	noError(t, err)
	equal(t, keysOf(rows), []uint32{5, 6})
}

func sortsAs[K cmp.Ordered](t *testing.T, db *DB, keys ...K) {
	t.Helper()
	calls := 0
	key := func(p Package) K { calls++; return keys[p.ID-1] }
	want := db.Package.All().OrderBy(func(a, b Package) int { return cmp.Compare(keys[a.ID-1], keys[b.ID-1]) }).Collect()
	equal(t, wt.SortBy(db.Package.All(), key).Collect(), want)
	equal(t, calls, len(keys))
	for i, token := 0, ""; i < len(want); i++ {
		rows, next, err := wt.SortBy(db.Package.All(), key).Page(token, 1)
		noError(t, err)
		equal(t, rows, want[i:i+1])
		token = next
	}
}

func TestSortByComparesAsCmpDoes(t *testing.T) {
	db := newCatalog(t)
	sortsAs(t, db, 0, math.NaN(), math.Inf(-1), math.Copysign(0, -1), -1.5, 2)
	sortsAs[int8](t, db, 127, -128, 0, -1, 1, 0)
	sortsAs[uint64](t, db, math.MaxUint64, 1<<63, 0, 5, 5, 1)
	sortsAs(t, db, "a\x00", "a", "", "a\x00\x00", "a\x01", strings.Repeat("z", 30_000))

	section, size := func(p Package) int8 { return p.Section }, func(p Package) int8 { return p.Size }
	bySection := func(a, b Package) int { return cmp.Compare(a.Section, b.Section) }
	gives(t, wt.SortBy(wt.SortBy(db.Package.All(), section), size), 6, 4, 2, 5, 3, 1)
	gives(t, wt.SortBy(db.Package.All().OrderBy(bySection), size), 6, 4, 2, 5, 3, 1)
	gives(t, wt.SortBy(db.Package.All(), size).OrderBy(bySection), 6, 5, 4, 3, 2, 1)
	_, _, err := wt.SortBy(db.Package.All().OrderBy(bySection), size).Page("", 1)
	isError(t, err, errors.ErrUnsupported)
}

func TestSelectTakesACombinedQuery(t *testing.T) {
	db := newCatalog(t)
	q := db.Package.BySize().Except(db.Package.BySectionSize().Eq(1))
	equal(t, slices.Collect(wt.Select[Sized](q)), []Sized{{Size: 1}, {Size: 3}, {Size: 5}})
	equal(t, len(slices.Collect(wt.Select[Sized](db.Package.All().Unordered()))), 6)
}

func TestTooManyCombinationsOfInAreRefused(t *testing.T) {
	owners, sizes := make([]uint32, 10_000), make([]int8, 200)
	for i := range owners {
		owners[i], sizes[i%200] = uint32(i), int8(i)
	}
	q := newCatalog(t).Package.ByOwnerSize().In(owners...).In(sizes...)
	isError(t, errorOf(q.Delete()), wt.ErrTooLarge)
	err, _ := panicOf(func() { q.Count() }).(error)
	isError(t, err, wt.ErrTooLarge)
}

func TestACursorReadsOneInstantAndIsReleasedWhenDropped(t *testing.T) {
	db := newCatalog(t)
	for _, q := range []wt.Query[Package]{db.Package.All(), db.Package.ByID().Le(3).Or(db.Package.BySize())} {
		goroutines, cursor := runtime.NumGoroutine(), q.Cursor()
		first, _ := db.Package.Get(1)
		noError(t, db.Package.Update(first))
		got, ok := cursor.Next()
		equal(t, ok && got.Rev == first.Rev && runtime.NumGoroutine() <= goroutines, true)
		equal(t, db.Stats().RetainedVersions, 1)
		runtime.KeepAlive(cursor)
		for db.Stats().RetainedVersions > 0 {
			runtime.GC()
		}

		cursor = q.Cursor()
		cursor.Close()
		cursor.Close()
		_, ok = cursor.Next()
		equal(t, ok, false)
	}
}

func TestReplaceWritesOnlyWhatDiffers(t *testing.T) {
	db := newCatalog(t)
	odd := db.Package.BySectionSize().Eq(1)
	before := db.Package.All().Collect()
	same, renamed, moved := before[0], before[2], before[1]
	same.Rev, renamed.Name, moved.Section = 0, "p5", 1 // it takes the name of the row that goes
	done, err := odd.Replace(slices.Values([]Package{{Section: 1}, same, renamed, moved, {ID: 7, Section: 1}}))
	noError(t, err)
	equal(t, done, wt.Replaced{Inserted: 2, Updated: 2, Deleted: 1})
	gives(t, odd.Or(), 1, 2, 3, 7, 8)
	kept, _ := db.Package.Get(1)
	equal(t, kept, before[0])

	revision := db.Package.Revision()
	done, err = db.Package.All().Replace(db.Package.All().Rows())
	noError(t, err)
	equal(t, done == wt.Replaced{} && db.Package.Revision() == revision, true)
}

func TestReplaceCascadesOnlyFromRowsThatGo(t *testing.T) {
	db := newCatalog(t)
	_, err := db.Person.All().Replace(slices.Values([]Person{{ID: 1, Team: 1}, {ID: 3, Team: 2, Boss: 2}}))
	isError(t, err, wt.ErrReference)
	done, err := db.Person.All().Replace(slices.Values([]Person{{ID: 1, Team: 5}, {ID: 3, Team: 2, Boss: 1}}))
	noError(t, err)
	equal(t, done, wt.Replaced{Updated: 2, Deleted: 1})
	gives(t, db.Package.All(), 2, 3, 5, 6)
}

func TestARefusedReplaceLeavesNoTrace(t *testing.T) {
	db := newCatalog(t)
	before := db.Package.All().Collect()
	noError(t, db.Update(func(tx *DBTx) error {
		odd, small := tx.Package.BySectionSize().Eq(1), tx.Package.All().Where(func(p Package) bool { return p.Size < 3 })
		for _, c := range []struct {
			q    wt.Query[Package]
			rows []Package
			want error
		}{
			{odd, []Package{before[0], before[1]}, wt.ErrInvalidKey},
			{odd, []Package{{ID: 1}}, wt.ErrInvalidKey},
			{small, []Package{{ID: 9, Size: 3}}, wt.ErrInvalidKey},
			{tx.Package.ByID().Lt(5), []Package{{}}, wt.ErrInvalidKey},
			{tx.Package.ByOwnerSize().Of(tx.Person.ByTeam().Eq(2)), []Package{{Owner: 1}}, wt.ErrInvalidKey},
			{odd, []Package{before[0], before[0]}, wt.ErrDuplicate},
			{odd, []Package{{ID: 9, Section: 1}, {ID: 9, Section: 1}}, wt.ErrDuplicate},
			{odd, []Package{{ID: 9, Section: 1, Name: "p2"}}, wt.ErrDuplicate},
			{odd.Limit(1), nil, errors.ErrUnsupported},
		} {
			isError(t, errorOf(c.q.Replace(slices.Values(c.rows))), c.want)
			equal(t, tx.Package.All().Collect(), before)
		}
		return nil
	}))
	view := db.View()
	defer view.Close()
	isError(t, errorOf(view.Package.All().Replace(slices.Values(before))), wt.ErrReadOnly)
}

func TestReplaceWhereOtherRowsDecide(t *testing.T) {
	db := newCatalog(t)
	// All but the two smallest, which are 5 and 6.
	large := db.Package.All().Except(db.Package.BySize().Limit(2))
	before := db.Package.All().Collect()
	isError(t, errorOf(large.Replace(slices.Values([]Package{{ID: 1}}))), wt.ErrInvalidKey)
	equal(t, db.Package.All().Collect(), before)
	done, err := large.Replace(slices.Values([]Package{before[0], {ID: 9, Size: 9}}))
	noError(t, err)
	equal(t, done, wt.Replaced{Inserted: 1, Deleted: 3})
	gives(t, db.Package.All(), 1, 5, 6, 9)

	// Another row would take the place of one that goes.
	smallest := db.Package.BySize().Limit(2).Or()
	isError(t, errorOf(smallest.Replace(slices.Values(before[5:]))), wt.ErrInvalidKey)
	gives(t, smallest, 5, 6)

	// 5 is inside only through 4, which is new too.
	reports := db.Person.ByBoss().Of(db.Person.ByTeam().Eq(2))
	done, err = reports.Replace(slices.Values([]Person{{ID: 5, Boss: 4}, {ID: 4, Team: 2, Boss: 2}}))
	noError(t, err)
	equal(t, done, wt.Replaced{Inserted: 2, Deleted: 1})
	gives(t, reports, 4, 5)
}

func TestReplaceLooksAtWhatItsCascadesLeave(t *testing.T) {
	db := newCatalog(t)
	// Person 1 reviews only a package that goes with person 3.
	noError(t, db.Package.Update(Package{ID: 2, Owner: 3, Reviewers: []uint32{1, 3}}))
	reviewers := db.Package.ByReviewers().Targets(db.Package.All())
	isError(t, errorOf(reviewers.Replace(slices.Values([]Person{{ID: 1, Team: 1}}))), wt.ErrInvalidKey)
	gives(t, reviewers, 1, 3)
}

func TestAWhereCannotSpoilTheReplaceThatCallsIt(t *testing.T) {
	db := newCatalog(t)
	before := db.Package.All().Collect()
	noError(t, db.Update(func(tx *DBTx) error {
		var atNewRow func()
		q := tx.Package.All().Limit(9).Or().Where(func(p Package) bool {
			if p.ID == 9 {
				atNewRow()
			}
			return p.ID != 9
		})
		replace := func() error { return errorOf(q.Replace(slices.Values([]Package{{ID: 9}}))) }
		atNewRow = func() { panic("no") }
		equal(t, panicOf(func() { _ = replace() }), "no")
		equal(t, tx.Package.All().Collect(), before)
		atNewRow = func() { isError(t, errorOf(tx.Person.Insert(Person{ID: 9})), errors.ErrUnsupported) }
		isError(t, replace(), wt.ErrInvalidKey)
		equal(t, tx.Package.All().Collect(), before)
		return nil
	}))
}

func TestOfAndTargetsByTheStartOfAPrimaryKey(t *testing.T) {
	db := newCatalog(t)
	long := strings.Repeat("x", 300)
	noError(t, errorOf(db.Dependency.InsertMany([]Dependency{{3, "a", long, 1}, {1, "b", "", 2}, {2, "a", "", 3}, {1, long, "c", 4}})))
	odd := db.Dependency.ByPackage().Of(db.Package.BySectionSize().Eq(1))
	equal(t, slices.Collect(wt.Select[Weighted](odd)), []Weighted{{Weight: 2, Package: 1}, {Weight: 4, Package: 1}, {Weight: 1, Package: 3}})
	gives(t, db.Dependency.ByPackage().Targets(db.Dependency.All().Except(odd)), 2)
	gives(t, db.Dependency.ByPackageOn().Targets(odd), 1, 3)
}

func TestCountsTakeAValueOnceThoughAnEmptyTextFollowsIt(t *testing.T) {
	db := newDB(t)
	for range 4 {
		id, err := db.Package.Insert(Package{})
		noError(t, err)
		noError(t, errorOf(db.Dependency.InsertMany([]Dependency{{Package: id}, {Package: id, On: "a"}})))
	}
	var counts []int
	for _, rows := range db.Dependency.ByPackageOn().Counts() {
		counts = append(counts, rows)
	}
	equal(t, counts, []int{2, 2, 2, 2})
}
