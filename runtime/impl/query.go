package impl

import (
	"unsafe"

	"github.com/worktable/worktable/internal/engine"
)

// The functions here carry out the methods of wt.Query that have their names. Each any is a pointer to a row.
// Those that return a query return a new one, which generated code gives its type with As. None is inlined, which
// would only have each table compile it again.

// A Query is all that a generated query or step holds.
type Query = engine.Seal

// As gives a new query a generated type.
//
// The cast is sound because generated code gives a P that points to a struct of nothing but an embedded Query. That
// struct is no type parameter, since the compiler would then make all its methods once more.
//
//go:noinline
func As[P engine.Sealed](q *engine.Query) P {
	seal := q.Seal()
	return *(*P)(unsafe.Pointer(&seal))
}

func next(q *Query) *engine.Query { return engine.Unseal(q).Next() }

// Where keeps the rows that pass keep.
//
//go:noinline
func Where(q *Query, keep func(row any) bool) *engine.Query {
	n := next(q)
	n.Where(keep)
	return n
}

// OrderBy sorts the rows.
//
//go:noinline
func OrderBy(q *Query, compare func(a, b any) int) *engine.Query {
	n := next(q)
	n.OrderBy(compare)
	return n
}

// Desc makes the order descending.
//
//go:noinline
func Desc(q *Query) *engine.Query {
	n := next(q)
	n.Desc()
	return n
}

// Unordered lets the rows come in any order.
//
//go:noinline
func Unordered(q *Query) *engine.Query {
	n := next(q)
	n.Unordered()
	return n
}

// Offset skips some rows.
//
//go:noinline
func Offset(q *Query, rows int) *engine.Query {
	n := next(q)
	n.Offset(rows)
	return n
}

// Limit stops after some rows.
//
//go:noinline
func Limit(q *Query, rows int) *engine.Query {
	n := next(q)
	n.Limit(rows)
	return n
}

// After starts behind the place of last.
func After(q *Query, last any) *engine.Query {
	w := borrowWorkspace()
	defer w.giveBack()
	n := next(q)
	described, e := rowTypeOf(n.Table()), w.startRow(false)
	e.isWrite = false // the row may be filled in only partly, which a write's checks could refuse
	described.encode(e, last)
	if row, err := w.finishRow(described); err != nil {
		n.RefuseAfter(err)
	} else {
		n.After(row)
	}
	return n
}

// AppendRows decodes rows onto the end of a slice.
//
//go:noinline
func AppendRows[R any](rows []R, encoded []string, decode func(encoded string, zero *R)) []R {
	rows = append(rows, make([]R, len(encoded))...)
	for i, added := 0, rows[len(rows)-len(encoded):]; i < len(added); i++ {
		decode(encoded[i], &added[i])
	}
	return rows
}

// First returns the first encoded row.
//
//go:noinline
func First(q *Query) (string, bool) { return engine.Unseal(q).First() }

// Count returns the number of rows.
//
//go:noinline
func Count(q *Query) int { return engine.Unseal(q).Count() }

// Page returns up to n encoded rows that follow a token.
//
//go:noinline
func Page(q *Query, token string, n int) (rows []string, next string, err error) {
	return engine.Unseal(q).Page(token, n)
}

// Delete removes the rows in one transaction.
//
//go:noinline
func Delete(q *Query) (int, error) { return engine.Unseal(q).Delete() }

// Modify changes the rows in one transaction.
func Modify(q *Query, change func(row any) error) (int, error) {
	w := borrowWorkspace()
	defer w.giveBack()
	query := engine.Unseal(q)
	return query.Modify(rowTypeOf(query.Table()).changer(w, query.Table().Replicated(), change))
}
