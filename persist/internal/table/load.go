package table

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
)

// A Loader receives a table's final state, with the log's tail applied. Borrowed strings are good
// only during the call.
type Loader interface {
	// Begin comes first. Every link is below links.
	Begin(links uint32, auto uint64)
	// Row is called once for each row, which is borrowed, and concurrently for different links.
	Row(link uint32, row string)
	// Congee hands over a checkpointed index, concurrently with Row and with other indexes.
	Congee(index int, t *congee.Tree)
	// Arctic is Congee for the other tree.
	Arctic(index int, t *arctic.Tree)
	// Sorted is Congee for a B-tree, an entry at a time in ascending order. The key is borrowed.
	Sorted(index int, key string, link uint32)
}

// A share is the pages, or else the new rows, that one task loads.
const (
	sharePages   = 64
	shareChanges = sharePages * defaultPageRows
)

// LoadUnits returns the ticks of a Load, apart from those of rebuilding a stale index.
func LoadUnits(t *format.Table, changes *Changes) int64 {
	units := t.Rows + int64(changes.Len())
	for i := range t.Indexes {
		units += entriesOf(t, i)
	}
	return units
}

func entriesOf(t *format.Table, index int) (n int64) {
	for _, f := range t.Indexes[index].Files {
		n += f.Entries
	}
	return n
}

type load struct {
	Reader
	table   *format.Table
	changes *Changes
	to      Loader
	trees   []Tree
	// readers has one for each worker. A sync.Pool would keep the whole load, with its log and its
	// loader, reachable for two more garbage collections.
	readers chan *format.PageReader

	mu     sync.Mutex
	deltas []delta
}

// Load hands a table, with changes applied, to a loader, on several goroutines.
func (r Reader) Load(t *format.Table, changes *Changes, to Loader, workers int) error {
	l := &load{
		Reader: r, table: t, changes: changes, to: to,
		trees: make([]Tree, len(t.Indexes)), deltas: make([]delta, len(t.Indexes)),
	}
	l.readers = make(chan *format.PageReader, workers)
	for range workers {
		l.readers <- r.NewPageReader()
	}
	// The directory is read first, so that it bears out the number of links that Begin is told.
	rows, links, err := l.rowTasks()
	if err != nil {
		return named(t, err)
	}
	to.Begin(links, max(t.Auto, changes.Auto()))

	// The long tasks, one for each index, start first. Deltas are known only once the rows are read.
	var first, second []func() error
	for i, x := range t.Plan.Indexes {
		deliver := func() error { return l.deliver(i) }
		switch {
		case !x.Persist:
		case t.Indexes[i].Stale:
			first = append(first, func() error { return l.rebuild(i) })
		case x.Backend != schema.BTree:
			first, second = append(first, func() error { return l.importTree(i) }), append(second, deliver)
		case changes.Len() == 0:
			first = append(first, deliver)
		default:
			second = append(second, deliver)
		}
	}
	for _, tasks := range [][]func() error{append(first, rows...), second} {
		group, failed := errgroup.WithContext(context.Background())
		group.SetLimit(workers)
		for _, task := range tasks {
			group.Go(func() error {
				if failed.Err() != nil {
					return nil // Wait gives the first error
				}
				return task()
			})
		}
		if err := group.Wait(); err != nil {
			return named(t, err)
		}
	}
	return nil
}

func (l *load) rowTasks() (tasks []func() error, links uint32, err error) {
	var pages []format.Page
	err = l.EachPage(l.table, func(p format.Page) error {
		pages, links = append(pages, p), p.Last+1
		return nil
	})
	pending := l.changes.final()
	for _, c := range slices.Backward(pending) {
		if !c.removed {
			links = max(links, c.link+1)
			break
		}
	}
	for share := range slices.Chunk(pages, sharePages) {
		changes := pending.takeBelow(share[len(share)-1].Last + 1)
		tasks = append(tasks, func() error { return l.loadRows(share, changes) })
	}
	for changes := range slices.Chunk(pending, shareChanges) {
		tasks = append(tasks, func() error { return l.loadRows(nil, changes) })
	}
	return tasks, links, err
}

func (l *load) loadRows(pages []format.Page, changes changeList) error {
	in, d, units := <-l.readers, newDiffer(l.table), int64(len(changes))
	defer func() { l.readers <- in }()
	defer in.Close()
	visit := func(link uint32, row string) error {
		l.to.Row(link, row)
		return nil
	}
	for _, p := range pages {
		rows, err := in.Rows(p, l.table.Plan)
		if err == nil {
			err = overlay(rows, changes.takeBelow(p.Last+1), d, visit)
		}
		if err != nil {
			return err
		}
		units += int64(p.Rows)
	}
	if err := overlay(nil, changes, d, visit); err != nil {
		return err
	}
	l.mu.Lock()
	for i := range l.deltas {
		l.deltas[i].removed.take(&d.deltas[i].removed)
		l.deltas[i].added.take(&d.deltas[i].added)
	}
	l.mu.Unlock()
	return l.Tick(units)
}

func (l *load) importTree(index int) (err error) {
	if l.trees[index], err = l.ReadTree(l.table, index); err != nil {
		return err
	}
	return l.Tick(entriesOf(l.table, index))
}

func (l *load) deliver(index int) error {
	l.mu.Lock()
	d := l.deltas[index]
	l.mu.Unlock()
	if tree := l.trees[index]; tree != nil {
		if err := l.applyDelta(l.table, index, tree, &d); err != nil {
			return err
		}
		return l.handOver(index, tree, nil, nil)
	}
	if err := l.handOver(index, nil, l.table.Indexes[index].Files, d.run()); err != nil {
		return err
	}
	return l.Tick(entriesOf(l.table, index))
}

func (l *load) rebuild(index int) error {
	b := NewIndexBuilder(l.table, index)
	if err := l.Scan(l.table, l.changes, b.Add); err != nil {
		return err
	}
	run, err := b.run()
	if err != nil {
		return err
	}
	return l.handOver(index, b.tree, nil, run)
}

// handOver gives the loader a tree or, if that is nil, the entries of runs.
func (l *load) handOver(index int, tree Tree, files []format.File, newest []entry) error {
	switch tree := tree.(type) {
	case *congee.Tree:
		l.to.Congee(index, tree)
	case *arctic.Tree:
		l.to.Arctic(index, tree)
	default:
		return l.scanRuns(l.table.IndexHeader(index), files, newest, func(key string, link uint32) error {
			l.to.Sorted(index, key, link)
			return nil
		})
	}
	return nil
}
