package table

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/internal/borrow"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// tickEntries is how many index entries are handled between ticks.
const tickEntries = 4096

// Tree is a *congee.Tree or an *arctic.Tree.
type Tree interface {
	Insert(key string, link uint32) (held uint32, existed bool)
	Delete(key string) (old uint32, ok bool)
	Scan(r artfork.Range, limit int, out *artfork.Batch)
	Warm(keys *artfork.Batch)
	Len() int
	Stats() artfork.Stats
	Export(w io.Writer) error
}

func newTree(x *schema.IndexPlan) Tree {
	if x.Backend == schema.Congee {
		return congee.New(x.Width)
	}
	return arctic.New()
}

func importTree(x *schema.IndexPlan, in io.Reader) (Tree, error) {
	if x.Backend == schema.Arctic {
		return arctic.Import(in)
	}
	tree, err := congee.Import(in)
	if err == nil && tree.Width() != x.Width {
		err = fmt.Errorf("%w: wrong key width %d, want %d", errs.ErrCorrupt, tree.Width(), x.Width)
	}
	return tree, err
}

// ticking lets a tick end an import or export.
type ticking struct {
	tick func(int64) error
	in   io.Reader
	out  io.Writer
}

func (t ticking) Read(b []byte) (int, error) {
	if err := t.tick(0); err != nil {
		return 0, err
	}
	return t.in.Read(b)
}

func (t ticking) Write(b []byte) (int, error) {
	if err := t.tick(0); err != nil {
		return 0, err
	}
	return t.out.Write(b)
}

// ReadTree imports the checkpoint of a congee or arctic index.
func (r Reader) ReadTree(t *format.Table, index int) (Tree, error) {
	x, files := t.Plan.Indexes[index], t.Indexes[index].Files
	if len(files) == 0 {
		return newTree(x), nil
	}
	in, err := r.OpenStream(files[0], t.IndexHeader(index))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	tree, err := importTree(x, ticking{tick: r.Tick, in: in})
	if errors.Is(err, errs.ErrCorrupt) {
		in.Fail("%v", err)
		err = in.Err()
	}
	if err != nil {
		return nil, err
	}
	return tree, in.End(int64(tree.Len()))
}

func (w Writer) writeTree(t *format.Table, index int, tree Tree) ([]format.File, error) {
	if tree.Len() == 0 {
		return nil, nil
	}
	out, err := w.CreateStream(w.newFile(), t.IndexHeader(index))
	if err != nil {
		return nil, err
	}
	defer out.Abandon()
	if err := tree.Export(ticking{tick: w.Tick, out: out}); err != nil {
		return nil, err
	}
	file, err := out.Finish(int64(tree.Len()))
	return []format.File{file}, err
}

// applyDelta removes before it adds, since a unique key may have moved between rows.
func (r Reader) applyDelta(t *format.Table, index int, tree Tree, d *delta) error {
	x, pace := t.Plan.Indexes[index], pacer{tick: r.Tick}
	for key, link := range warmed(tree, &d.removed) {
		if held, ok := tree.Delete(key); !ok || held != link {
			return r.indexDamage(t, index, "lacks key %s of the row at link %d", x.Format(key), link)
		}
		if err := pace.step(); err != nil {
			return err
		}
	}
	for key, link := range warmed(tree, &d.added) {
		if held, existed := tree.Insert(key, link); existed {
			return r.indexDamage(t, index, "has key %s at link %d, and the log gives it to link %d", x.Format(key), held, link)
		}
		if err := pace.step(); err != nil {
			return err
		}
	}
	return nil
}

// warmed yields a list's entries, a few at a time, once the tree has their paths in the cache.
func warmed(tree Tree, list *keyList) iter.Seq2[string, uint32] {
	return func(yield func(string, uint32) bool) {
		var group artfork.Batch
		flush := func() bool {
			defer group.Reset()
			tree.Warm(&group)
			for i, link := range group.Links {
				if !yield(borrow.String(group.Key(i)), link) {
					return false
				}
			}
			return true
		}
		for key, link := range list.all() {
			if group.Add(key, link); len(group.Links) == artfork.WarmKeys && !flush() {
				return
			}
		}
		flush()
	}
}

// pacer ticks now and then in a loop whose steps are too short to tick each.
type pacer struct {
	tick  func(int64) error
	steps int
}

func (p *pacer) step() error {
	if p.steps++; p.steps%tickEntries != 0 {
		return nil
	}
	return p.tick(0)
}

// indexDamage reports an index that passes its checksums and yet disagrees with the rows.
func (r Reader) indexDamage(t *format.Table, index int, problem string, args ...any) error {
	name := format.ManifestName
	if files := t.Indexes[index].Files; len(files) > 0 {
		name = format.IndexFile.Name(files[0].Number)
	}
	return errs.Corrupt(r.Join(name), 0, "index %s %s", t.Schema.Indexes[index].Name, fmt.Sprintf(problem, args...))
}

// scanTree visits a tree's entries in order. A key is good only during the call.
func (r Reader) scanTree(tree Tree, visit func(key string, link uint32) error) error {
	var batch artfork.Batch
	for from := ""; ; from = string(batch.Key(tickEntries-1)) + "\x00" {
		batch.Reset()
		tree.Scan(artfork.Range{Low: from}, tickEntries, &batch)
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
