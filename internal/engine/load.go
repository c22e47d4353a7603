package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/persist/schema"
)

// A loader receives a table's stored state, before anyone else can see the table.
type loader Table

func (l *loader) Begin(links uint32, auto uint64) {
	l.links.next.Store(uint64(links))
	l.auto.Store(auto)
}

func (l *loader) Row(link uint32, row string) { l.current.slot(link).Store(newVersion(row)) }

func (l *loader) Congee(index int, tree *congee.Tree) { l.indexes[index].useCongee(tree) }

func (l *loader) Arctic(index int, tree *arctic.Tree) { l.indexes[index].useArctic(tree) }

func (l *loader) Sorted(index int, key string, link uint32) { l.indexes[index].btree.Append(key, link) }

// finishLoad counts the rows, frees the links between them, and builds the indexes that are not stored.
func (t *Table) finishLoad(ctx context.Context) error {
	var builds sync.WaitGroup
	failures := make([]error, len(t.indexes))
	for i, x := range t.indexes {
		if i > 0 && !x.Persist {
			builds.Go(func() { failures[i] = t.build(ctx, x) })
		}
	}
	for link := t.links.end(); link > 0; {
		link--
		if v := t.current.load(link); v != nil {
			lane := &t.lanes[t.laneOf(link)]
			lane.rows++
			lane.bytes += int64(v.size)
		} else {
			t.links.give(link)
		}
	}
	t.startSequence(t.current.load(0))
	builds.Wait()
	return errors.Join(failures...)
}

// rowsPerCheck is how often a long loop looks at its context.
const rowsPerCheck = 4096

func (t *Table) build(ctx context.Context, x *index) error {
	var keys schema.Entries
	for link := range t.links.end() {
		if link%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		v := t.current.load(link)
		if v == nil {
			continue
		}
		if err := x.Entries(&keys, v.row()); err != nil {
			return err
		}
		for i := range keys.Len() {
			if _, existed := x.entries.Insert(keys.At(i), link); existed {
				return t.duplicate(x, keys.At(i))
			}
		}
	}
	return nil
}
