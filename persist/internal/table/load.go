package table

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/internal/format"
)

// A Loader receives a table's final state, with the log's tail applied.
type Loader interface {
	// Begin comes first. Every link is below links.
	Begin(links uint32, auto uint64)
	// Row is called once for each row, which is good only during the call, and concurrently for different links.
	Row(link uint32, row string)
	// Loaded follows each batch of calls of Row, with their links, so that more work on those rows finds
	// them in the processor's cache. It is concurrent like Row.
	Loaded(links []uint32)
	// Index hands over a checkpointed index, concurrently with Row and with other indexes.
	Index(number int, entries index.Map)
}

// A share is the pages, or else the new rows, that one task loads.
const (
	sharePages   = 64
	shareChanges = sharePages * defaultPageRows
	batchRows    = 128 // for Loaded
)

// LoadUnits returns the ticks of a Load, apart from those of rebuilding a stale index.
func LoadUnits(t *format.Table, changes *Changes) int64 {
	units := t.Rows + int64(changes.Len())
	for i := range t.Indexes {
		units += entriesOf(t, i)
	}
	return units
}

func entriesOf(t *format.Table, number int) int64 {
	base, changes := t.Indexes[number].Entries()
	return base + changes
}

type load struct {
	Reader
	table   *format.Table
	changes *Changes
	to      Loader
	trees   []index.Tree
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
		trees: make([]index.Tree, len(t.Indexes)), deltas: make([]delta, len(t.Indexes)),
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
		switch {
		case !x.Persist:
		case t.Indexes[i].Stale:
			first = append(first, func() error { return l.rebuild(i) })
		case changes.Len() == 0:
			first = append(first, func() error { return l.importAndDeliver(i) })
		default:
			first, second = append(first, func() error { return l.importBase(i) }), append(second, func() error { return l.deliver(i) })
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
		pages = append(pages, p)
		return nil
	})
	pending := l.changes.final()
	if err == nil {
		links, err = l.countLinks(pages, pending)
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

// countLinks returns one more than the highest link that has a row once the changes are applied. It
// reads a page only if its last row has changed.
func (l *load) countLinks(pages []format.Page, changes changeList) (links uint32, err error) {
	for _, c := range slices.Backward(changes) {
		if !c.removed {
			links = c.link + 1
			break
		}
	}
	in := <-l.readers
	defer func() { l.readers <- in }()
	defer in.Close()
	for i := len(pages) - 1; i >= 0 && pages[i].Last >= links; i-- {
		p := pages[i]
		inside := changes[changes.countBelow(p.First, len(changes)):changes.countBelow(p.Last+1, len(changes))]
		if len(inside) == 0 || inside[len(inside)-1].link < p.Last {
			return p.Last + 1, nil
		}
		rows, err := in.Rows(p, l.table.Plan)
		if err == nil {
			err = overlay(rows, inside, nil, func(link uint32, _ string) error {
				links = max(links, link+1)
				return l.Tick(0)
			})
		}
		if err != nil {
			return 0, err
		}
	}
	return links, nil
}

func (l *load) loadRows(pages []format.Page, changes changeList) error {
	in, d, units := <-l.readers, newDiffer(l.table), int64(len(changes))
	defer func() { l.readers <- in }()
	defer in.Close()
	batch := make([]uint32, 0, batchRows)
	visit := func(link uint32, row string) error {
		l.to.Row(link, row)
		batch = append(batch, link)
		if len(batch) == batchRows {
			l.to.Loaded(batch)
			batch = batch[:0]
		}
		return nil
	}
	for i, p := range pages {
		if err := in.ReadAhead(pages[i:]); err != nil {
			return err
		}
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
	l.to.Loaded(batch)
	l.mu.Lock()
	for i := range l.deltas {
		l.deltas[i].take(&d.deltas[i])
	}
	l.mu.Unlock()
	return l.Tick(units)
}

func (l *load) importAndDeliver(number int) error {
	if err := l.importBase(number); err != nil {
		return err
	}
	return l.deliver(number)
}

// importBase reads a base that is a topology. Any other is read along with its changes.
func (l *load) importBase(number int) (err error) {
	if x := l.index(l.table, number); x.backend.KeepsTopology() {
		l.trees[number], err = x.importBase()
	}
	return err
}

func (l *load) deliver(number int) (err error) {
	l.mu.Lock()
	var logged delta
	logged.take(&l.deltas[number])
	l.mu.Unlock()
	var entries index.Map
	if x, tree := l.index(l.table, number), l.trees[number]; tree != nil {
		entries, err = tree, x.update(tree, &logged)
	} else {
		entries, err = x.fill(&logged)
	}
	if err != nil {
		return err
	}
	l.to.Index(number, entries)
	return l.Tick(entriesOf(l.table, number))
}

func (l *load) rebuild(number int) error {
	b := &IndexBuilder{table: l.table, number: number, built: newMap(l.table.Plan.Indexes[number])}
	if err := l.Scan(l.table, l.changes, b.Add); err != nil {
		return err
	}
	l.to.Index(number, b.built)
	return nil
}
