package api

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/tests/fixture"
)

func TestCompoundKeysAreFoundWhateverTheirBytes(t *testing.T) {
	texts := []string{"", "a", "\x00", "a\x00", "\x00a", "\x00\x00", "\x00\xff", "eight by", "between 8 and 16", "longer than sixteen\x00 bytes"}
	db := fixture.NewDB()
	var keys []fixture.PairKey
	for i, a := range texts {
		for j, b := range texts {
			if keys = append(keys, fixture.PairKey{A: a, B: b}); (i+j)%3 != 0 {
				noError(t, errorOf(db.Pair.Insert(fixture.Pair{A: a, B: b})))
			}
		}
	}
	view := db.View()
	defer view.Close()
	for _, reader := range []fixture.PairReader{db.Pair, view.Pair} {
		for n, key := range keys {
			want := (n/len(texts)+n%len(texts))%3 != 0
			row, ok := reader.Get(key)
			if ok != want || found(reader.GetBySorted(key.A, key.B)) != want || ok && fixture.PairKey(row) != key || !ok && row != (fixture.Pair{}) {
				t.Errorf("%q: got %q and %v, want %v", key, row, ok, want)
			}
		}
		noError(t, errorOf(db.Pair.All().Delete())) // which the view does not see
	}
}

func TestANegativeFieldOfACompoundKeyIsFound(t *testing.T) {
	db := NewDB()
	noError(t, errorOf(db.Account.Insert(Account{ID: 1})))
	noError(t, errorOf(db.Share.Insert(Share{Account: 1, Number: -5})))
	if !found(db.Share.Get(ShareKey{1, -5})) || found(db.Share.Get(ShareKey{1, 5})) {
		t.Error("Get does not tell -5 from 5")
	}
}

func TestGetManyReadsEachKeyInItsTurn(t *testing.T) {
	for _, rows := range []uint64{200, 25_000} { // only a large table looks ahead
		db := NewDB()
		var accounts []Account
		for id := range rows {
			accounts = append(accounts, Account{ID: 2 * id, Balance: int(id)})
		}
		noError(t, errorOf(db.Account.InsertMany(accounts)))
		var keys []uint64
		var want []string
		for n := range uint64(100) {
			key := n * 7 % 45
			if keys = append(keys, key); key%2 == 0 && key != 14 {
				want = append(want, fmt.Sprint(key, Account{key, int(key / 2)}))
			}
		}
		var got []string
		for key, account := range db.Account.GetMany(keys) {
			if got = append(got, fmt.Sprint(key, account)); len(got) == 1 {
				noError(t, db.Account.Delete(14))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d rows: got %v, want %v", rows, got, want)
		}
		for range db.Account.GetMany(keys) {
			break
		}
	}
}

func TestKeysOfEveryLengthAreToldApart(t *testing.T) {
	db := NewDB()
	for n := range 140 {
		noError(t, errorOf(db.Doc.Insert(Doc{ID: strings.Repeat("a", n), Text: fmt.Sprint(n)})))
	}
	for n := range 140 {
		key := strings.Repeat("a", n)
		if doc, ok := db.Doc.Get(key); !ok || doc.ID != key || doc.Text != fmt.Sprint(n) || found(db.Doc.Get(key+"b")) {
			t.Errorf("a key of %d bytes gave %+v and %v", n, doc, ok)
		}
	}
}
