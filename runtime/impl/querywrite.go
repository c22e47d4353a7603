package impl

import "github.com/worktable/worktable/internal/engine"

// Delete removes the rows in one transaction.
func (q Query[R]) Delete() (int, error) {
	return q.write(func(h engine.Handle, w *workspace, rows []string) (int, error) {
		return h.DeleteAll(&w.scratch, rows), nil
	})
}

// Modify changes the rows in one transaction.
func (q Query[R]) Modify(change func(*R) error) (int, error) {
	return q.write(func(h engine.Handle, w *workspace, rows []string) (int, error) {
		revisions := make([]engine.Revision, len(rows))
		for i, basis := range rows {
			row := q.codec.decoded(basis)
			if err := change(row); err != nil {
				return 0, err
			}
			encoded, err := q.codec.encoded(w, row, q.handle.Replicated())
			if err == nil {
				revisions[i], err = h.Revise(&w.scratch, basis, encoded)
			}
			if err != nil {
				return 0, err
			}
		}
		return len(rows), h.UpdateAll(&w.scratch, revisions)
	})
}

// write finds the query's rows and applies a change to them, all in one transaction.
func (q Query[R]) write(apply func(h engine.Handle, w *workspace, rows []string) (int, error)) (n int, err error) {
	err = q.handle.Transact(func(h engine.Handle) (err error) {
		if q.err != nil {
			return q.err
		}
		var rows []string
		q.handle = h
		q.batches(func(batch []string) bool {
			rows = append(rows, batch...)
			return true
		})
		w := borrowWorkspace()
		defer w.giveBack()
		n, err = apply(h, w, rows)
		return err
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}
