package engine

import (
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/borrow"
	"github.com/worktable/worktable/wal/errs"
)

// Many new rows are staged an index at a time instead of a row at a time. The indexes are then filled side by
// side, and each in the order of its keys. That expects every key to be new. If one is not, or anything else
// is amiss, the entries come out again and the rows go in one by one, which knows what to do in each case.

const (
	fewestInBulk = 256
	// These bound a batch of rows, and a run of keys that are sorted together.
	bulkRows  = 32 << 10
	bulkBytes = 16 << 20
)

// InsertAll inserts count rows. It asks for each in turn, and reports each automatic key. It needs a handle
// from Transact.
func (h *Handle) InsertAll(s *Scratch, count int, row func(i int) (string, error), given func(i int, key uint64)) error {
	h.tx.lock()
	defer h.unlock()
	w := h.reading()
	w.pinned.Store(true)
	w.reserve(count)
	batch := make([]*version, 0, min(count, bulkRows))
	return w.operate(s, func() error {
		for first := 0; first < count; first += len(batch) {
			batch = batch[:0]
			for bytes := 0; first+len(batch) < count && len(batch) < bulkRows && bytes < bulkBytes; {
				encoded, err := row(first + len(batch))
				if err != nil {
					return inRow(first+len(batch), err)
				}
				batch, bytes = append(batch, h.table.versionOf(encoded)), bytes+len(encoded)
			}
			if err := h.checkOpen(); err != nil {
				return err
			}
			if err := w.insertBatch(s, first, batch, given); err != nil {
				return err
			}
		}
		return nil
	})
}

func inRow(number int, err error) error { return fmt.Errorf("row %d: %w", number, err) }

// insertBatch takes the number of the batch's first row.
func (w *txTable) insertBatch(s *Scratch, first int, batch []*version, given func(i int, key uint64)) error {
	t, want := w.table, &expectation{mode: Insert}
	for i := range batch {
		v, written, err := w.complete(batch[i], want)
		if err != nil {
			return inRow(first+i, err)
		}
		if batch[i] = v; t.plan.Table.Auto {
			w.auto = max(w.auto, t.plan.AutoValue(v.row()))
		}
		if written.AutoKey != 0 {
			given(first+i, written.AutoKey)
		}
	}
	if w.suitsBulk(batch) && w.storeInBulk(s, batch) {
		return nil
	}
	for i, v := range batch {
		if i%warmKeys == 0 {
			w.contents.warm(s, batch[i:min(i+warmKeys, len(batch))])
		}
		unchecked := len(w.duplicates.unchecked)
		_, err := w.store(s, v, want)
		if err == nil {
			err = w.checkUnique(s, unchecked, 1)
		}
		if err != nil {
			return inRow(first+i, err)
		}
	}
	return nil
}

// suitsBulk reports whether store would do no more for new rows than to stage and record them.
func (w *txTable) suitsBulk(batch []*version) bool {
	bytes := w.tx.bytes
	for _, v := range batch {
		if _, err := w.table.inherit(nil, v); err != nil {
			return false
		}
		bytes += int64(v.size)
	}
	return len(batch) >= fewestInBulk && bytes <= wal.MaxCommit && w.overlay == nil && w.gaps == nil && !w.tx.inModify
}

// storeInBulk stores rows whose keys are all new. Otherwise it changes nothing, and returns false.
func (w *txTable) storeInBulk(s *Scratch, batch []*version) bool {
	c := w.contents
	isLarge := c.isLarge()
	if w.inserted == 0 {
		c.links.beginTx()
	}
	w.inserted += len(batch)
	rows, err := c.takeLinks(s, batch)
	if err == nil {
		var fills errgroup.Group
		fills.SetLimit(runtime.GOMAXPROCS(0))
		for _, x := range slices.Backward(c.indexes) { // the primary key is mostly the quickest
			fills.Go(func() error { return c.addEntriesOf(x, rows, isLarge) })
		}
		if err = fills.Wait(); err != nil {
			c.removeEntriesOf(rows)
		}
	}
	if err != nil {
		for _, row := range slices.Backward(rows) { // so that they are taken again in the same order
			c.links.give(row.link)
		}
		return false
	}
	s.moves, s.taken = s.moves[:0], s.taken[:0]
	for _, row := range rows {
		w.record(s, -1, rowChange{link: row.link, after: row.version})
	}
	return true
}

