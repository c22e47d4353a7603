package evolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
)

// collectedRows is the size of table whose temporary indexes are worth a garbage collection.
const collectedRows = 1 << 18

// A shadow is a table's next generation while nothing points at it. Rows keep their links, so it
// takes over every file that the change leaves alone: the pages unless a row's bytes change, and
// each index whose entries stay the same.
type shadow struct {
	tableChange
	w         table.Writer
	old, next *format.Table
	past      *past
	dropped   int64 // rows that the migration has left out
}

// buildShadow returns the synced and checked next generation of a table that has nothing in the log.
func (o *opening) buildShadow(ctx context.Context, c tableChange, old *format.Table, generation uint64) (*format.Table, error) {
	sh := shadow{tableChange: c, old: old, next: format.NewTable(old.ID, generation, c.To)}
	sh.next.Renamed, sh.past = old.Renamed, o.newPast(c, old, sh.next)
	// A counter that is not in use is kept for the day that auto comes back. One past the range of the
	// new key would leave no number to give, so the rows are counted afresh.
	if !c.To.Table.Auto || (c.KeepsCounter || !c.From.Table.Auto) && old.Auto <= c.To.AutoLimit() {
		sh.next.Auto = old.Auto
	}
	unbuilt := sh.inheritIndexes()
	passes := len(unbuilt)
	if sh.rewritesRows() || sh.recounts() {
		passes++
	}
	firstNew := o.store.NextFile
	m := o.store.Progress.Start(ctx, "migrate", c.To.Table.Name, old.Rows*int64(passes))
	sh.w = o.store.Writer(m)
	err := sh.buildRows()
	if err == nil {
		err = sh.past.finish(ctx)
	}
	if err == nil {
		err = sh.CheckUnread() // which has now seen the history's rows too
	}
	for batch := range slices.Chunk(unbuilt, o.store.Workers()) {
		if err == nil {
			err = sh.buildIndexes(batch)
		}
	}
	if err == nil {
		err = sh.validate(firstNew)
	}
	return sh.next, m.Finish(sh.nameRows(err))
}

// inheritIndexes returns the indexes that have to be built, if only to see that the rows allow them.
func (sh *shadow) inheritIndexes() (unbuilt []int) {
	given := map[int]bool{} // a file belongs to one index
	for i, x := range sh.To.Indexes {
		switch from := sh.Same[i]; {
		case x.UsesRevision && sh.past.revisesAll:
			unbuilt = append(unbuilt, i)
		case from >= 0 && !x.Persist:
		case from >= 0 && !given[from] && sh.From.Indexes[from].Persist && sh.From.Indexes[from].Backend == x.Backend:
			sh.next.Indexes[i], given[from] = sh.old.Indexes[from], true
		default:
			unbuilt = append(unbuilt, i)
		}
	}
	return unbuilt
}

func (sh *shadow) rewritesRows() bool { return sh.RewritesRows() || sh.past.revisesAll }

// recounts reports whether a row can hold a key beyond the auto counter.
func (sh *shadow) recounts() bool {
	return sh.To.Table.Auto && (!sh.From.Table.Auto || !sh.KeepsCounter)
}

func (sh *shadow) count(row string) {
	if sh.To.Table.Auto {
		sh.next.Auto = max(sh.next.Auto, sh.To.AutoValue(row))
	}
}

func (sh *shadow) buildRows() error {
	if sh.rewritesRows() {
		return sh.rewriteRows()
	}
	old, next := sh.old, sh.next
	next.Rows, next.Links, next.Directory, next.Segments = old.Rows, old.Links, old.Directory, slices.Clone(old.Segments)
	if !sh.recounts() {
		return nil
	}
	return sh.w.Scan(next, nil, func(_ uint32, row string) error {
		sh.count(row)
		return nil
	})
}

