package impl

import (
	"context"

	"github.com/worktable/worktable/internal/engine"
)

// A tableCore is a Table without its type parameters. A write takes a workspace from one of the start
// methods, in which the typed code has then put a row or a key, and gives it back.
//
// Nothing here is inlined, which would only make every table's package compile it again.
type tableCore struct {
	handle engine.Handle
	row    *rowType
}

//go:noinline
func (t *tableCore) startRow() *workspace {
	w := borrowWorkspace()
	w.startRow(t.handle.Table().Replicated())
	return w
}

//go:noinline
func startKey() *workspace {
	w := borrowWorkspace()
	w.args.list = w.args.list[:0]
	return w
}

func (t *tableCore) put(w *workspace, mode engine.Mode) (written engine.Written, err error) {
	encoded, err := w.finishRow(t.row)
	if err == nil {
		written, err = t.handle.Put(&w.scratch, encoded, mode)
	}
	w.giveBack()
	return written, err
}

// insertMany asks for each row in turn, and reports each automatic key.
func (t *tableCore) insertMany(count int, encode func(e *Encoder, i int), given func(i int, key uint64)) error {
	w := borrowWorkspace()
	defer w.giveBack()
	return t.handle.Transact(func(h engine.Handle) error {
		row := func(i int) (string, error) {
			encode(w.startRow(h.Table().Replicated()), i)
			return w.finishRow(t.row)
		}
		return h.InsertAll(&w.scratch, count, row, given)
	})
}

func (t *tableCore) modify(w *workspace, change func(row any) error) error {
	defer w.giveBack()
	return t.handle.Modify(&w.scratch, w.args.list, t.row.changer(w, t.handle.Table().Replicated(), change))
}

func (t *tableCore) delete(w *workspace) error {
	err := t.handle.Delete(&w.scratch, w.args.list)
	w.giveBack()
	return err
}

func (t *tableCore) deleteIf(w *workspace, revision uint64) error {
	err := t.handle.DeleteIf(&w.scratch, w.args.list, revision)
	w.giveBack()
	return err
}

// history has no error to return, so it logs one and ends early.
func (t *tableCore) history(w *workspace, yield func(engine.Change) bool) {
	defer w.giveBack()
	if err := t.handle.History(context.Background(), w.args.list, yield); err != nil {
		t.handle.ReportHistoryError(err)
	}
}

//go:noinline
func (t *tableCore) by(index int) queryCore {
	return queryCore{engine.NewSeal(&engine.Step{Query: t.handle.By(index)})}
}
