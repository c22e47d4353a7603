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
// in the index. After SortBy, its sort key and the length of that come first. The checksum also covers the
// index, the direction and the number of sort keys. A token only says where to go on, so whatever it holds, the
// query itself bounds the page.

var tokenEncoding = base64.RawURLEncoding.Strict()

func (q *Query) tokenOrder(desc bool) string {
	return fmt.Sprintf("%v %d ", desc, len(q.refined().order))
}

func (q *Query) tokenSum(x *keyplan.IndexPlan, order string, place []byte) uint32 {
	sum := fmt.Appendf(nil, "%s%q %q ", order, q.Table().plan.Table.Name, x.Name)
	return crc32.ChecksumIEEE(append(x.AppendLayout(sum), place...))
}

func (q *Query) token(sortKey []byte, key string) string {
	var place []byte
	if q.refined().order != nil {
		place = append(binary.AppendUvarint(nil, uint64(len(sortKey))), sortKey...)
	}
	place = append(place, key...)
	return tokenEncoding.EncodeToString(binary.LittleEndian.AppendUint32(place, q.tokenSum(q.Index(), q.tokenOrder(q.desc), place)))
}

// placeOfToken checks a token, and returns what it holds.
func (q *Query) placeOfToken(token string) (sortKey []byte, key string, err error) {
	sorted := q.refined().order != nil
	var data []byte
	if sorted || tokenEncoding.DecodedLen(len(token)) <= artfork.MaxKey+crc32.Size {
		data, err = tokenEncoding.DecodeString(token)
	}
	if end := len(data) - crc32.Size; err == nil && end >= 0 {
		place, sum := data[:end], binary.LittleEndian.Uint32(data[end:])
		if key, ok := q.keyOfOldToken(place, sum); ok && !sorted {
			return nil, key, nil
		}
		isFrom := func(order string) bool { return sum == q.tokenSum(q.Index(), order, place) }
		switch size, n := binary.Uvarint(place); {
		case !sorted && isFrom(q.tokenOrder(q.desc)):
			return nil, string(place), nil
		case sorted && isFrom(q.tokenOrder(q.desc)) && n > 0 && size <= uint64(len(place)-n):
			return place[n:][:size], string(place[n:][size:]), nil
		case isFrom(q.tokenOrder(!q.desc)):
			return nil, "", q.Table().Errorf("%w: the page token is from a query in the opposite direction", errs.ErrInvalidKey)
		}
	}
	return nil, "", q.Table().Errorf("%w: the page token is damaged, or is not from this order of index %s as it is declared now",
		errs.ErrInvalidKey, q.Index().Name)
}

// startBehind has the query go on from a token.
func (q *Query) startBehind(token string) error {
	sortKey, key, err := q.placeOfToken(token)
	switch r, span := q.refined(), q.span(); {
	case err != nil:
		return err
	case r.order != nil:
		q.refine().pageMark = &sortMark{match{key: sortKey}, &position{key}}
	case r.after == nil || q.precedes(&span, r.after.key, key):
		q.refine().after = &position{key}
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
	return rows[:n], q.token(sortKey, key), nil
}