// rewriteRows holds a page at a time. It runs the migration on the goroutine that called Open.
func (sh *shadow) rewriteRows() error {
	out, converter := sh.w.NewPageWriter(sh.next), sh.Converter()
	defer out.Abandon()
	err := sh.w.Scan(sh.old, nil, func(link uint32, stored string) error {
		row, err := converter.Convert(stored)
		if errors.Is(err, convert.ErrDropRow) {
			sh.dropped, sh.past.altered = sh.dropped+1, true
			return sh.w.Tick(0)
		}
		if err == nil {
			row, err = sh.past.revise(row, converter)
		}
		if err != nil {
			return err
		}
		sh.count(row)
		if err := out.Add(link, row); err != nil || !sh.Migrates {
			return err
		}
		return sh.w.Tick(0) // a migration can be slow, so a page is too long to wait for cancellation
	})
	if err != nil {
		return err
	}
	return out.Finish()
}

// buildIndexes builds indexes side by side, each from its own scan of the rows.
func (sh *shadow) buildIndexes(indexes []int) error {
	// An index is at most one file, whose number is set aside here so that the builders share nothing.
	firstFile, failures := *sh.w.NextFile, make([]error, len(indexes))
	*sh.w.NextFile += uint64(len(indexes))
	var builders sync.WaitGroup
	for n, index := range indexes {
		w := sh.w
		w.NextFile = new(firstFile + uint64(n))
		build := func() { failures[n] = sh.buildIndex(w, index) }
		if n == len(indexes)-1 {
			build()
		} else {
			builders.Go(build)
		}
	}
	builders.Wait()
	// Loading is about to allocate trees as large again, and the collector's pace would let both stand.
	if sh.next.Rows >= collectedRows {
		runtime.GC()
	}
	return cmp.Or(failures...)
}

func (sh *shadow) buildIndex(w table.Writer, index int) error {
	builder := table.NewBuilder(sh.next, index)
	err := w.Scan(sh.next, nil, func(link uint32, row string) error {
		if err := builder.Add(link, row); err != nil {
			return &rowError{link, err}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return builder.Finish(w)
}

// validate reads back the files from number firstNew on, since the old generation is about to go.
func (sh *shadow) validate(firstNew uint64) error {
	if sh.next.Rows+sh.dropped != sh.old.Rows {
		return fmt.Errorf("table %s: the new generation has %d rows of %d", sh.To.Table.Name, sh.next.Rows, sh.old.Rows)
	}
	written := sh.next.Clone()
	if !sh.rewritesRows() {
		written.Directory, written.Segments = format.Directory{}, nil
	}
	for i, x := range written.Indexes {
		if len(x.Files) > 0 && x.Files[0].Number < firstNew {
			written.Indexes[i] = format.Index{}
		}
	}
	return table.Reader{Dir: sh.w.Dir, Tick: func(int64) error { return sh.w.Tick(0) }}.CheckFiles(written)
}

// A rowError is a row that an index refuses.
type rowError struct {
	link uint32
	error
}

func (e *rowError) Unwrap() error { return e.error }

// nameRows puts the stored primary keys, by which the old program can reach the rows and mend them,
// into an error about rows.
func (sh *shadow) nameRows(err error) error {
	var advice string
	if sh.From.Table.Imported() > 0 { // then no program can open the store
		advice = ": replace an imported row with worktable import -upsert"
	}
	if c, ok := errors.AsType[*table.Conflict](err); ok {
		if keys := sh.storedKeys(c.Links[:]...); len(keys) == 2 {
			return fmt.Errorf("%w, in the stored rows with %s and %s%s", &c.Duplicate, keys[0], keys[1], advice)
		}
	} else if e, ok := errors.AsType[*rowError](err); ok {
		if keys := sh.storedKeys(e.link); len(keys) == 1 {
			return fmt.Errorf("%w, in the stored row with %s%s", e.error, keys[0], advice)
		}
	}
	return err
}

// storedKeys returns as many of the rows' keys as it can read.
func (sh *shadow) storedKeys(links ...uint32) (keys []string) {
	pages := sh.w.NewPageReader()
	defer pages.Close()
	_ = sh.w.EachPage(sh.old, func(p format.Page) error { // the error being explained matters more
		if !slices.ContainsFunc(links, func(link uint32) bool { return p.First <= link && link <= p.Last }) {
			return nil
		}
		rows, err := pages.Rows(p, sh.From)
		for _, row := range rows {
			if slices.Contains(links, row.Link) {
				keys = append(keys, convert.NameRow(sh.From, row.Data))
			}
		}
		return err
	})
	return keys
}
