package runtime

import (
	"iter"

	"github.com/worktable/worktable/internal/engine"
)

// A Projection is a struct P that is tagged wt:"of=R". The generator gives it its method, which is
// not for programs to call.
type Projection[P, R any] interface {
	WorkTableProjection(of *R) (decode func(row string, zero *P))
}

// Select streams the rows of a query as the projection P, and decodes no other field. A query with
// Where or OrderBy still decodes whole rows for those functions.
//
//	for brief := range wt.Select[Brief](db.Pod.ByLabels().Eq("app")) {
func Select[P Projection[P, R], R any](q Query[R]) iter.Seq[P] {
	return func(yield func(P) bool) {
		var value, zero P
		decode := value.WorkTableProjection(nil)
		var walk engine.Walk
		walk.Start(engine.Unseal(q))
		defer walk.Close()
		for rows := walk.Next(); len(rows) > 0; rows = walk.Next() {
			for _, row := range rows {
				value = zero
				decode(row, &value)
				if !yield(value) {
					return
				}
			}
		}
	}
}
