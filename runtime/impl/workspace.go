package impl

import (
	"fmt"
	"sync"

	"github.com/worktable/worktable/internal/borrow"
	"github.com/worktable/worktable/internal/engine"
)

// A workspace is the buffers of one call.
type workspace struct {
	encoder Encoder
	args    Args
	scratch engine.Scratch
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func borrowWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) giveBack() {
	w.scratch.Forget()
	workspaces.Put(w)
}

// startRow returns the encoder, empty.
func (w *workspace) startRow(replicated bool) *Encoder {
	w.encoder.Reset()
	w.encoder.fixZones = replicated
	return &w.encoder
}

// finishRow returns what was encoded, which is good until w is used again.
//
// A replica takes a row through its Go type once more if the program's own code has made some of its bytes.
// That code can give others for the value that reads back, which is all that a node converting a snapshot has.
func (w *workspace) finishRow(r *rowType) (string, error) {
	row, err := w.row(r)
	if err != nil || !w.encoder.fixZones || !r.runsUserCode {
		return row, err
	}
	return r.recode(row)
}

func (w *workspace) row(r *rowType) (string, error) {
	if err := w.encoder.Err(); err != nil {
		return "", fmt.Errorf("table %s: %w", r.plan.Table.Name, err)
	}
	return borrow.String(w.encoder.Bytes()), nil
}
