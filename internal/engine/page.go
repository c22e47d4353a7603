package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// A token is the place of a page's last row and then a checksum, in URL-safe base 64. The place is the row's key
// in the index. After SortBy, its sort key and the length of that come first. Where rows share a unique key
// (sharers.go), the primary key and its length come just before the key. The checksum also covers the index, the
// direction and the number of sort keys. A token only says where to go on, so whatever it holds, the query itself
// bounds the page.

var tokenEncoding = base64.RawURLEncoding.Strict()

func (q *Query) tokenOrder(desc bool) string {
	return fmt.Sprintf("%v %d ", desc, len(q.refined().order))
}

func (q *Query) tokenSum(x *keyplan.IndexPlan, order string, place []byte) uint32 {
	sum := fmt.Appendf(nil, "%s%q %q ", order, q.Table().plan.Table.Name, x.Name)
	return crc32.ChecksumIEEE(append(x.AppendLayout(sum), place...))
}

// sharedOrder starts the order of a token whose place has a primary key.
const sharedOrder = "shared "

func appendSized(place []byte, field string) []byte {
	return append(binary.AppendUvarint(place, uint64(len(field))), field...)
}

func cutSized(place []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(place)
	if n <= 0 || size > uint64(len(place)-n) {
		return nil, nil, false
	}
	return place[n:][:size], place[n:][size:], true
}

func (q *Query) token(sortKey []byte, at *position) string {
	var place []byte
	order := q.tokenOrder(q.desc)
	if q.refined().order != nil {
		place = appendSized(place, string(sortKey))
	}
	if at.shared {
		place, order = appendSized(place, at.primary), sharedOrder+order
	}
	place = append(place, at.key...)
	return tokenEncoding.EncodeToString(binary.LittleEndian.AppendUint32(place, q.tokenSum(q.Index(), order, place)))
}

// longestUnsorted is the most bytes that a token without a sort key can hold.
const longestUnsorted = binary.MaxVarintLen32 + 2*artfork.MaxKey + crc32.Size

// placeOfToken checks a token, and returns what it holds.
func (q *Query) placeOfToken(token string) (sortKey []byte, at *position, err error) {
	sorted := q.refined().order != nil
	var data []byte
	if sorted || tokenEncoding.DecodedLen(len(token)) <= longestUnsorted {
		data, err = tokenEncoding.DecodeString(token)
	}
	if end := len(data) - crc32.Size; err == nil && end >= 0 {
		place, sum := data[:end], binary.LittleEndian.Uint32(data[end:])
		if key, ok := q.keyOfOldToken(place, sum); ok && !sorted && len(place) <= artfork.MaxKey {
			return nil, &position{key: key}, nil
		}
		isFrom := func(order string) bool { return sum == q.tokenSum(q.Index(), order, place) }
		order, opposite := q.tokenOrder(q.desc), q.tokenOrder(!q.desc)
		if plain := isFrom(order); plain || isFrom(sharedOrder+order) {
			if sortKey, at, ok := q.splitPlace(place, !plain); ok {
				return sortKey, at, nil
			}
		} else if isFrom(opposite) || isFrom(sharedOrder+opposite) {
			return nil, nil, q.Table().Errorf("%w: the page token is from a query in the opposite direction", errs.ErrInvalidKey)
		}
	}
	return nil, nil, q.Table().Errorf("%w: the page token is damaged, or is not from this order of index %s as it is declared now",
		errs.ErrInvalidKey, q.Index().Name)
}

// splitPlace takes the place of a token apart. Where its key is not shared, the token leads past that whole key.
func (q *Query) splitPlace(place []byte, hasPrimary bool) (sortKey []byte, at *position, ok bool) {
	sorted, primary := q.refined().order != nil, []byte(nil)
	if ok = true; sorted {
		sortKey, place, ok = cutSized(place)
	}
	if ok && hasPrimary {
		primary, place, ok = cutSized(place)
	}
	if !ok || !sorted && len(place) > artfork.MaxKey {
		return nil, nil, false
	}
	key := string(place)
	return sortKey, &position{key, hasPrimary && q.isShared(key), string(primary)}, true
}

// startBehind has the query go on from a token.
func (q *Query) startBehind(token string) error {
	sortKey, at, err := q.placeOfToken(token)
	switch r, span := q.refined(), q.span(); {
	case err != nil:
		return err
	case r.order != nil:
		q.refine().pageMark = &sortMark{match{key: sortKey}, at}
	case r.after == nil || q.liesBefore(&span, r.after, at):
		q.refine().after = at
	}
	return nil
}

// Page returns up to n encoded rows that follow a token, and the token of the next page if there is one.
func (q Query) Page(token string, n int) (rows []string, next string, err error) {
	if q.refined().compares() || q.offset != 0 || q.limit != Unlimited {
		return nil, "", q.Table().Errorf("%w: Page cannot follow OrderBy, Offset or Limit; wt.SortBy gives an order that it can", errors.ErrUnsupported)
	}
	if err := cmp.Or(q.Err(), q.handle.checkOpen()); err != nil {
		return nil, "", err
	}
	if n <= 0 {
		return nil, "", q.Table().Errorf("a page holds at least 1 row, not %d", n)
	}
	if token != "" {
		if err := q.startBehind(token); err != nil {
			return nil, "", err
		}
	}
	q.limit = min(n, Unlimited-2) + 1 // one more shows whether there is another page
	var w Walk
	w.Start(&q)
	defer w.Close()
	for batch := w.Next(); len(batch) > 0; batch = w.Next() {
		rows = append(rows, batch...)
	}
	if len(rows) <= n {
		return rows, "", nil
	}
	var sortKey []byte
	if w.sorter != nil {
		sortKey = w.sorter.matches[n-1].key
	}
	s, span := borrowScratch(), q.span()
	defer s.giveBack()
	key, _ := q.Table().placeOf(s, &span, rows[n-1])
	if w.cursor != nil && w.sorter == nil && w.cursor.canScout() {
		w.cursor.payScout(rows[:n], &s.probe.Entries, token == "")
	}
	return rows[:n], q.token(sortKey, q.positionAt(s, key, rows[n-1])), nil
}
