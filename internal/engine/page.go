package engine

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/wal/errs"
)

// A token is the key of a page's last row, and then a checksum of that key and of the index that it is
// from, in URL-safe base 64. It only says where to go on, so whatever it holds, the query's own span
// bounds the page.

var tokenEncoding = base64.RawURLEncoding.Strict()

func (q *Query) tokenSum(key string) uint32 {
	sum := fmt.Appendf(nil, "%q %q ", q.Table().plan.Table.Name, q.Index().Name)
	return crc32.ChecksumIEEE(append(q.Index().AppendLayout(sum), key...))
}

func (q *Query) token(key string) string {
	return tokenEncoding.EncodeToString(binary.LittleEndian.AppendUint32([]byte(key), q.tokenSum(key)))
}

func (q *Query) keyOfToken(token string) (string, error) {
	if tokenEncoding.DecodedLen(len(token)) <= artfork.MaxKey+crc32.Size {
		data, err := tokenEncoding.DecodeString(token)
		if end := len(data) - crc32.Size; err == nil && end >= 0 {
			if key := string(data[:end]); binary.LittleEndian.Uint32(data[end:]) == q.tokenSum(key) {
				return key, nil
			}
		}
	}
	return "", q.Table().Errorf("%w: the page token is damaged, or is not from index %s as it is declared now", errs.ErrInvalidKey, q.Index().Name)
}

// Page returns up to n encoded rows that follow a token, and the token of the next page if there is one.
func (q Query) Page(token string, n int) (rows []string, next string, err error) {
	if err := q.checkStreams("Page"); err != nil {
		return nil, "", err
	}
	if err := q.handle.checkOpen(); err != nil {
		return nil, "", err
	}
	if n <= 0 {
		return nil, "", q.Table().Errorf("a page holds at least 1 row, not %d", n)
	}
	span := q.span()
	if token != "" {
		key, err := q.keyOfToken(token)
		if err != nil {
			return nil, "", err
		}
		if after := q.refined().after; after == nil || q.precedes(&span, after.key, key) {
			q.refine().after = &position{key: key}
		}
	}
	q.limit = min(n, Unlimited-1) + 1 // one more shows whether there is another page
	for row := range q.Each {
		rows = append(rows, row)
	}
	if len(rows) <= n {
		return rows, "", nil
	}
	s := borrowScratch()
	defer s.giveBack()
	key, _ := q.Table().placeOf(s, &span, rows[n-1])
	return rows[:n], q.token(key), nil
}
