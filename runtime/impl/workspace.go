package impl

import (
	"fmt"
	"sync"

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

// A codec is the part of a Def that does not depend on the key's type.
type codec[R any] struct {
	table  string
	encode func(*Encoder, R)
	decode func(string, *R)
	flat   bool // decode assigns every field, whatever it held
}

// decoded returns a new row.
func (c *codec[R]) decoded(encoded string) *R {
	row := new(R)
	c.decode(encoded, row)
	return row
}

// decodeOver replaces a row that a loop uses again and again.
func (c *codec[R]) decodeOver(encoded string, row *R) {
	if !c.flat {
		var zero R
		*row = zero
	}
	c.decode(encoded, row)
}

// encoded returns the bytes of row, which are good until w is used again.
func (c *codec[R]) encoded(w *workspace, row *R, replicated bool) (string, error) {
	w.encoder.Reset()
	w.encoder.fixZones = replicated
	c.encode(&w.encoder, *row)
	if err := w.encoder.Err(); err != nil {
		return "", fmt.Errorf("table %s: %w", c.table, err)
	}
	return engine.Borrow(w.encoder.Bytes()), nil
}
