package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// newSharedPast returns a view from before the indexes on names and tags were unique, and its rows in the order of
// both. Since then the rows have gone or taken other keys, out of order, but for one of some keys.
func newSharedPast(t *testing.T, options ...option) (Scope, []item) {
	unique := func(is bool) option {
		return func(t *schema.Table) { t.Indexes[byName].Unique, t.Indexes[byTags].Unique = is, is }
	}
	d := newDeployment(t, append(options, withHistory, unique(false))...)
	var rows []item
	for id := uint64(1); id <= 45; id++ {
		key := uint16(id % 4)
		if id > 40 {
			key = uint16(id)
		}
		rows = append(rows, newItem(id).named(fmt.Sprintf("%02d", key)).tagged(key, key+100).inGroup(id%2))
	}
	must(t, d.upsert(rows...))
	revision := d.Revision()
	for n := range uint64(40) {
		switch id := 1 + n*7%40; {
		case id == 1 || id == 18 || id == 39:
		case id%3 == 0:
			must(t, d.remove(id))
		default:
			must(t, d.upsert(newItem(id)))
		}
	}
	must(t, d.start(append(options, withHistory, unique(true))...))
	past, err := d.ViewAt(t.Context(), revision)
	must(t, err)
	t.Cleanup(past.CloseView)
	slices.SortStableFunc(rows, func(a, b item) int { return cmp.Compare(a.Name, b.Name) })
	return past, rows
}

func TestPagesOfThePastPassNoRowThatSharedAKeyBeforeItWasUnique(t *testing.T) {
	past, rows := newSharedPast(t)
	fork := past.Fork()
	defer fork.Rollback()
	for _, it := range rows[3:25] {
		must(t, itemsOf(fork, 0).upsert(it.noting(1)))
	}
	for where, h := range map[string]items{"view": itemsOf(past, 0), "fork": itemsOf(fork, 0)} {
		named, sorted := h.By(byName), h.By(byName)
		named.Narrow(keyplan.Eq, keyplan.Arg{Text: "02"})
		sorted.SortBy(func(key []byte, _ any) []byte { return append(key, 0) })
		every := func(item) bool { return true }
		for what, c := range map[string]struct {
			q    Query
			keep func(item) bool
		}{
			"all names":       {h.By(byName), every},
			"one name":        {named, func(it item) bool { return it.Name == "02" }},
			"all tags":        {h.By(byTags), every},
			"some tags":       {h.in(byTags, 1, 3, 101), func(it item) bool { return it.ID <= 40 && it.Group == 1 }},
			"sorted":          {sorted, every},
			"a large operand": {both(h.By(byName), h.where(byGroup, keyplan.Eq, 0)), func(it item) bool { return it.Group == 0 }},
			"a small operand": {both(h.By(byName), h.where(byID, keyplan.Lt, 12)), func(it item) bool { return it.ID < 12 }},
		} {
			kept := slices.DeleteFunc(slices.Clone(rows), func(it item) bool { return !c.keep(it) })
			for _, q := range []Query{c.q, descending(c.q)} {
				what := fmt.Sprintf("%s, %s, descending: %v", where, what, q.desc)
				var want []uint64
				for _, it := range kept {
					want = append(want, it.ID)
				}
				wantIDs(t, what, q, want...)
				for _, size := range []int{1, 3} {
					if got := pagedIDs(t, q, size); !slices.Equal(got, want) {
						t.Errorf("%s: pages of %d have %v, want %v", what, size, got, want)
					}
				}
				for i, it := range kept {
					rest := q
					rest.After(it.encode())
					wantIDs(t, what+", after a row", rest, want[i+1:]...)
					wantEqual(t, what+", as an operand", both(h.where(byID, keyplan.Gt, 0), rest).Count(), len(want)-i-1)
				}
				slices.Reverse(kept)
			}
		}
	}
}

func TestAPageOfThePastGoesOnAmongSharersThatAForkDeletes(t *testing.T) {
	past, rows := newSharedPast(t)
	fork := past.Fork()
	defer fork.Rollback()
	h, token := itemsOf(fork, 0), ""
	for _, it := range rows {
		page, next, err := h.By(byName).Page(token, 1)
		must(t, errors.Join(err, h.remove(it.ID)))
		wantEqual(t, "the page", slices.Equal(page, []string{itemsOf(past, 0).get(it.ID).encode()}), true)
		token = next
	}
	wantEqual(t, "the last token", token, "")
}

func TestOnlyASharedKeyNeedsAPrimaryKeyToBePassed(t *testing.T) {
	past, _ := newSharedPast(t)
	q := itemsOf(past, 0).By(byName)
	q.After(item{Name: "43"}.encode())
	wantIDs(t, "after a key of one row", q, 44, 45)

	// The token lies behind the first row with the key "01", which the table has still.
	_, token, err := itemsOf(past, 0).By(byName).Page("", 11)
	must(t, err)
	live := itemsOf(past.db.Live(), 0).By(byName)
	rows, _, err := live.Page(token, 1)
	must(t, err)
	wantEqual(t, "the token in the present", decode(rows[0]).ID, 18)
	_, _, err = descending(live).Page(token, 1)
	wantEqual(t, "it is refused in the other direction", err != nil, true)
}

func TestAfterAnAutomaticKeyOfZeroPassesEverySharer(t *testing.T) {
	past, _ := newSharedPast(t, automatic)
	q := itemsOf(past, 0).By(byName)
	q.After(item{Name: "03"}.encode())
	wantIDs(t, "ascending", q, 41, 42, 43, 44, 45)

	q = descending(itemsOf(past, 0).By(byName))
	q.After(item{Name: "00"}.encode())
	wantIDs(t, "descending", q)
}
