package engine

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// pagedQueries returns one of each kind, in both directions.
func pagedQueries(live items) (queries []Query) {
	sorted := func(q Query) Query {
		q.SortBy(func(key []byte, row any) []byte { return append(key, byte(row.(*item).Note)) })
		return q
	}
	groups, tags, either := live.where(byGroup, keyplan.Ge, 2), live.in(byTags, 1, 4), live.in(byID, 3, 9, 20)
	either.Or(&groups)
	for _, q := range []Query{
		live.By(byName), live.in(byID, 3, 9, 20), groups, tags, live.By(byTags), either, both(tags, groups),
		both(groups, live.where(byID, keyplan.Lt, 12)), sorted(groups), sorted(sorted(tags)),
	} {
		queries = append(queries, q, descending(q))
	}
	return queries
}

// FuzzToken gives Page any text as a token, and also as the place in one whose checksum is right. Either is
// refused, or leads to the end of the query by way of its own rows.
func FuzzToken(f *testing.F) {
	db := New([]*keyplan.Plan{planOf("Item")})
	db.tables[0].Codec = itemCodec
	live := itemsOf(db.Live(), 0)
	for id := uint64(1); id <= 40; id++ {
		if err := live.upsert(newItem(id).inGroup(id%5).noting(id%3).tagged(uint16(id%4), uint16(id%7))); err != nil {
			f.Fatal(err)
		}
	}
	queries := pagedQueries(live)
	for i, q := range queries {
		_, token, _ := q.Page("", 2)
		place, err := tokenEncoding.DecodeString(token)
		if err != nil || token == "" {
			f.Fatalf("query %d gives the token %q: %v", i, token, err)
		}
		f.Add(uint8(i), []byte(token))
		f.Add(uint8(i), place[:len(place)-4])
	}
	f.Fuzz(func(t *testing.T, number uint8, text []byte) {
		q := queries[int(number)%len(queries)]
		all := slices.Collect(q.Each)
		sealed := func(order string) string {
			return tokenEncoding.EncodeToString(binary.LittleEndian.AppendUint32(slices.Clone(text), q.tokenSum(q.Index(), order, text)))
		}
		for _, token := range []string{string(text), sealed(q.tokenOrder(q.desc)), sealed(sharedOrder + q.tokenOrder(q.desc))} {
			rest, token, err := q.Page(token, 7)
			if err != nil {
				wantError(t, "a token that is refused", err, errs.ErrInvalidKey)
			}
			for token != "" && len(rest) <= len(all) {
				var rows []string
				rows, token, err = q.Page(token, 7)
				must(t, err)
				rest = append(rest, rows...)
			}
			if len(rest) > len(all) || !slices.Equal(rest, all[len(all)-len(rest):]) {
				t.Fatalf("the pages have %d rows, which are not the last of the query's %d", len(rest), len(all))
			}
		}
	})
}
