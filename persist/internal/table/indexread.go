package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
	"github.com/worktable/worktable/wal/errs"
)

// A storedIndex is one index of a table, for reading its checkpoint: a base, and files of changes.
type storedIndex struct {
	Reader
	format.Index
	table   *format.Table
	number  int
	plan    *keyplan.IndexPlan
	backend index.Backend
}

func (r Reader) index(t *format.Table, number int) storedIndex {
	plan := t.Plan.Indexes[number]
	return storedIndex{r, t.Indexes[number], t, number, plan, backendOf(plan)}
}

func backendOf(x *keyplan.IndexPlan) index.Backend { return index.Named(string(x.Backend)) }

func newMap(x *keyplan.IndexPlan) index.Map { return index.New(string(x.Backend), x.Width) }

// An entryVisit gets the entries of an index in order. A key is good only during the call.
type entryVisit func(key string, link uint32) error

// changes merges the stored changes, and a delta unless that is nil.
func (x storedIndex) changes(newest *delta) *merger {
	return x.newMerger(x.table.ChangesHeader(x.number), x.Changes, newest)
}

// importBase reads the base of an index that keeps its topology.
func (x storedIndex) importBase() (index.Tree, error) {
	if len(x.Files) == 0 {
		return newMap(x.plan).(index.Tree), nil
	}
	in, err := x.OpenStream(x.Files[0], x.table.IndexHeader(x.number))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	tree, err := x.backend.Import(ticking{tick: x.Tick, in: in}, x.plan.Width)
	if errors.Is(err, errs.ErrCorrupt) {
		in.Fail("%v", err)
		err = in.Err()
	}
	if err != nil {
		return nil, err
	}
	return tree, in.End(int64(tree.Len()))
}

// update applies the changes to the base's tree, in the order of their keys. So the same files always
// give the same topology.
func (x storedIndex) update(tree index.Tree, newest *delta) error {
	m := x.changes(newest)
	defer m.close()
	for m.next() {
		for _, link := range m.removed {
			if held, ok := tree.Delete(m.key); !ok || held != link {
				return x.lacks(m.key, link)
			}
		}
		for _, link := range m.added {
			if !tree.HasRoom() {
				return tooLarge(x.plan)
			}
			if held, existed := tree.Insert(m.key, link); existed {
				return x.shares(m.key, held, link)
			}
		}
	}
	return m.err
}

// fill builds an index that keeps no topology.
func (x storedIndex) fill(newest *delta) (index.Map, error) {
	entries := newMap(x.plan)
	add := func(key string, link uint32) { entries.Insert(key, link) }
	if sorted, ok := entries.(index.Appender); ok {
		add = sorted.Append
	}
	return entries, x.scan(newest, x.distinct(func(key string, link uint32) error {
		add(key, link)
		return nil
	}))
}

// scan visits the entries with the changes applied. In a partial table a key can come more than once.
func (x storedIndex) scan(newest *delta, visit entryVisit) error {
	m := x.changes(newest)
	defer m.close()
	more := m.next()
	// visitAdded finishes with the merger's key, which the base has at no link that is left.
	visitAdded := func() error {
		if len(m.removed) > 0 {
			return x.lacks(m.key, m.removed[0])
		}
		for _, link := range m.added {
			if err := visit(m.key, link); err != nil {
				return err
			}
		}
		more = m.next()
		return m.err
	}
	err := cmp.Or(m.err, x.scanBase(func(key string, link uint32) error {
		for more && m.key < key {
			if err := visitAdded(); err != nil {
				return err
			}
		}
		if more && m.key == key && len(m.removed) == 1 && m.removed[0] == link {
			m.removed = m.removed[:0]
			return nil
		}
		return visit(key, link)
	}))
	for err == nil && more {
		err = visitAdded()
	}
	return err
}

// distinct makes it an error for a key to come twice.
func (x storedIndex) distinct(visit entryVisit) entryVisit {
	var last []byte
	held := uint32(format.Tombstone)
	return func(key string, link uint32) error {
		if held != format.Tombstone && key == string(last) {
			return x.shares(key, held, link)
		}
		last, held = append(last[:0], key...), link
		return visit(key, link)
	}
}

func (x storedIndex) scanBase(visit entryVisit) error {
	if !x.backend.KeepsTopology() {
		return x.scanRuns(visit)
	}
	tree, err := x.importBase()
	if err != nil {
		return err
	}
	return x.scanMap(tree, visit)
}

// scanMap visits the entries of an index in memory.
func (r Reader) scanMap(entries index.Ordered, visit entryVisit) error {
	var batch artfork.Batch
	for from := ""; ; from = string(batch.Key(tickEntries-1)) + "\x00" {
		batch.Reset()
		entries.Scan(artfork.Range{Low: from}, tickEntries, &batch)
		for i, link := range batch.Links {
			if err := visit(borrow.String(batch.Key(i)), link); err != nil {
				return err
			}
		}
		if err := r.Tick(0); err != nil || len(batch.Links) < tickEntries {
			return err
		}
	}
}

// A baseRun stands at an entry of one of the sorted runs of a base.
type baseRun struct {
	format.RunReader
	entry
	ok bool
}

func (r *baseRun) advance() error {
	r.key, r.link, r.ok = r.Next()
	return r.Err()
}

// scanRuns visits a base of sorted runs. Format 1 has several, of which the newest with a key decides.
func (x storedIndex) scanRuns(visit entryVisit) error {
	var runs []*baseRun
	for _, f := range slices.Backward(x.Files) {
		in, err := x.OpenStream(f, x.table.IndexHeader(x.number))
		if err != nil {
			return err
		}
		defer in.Close()
		run := &baseRun{RunReader: format.RunReader{StreamReader: in}}
		if err := run.advance(); err != nil {
			return err
		}
		runs = append(runs, run)
	}
	for pace := (pacer{tick: x.Tick}); ; {
		least, err := leastOf(runs)
		if least == nil {
			return err
		}
		if least.link != format.Tombstone {
			err = visit(least.key, least.link)
		}
		if err := cmp.Or(err, least.advance(), pace.step()); err != nil {
			return err
		}
	}
}

// leastOf returns the first run with the least key, and moves later ones with that key on.
func leastOf(runs []*baseRun) (least *baseRun, err error) {
	for _, run := range runs {
		switch {
		case !run.ok:
		case least == nil || run.key < least.key:
			least = run
		case run.key == least.key:
			if err := run.advance(); err != nil {
				return nil, err
			}
		}
	}
	return least, nil
}

func (x storedIndex) lacks(key string, link uint32) error {
	return x.damage("lacks key %s of the row at link %d", x.plan.Format(key), link)
}

func (x storedIndex) shares(key string, held, link uint32) error {
	return x.damage("has key %s at link %d, and a later change gives it to link %d", x.plan.Format(key), held, link)
}

// damage reports an index that passes its checksums and yet disagrees with the rows.
func (x storedIndex) damage(problem string, args ...any) error {
	name := format.ManifestName
	if files := slices.Concat(x.Files, x.Changes); len(files) > 0 {
		name = format.IndexFile.Name(files[0].Number)
	}
	return errs.Corrupt(x.Join(name), 0, "index %s %s", x.plan.Name, fmt.Sprintf(problem, args...))
}

func tooLarge(x *keyplan.IndexPlan) error {
	return fmt.Errorf("index %s is %w: it has outgrown its memory", x.Name, errs.ErrTooLarge)
}
