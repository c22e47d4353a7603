package impl

import (
	"fmt"
	"sync"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/wal/borrow"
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
func (w *workspace) finishRow(r *rowType) (string, error) {
	if err := w.encoder.Err(); err != nil {
		return "", fmt.Errorf("table %s: %w", r.plan.Table.Name, err)
	}
	return borrow.String(w.encoder.Bytes()), nil
}
