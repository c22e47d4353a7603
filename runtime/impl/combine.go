package impl

import (
	"fmt"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Operands unseals the queries that And, Or, Except or Counts was given.
//
//go:noinline
func Operands[R any](queries []wt.Query[R]) []*engine.Query {
	operands := make([]*engine.Query, len(queries))
	for i, q := range queries {
		operands[i] = operand(q)
	}
	return operands
}

// operand leaves the complaint about a nil query to the engine.
//
//go:noinline
func operand(q engine.Sealed) *engine.Query {
	if q == nil {
		return nil
	}
	return engine.Unseal(q)
}

// And keeps the rows that are in all of the others.
//
//go:noinline
func And(q *Query, others []*engine.Query) *engine.Query {
	n := next(q)
	n.And(others...)
	return n
}

// Except keeps the rows that are in none of the others.
//
//go:noinline
func Except(q *Query, others []*engine.Query) *engine.Query {
	n := next(q)
	n.Except(others...)
	return n
}

// Or adds the rows of the others.
//
//go:noinline
func Or(q *Query, others []*engine.Query) *engine.Query {
	n := next(q)
	n.Or(others...)
	return n
}

// Of keeps the rows that refer to one of the parents.
//
//go:noinline
func Of(q *Query, parents engine.Sealed) *engine.Query {
	n := next(q)
	n.Of(operand(parents))
	return n
}

// Targets returns the rows that the children refer to, which are of another table.
//
//go:noinline
func Targets(q *Query, children engine.Sealed) *engine.Query {
	n := next(q)
	n.Targets(operand(children))
	return n
}

// Replace makes a query's rows exactly those that feed adds. It calls add with a pointer to each row, for as long
// as that returns true.
func Replace(q *Query, feed func(add func(row any) bool)) (wt.Replaced, error) {
	query := engine.Unseal(q)
	replacement, err := query.Replace()
	if err != nil {
		return wt.Replaced{}, err
	}
	w, t, number := borrowWorkspace(), query.Table(), 0
	defer w.giveBack()
	feed(func(row any) bool {
		if encoded, cause := rowTypeOf(t).encoded(w, row, t.Replicated()); cause != nil {
			err = fmt.Errorf("row %d: %w", number, cause)
		} else {
			replacement.Add(encoded)
		}
		number++
		return err == nil
	})
	if err != nil {
		return wt.Replaced{}, err
	}
	done, err := replacement.Commit()
	return wt.Replaced(done), err
}
