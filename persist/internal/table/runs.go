package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/internal/format"
)

// runRatio is how many times more entries a run keeps than the one after it. All later runs
// together are then under a seventh of the first.
const runRatio = 8

type entry struct {
	key  string
	link uint32
}

// sorted returns the delta in the order of keys, then links, which puts tombstones last.
func (d *delta) sorted() []entry {
	entries := make([]entry, 0, d.len())
	for key, link := range d.added.all() {
		entries = append(entries, entry{key, link})
	}
	for key := range d.removed.all() {
		entries = append(entries, entry{key, format.Tombstone})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if order := strings.Compare(a.key, b.key); order != 0 {
			return order
		}
		return cmp.Compare(a.link, b.link)
	})
	return entries
}

// run returns the delta as the newest run, in which a key that has moved hides its own tombstone.
func (d *delta) run() []entry {
	return slices.CompactFunc(d.sorted(), func(a, b entry) bool { return a.key == b.key })
}

// A cursor stands at an entry of a stored run, or of one in memory.
type cursor struct {
	entry
	ok     bool
	stored *format.RunReader
	rest   []entry
}

func (c *cursor) advance() error {
	if c.stored != nil {
		c.key, c.link, c.ok = c.stored.Next()
		return c.stored.Err()
	}
	if c.ok = len(c.rest) > 0; c.ok {
		c.entry, c.rest = c.rest[0], c.rest[1:]
	}
	return nil
}

// mergeRuns visits in order the newest entry, tombstone or not, of each key in the files and the
// run that follows them. A key is good only during the call.
func (r Reader) mergeRuns(h format.Header, files []format.File, newest []entry, visit func(entry) error) error {
	cursors := []cursor{{rest: newest}}
	for _, f := range slices.Backward(files) {
		in, err := r.OpenStream(f, h)
		if err != nil {
			return err
		}
		defer in.Close()
		cursors = append(cursors, cursor{stored: &format.RunReader{StreamReader: in}})
	}
	for i := range cursors {
		if err := cursors[i].advance(); err != nil {
			return err
		}
	}
	for pace := (pacer{tick: r.Tick}); ; {
		least, err := leastOf(cursors)
		if least == nil {
			return err
		}
		if err := cmp.Or(visit(least.entry), least.advance(), pace.step()); err != nil {
			return err
		}
	}
}

// leastOf returns the first cursor with the least key, and moves later ones with that key on.
func leastOf(cursors []cursor) (least *cursor, err error) {
	for i := range cursors {
		switch c := &cursors[i]; {
		case !c.ok:
		case least == nil || c.key < least.key:
			least = c
		case c.key == least.key:
			if err := c.advance(); err != nil {
				return nil, err
			}
		}
	}
	return least, nil
}

// scanRuns visits the entries of a B-tree index, with a run applied.
func (r Reader) scanRuns(h format.Header, files []format.File, newest []entry, visit func(key string, link uint32) error) error {
	return r.mergeRuns(h, files, newest, func(e entry) error {
		if e.link == format.Tombstone {
			return nil
		}
		return visit(e.key, e.link)
	})
}

// applyRuns adds a delta as a run, merged with those before it that are not much longer.
func (w Writer) applyRuns(t *format.Table, index int, d *delta) ([]format.File, error) {
	files, run := t.Indexes[index].Files, d.run()
	kept := len(files)
	for entries := int64(len(run)); kept > 0 && files[kept-1].Entries < runRatio*entries; kept-- {
		entries += files[kept-1].Entries
	}
	return w.writeRun(t.IndexHeader(index), files, kept, run)
}

// writeRun returns the first kept files, and one that merges the others with run.
func (w Writer) writeRun(h format.Header, files []format.File, kept int, run []entry) ([]format.File, error) {
	var out format.RunWriter
	err := w.mergeRuns(h, files[kept:], run, func(e entry) (err error) {
		if kept == 0 && e.link == format.Tombstone {
			return nil
		}
		if out.StreamWriter == nil {
			if out.StreamWriter, err = w.CreateStream(w.newFile(), h); err != nil {
				return err
			}
		}
		return out.Add(e.key, e.link)
	})
	files = slices.Clone(files[:kept])
	if out.StreamWriter == nil {
		return files, err
	}
	defer out.Abandon()
	if err != nil {
		return nil, err
	}
	file, err := out.Finish(out.Entries)
	return append(files, file), err
}
