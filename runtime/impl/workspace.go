package impl

import (
	"fmt"
	"sync"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/wal/borrow"
)

// A Workspace is the buffers of one call.
type Workspace struct {
	encoder Encoder
	scratch engine.Scratch
}

var workspaces = sync.Pool{New: func() any { return new(Workspace) }}

func borrowWorkspace() *Workspace { return workspaces.Get().(*Workspace) }

func (w *Workspace) giveBack() {
	w.scratch.Forget()
	workspaces.Put(w)
}

// Encoder returns the encoder for the row that Table.StartRow has begun.
func (w *Workspace) Encoder() *Encoder { return &w.encoder }

// startRow returns the encoder, empty.
func (w *Workspace) startRow(replicated bool) *Encoder {
	w.encoder.Reset()
	w.encoder.fixZones, w.encoder.isWrite = replicated, true
	return &w.encoder
}

// finishRow returns what was encoded, which is good until w is used again.
func (w *Workspace) finishRow(r *rowType) (string, error) {
	if err := w.encoder.Err(); err != nil {
		return "", fmt.Errorf("table %s: %w", r.plan.Table.Name, err)
	}
	return borrow.String(w.encoder.Bytes()), nil
}