// takeLinks gives each new row a link. After an error, it returns those that have one.
func (c *contents) takeLinks(s *Scratch, batch []*version) ([]linkedRow, error) {
	rows := make([]linkedRow, 0, len(batch))
	for _, v := range batch {
		key, err := s.primaryKey(c.table, v.row())
		if err != nil {
			return rows, err
		}
		link, err := c.takeLink(key)
		if err != nil {
			return rows, err
		}
		rows = append(rows, linkedRow{link, v})
	}
	return rows, nil
}

// addEntriesOf adds the entries of new rows to one index, and stops at the first key that has one.
func (c *contents) addEntriesOf(x *tableIndex, rows []linkedRow, isLarge bool) error {
	s := borrowScratch()
	defer s.giveBack()
	const usualKeyBytes = 16
	run := artfork.Batch{Links: make([]uint32, 0, len(rows)), Ends: make([]uint32, 0, len(rows)), Keys: make([]byte, 0, usualKeyBytes*len(rows))}
	var keys keyplan.Entries
	for _, row := range rows {
		if err := x.Entries(&keys, row.version.row()); err != nil {
			return err
		}
		for i := range keys.Len() {
			if run.Add(keys.At(i), row.link); len(run.Links) < bulkRows && len(run.Keys) < bulkBytes {
				continue
			}
			if err := c.addRun(s, x, &run, isLarge); err != nil {
				return err
			}
			run.Reset()
		}
	}
	return c.addRun(s, x, &run, isLarge)
}

func (c *contents) addRun(s *Scratch, x *tableIndex, run *artfork.Batch, isLarge bool) error {
	var keys [warmKeys]hashedKey
	for positions := range slices.Chunk(nearlySorted(run), warmKeys) {
		for i, position := range positions {
			if keys[i] = x.withHash(borrow.String(run.Key(int(position)))); isLarge {
				s.addWalk(x, keys[i])
			}
		}
		s.takeWalks()
		for i, position := range positions {
			if !x.hasRoom() {
				return errs.ErrTooLarge
			}
			if _, existed := c.addEntry(s, x, keys[i], run.Links[position]); existed {
				return errs.ErrDuplicate
			}
		}
	}
	return nil
}

// sortedBytes is how many bytes of a key are enough to bring it together with those that share its nodes.
const sortedBytes = 3

// nearlySorted returns the positions of a run's keys, in the order of the first few bytes that follow their
// common prefix. It is a radix sort, since one that compares took a seventh of a load's time.
func nearlySorted(run *artfork.Batch) []uint64 {
	if len(run.Links) == 0 {
		return nil
	}
	prefix := run.Key(0)
	for i := 1; i < len(run.Links) && len(prefix) > 0; i++ {
		key, n := run.Key(i), 0
		for n < min(len(prefix), len(key)) && prefix[n] == key[n] {
			n++
		}
		prefix = prefix[:n]
	}
	// Each number has those bytes at its top, and the position in its lower half.
	order, spare := make([]uint64, len(run.Links)), make([]uint64, len(run.Links))
	for i := range order {
		rest := borrow.String(run.Key(i))[len(prefix):]
		order[i] = wordOf(rest[:min(len(rest), sortedBytes)]) | uint64(i)
	}
	for shift := 64 - 8*sortedBytes; shift < 64; shift += 8 {
		var starts [256 + 1]int
		for _, n := range order {
			starts[int(byte(n>>shift))+1]++
		}
		for b := range 256 {
			starts[b+1] += starts[b]
		}
		for _, n := range order {
			spare[starts[byte(n>>shift)]] = n
			starts[byte(n>>shift)]++
		}
		order, spare = spare, order
	}
	for i, n := range order {
		order[i] = uint64(uint32(n))
	}
	return order
}

// removeEntriesOf takes out whatever addEntriesOf has added. No other entry leads to the links of new rows.
func (c *contents) removeEntriesOf(rows []linkedRow) {
	var keys keyplan.Entries
	for _, x := range c.indexes {
		for _, row := range rows {
			if x.Entries(&keys, row.version.row()) != nil {
				continue
			}
			for i := range keys.Len() {
				if held, ok := x.entryOf(keys.At(i)); ok && held == row.link {
					x.removeEntry(x.withHash(keys.At(i)), row.link)
				}
			}
		}
	}
}
