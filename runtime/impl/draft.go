package impl

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
	"unsafe"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/schema"
)

// A Draft is the encoded row of a write. Any row can go through an Encoder, between StartRow and FinishRow. A small
// flat one knows its size beforehand, so generated code writes its fields straight into a NewDraft.
type Draft = engine.Draft

// Expect starts to fetch the row with the hash of a primary key, so that the wait overlaps the encoding of its successor.
func (t *Table) Expect(hash uint64) { t.handle.Expect(hash) }

// StartRow returns a workspace to encode a row in.
func (t *Table) StartRow() *Workspace {
	w := borrowWorkspace()
	w.startRow(t.handle.Table().Replicated())
	return w
}

// FinishRow takes the workspace back, and returns its row or the reason why that cannot be stored.
func (t *Table) FinishRow(w *Workspace) (row Draft, refusal error) {
	encoded, refusal := w.finishRow(t.row)
	if refusal == nil {
		row = engine.DraftOf(encoded)
	}
	w.giveBack()
	return row, refusal
}

// NewDraft returns a draft of a size and its start, unless that is too large for a row.
//
// The setters check no bounds. That is sound because generated code sets the very fields that it has summed up, from
// its own copy of the row.
//
//go:noinline
func NewDraft(size int) (row Draft, start Position, ok bool) {
	if size > schema.MaxRow {
		return row, start, false
	}
	row, start.p = engine.NewDraft(size)
	return row, start, true
}

// StrSize returns the bytes that a string takes. A few of them cannot overflow an int.
func StrSize(v string) int { return min(len(v), schema.MaxRow) + lengthSize(v) }

func lengthSize(v string) int { return int(uint(bits.Len(uint(len(v)|1))+6) / 7) }

// SetUint8 writes an integer of one byte.
func (at Position) SetUint8(offset int, v uint8) { *(*uint8)(unsafe.Add(at.p, offset)) = v }

// SetUint16 writes an integer of two bytes.
func (at Position) SetUint16(offset int, v uint16) {
	binary.LittleEndian.PutUint16((*[2]byte)(unsafe.Add(at.p, offset))[:], v)
}

// SetUint32 writes an integer of four bytes.
func (at Position) SetUint32(offset int, v uint32) {
	binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(at.p, offset))[:], v)
}

// SetUint64 writes an integer of eight bytes.
func (at Position) SetUint64(offset int, v uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(at.p, offset))[:], v)
}

// SetBool writes a bool.
func (at Position) SetBool(offset int, v bool) { *(*bool)(unsafe.Add(at.p, offset)) = v }

// SetFloat32 writes a float32.
func (at Position) SetFloat32(offset int, v float32) { at.SetUint32(offset, math.Float32bits(v)) }

// SetFloat64 writes a float64.
func (at Position) SetFloat64(offset int, v float64) { at.SetUint64(offset, math.Float64bits(v)) }

// SetRaw writes a byte array.
func (at Position) SetRaw(offset int, v []byte) {
	copy(unsafe.Slice((*byte)(unsafe.Add(at.p, offset)), len(v)), v)
}

// SetTime writes a time for a table, unless its zone cannot be stored.
func (at Position) SetTime(offset int, v time.Time, t *Table) (ok bool) {
	word, err := zoneWord(v, t.handle.Table().Replicated())
	at.SetUint64(offset, uint64(v.Unix()))
	at.SetUint32(offset+8, uint32(v.Nanosecond()))
	at.SetUint32(offset+12, uint32(word))
	return err == nil
}

// SetStr writes a string that another field follows, and returns the position of that.
func (at Position) SetStr(offset int, v string) Position {
	return Position{unsafe.Add(at.p, offset+at.SetLastStr(offset, v))}
}

// SetLastStr writes a string that may end the row, and returns its size.
//
//go:noinline
func (at Position) SetLastStr(offset int, v string) int {
	start := (*byte)(unsafe.Add(at.p, offset))
	if len(v) < 0x80 {
		field := unsafe.Slice(start, 1+len(v))
		field[0] = byte(len(v))
		return 1 + copy(field[1:], v)
	}
	field := unsafe.Slice(start, StrSize(v))
	copy(field[binary.PutUvarint(field, uint64(len(v))):], v)
	return len(field)
}
