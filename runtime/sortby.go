package runtime

import (
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"strings"

	"github.com/worktable/worktable/internal/engine"
)

// SortBy sorts the rows of a query by a key, which it computes once for each row. Keys compare as in
// cmp.Compare. Like OrderBy it breaks the ties of an earlier order, and the index breaks the rest. Unlike OrderBy
// it can be paged; each page reads all the query's rows, and its token holds the last row's key.
//
//	rows, next, err := wt.SortBy(db.Package.All(), func(p Package) string { return p.Maintainer }).Page(token, 50)
func SortBy[R any, K cmp.Ordered](q Query[R], key func(R) K) Query[R] {
	sorted := q.And() // a copy that no one else has
	if key != nil {
		engine.Unseal(sorted).SortBy(func(out []byte, row any) []byte {
			return appendSortKey(out, reflect.ValueOf(key(*row.(*R))))
		})
	}
	return sorted
}

// appendSortKey appends bytes that sort as the value does, and that start no other value's.
func appendSortKey(out []byte, v reflect.Value) []byte {
	const sign = 1 << 63
	var word uint64
	switch {
	case v.CanInt():
		word = uint64(v.Int()) ^ sign
	case v.CanUint():
		word = v.Uint()
	case !v.CanFloat():
		return append(append(out, strings.ReplaceAll(v.String(), "\x00", "\x00\x01")...), 0, 0)
	case v.Float() < 0:
		word = ^math.Float64bits(v.Float())
	case v.Float() >= 0: // which gives the two zeros one key, and leaves NaN below all others
		word = math.Float64bits(v.Float()) | sign
	}
	return binary.BigEndian.AppendUint64(out, word)
}
