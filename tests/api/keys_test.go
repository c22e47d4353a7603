package api

import (
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

// inOrder checks a query's keys in both directions.
func inOrder[R, K any](t *testing.T, q wt.Query[R], key func(R) K, want ...K) {
	t.Helper()
	keys := func(q wt.Query[R]) (keys []K) {
		for row := range q.Rows() {
			keys = append(keys, key(row))
		}
		return keys
	}
	equal(t, keys(q), want)
	descending := keys(q.Desc())
	slices.Reverse(descending)
	equal(t, descending, want)
	equal(t, q.Count(), len(want))
}

func TestSignedKeysComeInNumericOrder(t *testing.T) {
	db := onDisk(t)
	for _, n := range []int64{256, -1, 64, math.MinInt64, 0, -65, math.MaxInt64} {
		noError(t, errorOf(db.Number.Insert(fixture.Number{Congee: n, Arctic: n, BTree: n, Shared: n})))
	}
	key := func(n fixture.Number) int64 { return n.Congee }
	db.atEveryStage(func() {
		for _, by := range []fixture.NumberCongeeStep{
			db.Number.ByCongee(), db.Number.ByArctic(), db.Number.ByBTree(), db.Number.ByShared(),
		} {
			inOrder(t, by, key, math.MinInt64, -65, -1, 0, 64, 256, math.MaxInt64)
			inOrder(t, by.Between(-65, 64), key, -65, -1, 0, 64)
			inOrder(t, by.Eq(math.MaxInt64), key, math.MaxInt64)
			inOrder(t, by.Ge(256).Le(math.MaxInt64), key, 256, math.MaxInt64)
			inOrder(t, by.Gt(math.MaxInt64), key)
			inOrder(t, by.Lt(math.MinInt64), key)
		}
		equal(t, found(db.Number.Get(-65)) && found(db.Number.GetByArctic(-65)) && found(db.Number.GetByBTree(-65)), true)
		equal(t, found(db.Number.Get(65)), false)
	})
}

func word(text string) fixture.Word {
	return fixture.Word{Arctic: text, BTree: text, Hash: text, Shared: text, Bytes: []byte(text)}
}

func wordKey(w fixture.Word) string { return w.Arctic }

type wordStep = fixture.WordArcticStep

func wordIndexes(db *store) []wordStep {
	return []wordStep{db.Word.ByArctic(), db.Word.ByBTree(), db.Word.ByShared()}
}

func TestKeysThatArePrefixesStayApart(t *testing.T) {
	sorted := []string{"k", "k\x00", "k\x00\x00", "k\x01"}
	for gone := range sorted {
		db := onDisk(t)
		for _, i := range []int{3, 2, 0, 1} {
			noError(t, errorOf(db.Word.Insert(word(sorted[i]))))
		}
		for _, by := range wordIndexes(db) {
			inOrder(t, by, wordKey, sorted...)
			inOrder(t, by.Prefix("k\x00"), wordKey, "k\x00", "k\x00\x00")
			inOrder(t, by.Gt("k").Le("k\x00"), wordKey, "k\x00")
		}
		noError(t, db.Word.Delete(sorted[gone]))
		rest := slices.Delete(slices.Clone(sorted), gone, gone+1)
		db.atEveryStage(func() {
			for _, by := range wordIndexes(db) {
				inOrder(t, by.Prefix("k"), wordKey, rest...)
			}
			inOrder(t, db.Word.ByBytes().Prefix([]byte("k")), wordKey, rest...)
			for i, text := range sorted {
				equal(t, found(db.Word.Get(text)), i != gone)
				equal(t, found(db.Word.GetByHash(text)), i != gone)
				equal(t, db.Word.ByHash().Eq(text).Count() == 1, i != gone)
			}
		})
	}
}

func TestSeeksAroundTheEmptyKey(t *testing.T) {
	db := onDisk(t)
	for _, text := range []string{"", "m", "mm", "z", "\xff\xff"} {
		noError(t, errorOf(db.Word.Insert(word(text))))
	}
	db.atEveryStage(func() {
		for _, by := range wordIndexes(db) {
			inOrder(t, by.Ge("mm"), wordKey, "mm", "z", "\xff\xff")
			inOrder(t, by.Le("ma"), wordKey, "", "m")
			inOrder(t, by.Eq(""), wordKey, "")
			inOrder(t, by.Lt(""), wordKey)
			inOrder(t, by.Prefix("\xff"), wordKey, "\xff\xff")
			equal(t, by.Desc().After(word("")).Count(), 0)
		}
		equal(t, found(db.Word.Get("")) && found(db.Word.GetByHash("")) && found(db.Word.GetByBytes(nil)), true)
		equal(t, found(db.Word.GetByLength(0)), false)
	})
}

func TestCompoundKeysKeepTheirFieldsApart(t *testing.T) {
	db := onDisk(t)
	first, second := fixture.Pair{A: "p", B: "qr"}, fixture.Pair{A: "pq", B: "r"}
	keys, err := db.Pair.InsertMany([]fixture.Pair{second, first})
	noError(t, err)
	equal(t, keys, []fixture.PairKey{{A: "pq", B: "r"}, {A: "p", B: "qr"}})
	whole := func(p fixture.Pair) fixture.Pair { return p }
	db.atEveryStage(func() {
		inOrder(t, db.Pair.ByAB().Eq("p"), whole, first)
		inOrder(t, db.Pair.BySorted().Eq("p"), whole, first)
		inOrder(t, db.Pair.BySorted().Prefix("p"), whole, first, second)
		inOrder(t, db.Pair.ByAB().Eq("p").Prefix("q"), whole, first)
		inOrder(t, db.Pair.ByAB().Eq("p").Gt("qr"), whole)
		equal(t, found(db.Pair.Get(fixture.PairKey{A: "pq", B: "r"})) && found(db.Pair.GetBySorted("p", "qr")), true)
		equal(t, found(db.Pair.GetBySorted("pqr", "")), false)
	})
}

func TestFloatsTimesAndAddressesComeInNaturalOrder(t *testing.T) {
	levels := []float64{math.Inf(-1), -1.5, 0, math.SmallestNonzeroFloat64, math.Inf(1)}
	times := []time.Time{
		time.Date(-5000, 1, 1, 0, 0, 0, 0, time.UTC), {}, time.Unix(0, 0).In(time.FixedZone("", 9*3600)),
		time.Unix(0, 1).UTC(), time.Date(300000, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	addrs := []netip.Addr{{}, netip.MustParseAddr("9.0.0.1"), netip.MustParseAddr("10.0.0.0"),
		netip.MustParseAddr("fe80::1"), netip.MustParseAddr("fe80::1%a")}
	db := onDisk(t)
	for _, i := range []int{3, 0, 4, 2, 1} {
		noError(t, errorOf(db.Reading.Insert(fixture.Reading{ID: int8(10 - i), Level: levels[i], At: times[i], From: addrs[i]})))
	}
	rank := func(r fixture.Reading) int { return 10 - int(r.ID) }
	negativeZero := math.Copysign(0, -1)
	db.atEveryStage(func() {
		for _, q := range []wt.Query[fixture.Reading]{db.Reading.ByLevel(), db.Reading.ByLevels(), db.Reading.ByAt(), db.Reading.ByFrom()} {
			inOrder(t, q, rank, 0, 1, 2, 3, 4)
		}
		inOrder(t, db.Reading.ByLevels().Eq(negativeZero), rank, 2)
		inOrder(t, db.Reading.ByAt().Eq(time.Unix(0, 0)), rank, 2)
		inOrder(t, db.Reading.ByFrom().Between(addrs[1], addrs[3]), rank, 1, 2, 3)
		inOrder(t, db.Reading.ByOwner(), rank)
		isError(t, errorOf(db.Reading.Insert(fixture.Reading{Level: negativeZero})), wt.ErrDuplicate)
	})
}

func TestNaNIsNoKey(t *testing.T) {
	db := inMemory(t)
	noError(t, errorOf(db.Reading.Insert(fixture.Reading{Level: 1})))
	isError(t, errorOf(db.Reading.Insert(fixture.Reading{Level: math.NaN()})), wt.ErrInvalidKey)
	equal(t, found(db.Reading.GetByLevel(math.NaN())), false)
	equal(t, db.Reading.ByLevel().Lt(math.NaN()).Count(), 0)
	isError(t, errorOf(db.Reading.ByLevel().Lt(math.NaN()).Delete()), wt.ErrInvalidKey)
	equal(t, db.Reading.Len(), 1)
}

func TestKeyAndRowLimits(t *testing.T) {
	db := onDisk(t)
	longest := strings.Repeat("\x00", 4<<10)
	noError(t, errorOf(db.Word.Insert(word(longest))))
	isError(t, errorOf(db.Word.Insert(word(longest+"x"))), wt.ErrTooLarge)
	isError(t, errorOf(db.Account.Insert(fixture.Account{ID: 1, Note: strings.Repeat("x", 16<<20)})), wt.ErrTooLarge)
	noError(t, errorOf(db.Account.Insert(fixture.Account{ID: 2, Note: strings.Repeat("x", 16<<20-100)})))
	db.atEveryStage(func() {
		inOrder(t, db.Word.ByShared().Eq(longest), wordKey, longest)
		equal(t, found(db.Word.Get(strings.Repeat("x", 1<<20))), false)
		equal(t, db.Account.Len(), 1)
	})
}

func TestAutomaticKeysAreNeverGivenAgain(t *testing.T) {
	db := onDisk(t)
	level := 0.0
	insert := func(id int8) (int8, error) {
		level++
		return db.Reading.Insert(fixture.Reading{ID: id, Level: level})
	}
	next := int8(1)
	expectNext := func() {
		t.Helper()
		isError(t, errorOf(db.Reading.Insert(fixture.Reading{Level: 1})), wt.ErrDuplicate) // takes no number
		id, err := insert(0)
		noError(t, err)
		equal(t, id, next)
		noError(t, db.Reading.Delete(id))
		next++
	}
	noError(t, errorOf(insert(-7)))
	db.atEveryStage(expectNext)

	noError(t, db.Update(func(tx *fixture.DBTx) error {
		noError(t, errorOf(tx.Reading.Insert(fixture.Reading{ID: 124, Level: -1})))
		return tx.Reading.Delete(124)
	}))
	db.reopen()
	next = 125
	db.atEveryStage(expectNext)
	db.atEveryStage(func() { isError(t, errorOf(insert(0)), wt.ErrTooLarge) })
}
