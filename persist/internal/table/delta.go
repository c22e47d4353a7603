package table

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/worktable/worktable/internal/borrow"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// keyList is index entries, packed so that the garbage collector has nothing to scan.
type keyList struct {
	chunks [][]byte // of link:4 length:4 key; bytes once written never change
	count  int
}

func (l *keyList) add(key string, link uint32) {
	const head, maxChunk = 8, 256 << 10
	last := len(l.chunks) - 1
	if need := head + len(key); last < 0 || cap(l.chunks[last])-len(l.chunks[last]) < need {
		l.chunks = append(l.chunks, make([]byte, 0, need+min(32*l.count, maxChunk)))
		last++
	}
	chunk := binary.LittleEndian.AppendUint32(l.chunks[last], link)
	chunk = binary.LittleEndian.AppendUint32(chunk, uint32(len(key)))
	l.chunks[last] = append(chunk, key...)
	l.count++
}

func (l *keyList) take(other *keyList) {
	l.chunks, l.count = append(l.chunks, other.chunks...), l.count+other.count
	*other = keyList{}
}

// all yields the entries. The keys may be kept.
func (l *keyList) all() iter.Seq2[string, uint32] {
	return func(yield func(string, uint32) bool) {
		for _, chunk := range l.chunks {
			for len(chunk) > 0 {
				end := 8 + binary.LittleEndian.Uint32(chunk[4:])
				if !yield(borrow.String(chunk[8:end]), binary.LittleEndian.Uint32(chunk)) {
					return
				}
				chunk = chunk[end:]
			}
		}
	}
}

// A delta is what changes do to one index. A key that moves between rows is in both lists.
type delta struct{ removed, added keyList }

func (d *delta) len() int { return d.removed.count + d.added.count }

// A differ works out the deltas of a table's checkpointed indexes from old and new rows.
type differ struct {
	table         *format.Table
	deltas        []delta
	before, after schema.Entries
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
		addMissing(&d.deltas[i].removed, &d.before, &d.after, c.link)
		addMissing(&d.deltas[i].added, &d.after, &d.before, c.link)
	}
	return nil
}

// addMissing adds the keys that others lacks.
func addMissing(list *keyList, keys, others *schema.Entries, link uint32) {
	for i := range keys.Len() {
		if key := keys.At(i); !others.Has(key) {
			list.add(key, link)
		}
	}
}
