package table

import (
	"encoding/binary"
	"fmt"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
	"github.com/worktable/worktable/wal/errs"
)

// An entry is a key of an index and its link, or in a delta the addition or removal of one.
type entry struct {
	key     string
	link    uint32
	removed bool
}

const entryHead = 8 // link:4 length and removal:4

// A delta is what changes do to one index, packed so that the garbage collector has nothing to scan.
// A key that moves between rows is removed from one and added to the other.
type delta struct {
	chunks [][]byte // of entries; bytes once written never change
	count  int
	bytes  int64
}

func (d *delta) add(e entry) {
	const maxChunk = 256 << 10
	last, need := len(d.chunks)-1, entryHead+len(e.key)
	if last < 0 || cap(d.chunks[last])-len(d.chunks[last]) < need {
		d.chunks = append(d.chunks, make([]byte, 0, need+int(min(d.bytes, maxChunk))))
		last++
	}
	length := uint32(len(e.key)) << 1
	if e.removed {
		length |= 1
	}
	chunk := binary.LittleEndian.AppendUint32(d.chunks[last], e.link)
	chunk = binary.LittleEndian.AppendUint32(chunk, length)
	d.chunks[last] = append(chunk, e.key...)
	d.count++
	d.bytes += int64(need)
}

func (d *delta) take(other *delta) {
	d.chunks, d.count, d.bytes = append(d.chunks, other.chunks...), d.count+other.count, d.bytes+other.bytes
	*other = delta{}
}

// at returns the entry at an offset of a chunk. Its key may be kept.
func (d *delta) at(chunk, offset uint32) entry {
	b := d.chunks[chunk][offset:]
	length := binary.LittleEndian.Uint32(b[4:])
	return entry{borrow.String(b[entryHead:][:length>>1]), binary.LittleEndian.Uint32(b), length&1 == 1}
}

// A differ works out the deltas of a table's checkpointed indexes from old and new rows.
type differ struct {
	table         *format.Table
	deltas        []delta
	before, after keyplan.Entries
}

func newDiffer(t *format.Table) *differ {
	return &differ{table: t, deltas: make([]delta, len(t.Indexes))}
}

// note records a change to a link, whose stored row is old, or nil if it has none.
func (d *differ) note(old *format.Row, c *change) error {
	indexes := d.table.Plan.Indexes
	sameKey := old != nil && !c.removed && indexes[0].SameFields(old.Data, c.row)
	for i, x := range indexes {
		if !x.Persist || d.table.Indexes[i].Stale || sameKey && x.SameFields(old.Data, c.row) {
			continue
		}
		var err error
		d.before.Reset()
		d.after.Reset()
		if old != nil {
			err = x.Entries(&d.before, old.Data)
		}
		if err == nil && !c.removed {
			err = x.Entries(&d.after, c.row)
		}
		if err != nil {
			return fmt.Errorf("%w: the row at link %d: %w", errs.ErrCorrupt, c.link, err)
		}
		d.deltas[i].addMissing(&d.before, &d.after, c.link, true)
		d.deltas[i].addMissing(&d.after, &d.before, c.link, false)
	}
	return nil
}

// bytes returns the memory that the deltas take.
func (d *differ) bytes() (n int64) {
	for i := range d.deltas {
		n += d.deltas[i].bytes
	}
	return n
}

// addMissing adds an entry for each of the keys that others lacks.
func (d *delta) addMissing(keys, others *keyplan.Entries, link uint32, removed bool) {
	for i := range keys.Len() {
		if key := keys.At(i); !others.Has(key) {
			d.add(entry{key, link, removed})
		}
	}
}
